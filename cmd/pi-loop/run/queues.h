/* The agent's side of the queue stages. */
#ifndef PI_LOOP_QUEUES_H
#define PI_LOOP_QUEUES_H

#include "guard/budget.h"
#include "run/prompter.h"
#include "run/transcript.h"
#include "settings/settings.h"
#include "tools/background.h"

enum queue { QUEUE_NONE, QUEUE_STEER, QUEUE_FOLLOW_UP, QUEUE_COUNT };

/* Messages on their way into the transcript. Empty, it is { 0 }. */
struct delivery {
	enum queue queue;
	json_t *messages;
	json_t *ids;         /* one for each message, or NULL */
	struct stage *stage; /* that gave them, if any */
};

struct queues {
	struct halt *halt;
	struct events *events;
	struct transcript *transcript;
	struct prompter *prompter;
	struct background *background;
	const struct settings *settings;
	/* Optional: its turns and time start afresh when a message follows an answer. */
	struct budget *budget_of_exchange;

	/* A --queue-cmd, and pi-queue unless that command reads the mailbox itself. */
	struct stage stages[2];
	bool gives_ids[2]; /* so a message stays with that stage until it is acknowledged */
	size_t stage_count;
	struct watch notices;
	bool was_notified; /* a stage has sent a queue_update; whoever acts on that clears this */
	struct delivery put_back[QUEUE_COUNT]; /* taken from a stage that gives no ids */
	size_t delivered;                      /* how many messages, in all */
	bool asking;                           /* so a stage's next record may be a reply */
};

void queues_start(struct queues *queues);
/* Fills an empty delivery; false if nothing waits. The messages stay queued until delivered. */
bool queues_take(struct queues *queues, enum queue queue, struct delivery *delivery);
/* A steering message if one waits, else a follow-up. */
bool queues_take_next(struct queues *queues, struct delivery *delivery);
/* Leaves a delivery for a later take, and empties it. */
void queues_put_back(struct queues *queues, struct delivery *delivery);
bool queues_have_more(struct queues *queues);
/* Whether work waits that only this run's budget could pay for. */
bool queues_need_this_budget(struct queues *queues);
/* A new array that stands for all that waits: it differs once a new message has come. */
json_t *queues_list(struct queues *queues);
/* The last look before the run ends. From here on a push says that no agent is running, unless this
 * finds a message that came too early to be told so. */
bool queues_take_or_close(struct queues *queues, struct delivery *delivery);
/* The same, but first waits while a job runs. Once one has ended, the result is true with an empty
 * delivery. */
bool queues_take_last(struct queues *queues, struct delivery *delivery);
/* Whether a run whose model is done would go on all the same, for a message or for a job. */
bool queues_would_go_on(struct queues *queues);
/* Adds the ends of background calls and then the messages to the transcript, acknowledges the
 * messages, and empties the delivery. */
void queues_deliver(struct queues *queues, struct delivery *delivery);
void queues_dismiss(struct queues *queues);
/* As the process ends: moves to the mailbox what a stage without ids gave, and no run delivered. */
void queues_close(struct queues *queues);
void delivery_release(struct delivery *delivery);

#endif
