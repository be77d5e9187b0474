#include "files.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "message/message.h"

#define READ_TAG "read-files"
#define CHANGED_TAG "modified-files"

/* Of each list, so that a summary stays small. */
enum { PATH_COUNT_MAX = 200, PATH_SIZE_MAX = 500 };

static void add_path(json_t *paths, struct span path)
{
	struct buf line = { 0 };

	utf8_add_printable(&line, utf8_head(path, PATH_SIZE_MAX));
	if (line.len && !strchr(line.data, '\n')) {
		json_object_del(paths, line.data);
		json_object_set_new(paths, line.data, json_null());
	}
	if (json_object_size(paths) > PATH_COUNT_MAX)
		json_object_del(paths, json_object_iter_key(json_object_iter(paths)));
	buf_release(&line);
}

/* If the summary ends in this list, takes its paths, and returns the summary without it. */
static struct span take_list(json_t *paths, const char *tag, struct span summary)
{
	char *opening = xformat("<%s>", tag), *closing = xformat("</%s>", tag);
	struct span rest = summary, line = NO_SPAN, list = NO_SPAN;

	while (span_next_line(&rest, &line))
		if (span_is(line, opening))
			list = rest;
	if (list.data && span_is(line, closing)) {
		summary.len = (size_t)(list.data - summary.data) - strlen(opening) - 1;
		while (span_next_line(&list, &line) && list.len)
			add_path(paths, line);
	}
	free(opening);
	free(closing);
	return span_trim(summary);
}

struct span files_open(struct files *files, struct span earlier_summary)
{
	*files = (struct files){ json_object(), json_object() };
	if (!earlier_summary.len)
		return earlier_summary;
	struct span rest = take_list(files->changed, CHANGED_TAG, span_trim(earlier_summary));
	return take_list(files->read, READ_TAG, rest);
}

void files_add_messages(struct files *files, const json_t *messages)
{
	json_t *call_of_id = json_object(), *message;
	size_t index;

	json_array_foreach (messages, index, message) {
		json_t *calls = message_calls(message);

		for (size_t i = 0; i < json_array_size(calls); i++)
			json_object_set(call_of_id,
					json_get_string(json_array_get(calls, i), "id", ""),
					json_array_get(calls, i));
		json_decref(calls);
		if (!json_member_is(message, "role", "toolResult") ||
		    json_get_flag(message, "isError"))
			continue;
		const json_t *call =
			json_object_get(call_of_id, json_get_string(message, "toolCallId", ""));
		struct span path =
			json_span(json_object_get(json_object_get(call, "arguments"), "path"));

		if (path.len && json_member_is(call, "name", "read"))
			add_path(files->read, path);
		else if (path.len && is_one_of(json_get_string(call, "name", ""), "write|edit"))
			add_path(files->changed, path);
	}
	json_decref(call_of_id);
}

static void add_list(struct buf *summary, const char *tag, json_t *paths, const json_t *left_out)
{
	struct buf lines = { 0 };
	const char *path;
	json_t *unused;

	json_object_foreach (paths, path, unused)
		if (!json_object_get(left_out, path))
			buf_printf(&lines, "%s\n", path);
	if (lines.len)
		buf_printf(summary, "\n\n<%s>\n%s</%s>", tag, lines.data, tag);
	buf_release(&lines);
}

void files_add_lists(const struct files *files, struct buf *summary)
{
	add_list(summary, READ_TAG, files->read, files->changed);
	add_list(summary, CHANGED_TAG, files->changed, NULL);
}

void files_release(struct files *files)
{
	json_decref(files->read);
	json_decref(files->changed);
}
