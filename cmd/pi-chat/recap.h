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

/* Shows the conversation from so many prompts before its end. What comes before counts as shown. */
void recap_show_last(struct recap *recap, size_t prompts);
/* After a command that may have moved the conversation: shows where it now ends. With
 * `only_if_moved`, shows nothing and returns false if it has not moved. */
bool recap_show_end(struct recap *recap, bool only_if_moved);
/* If the session has changed, reads its messages into *entries, which owns them. */
bool recap_look(struct recap *recap, struct list *entries);
/* Shows what another program has added to those messages. False if there is nothing. */
bool recap_show_news(struct recap *recap, const struct list *entries);

#endif
