/* The run's end of the control socket. A client sends one request and gets one reply: "wait" and
 * "abort" when the run is over, others at once. "watch" gets the events. If there are
 * too many clients, "wait" may get {"type":"again"}. */
#ifndef PI_LOOP_CONTROL_H
#define PI_LOOP_CONTROL_H

#include "events/events.h"
#include "session/dir.h"

struct control {
	const struct session_dir *dir;
	struct events *events;
	/* Returns a new reply, or NULL for none yet; for "watch", what goes ahead of the events. */
	json_t *(*answer)(const json_t *request, void *context);
	void *context;

	struct watch listener;
	int next_run_fd; /* a server's NEXT_RUN_SOCKET, else -1 */
	struct control_client *clients;
	size_t client_count;
};

/* Sets errno on failure. */
bool control_listen(struct control *control);
void control_stop_listening(struct control *control);
/* As a run begins: those who wait for a server's next run get its events. */
void control_admit_watchers(struct control *control);
/* Tells the clients that still wait how the run ended. */
void control_close(struct control *control, int status);

#endif
