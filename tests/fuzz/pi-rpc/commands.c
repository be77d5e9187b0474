/* The first line is a command, and the others are what any program that is asked says. The output
 * must be records, with one response. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "tests/support/canned_programs.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rpc rpc = { .front = { .session = xstrdup("/nonexistent/s.jsonl"),
				      .origin = xstrdup("") } };
	struct span line = span_of("");
	int responses = 0;

	settings_put(&rpc.front.flags, SET_LLM_CMD, size % 2 ? "model" : NULL, ORIGIN_FLAG);
	canned_answer = (struct span){ (const char *)data, size };
	span_next_line(&canned_answer, &line);
	json_t *command = json_parse(line, NULL);
	bool is_unanswered = json_member_is(command, "type", "extension_ui_response");
	const char *path = json_get_string(command, "sessionPath", "");

	/* It would look at whatever file that names. */
	if (strchr(path, '/'))
		is_unanswered = true;
	else
		commands_take(&rpc, command, command ? NULL : "not JSON");
	for (struct span rest = buf_span(&service.out.pending); span_next_line(&rest, &line);) {
		assert(scan_is_valid(line) && scan_type(line) == '{');
		responses += scan_string_is(scan_member(line, "type"), "response");
	}
	assert(responses == !is_unanswered);
	json_decref(command);
	front_release(&rpc.front);
	buf_release(&service.out.pending);
	return 0;
}
