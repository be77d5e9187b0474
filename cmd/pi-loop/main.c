/* pi-loop: the agent, for one run on one session or, with --serve, for many. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "run/lifecycle.h"
#include "serve/serve.h"
#include "session/waits.h"
#include "settings/profile.h"

struct invocation {
	struct config config;
	struct task task;
	bool print, json, finish, compact, show_options;
};

#define AT(field) offsetof(struct invocation, field)

static const struct option option_table[] = {
	{ "print", 'p', OPTION_FLAG, AT(print), NULL, "print the answer alone" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL, "print events, even on a terminal" },
	{ "no-stdin", 0, OPTION_FLAG, AT(task.no_stdin), NULL, "do not read piped standard input" },
	{ "prompt-json", 0, OPTION_FLAG, AT(task.prompt_json), NULL,
	  "read the prompt from standard input, as JSON messages" },
	{ "context", 0, OPTION_TEXT, AT(task.context), "FILE",
	  "first add these messages or events; - is standard input" },
	{ "retry", 0, OPTION_FLAG, AT(task.retry), NULL,
	  "go on from before a failed or aborted reply" },
	{ "finish", 0, OPTION_FLAG, AT(finish), NULL,
	  "make the command safe to repeat: send PROMPT only once" },
	{ "compact", 0, OPTION_FLAG, AT(compact), NULL,
	  "only summarise old messages, guided by PROMPT" },
	{ "serve", 0, OPTION_FLAG, AT(config.serve), NULL,
	  "do not exit; run whenever a message is queued" },
	{ "requests", 0, OPTION_FLAG, AT(config.requests), NULL,
	  "answer a front end's requests on standard input" },
	{ "hold", 0, OPTION_FLAG, AT(config.only_on_request), NULL,
	  "with --requests: run only when the front end asks" },
	{ "show-options", 0, OPTION_FLAG, AT(show_options), NULL,
	  "print the options in force, as a profile" },
	{ 0 },
};

static void refuse_conflicts(const struct invocation *args)
{
	const struct config *config = &args->config;
	const struct task *task = &args->task;

	if (args->print && args->json)
		die(EXIT_USAGE, "give only one of --print and --json");
	if (task->prompt_json && task->operands.count)
		die(EXIT_USAGE, "--prompt-json takes the whole prompt from standard input; remove "
				"the other words");
	if (args->finish && args->compact)
		die(EXIT_USAGE, "give only one of --finish and --compact");
	if (config->serve && args->print)
		die(EXIT_USAGE,
		    "--serve prints events; for an answer alone, use 'pi-queue push --wait'");
	if (config->only_on_request && !config->requests)
		die(EXIT_USAGE, "--hold goes with --requests");
	if (config->requests && (task->operands.count || task->context || task->prompt_json))
		die(EXIT_USAGE, "with --requests, send the prompt as a request");
}

static void parse_command_line(struct invocation *args, int argc, char **argv)
{
	struct config *config = &args->config;
	struct list for_pi_llm = { 0 };
	const struct option_set sets[] = {
		{ NULL, option_table, args, NULL },
		{ "Session", session_option_table, &config->session, NULL },
		SETTINGS_ALL_FLAGS(&config->flags),
		{ 0 },
	};
	const struct command_line line = {
		.usage = "[options] [@FILE...] [PROMPT...]",
		.summary = "Run the agent: ask the model, run the tools it calls, repeat.\n"
			   "Without a prompt, go on with the session.",
		.sets = sets,
	};

	config->flags.reads_pipes_later = true; /* when --max-time can end the wait */
	args->task.operands = options_parse(&line, argc, argv);
	config->serve |= config->requests;
	refuse_conflicts(args);
	args->task.goal = args->compact ? GOAL_COMPACT : args->finish ? GOAL_FINISH : GOAL_ANSWER;
	if (args->finish && !config->session.session && !config->session.continue_latest)
		complain("--finish has no session to go on with, so a repeat would send the prompt "
			 "again; name one with -s");
	settings_add_flags(&config->flags, SETTING_PROVIDER, &for_pi_llm);
	if (for_pi_llm.count && settings_count(&config->flags, SET_LLM_CMD))
		complain("%s is for pi-llm, which --llm-cmd replaces; put it in that command",
			 for_pi_llm.items[0]);
	list_release(&for_pi_llm);
	profile_resolve_flag(&config->flags);
	config->style = args->print                            ? OUTPUT_ANSWER
			: isatty(STDOUT_FILENO) && !args->json ? OUTPUT_RENDERED
							       : OUTPUT_EVENTS;
}

