/* A run's events, each of which goes to the output, the listeners and `pi-ctl watch`. */
#ifndef PI_LOOP_EVENTS_H
#define PI_LOOP_EVENTS_H

#include "events/listeners.h"
#include "events/output.h"

/* Starts as { 0 }. */
struct events {
	bool is_open, mid_line;
	struct group observers;
	struct stage_host host;
	struct output output;
	struct listeners listeners;
	/* Optional: gets each piece of each event too, and must not wait. */
	void (*copy)(struct span piece, bool starts_line, void *context);
	void *copy_context;
	struct buf posted, scratch;
};

/* Starts the renderer and, given settings, the listeners, unless they run already. */
bool events_open(struct events *events, struct halt *halt, enum output_style style,
		 const struct settings *settings, struct buf *error);
/* The start of an event, whose end goes to events_emit(). Both wait for a reader that is behind. */
void events_write(struct events *events, struct span piece);
void events_emit(struct events *events, struct span event);
void events_emit_new(struct events *events, json_t *event);
/* A whole event: `opening` is its text up to its last value, as in {"type":"x","message": */
void events_wrap(struct events *events, const char *opening, struct span value);

/* For the reactor's callbacks, which may not wait: keeps an event, in place of the last one kept.
 */
void events_post(struct events *events, struct span event);
/* Emits that event, and says whether there was one. */
bool events_emit_posted(struct events *events);
/* As reactor_wait(), but a posted event goes out meanwhile. */
void events_wait(struct events *events, int64_t deadline);

/* Ends every reader's input and waits for them. False if the renderer failed. */
bool events_close(struct events *events);

#endif
