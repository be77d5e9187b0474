/* pi-until: a --stop-after-turn hook that keeps an agent going until a check passes. */
#include <errno.h>
#include <unistd.h>

#include "base/options.h"
#include "base/utf8.h"
#include "proc/job.h"

enum { OUTPUT_TAIL_MAX = 8000, TRIES = 3 };

/* The text from its first whole line on, or else from its first whole word. Half of a secret could
 * no longer be masked. */
static struct span after_cut(const struct buf *text)
{
	struct span rest = span_trim(buf_span(text)), line;

	if (memchr(rest.data, '\n', rest.len) && span_next_line(&rest, &line))
		return rest;
	return span_trim(span_from(buf_span(text), strcspn(buf_text(text), " \t\r")));
}

/* Returns whether the check passed, and appends how it ended and the end of its output. */
static bool check_passes(const char *command, struct buf *report)
{
	struct job *job = job_start(&(struct spawn){
		.argv = WORDS("/bin/sh", "-c", "exec /bin/sh -c \"$0\" 2>&1", command) });
	struct buf tail = { 0 };
	bool is_cut = false;

	if (!job)
		die(EXIT_ERROR, "cannot run the check: %s", strerror(errno));
	sink_end(&job->input);
	while (job_collect_ready(job, &tail) != RECORD_END || tail.len > OUTPUT_TAIL_MAX) {
		is_cut |= tail.len > OUTPUT_TAIL_MAX;
		buf_drop_front(&tail, tail.len - utf8_tail(buf_span(&tail), OUTPUT_TAIL_MAX).len);
		if (!job->exited)
			reactor_wait(NEVER);
	}
	bool passed = !job->exit_code;

	buf_printf(report, "`%s` ", command);
	job_describe_end(job, report);
	if (tail.len)
		buf_add_text(report, is_cut ? ". The end of its output:\n\n" : ". Its output:\n\n");
	buf_add(report, is_cut ? after_cut(&tail) : span_trim(buf_span(&tail)));
	buf_release(&tail);
	job_free(job);
	return passed;
}

/* A typed answer is no attempt at the work. */
static bool has_tool_call(const json_t *request)
{
	size_t index;
	json_t *result;

	json_array_foreach (json_object_get(request, "toolResults"), index, result)
		if (!json_member_is(result, "toolName", "answer"))
			return true;
	return false;
}

/* *failures counts the checks that failed since the last tool call. */
static json_t *reply_to(const json_t *request, const char *command, int *failures)
{
	struct buf report = { 0 }, text = { 0 };
	json_t *reply;

	if (has_tool_call(request))
		*failures = 0;
	if (!json_get_flag(request, "wouldStop"))
		return json_object();
	if (check_passes(command, &report)) {
		*failures = 0;
		reply = json_object();
	} else if (++*failures < TRIES) {
		buf_add_text(&text,
			     "The work is not done until this check passes. Find the cause and "
			     "fix it, without weakening the check.\n\n");
		buf_add(&text, buf_span(&report));
		reply = json_pack("{s:o}", "continue", json_text(buf_span(&text)));
	} else {
		*failures = 0;
		reply = json_pack(
			"{s:o}", "fail",
			json_textf("gave up, as the check failed %d times with no tool call "
				   "between them: %s",
				   TRIES, report.data));
	}
	buf_release(&report);
	buf_release(&text);
	return reply;
}

int main(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "COMMAND",
		.summary = "Keep an agent going until COMMAND succeeds.\n"
			   "pi-loop starts this hook for --until.",
		.sets = (const struct option_set[]){ { 0 } },
	};
	struct record_reader reader = { 0 };
	enum record_status status;
	struct span text;
	int failures = 0;

	program_start("pi-until", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	if (operands.count != 1 || !span_trim(span_of(operands.items[0])).len)
		die(EXIT_USAGE, "give the check as one argument, as in: pi-until 'make test'");
	while ((status = record_read(&reader, STDIN_FILENO, &text)) == RECORD_READY) {
		json_t *request = json_parse(text, NULL);

		record_print_new(reply_to(request, operands.items[0], &failures));
		json_decref(request);
	}
	if (status == RECORD_BAD)
		die(EXIT_USAGE, "standard input, %s", reader.error);
	record_reader_release(&reader);
	list_release(&operands);
	return EXIT_OK;
}
