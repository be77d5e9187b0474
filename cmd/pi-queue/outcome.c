/* pi-queue push --wait. The outcome is read from the session, so it cannot be missed however soon
 * the run ends, and can be asked for again. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "commands.h"
#include "message/message.h"
#include "proc/record.h"
#include "session/exchange.h"
#include "session/path.h"
#include "session/presence.h"

/* Only the end of a run is announced, so the session is looked at, ever more rarely. */
enum { NAP_MAX_MS = 128 };
/* How long a server may take to start its next run. */
enum { SERVER_GRACE_MS = 500 };

struct waiter {
	const struct invocation *args;
	const char *name; /* of the message, in the spool */
	struct before_push before;
	int file;       /* kept open, as a temporary session is removed when its run ends */
	uint64_t stamp; /* of the file when it was last read */
	int run;        /* a socket that ends with the run, or -1 */
	int64_t idle_since;

	bool is_running, is_queued, is_delivered;
	json_t *last_run; /* its status, and why it failed */
	bool has_run;     /* a run has begun or ended since the push */
	struct exchange exchange;
};

struct before_push outcome_prepare(const struct invocation *args)
{
	struct stat file = { 0 };

	stat(args->path, &file);
	return (struct before_push){ file.st_size, session_dir_noted_at(&args->dir) };
}

/* Under presence_lock() no run starts or ends, and only a run takes messages. */
static void look_at_run(struct waiter *waiter)
{
	const struct session_dir *dir = &waiter->args->dir;
	struct buf error = { 0 };

	if (!presence_lock(dir, &error))
		die(EXIT_ERROR, "%s", error.data);
	waiter->is_running = presence_is_running(dir, NULL);
	waiter->is_queued = spool_has(dir, waiter->name);
	if (waiter->is_running && !waiter->is_queued &&
	    (waiter->run = session_dir_connect(dir, CONTROL_SOCKET)) >= 0)
		record_write_new(waiter->run, json_pack("{s:s}", "type", "wait"));
	json_decref(waiter->last_run);
	waiter->last_run = session_dir_last_result(dir);
	waiter->has_run |= waiter->is_running || session_dir_noted_at(dir) != waiter->before.noted;
	presence_unlock(dir);
}

static void read_from(struct waiter *waiter, off_t offset)
{
	json_t *id = json_string(waiter->name);
	struct buf error = { 0 };
	struct session session;

	if (!session_load_tail(&session, waiter->file, offset, &error))
		die(EXIT_ERROR, "%s", error.data);
	size_t message = session_find_queued(&session, id);
	if ((waiter->is_delivered = message != NO_ENTRY)) {
		exchange_release(&waiter->exchange);
		exchange_read(&waiter->exchange, &session, message);
		waiter->before.size = session.entries[message].line_offset;
	}
	session_close(&session);
	json_decref(id);
}

static void look_at_file(struct waiter *waiter)
{
	int named = open(waiter->args->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status = { 0 };

	if (named >= 0) {
		file_close(&waiter->file);
		waiter->file = named;
	}
	fstat(waiter->file, &status);
	if (waiter->is_queued || waiter->stamp == file_stamp(&status))
		return;
	waiter->stamp = file_stamp(&status);
	read_from(waiter, waiter->before.size);
	if (!waiter->is_delivered) /* its key is an old one, or the file was shortened */
		read_from(waiter, 0);
}

static const char *reason_of(const struct exchange *exchange)
{
	const char *without_note = exchange->reply ? "the answer was cut off" : "it was killed";
	const char *reason = json_get_string(exchange->note, "reason", without_note);

	return json_get_string(exchange->reply, "errorMessage",
			       json_get_string(exchange->note, "errorMessage", reason));
}

static int report(struct exchange *exchange, const char *path)
{
	const json_t *answer = json_object_get(exchange->note, "answer");
	struct buf text = { 0 };

	if (answer)
		buf_add(&text, json_span(answer));
	else
		message_add_text(&text, exchange->reply);
	if (text.len) {
		buf_set_len(&text, text.len - (text.data[text.len - 1] == '\n'));
		output_line(&text);
	}
	if (exchange->status == EXIT_DEFERRED)
		complain("a call waits for approval; see 'pi-ctl -s %s pending'",
			 session_path_as_typed(path));
	else if (exchange->status)
		complain("the run ended with status %d: %s", exchange->status, reason_of(exchange));
	buf_release(&text);
	exchange_release(exchange);
	return exchange->status;
}

/* For when no run is under way, and the message has no answer. */
static void exit_unless_run_may_come(const struct waiter *waiter, bool may_start)
{
	const struct invocation *args = waiter->args;
	const char *why = json_get_string(waiter->last_run, "errorMessage", "");
	int status = session_dir_status_of(waiter->last_run);

	if (!waiter->is_queued && access(args->path, F_OK) < 0)
		die(EXIT_ERROR, "the session %s was removed or renamed before the answer came",
		    args->path);
	if (!waiter->is_queued && waiter->exchange.status == EXCHANGE_UNSETTLED)
		die(status ? status : EXIT_ERROR,
		    "the run that took the message was killed, or could not write; go on with "
		    "'pi-loop -s %s'",
		    session_path_as_typed(args->path));
	if (status && waiter->has_run && !may_start)
		die(status,
		    "the run ended with status %d before it took the message, which is still "
		    "queued%s%s",
		    status, *why ? ": " : "", why);
	if (!session_dir_is_current(&args->dir))
		die(EXIT_ERROR, "%s was moved or replaced, with the message still queued in it",
		    args->dir.path);
}

int outcome_await(const struct invocation *args, const char *name, struct before_push before)
{
	struct waiter waiter = { .args = args,
				 .name = name,
				 .before = before,
				 .file = -1,
				 .run = -1,
				 .idle_since = clock_monotonic_ms() };

	for (int nap_ms = 1;; nap_ms = nap_ms < NAP_MAX_MS ? nap_ms * 2 : nap_ms) {
		/* A sender that is far back in the queue leaves the run and its lock alone. */
		bool is_in_line = waiter.is_running && presence_is_running(&args->dir, NULL) &&
				  spool_has(&args->dir, name);
		if (waiter.run < 0 && !is_in_line)
			look_at_run(&waiter);
		look_at_file(&waiter);
		if (waiter.is_running)
			waiter.idle_since = clock_monotonic_ms();
		bool may_start = clock_monotonic_ms() < waiter.idle_since + SERVER_GRACE_MS;
		bool may_go_on =
			waiter.exchange.goes_on &&
			(waiter.is_running || (may_start && presence_is_served(&args->dir)));

		if (!waiter.is_queued && !waiter.is_delivered)
			die(EXIT_ERROR, "the message was removed from the queue before a run took "
					"it, or the session was deleted or replaced");
		if (waiter.is_delivered && waiter.exchange.status != EXCHANGE_UNSETTLED &&
		    !may_go_on) {
			json_decref(waiter.last_run);
			return report(&waiter.exchange, args->path);
		}
		if (!waiter.is_running)
			exit_unless_run_may_come(&waiter, may_start);
		if (poll(&(struct pollfd){ .fd = waiter.run, .events = POLLIN }, 1, nap_ms) > 0)
			file_close(&waiter.run);
	}
}
