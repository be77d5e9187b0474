#include "model/filter.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "json/scan.h"

/* Only as fast as the filter reads, so that the context is not in memory once more. */
static int feed(struct job *job, struct filter_input *input, struct buf *error)
{
	struct sink *sink = &job->input;

	while (input->from < input->to && !sink_backlog(sink) && !sink->error) {
		while (input->from < input->to && !sink_is_full(sink)) {
			if (input->read(input->source, input->from++, &sink->pending, error) < 0)
				return -1;
			buf_add_char(&sink->pending, '\n');
		}
		sink_flush(sink);
	}
	if (input->from == input->to && !sink->ending)
		sink_end(sink);
	return 0;
}

/* False if it is no message. */
static bool keep(struct filter_output *output, size_t position, struct span message)
{
	if (position == output->count) {
		output->messages = xgrow(output->messages, position, sizeof(*output->messages));
		output->messages[output->count++] = (struct buf){ 0 };
	}
	struct buf *kept = &output->messages[position];

	if (span_equal(buf_span(kept), message)) {
		output->unchanged += output->unchanged == position;
		return true;
	}
	if (scan_type(scan_member(message, "role")) != '"')
		return false;
	buf_release(kept);
	buf_add(kept, message);
	return true;
}

static void shorten(struct filter_output *output, size_t count)
{
	while (output->count > count)
		buf_release(&output->messages[--output->count]);
}

int filter_run(struct stage *stage, struct filter_input input, struct filter_output *output,
	       struct buf *error)
{
	struct job *job = stage_begin(stage, error);
	enum record_status status = RECORD_WAIT;
	size_t count = 0, size = 0;
	struct span message;
	int fed = 0;

	if (!job)
		return -1;
	output->unchanged = 0;
	while (!stage->host->cancelled && (fed = feed(job, &input, error)) == 0) {
		job->output.reader.known_valid =
			count < output->count ? buf_span(&output->messages[count]) : NO_SPAN;
		if ((status = job_next(job, &message)) == RECORD_WAIT) {
			reactor_wait(NEVER);
			continue;
		}
		if (status != RECORD_READY || size > RECORD_SIZE_MAX ||
		    !keep(output, count, message))
			break;
		size += message.len;
		count++;
	}
	job->output.reader.known_valid = NO_SPAN;
	shorten(output, count);
	bool done = status == RECORD_END && !job->exit_code;
	if (!done && fed == 0)
		stage_describe_failure(stage, job, status, error);
	stage_finish(stage, job, done);
	return done ? 0 : -1;
}

static int read_output(const void *source, size_t position, struct buf *out, struct buf *error)
{
	const struct filter_output *output = source;

	(void)error;
	buf_add(out, buf_span(&output->messages[position]));
	return 0;
}

struct filter_input filter_input_of(const struct filter_output *output)
{
	return (struct filter_input){ read_output, output, 0, output->count };
}

void filter_output_release(struct filter_output *output)
{
	shorten(output, 0);
	free(output->messages);
	*output = (struct filter_output){ 0 };
}
