/* Messages that are shown from the stored session, as they did not come from this chat's own run.
 */
#ifndef PI_CHAT_RECAP_H
#define PI_CHAT_RECAP_H

#include "front/front.h"
#include "screen.h"

/* Starts as { 0 }, but for the first two fields. */
struct recap {
	struct front *front;
	struct screen *screen;
	uint64_t stamp;     /* of the session's file and queues, when they were last read */
	struct buf last_id; /* of the last message that was shown */
};

/* Shows the last few exchanges of a session that has just been opened. */
void recap_open(struct recap *recap);
/* Notes that the screen has the whole conversation, as after our own run. */
void recap_skip(struct recap *recap);
/* After a command that may have moved the conversation: shows where it now ends. With
 * `only_if_moved`, shows nothing and returns false if it has not moved. */
bool recap_show_end(struct recap *recap, bool only_if_moved);
/* A new array of the conversation's messages, or NULL if the session has not changed. */
json_t *recap_look(struct recap *recap);
/* Shows what another program has added to those messages. False if there is nothing. */
bool recap_show_news(struct recap *recap, const json_t *entries);

#endif
