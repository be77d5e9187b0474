/* The first line is a command, and the others are what any program that is asked says. None is
 * started: this file stands in for toolkit_command.c. The output must be records, with one
 * response. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "proc/toolkit_command.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span answer;

struct job *toolkit_command_start(const struct list *words, struct spawn how, struct buf *error)
{
	(void)how;
	if (!answer.len || !strcmp(words->items[0], "pi-loop") ||
	    !strcmp(words->items[0], "pi-tool"))
		buf_printf(error, "cannot start %s", words->items[0]);
	return NULL;
}

int toolkit_command_finish(struct job *job, const char *name, struct span input, struct buf *output,
			   struct buf *notices, struct buf *error)
{
	(void)job, (void)name, (void)input, (void)notices, (void)error;
	if (output)
		buf_add(output, answer);
	return answer.len ? EXIT_OK : EXIT_ERROR;
}

int toolkit_command_run(const struct list *words, struct group *group, struct span input,
			struct buf *output, struct buf *error)
{
	return toolkit_command_finish(
		toolkit_command_start(words, (struct spawn){ .group = group }, error), "", input,
		output, NULL, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rpc rpc = { .front = { .session = xstrdup("/nonexistent/s.jsonl"),
				      .origin = xstrdup("") } };
	struct span line = span_of("");
	int responses = 0;

	settings_put(&rpc.front.flags, SET_LLM_CMD, size % 2 ? "model" : NULL, ORIGIN_FLAG);
	answer = (struct span){ (const char *)data, size };
	span_next_line(&answer, &line);
	json_t *command = json_parse(line, NULL);
	bool is_unanswered =
		!span_trim(line).len || json_member_is(command, "type", "extension_ui_response");
	const char *path = json_get_string(command, "sessionPath", "");

	/* It would look at whatever file that names. */
	if (strchr(path, '/'))
		is_unanswered = true;
	else
		commands_take(&rpc, line);
	for (struct span rest = buf_span(&rpc.out.pending); span_next_line(&rest, &line);) {
		assert(scan_is_valid(line) && scan_type(line) == '{');
		responses += scan_string_is(scan_member(line, "type"), "response");
	}
	assert(responses == !is_unanswered);
	json_decref(command);
	front_release(&rpc.front);
	buf_release(&rpc.out.pending);
	return 0;
}
