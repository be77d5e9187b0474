/* How a front end runs the other programs. */
#include <unistd.h>

#include "agent/approval.h"
#include "front/front.h"
#include "proc/toolkit_command.h"
#include "session/lifetime.h"
#include "json/scan.h"

/* What a program must be told, to act as it would for the agent. */
static const struct program {
	const char *name;
	bool takes_session;
	bool is_hook;    /* it finds the session in its environment */
	unsigned traits; /* of the settings that it takes as flags */
} programs[] = {
	{ "pi-ctl", .takes_session = true },
	{ "pi-queue", .takes_session = true },
	{ "pi-render", .takes_session = true },
	{ "pi-gate", .is_hook = true },
	{ "pi-llm", .traits = SETTING_PROVIDER },
	{ "pi-prompt", .traits = SETTING_PROMPT },
	{ 0 },
};

/* Clients want a session's id before its first run, which would otherwise create the file. */
static bool ensure_file(struct front *front, struct buf *error)
{
	if (front->needs_file && !front->has_file)
		front->has_file = session_ensure(front->session, front->setup.directory, error);
	return !front->needs_file || front->has_file;
}

struct job *front_start(struct front *front, const char *const command[], struct buf *error)
{
	const struct program *program = programs;
	const char *directory = front->setup.directory;
	struct list words = { 0 };

	while (program->name && strcmp(program->name, command[0]) != 0)
		program++;
	if (program->takes_session && !ensure_file(front, error))
		return NULL;
	list_add(&words, command[0]);
	if (program->takes_session && front->session)
		list_add_words(&words, WORDS("--session", front->session));
	settings_add_flags(&front->setup.settings, program->traits, &words);
	list_add_words(&words, command + 1);

	struct spawn how = { .group = front->helpers,
			     .env = program->is_hook ? front->setup.env.items : front->env.items,
			     .cwd = directory && access(directory, X_OK) == 0 ? directory : NULL };
	struct job *job = toolkit_command_start(&words, how, error);
	list_release(&words);
	return job;
}

bool front_run(struct front *front, const char *const command[], struct front_io io,
	       struct buf *error)
{
	struct buf ignored = { 0 }, *why = error ? error : &ignored;
	int status = toolkit_command_finish(front_start(front, command, why), command[0], io.input,
					    io.output, io.notices, why);

	buf_release(&ignored);
	return status == EXIT_OK;
}

static bool run_on_record_new(struct front *front, const char *const command[], json_t *record,
			      struct buf *output, struct buf *error)
{
	struct buf input = { 0 };

	if (record)
		json_add_new(&input, record);
	bool done = front_run(front, command, (struct front_io){ buf_span(&input), output, NULL },
			      error);
	buf_release(&input);
	return done;
}

bool front_tell_new(struct front *front, const char *const command[], json_t *input,
		    struct buf *error)
{
	return run_on_record_new(front, command, input, NULL, error);
}

json_t *front_ask(struct front *front, const char *const command[], struct buf *error)
{
	struct buf output = { 0 };
	bool done = run_on_record_new(front, command, NULL, &output, error);
	json_t *records = done || output.len ? json_array() : NULL;

	for (struct span rest = buf_span(&output), line; span_next_line(&rest, &line);)
		json_array_append_new(records, json_parse(line, NULL));
	buf_release(&output);
	return records;
}

struct list front_ask_lines(struct front *front, const char *const command[], struct buf *error)
{
	struct buf output = { 0 };
	struct list lines = { 0 };

	run_on_record_new(front, command, NULL, &output, error);
	for (struct span rest = buf_span(&output), line; span_next_line(&rest, &line);)
		if (scan_is_valid(line))
			list_add(&lines, span_copy(line));
	buf_release(&output);
	return lines;
}

json_t *front_ask_one_new(struct front *front, const char *const command[], json_t *request,
			  struct buf *error)
{
	struct buf output = { 0 };

	run_on_record_new(front, command, request, &output, error);
	json_t *first = json_parse(
		(struct span){ buf_text(&output), strcspn(buf_text(&output), "\n") }, NULL);
	buf_release(&output);
	return first;
}

json_t *front_ask_one(struct front *front, const char *const command[], struct buf *error)
{
	return front_ask_one_new(front, command, NULL, error);
}

bool front_serve(struct front *front, int terminal, struct buf *error)
{
	struct client *client = &front->client;
	struct spawn how = { .cwd = *front->origin ? front->origin : NULL,
			     .env = terminal ? WORDS(QUESTION_RECORDS_VARIABLE "=1") : NULL,
			     .new_session = true,
			     .terminal = terminal };
	struct list words = { 0 };

	front->has_served = true;
	if (client->server || !ensure_file(front, error))
		return client->server;
	list_add_words(&words, WORDS("pi-loop", "--requests", "--session", front->session,
				     terminal ? NULL : "--hold"));
	settings_add_flags(&front->flags, SETTING_FLAG, &words);
	if ((client->server = toolkit_command_start(&words, how, error)))
		client->server->quiet = terminal;
	list_release(&words);
	return client->server;
}

bool front_request_new(struct front *front, const char *type, json_t *members, struct buf *error)
{
	json_t *request = json_pack("{s:s}", "type", type);
	bool is_served = front_serve(front, 0, error);

	json_object_update_new(request, members);
	/* The calls that wait are refused by any other request, so a late answer must not count. */
	if (strcmp(type, "wake") != 0)
		front_forget_waiting(front);
	if (is_served)
		client_request(&front->client, request);
	json_decref(request);
	return is_served;
}
