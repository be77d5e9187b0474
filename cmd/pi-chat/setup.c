#include "setup.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/toolkit_command.h"
#include "session/dir.h"
#include "session/path.h"

#define AT(field) offsetof(struct setup, field)

static const struct option start_option_table[] = {
	{ "context", 0, OPTION_TEXT, AT(context), "FILE", "earlier messages or events" },
	{ "no-stdin", 0, OPTION_FLAG, AT(no_stdin), NULL, "has no effect" },
	{ "retry", 0, OPTION_FLAG, AT(retry), NULL, "begin with /retry" },
	{ "compact", 0, OPTION_FLAG, AT(compact), NULL, "begin with /compact PROMPT" },
	{ 0 },
};

struct list setup_parse(struct setup *setup, int argc, char **argv)
{
	const struct option_set sets[] = {
		{ NULL, start_option_table, setup, NULL },
		{ "Session", session_option_table, &setup->session, NULL },
		SETTINGS_ALL_FLAGS(&setup->flags),
		{ 0 },
	};
	const struct command_line line = { "[options] [@FILE...] [PROMPT...]",
					   "Talk with the agent, and steer it while it works.",
					   sets };

	*setup = (struct setup){ 0 };
	return options_parse(&line, argc, argv);
}

void setup_choose_session(struct setup *setup)
{
	struct buf error = { 0 };
	struct session_dir dir;

	setup->session_path = session_path_choose(&setup->session, &error);
	if (!setup->session_path || session_dir_open(&dir, setup->session_path, true, &error) < 0)
		die(setup->session_path ? EXIT_ERROR : EXIT_USAGE, "%s", error.data);
	session_dir_close(&dir);
}

void setup_add_context(struct setup *setup)
{
	struct buf messages = { 0 }, error = { 0 };
	struct list words = { 0 };

	if (!setup->context)
		return;
	list_add_words(&words, WORDS("pi-ctl", "--session", setup->session_path, "append"));
	if (!strcmp(setup->context, "-"))
		buf_add_text(&error, "standard input is the keyboard; name a file");
	else if (file_read(setup->context, &messages, SIZE_MAX / 2) < 0)
		buf_add_text(&error, strerror(errno));
	else
		toolkit_command_run(&words, &setup->helpers, buf_span(&messages), NULL, &error);
	buf_release(&messages);
	list_release(&words);
	if (!error.len)
		return;
	setup_tidy_session(setup);
	die(EXIT_USAGE, "--context %s: %s", setup->context, error.data);
}

void setup_tidy_session(struct setup *setup)
{
	const char *path = setup->session_path;
	bool unused = !setup->session.session && access(path, F_OK) < 0;

	if (setup_count_queued(setup))
		complain("messages are still queued; go on with 'pi-chat -s %s'", path);
	else if (setup->session.no_session)
		session_path_remove_temporary(path);
	else if (unused)
		session_path_remove_unused(path);
}

void setup_release(struct setup *setup)
{
	settings_release(&setup->flags);
	free(setup->session_path);
}

static void begin_command(const struct setup *setup, struct list *words, const char *program)
{
	list_add_words(words, WORDS(program, "--session", setup->session_path));
}

void setup_loop_command(const struct setup *setup, struct list *words)
{
	begin_command(setup, words, "pi-loop");
	settings_add_flags(&setup->flags, SETTING_FLAG, 0, words);
}

bool setup_run(struct setup *setup, struct screen *screen, const char *const command[],
	       struct span input, struct buf *output)
{
	struct list words = { 0 };
	struct buf error = { 0 };

	begin_command(setup, &words, command[0]);
	list_add_words(&words, command + 1);
	int status = toolkit_command_run(&words, &setup->helpers, input, output, &error);
	if (status && screen)
		screen_note(screen, NOTE_ERROR, buf_span(&error));
	buf_release(&error);
	list_release(&words);
	return !status;
}

json_t *setup_records(struct setup *setup, struct screen *screen, const char *const command[])
{
	json_t *records = json_array();
	struct buf output = { 0 };
	struct span line;

	if (setup_run(setup, screen, command, NO_SPAN, &output))
		for (struct span rest = buf_span(&output); span_next_line(&rest, &line);)
			json_array_append_new(records, json_parse(line, NULL));
	buf_release(&output);
	return records;
}

size_t setup_count_queued(struct setup *setup)
{
	json_t *queued = setup_records(setup, NULL, WORDS("pi-queue", "list"));
	size_t count = json_array_size(queued);

	json_decref(queued);
	return count;
}

static void override(json_t *state, const char *key, const char *flag)
{
	if (flag)
		json_object_set_new(state, key, json_text(span_of(flag)));
}

/* Before the first run, pi-ctl lists no tools either way. */
static bool has_chosen_tools(const struct setup *setup)
{
	struct buf error = { 0 };
	json_t *settings = session_dir_settings(setup->session_path, &error);
	bool chosen = json_object_get(settings, "tools");

	json_decref(settings);
	buf_release(&error);
	return chosen;
}

json_t *setup_state(struct setup *setup)
{
	json_t *records = setup_records(setup, NULL, WORDS("pi-ctl", "state"));
	json_t *state = json_object();

	json_object_update(state, json_array_get(records, 0));
	json_decref(records);
	override(state, "model", settings_text(&setup->flags, "model"));
	override(state, "thinkingLevel", settings_text(&setup->flags, "thinking"));
	if (!json_array_size(json_object_get(state, "tools")) && !has_chosen_tools(setup))
		json_object_del(state, "tools");
	override(state, "tools", settings_text(&setup->flags, "tools"));
	return state;
}

json_t *setup_describe_model(struct setup *setup, struct screen *screen, const char *model)
{
	json_t *question = json_pack("{s:s}", "type", "describe");
	struct buf request = { 0 }, output = { 0 }, error = { 0 };
	struct list words = { 0 };

	override(question, "model", model);
	json_add_new(&request, question);
	list_add(&words, "pi-llm");
	settings_add_flags(&setup->flags, SETTING_PROVIDER, 0, &words);
	toolkit_command_run(&words, &setup->helpers, buf_span(&request), &output, &error);

	json_t *answer = json_parse(buf_span(&output), NULL);
	if (!json_member_is(answer, "type", "model")) {
		screen_note(screen, NOTE_ERROR,
			    span_of(json_get_string(json_object_get(answer, "error"),
						    "errorMessage", buf_text(&error))));
		json_decref(answer);
		answer = NULL;
	}
	list_release(&words);
	buf_release(&request);
	buf_release(&output);
	buf_release(&error);
	return answer;
}
