#include "events/events.h"

bool events_open(struct events *events, struct halt *halt, enum output_style style,
		 const struct settings *settings, struct buf *error)
{
	events->host.group = &events->observers;
	if (!events->is_open) {
		events->is_open = true;
		if (!output_open(&events->output, halt, &events->host, style, error))
			return false;
	}
	return events->listeners.halt || !settings ||
	       listeners_open(&events->listeners, halt, &events->host, settings, error);
}

void events_write(struct events *events, struct span piece)
{
	listeners_write(&events->listeners, piece);
	if (events->copy)
		events->copy(piece, !events->mid_line, events->copy_context);
	events->mid_line = true;
	output_add(&events->output, piece);
}

void events_emit(struct events *events, struct span event)
{
	events_write(events, event);
	events_write(events, span_of("\n"));
	events->mid_line = false;
	listeners_await_answers(&events->listeners);
}

void events_emit_new(struct events *events, json_t *event)
{
	json_add_new(&events->scratch, event);
	events_emit(events, buf_span(&events->scratch));
	buf_clear(&events->scratch);
}

void events_wrap(struct events *events, const char *opening, struct span value)
{
	events_write(events, span_of(opening));
	events_write(events, value);
	events_emit(events, span_of("}"));
}

void events_post(struct events *events, struct span event)
{
	buf_clear(&events->posted);
	buf_add(&events->posted, event);
}

bool events_emit_posted(struct events *events)
{
	/* Taken out first, since emitting may wait, and so let another be posted. */
	struct buf event = events->posted;

	if (!event.len)
		return false;
	events->posted = (struct buf){ 0 };
	events_emit(events, buf_span(&event));
	buf_release(&event);
	return true;
}

void events_wait(struct events *events, int64_t deadline)
{
	if (!events_emit_posted(events))
		reactor_wait(deadline);
}

bool events_close(struct events *events)
{
	bool shown = true;

	if (events->is_open) {
		listeners_end_input(&events->listeners);
		shown = output_close(&events->output);
		listeners_close(&events->listeners);
		group_kill(&events->observers);
	}
	events->is_open = false;
	buf_release(&events->posted);
	buf_release(&events->scratch);
	return shown;
}
