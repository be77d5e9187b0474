/* The run's end of the control socket. A client sends one request and gets one reply: "state",
 * "set" and "changed" at once; "wait" and "abort" when the run is over; "watch" gets the events. */
#ifndef PI_LOOP_CONTROL_H
#define PI_LOOP_CONTROL_H

#include "proc/reactor.h"

struct agent;

struct control {
	struct agent *agent; /* NULL until it is open */
	struct watch listener;
	struct client *clients;
};

/* Returns -1 with errno set on failure. */
int control_open(struct control *control, struct agent *agent);
void control_stop_listening(struct control *control);
/* Tells the clients that still wait how the run ended. */
void control_close(struct control *control, int status);

#endif
