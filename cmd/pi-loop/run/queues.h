/* The agent's side of the queue stage. */
#ifndef PI_LOOP_QUEUES_H
#define PI_LOOP_QUEUES_H

#include "proc/stage.h"

struct agent;

enum queue { QUEUE_NONE, QUEUE_STEER, QUEUE_FOLLOW_UP };

/* Messages on their way into the transcript. Empty, it is { 0 }. */
struct delivery {
	enum queue queue;
	json_t *messages;
	json_t *ids; /* one for each message, or NULL */
};

struct queues {
	struct stage stage;
	struct buf update; /* a queue_update not yet emitted */
};

void queues_start(struct agent *agent);
/* Fills an empty delivery; false if nothing waits. The messages stay queued until delivered. */
bool queues_take(struct agent *agent, enum queue queue, struct delivery *delivery);
/* Adds the messages to the transcript, acknowledges them, and empties the delivery. */
void queues_deliver(struct agent *agent, struct delivery *delivery);
/* Emits queue_update if the queues have changed, and says whether it did. */
bool queues_announce(struct agent *agent);
void delivery_release(struct delivery *delivery);
void queues_release(struct queues *queues);

#endif
