/* Where events go: standard output or pi-render, the listeners, and pi-ctl watch. */
#ifndef PI_LOOP_EVENTS_H
#define PI_LOOP_EVENTS_H

#include "run/halt.h"
#include "settings/loop_options.h"

enum output_style { OUTPUT_EVENTS, OUTPUT_RENDERED, OUTPUT_ANSWER };

struct listener {
	struct stage stage;
	bool sync;
};

/* A reader that is dropped rather than waited for. */
struct watcher {
	struct sink *sink;
	bool at_line_start;
	struct watcher *next;
};

struct events {
	struct abort *abort;
	struct buf *failure; /* gets the reason if a listener fails */
	enum output_style style;
	struct sink out;
	struct stage renderer;
	struct watch reader_check;
	bool settled; /* the run is over, so a reader may leave */

	struct group observers; /* outside the run's group, to see its last events */
	struct stage_host host;
	struct listener *listeners;
	size_t listener_count;
	bool has_sync, mid_line;
	struct buf sync_line, scratch;
	struct watcher *watchers;
};

/* Starts the renderer and listeners. Returns -1 after appending the reason to *error. */
int events_open(struct events *events, struct abort *abort, enum output_style style,
		const struct loop_options *options, struct buf *failure, struct buf *error);
/* The start of an event, whose end goes to events_emit(). Both wait for a reader that is behind. */
void events_write(struct events *events, struct span piece);
/* A whole event: `opening` is its text up to its last value, as in {"type":"x","message": */
void events_wrap(struct events *events, const char *opening, struct span value);
void events_emit(struct events *events, struct span event);
void events_emit_new(struct events *events, json_t *event);
/* Keeps pi-render off the terminal while a hook may use it. */
void events_pause_rendering(struct events *events);
void events_resume_rendering(struct events *events);
void events_add_watcher(struct events *events, struct watcher *watcher);
void events_remove_watcher(struct events *events, const struct watcher *watcher);
/* Ends every reader's input and waits for them. False if output was lost or a listener failed. */
bool events_close(struct events *events);

#endif
