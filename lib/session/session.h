/* A session file: pi's append-only tree of entries, versions 1 to 3. Only an index is kept in
 * memory; messages stay in the file. A function that fails appends the reason to *error. */
#ifndef PI_SESSION_H
#define PI_SESSION_H

#include <stdint.h>
#include <sys/types.h>

#include "base/list.h"
#include "json/json.h"

#define NO_ENTRY SIZE_MAX
/* Our notes are custom entries, whose customType is this and then their kind. */
#define NOTE_PREFIX "pi-toolkit."

/* The note with which a run ends, {status, reason?, answer?}, once a SPOOL_AWAITED message was
 * delivered, and until a run succeeds. */
#define SESSION_SETTLED "settled"
/* The note of open_calls_note_new(). */
#define SESSION_CALLS "calls"
/* The note that a run went on although its snapshots had failed. */
#define SESSION_UNDO_OFF "undo-off"

enum role { ROLE_NONE, ROLE_USER, ROLE_ASSISTANT, ROLE_TOOL_RESULT, ROLE_OTHER };

/* How much of the file is indexed. */
enum session_extent {
	SESSION_WHOLE,
	SESSION_RECENT, /* may leave out the entries before the transcript; totals include those */
};

/* What is counted over every branch. Tokens are those of replies, summaries and tools. */
enum total {
	TOTAL_USER_MESSAGES,
	TOTAL_ASSISTANT_MESSAGES,
	TOTAL_TOOL_RESULTS,
	TOTAL_MESSAGES,
	TOTAL_TOOL_CALLS,
	TOTAL_INPUT,
	TOTAL_OUTPUT,
	TOTAL_CACHE_READ,
	TOTAL_CACHE_WRITE,
	TOTAL_UNPRICED, /* requests whose cost is not known */
	TOTAL_COUNT
};

/* Where a message came from, by its queue id. */
enum origin { NOT_QUEUED, FROM_STEER, FROM_FOLLOW_UP, FROM_OTHER_QUEUE };

struct entry {
	char *id;
	size_t parent; /* an index, always lower than this entry's; or NO_ENTRY */
	off_t line_offset;
	size_t line_len;
	bool is_verbatim; /* the line is already in version 3's form */
	json_t *data;     /* the whole entry, for those types that bear on the transcript */

	enum origin queue;
	bool joins;      /* a queued message that came while jobs ran or a check was owed */
	bool is_resumed; /* the first entry of a new writer, while a sender may wait */

	enum role role; /* ROLE_NONE: it adds no message */
	off_t message_offset;
	size_t message_len;
	char *in_memory; /* the message, where it is not in the file as such */
	bool has_sender; /* a user message with "from" */
	bool is_prompt;  /* a user message that is no notice; see message_is_prompt() */
	bool failed;     /* a reply that ended in "error" or "aborted" */
	size_t call_count;
	const char *account; /* its key in the session's `spent`, if it added to that */
	double spent;
	int64_t weight;   /* its tokens, estimated from its text */
	int64_t reported; /* a reply's usage: the tokens of the context up to and with it; or 0 */
};

struct session {
	char *path;
	int fd;
	struct buf text; /* in place of a file; see session_take_record() */
	off_t size;
	bool ends_mid_line, name_is_durable, has_unstored, is_tail;
	json_t *header;
	int version;
	size_t damaged_lines;
	double cost; /* in dollars, of every branch: replies, summaries and what tools report */
	double totals[TOTAL_COUNT]; /* doubles print as whole numbers, and cannot overflow */
	json_t *spent; /* dollars by "DAY MODEL", less what other agents have in their own sessions
			*/
	json_t *annotations;    /* fields for the next entry */
	struct buf model, name; /* the latest that the file mentions */
	struct buf ran_with;    /* the latest "ranWith", as JSON */
	struct buf replier;     /* the model of the latest reply */
	json_t *choices;        /* by setting: the {value, isOutdated} of session_record_choice() */

	struct entry *entries;
	size_t entry_count;
	json_t *index_of_id;
	json_t *queue_ids; /* each id that was delivered, with its entry's index */
	bool is_awaited;   /* a sender may ask how this run ends; see SESSION_SETTLED */

	size_t *transcript; /* the entries whose messages are the current context, in order */
	size_t length;
	size_t compaction; /* the entry that the transcript starts from, or NO_ENTRY */
	size_t oldest;     /* with a compaction, the first entry that the transcript rests on */
	unsigned revision; /* changes when the transcript does other than by growing */

	enum session_extent extent;
	uint64_t stamp_when_released; /* see session_release() */
	uint64_t stamp;         /* the file as we last left it; 0 if no cache is to be saved */
	uint64_t cached_stamp;  /* the file as FILE.d/index describes it; or 0 */
	json_t *skipped;        /* that index, if entries were left out because of it */
	struct buf skipped_ids; /* the queue ids of those entries, each between newlines */
};

/* Whether path is missing, empty or a session. For a session, *header (optional) gets a new
 * reference. */
bool session_peek(const char *path, json_t **header, struct buf *error);
/* The same before writing: another user's file is refused, and ours made private. */
bool session_claim(const char *path, struct buf *error);
/* Reads the file; a missing one is an empty session. Close the session even after a failure. */
bool session_load(struct session *session, const char *path, enum session_extent extent,
		  struct buf *error);
/* The same for the one who may write: see presence.h. Claims the file. Returns an exit status:
 * EXIT_BUSY if the file is being written under another name. */
