/* The session as a run writes it. A message is stored before it is announced, and trouble with the
 * file fails the run. */
#ifndef PI_LOOP_TRANSCRIPT_H
#define PI_LOOP_TRANSCRIPT_H

#include "events/events.h"
#include "session/dir.h"
#include "session/session.h"

struct transcript {
	struct halt *halt;
	struct events *events;
	const struct session_dir *dir;
	struct session session;
	bool unstored;        /* the file took no more */
	bool changes_spooled; /* pi-ctl has said so */
	off_t synced_size;
	bool in_agent_run;   /* between agent_start and agent_end */
	size_t *new_entries; /* the messages since agent_start */
	size_t new_count;
};

/* `started` if message_start has gone out already. */
void transcript_add(struct transcript *transcript, json_t *message, const json_t *queue_id,
		    bool started);
/* Steals states: see open_calls_note_new(). */
void transcript_note_calls_new(struct transcript *transcript, json_t *states);
/* Whether all of it is now on the disk. */
bool transcript_sync(struct transcript *transcript);
/* Applies what pi-ctl spooled: all of it, or what came ahead of the queued message `before`. */
void transcript_take_changes(struct transcript *transcript, const char *before);
/* NULL if it is empty. */
const struct entry *transcript_last(const struct transcript *transcript);
/* The file keeps the message. */
void transcript_drop_last(struct transcript *transcript);

/* Does nothing if agent_start has gone out, and its agent_end has not. */
void transcript_emit_start(struct transcript *transcript);
void transcript_emit_end(struct transcript *transcript, bool will_retry);
/* Stores how the run ended, if `pi-queue push --wait` may ask. Steals outcome. */
void transcript_settle_new(struct transcript *transcript, json_t *outcome);
void transcript_close(struct transcript *transcript);

#endif
