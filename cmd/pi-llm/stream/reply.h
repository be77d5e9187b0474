/* An assistant message as it streams in. Decoders say what arrived; this prints the events of its
 * blocks. Text stays escaped all the way, so a delta is copied, never decoded.
 * Every span given here is a JSON value, and anything but a string counts as an empty one. */
#ifndef PI_LLM_REPLY_H
#define PI_LLM_REPLY_H

#include "models/model.h"
#include "stream/failure.h"
#include "stream/think_tags.h"
#include "stream/usage.h"
#include "wire/emit.h"

enum block_kind { BLOCK_TEXT, BLOCK_THINKING, BLOCK_CALL };
enum stop { STOP_NONE, STOP_DONE, STOP_LENGTH };

enum { NO_KEY = -1 };

struct block {
	enum block_kind kind;
	int64_t key;     /* the wire's index for it, or NO_KEY */
	struct buf item; /* the wire's name for it, as JSON */
	bool shown;      /* a call is no part of the message until it has a name */
	bool ended, redacted;
	/* All escaped, without quotes; but a call's text becomes its arguments when it ends. */
	struct buf text, signature, id, name;
	struct buf arguments_error;
	size_t restart; /* in a call's text: its last fragment that repeated those before it */
	uint32_t high_surrogate; /* ended its last delta, and waits for the other half */

	size_t index;          /* in the message's content */
	struct buf delta_head; /* a delta event, up to its text */
	struct block *older, *next_shown;
};

struct reply {
	const struct model *model; /* NULL if none could be chosen */
	struct buf *out;           /* gets the events */
	const json_t *renamed;     /* from tools_fit(), or NULL */
	struct block *newest;      /* all blocks, by `older` */
	struct usage usage;
	struct buf response_id; /* JSON */
	enum stop stop;         /* why the model stopped, once it has said */
	bool promised_calls;    /* that reason was to call a tool */
	bool may_lack_calls;    /* a broken promise of calls is no failure */
	bool complete;          /* the wire's last event has come */
	struct failure failure;
	json_t *reasoning_details; /* OpenRouter's, as they gather */
	struct buf details_text;   /* of the last of them */
	/* The halves of a surrogate pair that end and begin a string of this event, or 0. The
	 * decoder sees U+FFFD in their place. */
	uint32_t high_surrogate, low_surrogate;

	struct think_tags tags;
	struct block *first_text, *tagged_thinking;
	struct block *held; /* a call that is not shown yet, since it may repeat an earlier one */
	bool started;
	struct block *first_shown, *last_shown;
	size_t shown_count, size;
	json_t *call_ids;
	int64_t timestamp;
};

/* Borrows both. */
void reply_init(struct reply *reply, const struct model *model, struct buf *out);
void reply_release(struct reply *reply);
void reply_set_id(struct reply *reply, struct span id);
/* Takes any format's word for why the model stopped. One that means trouble fails the reply. */
void reply_stop(struct reply *reply, struct span reason, struct span explanation);

struct block *reply_open(struct reply *reply, enum block_kind kind, int64_t key);
/* The newest block of that kind that has not ended and, unless key is NO_KEY, has that key. */
struct block *reply_find(const struct reply *reply, enum block_kind kind, int64_t key);
/* That block, or else a new one. */
struct block *reply_block(struct reply *reply, enum block_kind kind, int64_t key);
/* The first id and name that are not empty stand. */
void reply_name_call(struct reply *reply, struct block *call, struct span id, struct span name);
void reply_sign(struct reply *reply, struct block *block, struct span signature);
/* These three take a NULL block, for what a decoder skips. */
void reply_append(struct reply *reply, struct block *block, struct span text);
/* Appends a call's arguments that came as an object, not as text. */
void reply_append_object(struct reply *reply, struct block *call, struct span arguments);
void reply_end(struct reply *reply, struct block *block);
void reply_end_all(struct reply *reply);
/* Appends the block as the message has it. */
void reply_add_block(struct buf *out, const struct block *block);

#endif