/* pi-llm reads these for itself, when nobody chooses. */
static void add_pi_defaults(struct settings *settings, const json_t *pi_settings)
{
	const char *provider = json_get_string(pi_settings, "defaultProvider", "");
	const char *id = json_get_string(pi_settings, "defaultModel", "");
	char *model = xformat("%s%s%s", provider, *provider && *id ? "/" : "", id);

	if (*model && !settings_count(settings, SET_MODEL) &&
	    !settings_count(settings, SET_BASE_URL))
		settings_put(settings, SET_MODEL, model, ORIGIN_PI);
	if (!settings_count(settings, SET_THINKING))
		settings_put(settings, SET_THINKING,
			     json_get_string(pi_settings, "defaultThinkingLevel", NULL), ORIGIN_PI);
	free(model);
}

static int show_options(const struct config *config)
{
	bool has_session = config->session.session || config->session.continue_latest;
	struct buf error = { 0 }, text = { 0 };
	struct resolved resolved;
	char *path =
		has_session ? resolve_session_path(&config->session, &config->flags, &error) : NULL;
	const struct resolve_input input = { .flags = &config->flags,
					     .origin = config->origin,
					     .session = path,
					     .with_model = true,
					     .goes_on = true };

	if ((has_session && !path) || resolve(&resolved, &input, &error) ||
	    !settings_read_pipes(&resolved.settings, &error))
		die(EXIT_USAGE, "%s", error.data);
	buf_printf(&text, "# with %s%s\n", resolved.profile ? "the profile " : "no profile",
		   resolved.profile ? resolved.profile : "");
	add_pi_defaults(&resolved.settings, resolved.pi->settings);
	profile_write(&resolved.settings, &text);
	buf_set_len(&text, text.len - 1);
	output_line(&text);
	resolved_release(&resolved);
	free(path);
	return EXIT_OK;
}

static int run_alone(struct agent *agent, const struct task *task)
{
	struct outcome outcome = { 0 };

	/* An agent whose tool has started this run waits for it. Nothing can wait for us yet. */
	waits_begin(agent->path, &outcome.message);
	buf_clear(&outcome.message);
	task_run(agent, task, &outcome);
	agent_end_stages(agent);
	lifecycle_announce(agent, &outcome);
	if (!events_close(&agent->events) && !outcome.status)
		outcome.status = EXIT_ERROR;
	/* Only now, so that the message stands below all that the renderer drew. */
	lifecycle_explain(agent, &outcome, NULL);
	lifecycle_tell(agent, &outcome);
	lifecycle_end(agent, &outcome, true);
	int status = outcome.status;
	outcome_release(&outcome);
	return status;
}

int main(int argc, char **argv)
{
	static struct invocation args;
	static struct agent agent;
	struct buf error = { 0 };

	program_start("pi-loop", argv[0]);
	parse_command_line(&args, argc, argv);
	if (!(args.config.origin = realpath(".", NULL)))
		args.config.origin = "";
	if (args.show_options)
		return show_options(&args.config);

	agent_init(&agent, &args.config);
	int status = lifecycle_open(&agent, &error);
	if (status) {
		complain("%s", error.data);
		agent_end_stages(&agent);
	} else {
		status = args.config.serve ? serve(&agent, &args.config, &args.task)
					   : run_alone(&agent, &args.task);
	}
	lifecycle_close(&agent);
	agent_release(&agent);
	buf_release(&error);
	return status;
}
