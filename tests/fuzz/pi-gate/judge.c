/* The input is rules, a form feed, and then a command line or path. */
#include <stdint.h>
#include <stdlib.h>

#include "judge.h"
#include "shell.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool allows(const struct rules *rules, struct span line)
{
	struct ruling ruling = judge_command(rules, line);

	if ((ruling.verdict == ALLOW) != !ruling.reason)
		abort();
	free(ruling.reason);
	return ruling.verdict == ALLOW;
}

/* Not even the widest pattern allows an opaque line. */
static void check_split(struct span line)
{
	const struct rules widest = { &(struct rule){ ALLOW, "allow bash *", "bash", "*", "*" },
				      1 };
	struct script script = shell_split(line);

	for (size_t i = 0; i < script.count; i++)
		if (script.commands[i].certain > strlen(script.commands[i].text))
			abort();
	if (allows(&widest, line) != !script.opaque)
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
	struct rules rules;

	check_split(line);
	if (rules_parse(&rules, text, "/project", &error)) {
		allows(&rules, line);
		free(judge_path(&rules, "read", path, path, NULL).reason);
	}
	rules_release(&rules);
	buf_release(&error);
	free(path);
	return 0;
}
