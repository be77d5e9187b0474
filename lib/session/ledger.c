#include "session/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "message/usage.h"
#include "json/scan.h"

/* How every line starts. */
#define OPENING "{\"time\":"

char *ledger_pool_path(const char *name_or_file, struct buf *error)
{
	if (strpbrk(name_or_file, "/."))
		return dirs_absolute(name_or_file);
	char *rest = xformat("pools/%s.jsonl", name_or_file);
	char *path = *name_or_file ? dirs_state(rest) : NULL;

	if (!path)
		buf_add_text(error, *name_or_file ? "a named pool needs $HOME; name a file instead"
						  : "a pool needs a name, or the path of a file");
	free(rest);
	return path;
}

static bool fail(const struct ledger *ledger, const char *verb, struct buf *error)
{
	buf_printf(error, "cannot %s %s: %s", verb, ledger->path, strerror(errno));
	return false;
}

/* Adds to the member that a JSON string names, if there is such a string. */
static void add_to_member(json_t *sums, struct span name, double amount)
{
	struct buf key = { 0 };

	scan_add_string(&key, name);
	if (scan_type(name) == '"')
		usage_add_amount(sums, buf_text(&key), amount);
	buf_release(&key);
}

/* Every agent reads a pool from its start, so no line is parsed into a tree. */
static void take_line(struct ledger *ledger, struct span line)
{
	enum { TIME, COST, CALL, MODEL, WAIT, FIELD_COUNT };
	static const char *const names[] = { "time", "cost", "call", "model", "waitMs" };
	struct span field[FIELD_COUNT];

	scan_members(line, FIELD_COUNT, names, field);
	double cost = scan_amount(field[COST]);
	int64_t wait_ms = clock_earlier(scan_integer(field[WAIT], 0), INT32_MAX);

	ledger->cost += cost;
	add_to_member(ledger->cost_by_call, field[CALL], cost);
	add_to_member(ledger->replies_by_model, field[MODEL], 1);
	if (wait_ms <= 0)
		return;
	/* A line from a clock that is ahead must not make the wait longer. */
	int64_t end_ms = clock_earlier(scan_integer(field[TIME], 0), clock_wall_ms()) + wait_ms;
	if (end_ms > ledger->wait_end_ms) {
		ledger->wait_end_ms = end_ms;
		ledger->wait_ms = wait_ms;
	}
}

bool ledger_read(struct ledger *ledger, struct buf *error)
{
	struct record_reader *reader = &ledger->reader;
	struct span text;
	ssize_t count;

	lseek(ledger->fd, ledger->size_read, SEEK_SET); /* an append has moved to the end */
	while ((count = record_fill(reader, ledger->fd)) > 0) {
		ledger->size_read += count;
		reader->ended = false; /* a line without its newline is still being written */
		while (record_next_line(reader, &text) == RECORD_READY)
			if (scan_is_valid(text)) /* unless a full disk tore it */
				take_line(ledger, text);
	}
	return count == 0 || fail(ledger, "read", error);
}

/* A mistyped --pool must not append to some other file. */
static bool is_ledger(int fd)
{
	char start[sizeof(OPENING) - 1];
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	ssize_t count = pread(fd, start, sizeof(start), 0);
	return count >= 0 && !memcmp(start, OPENING, (size_t)count);
}

bool ledger_open(struct ledger *ledger, const char *path, enum ledger_access access,
		 struct buf *error)
{
	int flags = access == LEDGER_READ ? O_RDONLY : O_RDWR | O_APPEND;

	*ledger = (struct ledger){ .path = xstrdup(path),
				   .cost_by_call = json_object(),
				   .replies_by_model = json_object() };
	if (access == LEDGER_CREATE) {
		file_make_parent_dirs(path, 0700);
		flags |= O_CREAT;
	}
	if ((ledger->fd = open(path, flags | O_NONBLOCK | O_CLOEXEC, 0600)) < 0)
		return fail(ledger, "open", error);
	if (is_ledger(ledger->fd))
		return ledger_read(ledger, error);
	buf_printf(error, "%s holds something other than a pool; name a new file", path);
	return false;
}

bool ledger_append_new(struct ledger *ledger, json_t *line, struct buf *error)
{
	json_t *timed = json_pack("{s:I}", "time", (json_int_t)clock_wall_ms());
	struct buf text = { 0 };
	bool ok = ledger_read(ledger, error);

	if (ledger->reader.input.len) /* a torn line, which must not swallow this one */
		buf_add_char(&text, '\n');
	json_object_update_new(timed, line);
	json_add_new(&text, timed);
	buf_add_char(&text, '\n');
	if (ok && file_write_all(ledger->fd, buf_span(&text)) < 0)
		ok = fail(ledger, "write to", error);
	buf_release(&text);
	return ok && ledger_read(ledger, error);
}

bool ledger_is_same(const struct ledger *a, const struct ledger *b)
{
	struct stat first, second;

	return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void ledger_close(struct ledger *ledger)
{
	file_close(&ledger->fd);
	record_reader_release(&ledger->reader);
	json_decref(ledger->cost_by_call);
	json_decref(ledger->replies_by_model);
	free(ledger->path);
}
