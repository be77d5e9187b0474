#include "events/output.h"

#include <errno.h>
#include <unistd.h>

#include "events/listeners.h"
#include "message/message.h"

static struct sink *reader_of(struct output *output)
{
	return output->renderer.job ? &output->renderer.job->input : &output->out;
}

/* Runs before every poll, so a reader that leaves is noticed in any phase. */
static bool abort_if_unread(struct watch *watch)
{
	struct output *output = CONTAINER_OF(watch, struct output, reader_check);
	int error = output->out.error ? output->out.error : reader_of(output)->error;

	if (!error || output->halt->ends_process || (output->settled && error == EPIPE))
		return false;
	if (error != EPIPE && !halt_is_abort(output->halt))
		complain("cannot write to standard output: %s", strerror(error));
	halt_abort(output->halt, error == EPIPE ? EXIT_SIGNAL_BASE + SIGPIPE : EXIT_ERROR);
	output->halt->ends_process = true;
	return true;
}

bool output_open(struct output *output, struct halt *halt, struct stage_host *observers,
		 enum output_style style, struct buf *error)
{
	struct stage *renderer = &output->renderer;

	*output = (struct output){ .halt = halt,
				   .style = style,
				   .reader_check = { .paused = true, .flush = abort_if_unread } };
	sink_open_stdout(&output->out);
	reactor_add(&output->reader_check);
	if (style != OUTPUT_RENDERED)
		return true;
	stage_init_toolkit(renderer, observers, "renderer", "pi-render", true);
	list_add(&renderer->argv, "--ack-fd=3");
	renderer->fds[STDOUT_FILENO] = STDOUT_FILENO;
	renderer->fds[STDERR_FILENO] = STDERR_FILENO;
	renderer->fds[3] = JOB_OUTPUT;
	return observer_start(renderer, error);
}

void output_add(struct output *output, struct span piece)
{
	struct sink *reader = reader_of(output);

	if (output->style == OUTPUT_ANSWER)
		return;
	buf_add(&reader->pending, piece);
	while (sink_is_full(reader) && !halt_is_overdue(output->halt))
		reactor_wait(output->halt->deadline);
}

void output_set_answer(struct output *output, json_t *answer)
{
	json_decref(output->answer);
	output->answer = output->style == OUTPUT_ANSWER ? json_incref(answer) : NULL;
}

static void print_answer(struct output *output)
{
	struct buf *text = &output->out.pending;

	buf_add(text, json_span(output->answer));
	message_add_text(text, output->answer);
	if (text->len && text->data[text->len - 1] != '\n')
		buf_add_char(text, '\n');
	output_set_answer(output, NULL);
}

void output_pause(struct output *output)
{
	if (output->style != OUTPUT_RENDERED)
		return;
	sink_add_line(reader_of(output), span_of("{\"type\":\"render_pause\"}"));
	observer_await_line(output->halt, &output->renderer);
}

void output_resume(struct output *output)
{
	if (output->style == OUTPUT_RENDERED)
		sink_add_line(reader_of(output), span_of("{\"type\":\"render_resume\"}"));
}

bool output_close(struct output *output)
{
	struct job *renderer = output->renderer.job;

	output->settled = true;
	if (output->answer)
		print_answer(output);
	if (renderer) {
		sink_end(&renderer->input);
		observer_await_exit(output->halt, renderer, 0);
	}
	for (sink_flush(&output->out);
	     sink_backlog(&output->out) && !halt_is_overdue(output->halt);)
		reactor_wait(output->halt->deadline);
	abort_if_unread(&output->reader_check);
	reactor_remove(&output->reader_check);
	bool shown = !renderer || !renderer->exit_code ||
		     renderer->exit_code == EXIT_SIGNAL_BASE + SIGPIPE;

	stage_release(&output->renderer);
	sink_close(&output->out);
	return shown;
}
