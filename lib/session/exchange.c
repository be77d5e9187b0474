#include "session/exchange.h"

#include <signal.h>

struct walk {
	const struct session *session;
	struct exchange *exchange;
	const struct entry *reply; /* the latest, unless a user message has followed it */
	bool is_stopped;           /* its run has ended, and no other has replied since */
	bool was_decided;          /* calls that waited were approved or denied since */
};

/* Steals note. */
static void settle_new(struct walk *walk, int status, json_t *note)
{
	json_t *reply = walk->reply ? session_parse_message(walk->session, walk->reply) : NULL;

	if (!status && !note && json_member_is(reply, "stopReason", "length"))
		status = EXIT_ERROR;
	exchange_release(walk->exchange);
	*walk->exchange = (struct exchange){ .status = status, .note = note, .reply = reply };
	walk->is_stopped = true;
	walk->was_decided = false;
}

/* A run takes a follow-up only when the model is done. It takes steering after any turn. */
static bool follows_answer(const struct walk *walk, const struct entry *entry)
{
	if (!walk->reply || walk->reply->failed || entry->joins)
		return false;
	return entry->queue == FROM_FOLLOW_UP ||
	       (entry->queue == FROM_STEER && !walk->reply->call_count);
}

static bool is_new_prompt(const struct walk *walk, const struct entry *entry)
{
	bool joins_decided_calls =
		walk->was_decided && entry->queue && entry->queue != FROM_FOLLOW_UP;
	bool was_pushed = entry->queue == FROM_STEER || entry->queue == FROM_FOLLOW_UP;

	return (entry->is_prompt || was_pushed) && !joins_decided_calls;
}

/* Returns whether the exchange can go on after this entry. */
static bool step(struct walk *walk, const struct entry *entry, bool is_on_branch)
{
	/* A run leaves the branch only for a queued `messages --replace`. */
	bool has_new_writer = entry->is_resumed || (!is_on_branch && !entry->queue);

	if (has_new_writer && !walk->is_stopped) {
		walk->reply = NULL;
		settle_new(walk, EXIT_SIGNAL_BASE + SIGKILL, NULL);
	}
	if (walk->is_stopped && (!is_on_branch || is_new_prompt(walk, entry)))
		return false;
	if (!walk->is_stopped && follows_answer(walk, entry)) {
		settle_new(walk, EXIT_OK, NULL);
		return false;
	}
	json_t *note = session_parse_note(walk->session, entry, SESSION_SETTLED);
	if (note) {
		settle_new(walk, (int)json_get_integer(note, "status", EXIT_ERROR), note);
		return walk->exchange->status != EXIT_OK;
	}
	json_t *calls = session_parse_note(walk->session, entry, SESSION_CALLS);
	walk->was_decided |= calls != NULL;
	json_decref(calls);
	walk->exchange->goes_on = true;
	if (entry->role == ROLE_USER)
		walk->reply = NULL;
	if (entry->role == ROLE_ASSISTANT) {
		walk->reply = entry;
		walk->is_stopped = false;
		walk->exchange->status = EXCHANGE_UNSETTLED;
	}
	return true;
}

void exchange_read(struct exchange *exchange, const struct session *session, size_t message)
{
	struct walk walk = { .session = session, .exchange = exchange };

	*exchange = (struct exchange){ .status = EXCHANGE_UNSETTLED };
	for (size_t at = message + 1; at < session->entry_count; at++) {
		const struct entry *entry = &session->entries[at];

		if (!step(&walk, entry, entry->parent != NO_ENTRY && entry->parent >= message)) {
			exchange->goes_on = false;
			return;
		}
	}
}

void exchange_release(struct exchange *exchange)
{
	json_decref(exchange->note);
	json_decref(exchange->reply);
}

void exchange_keep_open(struct session *session)
{
	if (session->is_awaited)
		session_annotate_new(session, "joins", json_true());
}
