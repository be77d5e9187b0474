/* pi-queue push --wait. The outcome is read from the session, where the run notes its end, so it
 * cannot be missed however soon the run ends, and can be asked for again. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/path.h"
#include "commands.h"
#include "message/message.h"
#include "proc/record.h"
#include "session/presence.h"
#include "session/session.h"

/* Nothing announces the start of a run, so an idle session is looked at, ever more rarely. */
enum { NAP_MAX_MS = 256 };

struct outcome {
	bool delivered;
	json_t *settled; /* the data of the run's last note */
	json_t *reply;   /* the last one before that note */
	bool goes_on;    /* a decision or a reply has come since that note */
};

static void release(const struct outcome *outcome)
{
	json_decref(outcome->settled);
	json_decref(outcome->reply);
}

/* A failed run may be resumed, so the last note before the next prompt counts. */
static void find_outcome(const struct session *session, size_t message, struct outcome *outcome)
{
	const struct entry *reply = NULL;

	for (size_t at = message + 1; at < session->entry_count; at++) {
		const struct entry *entry = &session->entries[at];

		if (outcome->settled && !outcome->goes_on && entry->role == ROLE_USER)
			break;
		json_t *calls = session_parse_note(session, entry, SESSION_CALLS);
		json_t *settled = session_parse_note(session, entry, SESSION_SETTLED);
		outcome->goes_on |= entry->role == ROLE_ASSISTANT || calls;
		reply = entry->role == ROLE_ASSISTANT ? entry : reply;
		json_decref(calls);
		if (!settled)
			continue;
		release(outcome);
		*outcome = (struct outcome){ true, settled,
					     reply ? session_parse_message(session, reply) : NULL,
					     false };
		if (!json_get_integer(settled, "status", EXIT_ERROR))
			break;
	}
}

static void read_outcome(int fd, off_t offset, const char *name, struct outcome *outcome)
{
	json_t *id = json_string(name);
	struct buf error = { 0 };
	struct session session;

	if (!session_load_tail(&session, fd, offset, &error))
		die(EXIT_ERROR, "%s", error.data);
	size_t message = session_find_queued(&session, id);
	release(outcome);
	*outcome = (struct outcome){ .delivered = message != NO_ENTRY };
	if (outcome->delivered)
		find_outcome(&session, message, outcome);
	session_close(&session);
	json_decref(id);
}

static int report(const struct outcome *outcome)
{
	int status = (int)json_get_integer(outcome->settled, "status", EXIT_ERROR);
	const json_t *answer = json_object_get(outcome->settled, "answer");
	struct buf text = { 0 };

	if (answer)
		buf_add(&text, json_span(answer));
	else
		message_add_text(&text, outcome->reply);
	if (text.len) {
		buf_set_len(&text, text.len - (text.data[text.len - 1] == '\n'));
		output_line(&text);
	}
	if (status)
		complain("the run ended with status %d: %s", status,
			 json_get_string(outcome->reply, "errorMessage",
					 json_get_string(outcome->settled, "reason", "error")));
	release(outcome);
	return status;
}

static int64_t last_noted(const struct session_dir *dir)
{
	struct stat lock = { 0 };

	fstat(dir->lock_fd, &lock);
	return lock.st_mtim.tv_sec * INT64_C(1000000000) + lock.st_mtim.tv_nsec;
}

struct before_push outcome_prepare(const struct invocation *args)
{
	struct stat file = { 0 };

	stat(args->path, &file);
	return (struct before_push){ file.st_size, last_noted(&args->dir) };
}

struct sighting {
	int run; /* a socket that ends with the run; -1 if there is none */
	bool running;
	bool queued; /* the message is in the spool */
	int status;  /* of the last run */
	int64_t noted;
};

/* Under presence_lock() no run starts or ends, and without one no message leaves for the session.
 */
static struct sighting look(const struct invocation *args, const char *name)
{
	const struct session_dir *dir = &args->dir;
	struct sighting seen = { .run = -1 };
	struct buf error = { 0 };

	if (!presence_lock(dir, &error))
		die(EXIT_ERROR, "%s", error.data);
	seen.running = presence_is_running(dir, NULL);
	if (seen.running && (seen.run = session_dir_connect(dir, CONTROL_SOCKET)) >= 0)
		record_write_new(seen.run, json_pack("{s:s}", "type", "wait"));
	seen.queued = spool_has(dir, name);
	json_t *run = session_dir_last_run(dir);
	seen.status = json_object_size(run)
			      ? (int)json_get_integer(run, "status", EXIT_SIGNAL_BASE + SIGKILL)
			      : 0;
	seen.noted = last_noted(dir);
	json_decref(run);
	presence_unlock(dir);
	return seen;
}

int outcome_await(const struct invocation *args, const char *name, struct before_push before)
{
	struct outcome outcome = { 0 };
	int fd = -1, nap_ms = 1;

	for (;;) {
		struct sighting seen = look(args, name);

		if (seen.running)
			before.noted = 0;
		/* Kept open, as a temporary session is removed when its run ends. */
		if (fd < 0)
			fd = open(args->path, O_RDONLY | O_CLOEXEC);
		if (!seen.queued)
			read_outcome(fd, before.size, name, &outcome);
		if (!seen.queued &&
		    !outcome.delivered) /* a failed write may have shortened the file */
			read_outcome(fd, 0, name, &outcome);
		/* A server needs a moment to act on a decision. */
		bool may_start = nap_ms < NAP_MAX_MS && presence_is_served(&args->dir);
		if (outcome.settled && !(outcome.goes_on && (seen.running || may_start)))
			return report(&outcome);
		if (!seen.queued && !outcome.delivered)
			die(EXIT_ERROR,
			    "the message was removed from the queue before a run took it");
		if (seen.run >= 0) {
			poll(&(struct pollfd){ .fd = seen.run, .events = POLLIN }, 1, -1);
			close(seen.run);
			nap_ms = 1;
		} else if (seen.running) { /* it is dying, or can't be reached */
			poll(NULL, 0, NAP_MAX_MS);
		} else if (!seen.queued && !outcome.settled) {
			die(seen.status ? seen.status : EXIT_ERROR,
			    "the run that took the message was killed, or could not write; go on "
			    "with 'pi-loop -s %s'",
			    path_as_typed(args->path));
		} else if (nap_ms == NAP_MAX_MS && seen.status && seen.noted != before.noted) {
			die(seen.status,
			    "the run ended with status %d before it took the message, which is "
			    "still queued",
			    seen.status);
		} else {
			poll(NULL, 0, nap_ms);
			nap_ms = nap_ms < NAP_MAX_MS ? nap_ms * 2 : nap_ms;
		}
	}
}
