#include "base/alloc.h"
#include "base/file.h"
#include "base/utf8.h"
#include "edit/apply_edits.h"
#include "safe_file.h"

/* Each edit costs a search of the whole file. */
enum { EDITS_MAX = 4096 };
enum { FILE_MAX_MIB = 32, FILE_MAX = FILE_MAX_MIB * 1024 * 1024, DIFF_MAX = 1024 * 1024 };

static struct edit edit_from(const json_t *object)
{
	return (struct edit){ .old_text = json_span(json_object_get(object, "oldText")),
			      .new_text = json_span(json_object_get(object, "newText")) };
}

/* An oldText and newText beside the list are one more edit. */
static struct edit *collect_edits(const json_t *arguments, size_t *count)
{
	const json_t *list = json_object_get(arguments, "edits");
	struct edit *edits = xcalloc(json_array_size(list) + 1, sizeof(*edits));

	for (*count = 0; *count < json_array_size(list); ++*count)
		edits[*count] = edit_from(json_array_get(list, *count));
	edits[*count] = edit_from(arguments);
	*count += edits[*count].old_text.len > 0;
	return edits;
}

/* UTF-16 or UTF-32, in which a replacement of another length would garble all that follows. */
static bool is_wide_text(struct span text)
{
	size_t zeros = 0;

	if (!span_starts_with(text, "\xff\xfe") && !span_starts_with(text, "\xfe\xff"))
		return false;
	for (size_t i = 0; i < text.len; i++)
		zeros += !text.data[i];
	return zeros > text.len / 4;
}

static bool load(struct call *call, const struct safe_file *file, struct buf *content)
{
	if (file->status.st_size > FILE_MAX)
		return call_fail(call, "Cannot edit %s: it is over %d MiB; use sed through bash",
				 file->path, FILE_MAX_MIB);
	if (file_read_all(file->fd, content, FILE_MAX) < 0)
		return call_fail_on(call, "read", file->path);
	if (is_wide_text(buf_span(content)))
		return call_fail(call,
				 "Cannot edit %s: it is UTF-16 or UTF-32; use iconv through bash",
				 file->path);
	return true;
}

static bool adds_utf8(const struct edit *edits, size_t count)
{
	for (const struct edit *edit = edits; edit < edits + count; edit++)
		for (size_t i = 0; i < edit->new_text.len; i++)
			if ((unsigned char)edit->new_text.data[i] >= 0x80)
				return true;
	return false;
}

static void describe(struct call *call, const char *path, struct span before, struct span after,
		     const struct edit *edits, size_t count)
{
	struct buf diff = { 0 };

	call_note(call, "Made %zu edit%s in %s", count, count == 1 ? "" : "s", path);
	if (adds_utf8(edits, count) && utf8_first_bad_line(before))
		buf_add_text(&call->text,
			     ". The file is not UTF-8, but the new text was written as UTF-8");
	buf_printf(&diff, "--- %s\n+++ %s\n", path, path);
	size_t first_line = diff_add_hunks(&diff, before, after, edits, count);
	if (diff.len <= DIFF_MAX)
		call_set_detail_new(call, "diff", json_text(buf_span(&diff)));
	call_set_detail_new(call, "firstChangedLine", json_integer((json_int_t)first_line));
}

static bool edit_file(struct call *call, struct edit *edits, size_t count)
{
	struct buf before = { 0 }, after = { 0 };
	struct safe_file file;

	if (!safe_file_open_to_change(call, &file, false) || !load(call, &file, &before))
		return false;
	if (!apply_edits(buf_span(&before), edits, count, &after, &call->text))
		return call_fail(call, "%s was left as it was.", file.path);
	if (!safe_file_replace(call, &file, buf_span(&after)))
		return false;
	describe(call, file.path, buf_span(&before), buf_span(&after), edits, count);
	return true;
}

static bool names_another_file(const json_t *arguments)
{
	const char *path = json_get_string(arguments, "path", "");
	size_t index;
	json_t *edit;

	json_array_foreach (json_object_get(arguments, "edits"), index, edit)
		if (strcmp(json_get_string(edit, "path", path), path) != 0)
			return true;
	return false;
}

static bool run_edit(struct call *call)
{
	struct edit beside = edit_from(call->arguments);

	if (beside.old_text.len && !beside.new_text.data)
		return call_fail(call, "newText must be a string; put every edit in edits");
	if (names_another_file(call->arguments))
		return call_fail(call, "An edit has a path of its own; send a call for each file");
	size_t count;
	struct edit *edits = collect_edits(call->arguments, &count);
	if (count > EDITS_MAX)
		return call_fail(call, "A call may have %d edits; send several calls, or use write",
				 EDITS_MAX);
	return count ? edit_file(call, edits, count)
		     : call_fail(call, "edits must hold at least one edit");
}

static const struct parameter edit_fields[] = {
	{ "oldText", "string", "Exact text that occurs once; keep it short", .required = true },
	{ "newText", "string", "Its replacement", .required = true },
	{ 0 },
};

static const struct parameter parameters[] = {
	{ "path", "string", .required = true },
	{ "edits", "array", .required = true, .fields = edit_fields },
	{ 0 },
};

const struct tool edit_tool = {
	.name = "edit",
	.description = "Replace text in a file. All edits match the file as it was before the "
		       "call, and must not overlap. If one fails, none is made.",
	.parameters = parameters,
	.sequential = true,
	.run = run_edit,
};
