#include "events/followers.h"

#include "proc/record.h"

void followers_add(struct followers *followers, struct follower *follower, struct sink *sink)
{
	*follower = (struct follower){ .sink = sink, .next = followers->first };
	followers->first = follower;
}

void followers_remove(struct followers *followers, const struct follower *follower)
{
	for (struct follower **link = &followers->first; *link; link = &(*link)->next) {
		if (*link == follower) {
			*link = follower->next;
			return;
		}
	}
}

void followers_write(const struct followers *followers, struct span piece, bool starts_line)
{
	for (struct follower *follower = followers->first; follower; follower = follower->next) {
		follower->at_line_start |= starts_line;
		if (starts_line && sink_backlog(follower->sink) > RECORD_SIZE_MAX)
			sink_drop(follower->sink);
		if (follower->at_line_start)
			buf_add(&follower->sink->pending, piece);
	}
}
