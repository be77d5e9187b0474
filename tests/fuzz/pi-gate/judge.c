/* The input is rules, a form feed, and then a command line or path. */
#include <stdint.h>
#include <stdlib.h>

#include "judge.h"
#include "programs.h"
#include "review.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool allows(const struct gate *gate, struct span line)
{
	struct ruling ruling = judge_command(gate, line);

	if ((ruling.verdict == ALLOW) != !ruling.reason)
		abort();
	free(ruling.reason);
	return ruling.verdict == ALLOW;
}

/* Not even the widest pattern allows an opaque line. */
static void check_split(struct span line)
{
	struct rule rule = {
		.text = "allow bash *", .tool = "bash", .pattern = "*", .is_for_commands = true
	};
	const struct gate widest = { .rules = { .folder = "/project", .all = &rule, .count = 1 } };
	struct script script = programs_read_line(line, "/project");

	if (allows(&widest, line) && script.opaque)
		abort();
	script_release(&script);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, size };
	const char *feed = memchr(data, '\f', size);
	struct span text = { input.data, feed ? (size_t)(feed - input.data) : 0 };
	struct span line = span_from(input, text.len + (feed != NULL));
	char *path = span_copy(line);
	struct buf error = { 0 };
	struct gate gate = { .rules.folder = "/project" };

	check_split(line);
	/* Neither other files nor the whole disk are for the fuzzer to read. */
	if (!span_find(text, span_of("include")) && !strstr(path, "*/") &&
	    rules_parse(&gate.rules, "rules", text, &error)) {
		review_order(&gate.rules, &error);
		allows(&gate, line);
		free(files_judge_path(&gate, "read", path).reason);
	}
	rules_release(&gate.rules);
	buf_release(&error);
	free(path);
	return 0;
}
