#include "pi/secrets.h"
#include "safe_file.h"

static bool run_write(struct call *call)
{
	struct span content = json_span(json_object_get(call->arguments, "content"));
	struct safe_file file;

	if (secrets_has_mask(content))
		return call_fail(call,
				 SECRET_MASK " stands for a key, which writing it would destroy; "
					     "use edit on the text around it");
	if (!safe_file_open_to_change(call, &file, true) ||
	    !safe_file_replace(call, &file, content))
		return false;
	call_note(call, "Wrote %zu bytes to %s", content.len, file.path);
	return true;
}

static const struct parameter parameters[] = {
	{ "path", "string", .required = true },
	{ "content", "string", "Its whole content", .required = true, .any_bytes = true },
	{ 0 },
};

const struct tool write_tool = {
	.name = "write",
	.description = "Create or overwrite a file, making its folders.",
	.parameters = parameters,
	.sequential = true,
	.run = run_write,
};
