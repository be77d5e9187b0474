/* pi-loop: one run of the agent on one session. */
#include <stdlib.h>
#include <unistd.h>

#include "lifecycle.h"
#include "message/message.h"
#include "recovery.h"
#include "run/prompt.h"
#include "session/open_calls.h"

/* What this run is to do, as opposed to how the agent is set up. */
struct task {
	const char *context;
	bool print, json, no_stdin, prompt_json, retry, compact;
	struct list operands;
};

#define AT(field) offsetof(struct task, field)

static const struct option task_option_table[] = {
	{ "print", 'p', OPTION_FLAG, AT(print), NULL, "print the answer alone" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL, "print events, even on a terminal" },
	{ "no-stdin", 0, OPTION_FLAG, AT(no_stdin), NULL, "do not read piped standard input" },
	{ "prompt-json", 0, OPTION_FLAG, AT(prompt_json), NULL,
	  "standard input is the prompt as messages" },
	{ "context", 0, OPTION_TEXT, AT(context), "FILE",
	  "earlier messages or events (-: standard input)" },
	{ "retry", 0, OPTION_FLAG, AT(retry), NULL, "go on from before a failed or aborted reply" },
	{ "compact", 0, OPTION_FLAG, AT(compact), NULL,
	  "only summarise old messages, guided by PROMPT" },
	{ 0 },
};

static void parse_command_line(int argc, char **argv, struct config *config, struct task *task)
{
	const struct command_line line = {
		.usage = "[options] [@FILE...] [PROMPT...]",
		.summary = "Run the agent: ask the model, run the tools it calls, repeat.\n"
			   "Without a prompt, go on with the session.",
		.sets =
			(const struct option_set[]){
				{ NULL, task_option_table, task, NULL },
				{ "Session", session_option_table, &config->session, NULL },
				SETTINGS_ALL_FLAGS(&config->flags),
				{ 0 },
			},
	};

	task->operands = options_parse(&line, argc, argv);
	if (task->print && task->json)
		die(EXIT_USAGE, "give only one of --print and --json");
	if (task->prompt_json && task->operands.count)
		die(EXIT_USAGE, "--prompt-json takes the whole prompt from standard input; remove "
				"the other words");
	struct list for_pi_llm = { 0 };
	settings_add_flags(&config->flags, SETTING_PROVIDER, 0, &for_pi_llm);
	if (for_pi_llm.count && settings_count(&config->flags, "llm-cmd"))
		complain("%s is for pi-llm, which --llm-cmd replaces; put it in that command",
			 for_pi_llm.items[0]);
	list_release(&for_pi_llm);
	config->style = task->print                            ? OUTPUT_ANSWER
			: isatty(STDOUT_FILENO) && !task->json ? OUTPUT_RENDERED
							       : OUTPUT_EVENTS;
}

static json_t *read_prompt(struct agent *agent, const struct task *task, struct buf *error)
{
	bool stdin_is_taken = task->context && !strcmp(task->context, "-");

	if (task->prompt_json)
		return prompt_read_messages(&agent->halt, "-", error);
	return prompt_compose(&agent->halt, &agent->prompter, &task->operands,
			      !task->no_stdin && !stdin_is_taken && !isatty(STDIN_FILENO), error);
}

static int add_context(struct agent *agent, const char *path, struct buf *error)
{
	json_t *messages = prompt_read_messages(&agent->halt, path, error);
	int status = messages ? EXIT_OK : EXIT_USAGE;
	struct buf text = { 0 };

	for (size_t i = 0; i < json_array_size(messages) && !status && !halt_is_abort(&agent->halt);
	     i++) {
		buf_clear(&text);
		json_add(&text, json_array_get(messages, i));
		if (session_add_message(&agent->transcript.session, buf_span(&text), NULL, error) <
		    0)
			status = EXIT_ERROR;
	}
	buf_release(&text);
	json_decref(messages);
	if (!status && session_close_open_calls(&agent->transcript.session, error) < 0)
		status = EXIT_ERROR;
	return status;
}

/* Without a prompt, the model answers the transcript's end or a queued message. */
static int find_continuation(struct agent *agent, struct delivery *prompt, struct buf *error)
{
	const struct entry *last = transcript_last(&agent->transcript);
	bool failed = last && last->failed;

	if ((last && last->role != ROLE_ASSISTANT) ||
	    queues_take(&agent->queues, QUEUE_STEER, prompt) ||
	    queues_take(&agent->queues, QUEUE_FOLLOW_UP, prompt) || halt_has_come(&agent->halt))
		return EXIT_OK;
	if (last)
		buf_printf(error, "Cannot continue from message role: assistant; give a prompt%s",
			   failed ? ", or use --retry to ask again"
				  : " or queue one with 'pi-queue push'");
	else
		buf_add_text(error, "No messages to continue from; give a prompt, as in: pi-loop "
				    "'explain this project'");
	return EXIT_USAGE;
}

