#include "safe_file.h"

static bool run_write(struct call *call)
{
	struct span content = json_span(json_object_get(call->arguments, "content"));
	struct regular file;
	bool written =
		regular_open_to_change(call, &file, true) && regular_replace(call, &file, content);

	if (written)
		call_note(call, "Wrote %zu bytes to %s", content.len, file.path);
	regular_close(&file);
	return written;
}

static const struct parameter parameters[] = {
	{ "path", "string", "The file", .required = true },
	{ "content", "string", "Its whole content", .required = true, .any_bytes = true },
	{ 0 },
};

const struct tool write_tool = {
	.name = "write",
	.description = "Create a file, and any missing folders, or replace all of its content.",
	.parameters = parameters,
	.sequential = true,
	.run = run_write,
};
