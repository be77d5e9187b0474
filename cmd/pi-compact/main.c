/* pi-compact: summarise old messages, as a stage of pi-loop or for a stored session. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "message/message.h"
#include "session/path.h"
#include "settings/settings.h"
#include "summarise.h"

struct invocation {
	struct session_options session;
	bool json;
	struct settings settings;
	struct list instructions;
};

#define AT(field) offsetof(struct invocation, field)

static const struct option option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session.session), "NAME|FILE", "compact this session" },
	{ "continue", 'c', OPTION_FLAG, AT(session.continue_latest), NULL,
	  "compact this directory's latest session" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL, "print events, even on a terminal" },
	{ 0 },
};

/* Given a mistyped name, pi-loop would create that session and make it this directory's latest. */
static char *existing_session(const struct invocation *args)
{
	struct buf error = { 0 };
	char *path = session_path_choose(&args->session, ".", &error);

	if (!path)
		die(EXIT_USAGE, "%s", error.data);
	if (access(path, F_OK) < 0)
		die(EXIT_USAGE, "there is no session %s; 'pi-ctl list' shows your sessions",
		    args->session.session ? path : "for this directory");
	return path;
}

/* Becomes pi-loop, which has the lock, the retries and the abort that changing a session needs. */
static _Noreturn void compact_session(const struct invocation *args)
{
	struct list argv = { 0 };

	list_add_words(&argv,
		       WORDS(program_toolkit_path("pi-loop"), "--compact", "--no-tools",
			     "--session", existing_session(args), args->json ? "--json" : NULL));
	settings_add_flags(&args->settings, SETTING_FLAG, &argv);
	list_add(&argv, "--");
	list_add_all(&argv, &args->instructions);
	execvp(argv.items[0], (char *const *)argv.items);
	die(EXIT_ERROR, "cannot run pi-loop: %s; install it beside this program or on PATH",
	    strerror(errno));
}

/* Returns the exit status. As a stage it only prints an error record, which pi-loop reports. */
static int answer(struct stage *llm, const struct invocation *args, json_t *request, bool is_stage)
{
	const struct settings *settings = &args->settings;
	const char *model = settings_text(settings, SET_MODEL);
	char *instructions = list_join(&args->instructions, " ");

	json_set_default_new(request, "model", model ? json_text(span_of(model)) : NULL);
	json_set_default_new(request, "thinkingLevel",
			     json_string(settings_text(settings, SET_THINKING)));
	json_set_default_new(request, "contextWindow",
			     json_integer(settings_integer(settings, SET_CONTEXT_WINDOW)));
	json_set_default_new(request, "instructions", json_text(span_of(instructions)));
	free(instructions);

	json_t *reply = summarise(llm, request);
	bool failed = !is_stage && json_member_is(reply, "type", "error");
	if (failed)
		complain("%s", json_get_string(json_object_get(reply, "error"), "errorMessage",
					       "the model failed"));
	record_print_new(reply);
	return failed ? EXIT_ERROR : EXIT_OK;
}

static int serve(struct stage *llm, const struct invocation *args)
{
	json_t *loose = json_pack("{s:[]}", "messages");
	struct record_reader reader = { 0 };
	enum record_status status;
	struct span text;
	bool is_stage = false;
	int exit_status = EXIT_OK;

	while (!exit_status && (status = record_read(&reader, STDIN_FILENO, &text)) != RECORD_END) {
		if (status == RECORD_BAD)
			die(EXIT_USAGE, "standard input, %s", reader.error);
		json_t *record = json_parse(text, NULL);
		bool is_request = json_is_array(json_object_get(record, "messages"));

		is_stage |= is_request;
		if (is_request)
			exit_status = answer(llm, args, record, true);
		else if (message_fault(record))
			die(EXIT_USAGE, "standard input, line %zu: %s", reader.line,
			    message_fault(record));
		else
			json_array_append(json_object_get(loose, "messages"), record);
		json_decref(record);
	}
	if (!is_stage)
		exit_status = answer(llm, args, loose, false);
	json_decref(loose);
	record_reader_release(&reader);
	return exit_status;
}

int main(int argc, char **argv)
{
	static struct invocation args;
	const struct command_line line = {
		.usage = "-s SESSION [options] [INSTRUCTIONS...]\n[options] [INSTRUCTIONS...] "
			 "<MESSAGES",
		.summary = "Summarise a session's old messages, or those on standard input.",
		.sets =
			(const struct option_set[]){
				{ NULL, option_table, &args, NULL },
				settings_flags(&args.settings, "Model",
					       SETTING_MODEL | SETTING_PROVIDER | SETTING_SUMMARY),
				{ 0 },
			},
	};
	struct stage_host host = { 0 };
	struct stage llm;

	program_start("pi-compact", argv[0]);
	args.instructions = options_parse(&line, argc, argv);
	if (args.session.session || args.session.continue_latest)
		compact_session(&args);
	if (isatty(STDIN_FILENO))
		die(EXIT_USAGE, "name a session with -s or -c, or pipe messages in");

	stage_init(&llm, &host, "llm stage", settings_text(&args.settings, SET_LLM_CMD));
	if (!llm.name) {
		stage_init_toolkit(&llm, &host, "llm stage", "pi-llm", true);
		settings_add_flags(&args.settings, SETTING_PROVIDER, &llm.argv);
	}
	int status = serve(&llm, &args);
	stage_dismiss(&llm);
	job_await_abandoned(&(int64_t){ clock_monotonic_ms() + GROUP_GRACE_MS });
	return status;
}