static bool ends_in_failure(const struct transcript *transcript)
{
	return transcript_last(transcript) && transcript_last(transcript)->failed;
}

/* An abort during a tool leaves a reply that no model gave. */
static bool ends_in_aborted_tool(const struct transcript *transcript)
{
	const struct session *session = &transcript->session;

	if (!ends_in_failure(transcript) || session->length < 2 ||
	    session_at(session, session->length - 2)->role != ROLE_TOOL_RESULT)
		return false;
	json_t *reply = session_message(session, session->length - 1);
	bool is_made_up = json_member_is(reply, "stopReason", "aborted") &&
			  !json_array_size(json_object_get(reply, "content"));
	json_decref(reply);
	return is_made_up;
}

static int prepare(struct agent *agent, const struct task *task, struct delivery *prompt,
		   struct buf *error)
{
	size_t entry_count = agent->transcript.session.entry_count;

	if (!(prompt->messages = read_prompt(agent, task, error)))
		return EXIT_USAGE;
	int status = task->context ? add_context(agent, task->context, error) : EXIT_OK;
	while (!status && !halt_has_come(&agent->halt) &&
	       (task->retry ? ends_in_failure(&agent->transcript)
			    : !json_array_size(prompt->messages) &&
				      ends_in_aborted_tool(&agent->transcript)))
		transcript_drop_last(&agent->transcript);
	if (status || json_array_size(prompt->messages))
		return status;
	delivery_release(prompt);
	if (find_continuation(agent, prompt, error) == EXIT_OK)
		return EXIT_OK;
	/* Or the corrected command would add its context a second time. */
	if (agent->transcript.session.entry_count > entry_count)
		session_branch(&agent->transcript.session, entry_count - 1, "refused", NULL, error);
	return EXIT_USAGE;
}

static int converse(struct agent *agent, struct delivery *prompt, struct buf *error)
{
	json_t *reply = recovery_run(agent, prompt);
	int64_t asked_ms = agent->request.llm_error.retry_after_ms;
	bool cut_off = json_member_is(reply, "stopReason", "length");
	int status = message_failed(reply) || cut_off || agent->transcript.unstored ? EXIT_ERROR
										    : EXIT_OK;

	/* The renderer has shown the error, and a failure to store was told when it happened. */
	if (status && agent->config->style != OUTPUT_RENDERED && !agent->transcript.unstored)
		buf_add_text(error, cut_off ? "the answer was cut off at the output limit; raise "
					      "--max-tokens, or ask for the rest"
					    : json_get_string(reply, "errorMessage", ""));
	if (error->len && asked_ms > 0)
		buf_printf(error, " (the provider asks for a wait of %.0f s; then use --retry)",
			   (double)asked_ms / 1000);
	if (error->len && agent->request.llm_error.kind == ERROR_OVERFLOW &&
	    agent->compaction.overflowed)
		buf_add_text(error, " (even after a compaction; go on with --retry, and give the "
				    "model's size with --context-window)");
	json_decref(reply);
	return status;
}

static int compact(struct agent *agent, const struct task *task, struct buf *error)
{
	char *instructions = list_join(&task->operands, " ");

	compaction_run(&agent->compaction, COMPACTION_MANUAL, instructions);
	free(instructions);
	if (agent->config->style != OUTPUT_RENDERED)
		buf_add(error, buf_span(&agent->halt.failure));
	return agent->halt.failure.len ? EXIT_ERROR : EXIT_OK;
}

int main(int argc, char **argv)
{
	static struct config config;
	static struct task task;
	static struct agent agent;
	struct delivery prompt = { 0 };
	struct buf error = { 0 };

	program_start("pi-loop", argv[0]);
	parse_command_line(argc, argv, &config, &task);
	agent_init(&agent, &config);

	int status = lifecycle_open(&agent, &error);
	if (!status && !task.compact)
		status = prepare(&agent, &task, &prompt, &error);
	bool began = false;
	if (!status && !halt_is_abort(&agent.halt)) {
		status = lifecycle_begin(&agent, &error);
		began = !status;
	}
	if (began)
		status = task.compact ? compact(&agent, &task, &error)
				      : converse(&agent, &prompt, &error);
	if (error.len && !halt_is_abort(&agent.halt))
		complain("%s", error.data);

	delivery_release(&prompt);
	buf_release(&error);
	status = lifecycle_close(&agent, status, began);
	agent_release(&agent);
	return status;
}
