#include "place.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "proc/toolkit_command.h"
#include "session/dir.h"
#include "session/lifetime.h"
#include "settings/profile.h"

#define AT(field) offsetof(struct place, field)

static const struct option start_option_table[] = {
	{ "resume", 'r', OPTION_FLAG, AT(resume), NULL, "begin with /resume" },
	{ "context", 0, OPTION_TEXT, AT(context), "FILE", "earlier messages or events" },
	{ "no-stdin", 0, OPTION_FLAG, AT(no_stdin), NULL, "has no effect" },
	{ "retry", 0, OPTION_FLAG, AT(retry), NULL, "begin with /retry" },
	{ "compact", 0, OPTION_FLAG, AT(compact), NULL, "begin with /compact PROMPT" },
	{ 0 },
};

struct list place_parse(struct place *place, int argc, char **argv)
{
	const struct option_set sets[] = {
		{ NULL, start_option_table, place, NULL },
		{ "Session", session_option_table, &place->session, NULL },
		SETTINGS_ALL_FLAGS(&place->flags),
		{ 0 },
	};
	const struct command_line line = { "[options] [@FILE...] [PROMPT...]",
					   "Talk with the agent, and steer it while it works.",
					   sets };

	*place = (struct place){ 0 };
	struct list operands = options_parse(&line, argc, argv);
	profile_resolve_flag(&place->flags);
	settings_put(&place->flags, SET_MCP, "", ORIGIN_FLAG);
	if (!(place->origin = realpath(".", NULL)))
		place->origin = xstrdup("");
	return operands;
}

int place_prepare_session(const char *path, struct buf *error)
{
	struct session_dir dir;

	if (!session_dir_open(&dir, path, true, error))
		return -1;
	session_dir_close(&dir);
	return 0;
}

void place_enter_session(struct place *place, char *path)
{
	place->is_our_name =
		(place->session_path || !place->session.session) && access(path, F_OK) < 0;
	free(place->session_path);
	place->session_path = path;
	registry_enter(&place->registration, path);
}

void place_add_context(struct place *place)
{
	struct buf messages = { 0 }, error = { 0 };
	struct list words = { 0 };

	if (!place->context)
		return;
	list_add_words(&words, WORDS("pi-ctl", "--session", place->session_path, "append"));
	if (!strcmp(place->context, "-"))
		buf_add_text(&error, "standard input is the keyboard; name a file");
	else if (file_read(place->context, &messages, SIZE_MAX / 2) < 0)
		buf_add_text(&error, strerror(errno));
	else
		toolkit_command_run(&words, &place->helpers, buf_span(&messages), NULL, &error);
	buf_release(&messages);
	list_release(&words);
	if (!error.len)
		return;
	place_leave_session(place, NULL);
	die(EXIT_USAGE, "--context %s: %s", place->context, error.data);
}

static void remove_if_unused(const char *path)
{
	struct buf ignored = { 0 };
	struct session_dir dir;

	if (session_dir_open(&dir, path, false, &ignored))
		session_remove_if_unused(&dir, NULL, REMOVE_IF_DISPOSABLE, &ignored);
	session_dir_close(&dir);
	buf_release(&ignored);
}

void place_leave_session(struct place *place, struct screen *screen)
{
	const char *path = place->session_path;
	char *notice = xformat("messages are still queued; go on with 'pi-chat -s %s'",
			       path_as_typed(path));
	json_t *queued = place_records(place, NULL, WORDS("pi-queue", "list"));
	bool has_queue = json_array_size(queued);

	registry_leave(&place->registration);
	if (has_queue && screen)
		screen_note(screen, NOTE_INFO, span_of(notice));
	else if (has_queue)
		complain("%s", notice);
	else if (session_path_is_temporary(path) || place->is_our_name)
		remove_if_unused(path);
	json_decref(queued);
	free(notice);
}

void place_release(struct place *place)
{
	settings_release(&place->flags);
	resolved_release(&place->setup);
	free(place->origin);
	free(place->session_path);
}

bool place_run_words(struct place *place, struct screen *screen, const struct list *words,
		     struct span input, struct buf *output)
{
	struct buf error = { 0 };
	int status = toolkit_command_run(words, &place->helpers, input, output, &error);

	if (status && screen)
		screen_note(screen, NOTE_ERROR, buf_span(&error));
	buf_release(&error);
	return !status;
}

bool place_run(struct place *place, struct screen *screen, const char *const command[],
	       struct span input, struct buf *output)
{
	struct list words = { 0 };

	list_add_words(&words, WORDS(command[0], "--session", place->session_path));
	list_add_words(&words, command + 1);
	bool done = place_run_words(place, screen, &words, input, output);
	list_release(&words);
	return done;
}

json_t *place_parse_records(struct buf *output)
{
	json_t *records = json_array();
	struct span line;

	for (struct span rest = buf_span(output); span_next_line(&rest, &line);)
		json_array_append_new(records, json_parse(line, NULL));
	buf_release(output);
	return records;
}

json_t *place_records(struct place *place, struct screen *screen, const char *const command[])
{
	struct buf output = { 0 };

	if (!place_run(place, screen, command, NO_SPAN, &output))
		buf_clear(&output);
	return place_parse_records(&output);
}

bool place_refresh(struct place *place, struct buf *error)
{
	const struct resolve_input input = { &place->flags, place->origin, place->session_path,
					     NULL, true };

	resolved_release(&place->setup);
	return !resolve(&place->setup, &input, error) && resolved_enter(&place->setup, error);
}

json_t *place_describe_model(struct place *place, struct screen *screen, const char *model)
{
	const struct settings *settings = &place->setup.settings;
	const char *name = model ? model : settings_text(settings, SET_MODEL);
	json_t *question = json_pack("{s:s, s:o*, s:s*}", "type", "describe", "model",
				     name ? json_text(span_of(name)) : NULL, "thinkingLevel",
				     settings_text(settings, SET_THINKING));
	struct buf request = { 0 }, output = { 0 }, error = { 0 };
	struct list words = { 0 };

	if (settings_count(settings, SET_LLM_CMD))
		return question;
	json_add_new(&request, question);
	list_add(&words, "pi-llm");
	settings_add_flags(settings, SETTING_PROVIDER, &words);
	toolkit_command_run(&words, &place->helpers, buf_span(&request), &output, &error);

	json_t *answer = json_parse(buf_span(&output), NULL);
	if (!json_member_is(answer, "type", "model")) {
		if (screen)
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