int session_load_to_write(struct session *session, const char *path, enum session_extent extent,
			  struct buf *error);
/* Reads only the entries from `offset` on, of a file that the caller keeps open. */
bool session_load_tail(struct session *session, int fd, off_t offset, struct buf *error);
/* For a session that arrives as records, as on a pipe. Start with { 0 }, and end with
 * session_build_transcript(). False, and nothing is taken, for a record that is no entry. */
bool session_take_record(struct session *session, struct span record);
void session_build_transcript(struct session *session);
/* The process that writes the file, or 0. It finds even a run whose FILE.d was removed. */
pid_t session_writer(const char *path);
/* A server keeps the index between runs, but lets others write. session_retake() is false if
 * anyone did; the session must then be loaded again. */
void session_release(struct session *session);
bool session_retake(struct session *session);
void session_close(struct session *session);

static inline const struct entry *session_at(const struct session *session, size_t position)
{
	return &session->entries[session->transcript[position]];
}

/* An index into `entries`, or NO_ENTRY. */
size_t session_find_entry(const struct session *session, const char *id);
/* The same for the entry that was delivered under this queue id. */
size_t session_find_queued(const struct session *session, const json_t *queue_id);
/* The entries from the root to `leaf`, as a new array that ends with NO_ENTRY. */
size_t *session_path_to(const struct session *session, size_t leaf);

/* Append an entry's message, or its whole line in version 3's form. False with errno set. */
bool session_read_message(const struct session *session, const struct entry *entry,
			  struct buf *out);
bool session_read_line(const struct session *session, const struct entry *entry, struct buf *out);
/* The same as new references; NULL if they can't be read. */
json_t *session_parse_message(const struct session *session, const struct entry *entry);
json_t *session_parse_line(const struct session *session, const struct entry *entry);
/* The data of the entry, if it is a note of this kind: a new reference, else NULL. */
json_t *session_parse_note(const struct session *session, const struct entry *entry,
			   const char *kind);
/* session_parse_message() at a position of the transcript. */
json_t *session_message(const struct session *session, size_t position);
/* The start of the first prompt, as a new string; or NULL. */
json_t *session_title(const struct session *session);
/* The level that pi last recorded on the current branch, borrowed; or NULL. */
const char *session_thinking_level(const struct session *session);
/* The tokens that the transcript takes: the latest usage that still holds, and estimates for the
 * rest. `overhead` stands for the system prompt and tools where there is no usage. */
int64_t session_context_tokens(const struct session *session, int64_t overhead);

/* Writing. A failed append leaves the file as it was. queue_id, a JSON value or NULL, is stored
 * with the entry, so that session_has_queue_id() knows it from then on. */
bool session_create(struct session *session, const char *directory, struct buf *error);
bool session_add_message(struct session *session, struct span message, const json_t *queue_id,
			 struct buf *error);
/* Adds to the transcript in memory alone, when the file can take no more. */
void session_add_unstored(struct session *session, struct span message);
/* Goes on from `parent` (NO_ENTRY: from nothing) by way of an entry that says why. */
bool session_branch(struct session *session, size_t parent, const char *why, const json_t *queue_id,
		    struct buf *error);
/* Steals details: {summary, tokensBefore, ...}. It replaces what comes before `position`. */
bool session_add_compaction_new(struct session *session, json_t *details, size_t position,
				struct buf *error);
/* Takes a message out of the transcript, and leaves what came after it. */
bool session_omit(struct session *session, const struct entry *entry, struct buf *error);
/* Stores data of our own, which is no message and which pi ignores. Steals it. */
bool session_add_note_new(struct session *session, const char *kind, json_t *data,
			  struct buf *error);
/* Stores the entry by which pi learns of our setting "name" or "model". NULL clears the name. */
bool session_record_choice(struct session *session, const char *key, json_t *value,
			   struct buf *error);
/* Gives the next entry that is stored one more field. Steals value. */
void session_annotate_new(struct session *session, const char *key, json_t *value);
bool session_sync(struct session *session, struct buf *error);
bool session_has_queue_id(const struct session *session, const json_t *queue_id);
/* A new header for a version 3 file that starts now, in `directory`. */
json_t *session_new_header(const char *directory);

/* The rest is for the files that implement this one. */

/* index.c. Indexes one valid line, which lies at `offset` unless it was `repaired`. */
void session_index_line(struct session *session, struct span line, off_t offset, size_t len,
			bool repaired);
/* Gives a parsed entry version 3's form, and returns it. */
json_t *session_upgrade(const struct session *session, const struct entry *entry, json_t *parsed);
struct entry *session_new_entry(struct session *session, char *id, size_t parent);
/* Returns the message's usage. */
struct span session_describe_message(struct session *session, struct entry *entry,
				     struct span message);

/* transcript.c */
void session_extend_transcript(struct session *session, size_t index);
const char *session_thinking_level_at(const struct session *session, size_t index);

/* index_cache.c. The file_stamp() of a descriptor; 0 if there is no file. */
uint64_t index_cache_stamp(int fd);
/* Sets session->skipped if FILE.d/index holds. Read the entries from its "offset" up to its "size",
 * call index_cache_restore(), and then read the rest. */
void index_cache_load(struct session *session);
void index_cache_restore(struct session *session);
/* Does nothing if there is little to skip, or if another program has written to the file. */
void index_cache_save(struct session *session);
/* For the writer, before each line: tells readers whether the saved index still holds. */
void index_cache_vouch(struct session *session);

#endif
