/* Opening a session file and reading from it. */
#include "session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "proc/record.h"
#include "session/lock.h"
#include "json/scan.h"

enum { NEWEST_VERSION = 3, DYING_WRITER_MS = 100 };

struct scanner {
	struct record_reader reader;
	int fd;
	off_t read_so_far;
};

/* The next line that is not blank. RECORD_WAIT stands for a read error. */
static enum record_status next_line(struct scanner *scanner, struct span *line, off_t *offset)
{
	struct record_reader *reader = &scanner->reader;

	for (;;) {
		enum record_status status = record_next_line(reader, line);

		if (status == RECORD_WAIT) {
			ssize_t count = record_fill(reader, scanner->fd);
			if (count < 0)
				return status;
			scanner->read_so_far += count;
		} else if (status != RECORD_READY) {
			return status;
		} else if ((*line = span_trim(*line)).len) {
			*offset = scanner->read_so_far -
				  (reader->input.data + reader->input.len - line->data);
			return status;
		}
	}
}

static bool cannot_read(const char *path, struct buf *error)
{
	buf_printf(error, "cannot open the session %s: %s", path, strerror(errno));
	return false;
}

/* Leaves *header NULL for an empty file. *end is where the entries begin. */
static bool read_header(int fd, const char *path, json_t **header, off_t *end, struct buf *error)
{
	struct scanner scanner = { .fd = fd };
	struct span line = NO_SPAN;
	struct stat status;

	if (fstat(fd, &status) < 0)
		return cannot_read(path, error);
	enum record_status found =
		S_ISREG(status.st_mode) ? next_line(&scanner, &line, end) : RECORD_BAD;
	*header = found == RECORD_READY ? json_parse(line, NULL) : NULL;
	*end = found == RECORD_READY ? *end + (off_t)line.len : scanner.read_so_far;
	record_reader_release(&scanner.reader);
	if (found == RECORD_WAIT)
		return cannot_read(path, error);
	if (found != RECORD_END && !json_member_is(*header, "type", "session"))
		buf_printf(error, "%s is not a session file; choose another path with -s", path);
	else if (json_get_integer(*header, "version", 1) > NEWEST_VERSION)
		buf_printf(error,
			   "%s has a session format newer than version %d; upgrade pi-toolkit",
			   path, NEWEST_VERSION);
	else
		return true;
	return false;
}

/* Another user's session is refused: they could read what we add, and may have written what the
 * model will read. */
static bool make_private(int fd, const char *path, struct buf *error)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return cannot_read(path, error);
	if (status.st_uid != geteuid()) {
		buf_printf(error, "%s belongs to another user; copy it, or choose another with -s",
			   path);
		return false;
	}
	if (status.st_mode & 077)
		fchmod(fd, status.st_mode & 0700); /* some file systems have no modes */
	return true;
}

/* FILE.d may be removed, and each hard link has its own. Only a lock on the file itself then keeps
 * two writers apart. A killed writer loses its locks one by one, so it gets a moment. */
static bool lock_file(int fd, const char *path, struct buf *error)
{
	pid_t writer;

	for (int waited_ms = 0; lock_try(fd, 0) < 0 && lock_is_held(fd, 0, &writer); waited_ms++) {
		if (waited_ms == DYING_WRITER_MS) {
			buf_printf(error,
				   "an agent is already running on %s, as process %ld, under "
				   "another name or with a folder that was removed",
				   path, (long)writer);
			return false;
		}
		poll(NULL, 0, 1);
	}
	return true;
}

pid_t session_writer(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	pid_t writer;

	lock_is_held(fd, 0, &writer);
	file_close(&fd);
	return writer;
}

/* A killed run leaves no note, so the next writer's first entry shows where that run ended. */
static void mark_new_writer(struct session *session)
{
	if (session->is_awaited)
		session_annotate_new(session, "resumed", json_true());
}

static bool peek(const char *path, bool claim, json_t **header, struct buf *error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t end = 0;
	json_t *found = NULL;

	if (fd < 0)
		return errno == ENOENT || cannot_read(path, error);
	bool is_session = read_header(fd, path, &found, &end, error) &&
			  (!claim || make_private(fd, path, error));
	if (header && is_session)
		*header = json_incref(found);
	json_decref(found);
	close(fd);
	return is_session;
}

bool session_peek(const char *path, json_t **header, struct buf *error)
{
	return peek(path, false, header, error);
}

bool session_claim(const char *path, struct buf *error)
{
	return peek(path, true, NULL, error);
}

static void take_line(struct session *session, struct span line, off_t offset)
{
	struct buf repaired = { 0 };
	bool intact = scan_is_valid(line);

	if (!intact)
		json_add_repaired(&repaired, line);
	if (line.data[0] == '{' && (intact || scan_is_valid(buf_span(&repaired))))
		session_index_line(session, intact ? line : buf_span(&repaired), offset, line.len,
				   !intact);
	else
		session->damaged_lines++;
	buf_release(&repaired);
}

static bool read_entries(struct session *session, off_t from, struct buf *error)
{
	struct scanner scanner = { .fd = session->fd, .read_so_far = from };
	enum record_status status;
	struct span line;
	off_t offset = 0;
	char last = '\n';
	bool owes_totals = session->skipped != NULL;

	lseek(session->fd, from, SEEK_SET);
	do {
		status = next_line(&scanner, &line, &offset);
		if (owes_totals && (status == RECORD_END ||
				    offset >= json_get_integer(session->skipped, "size", 0))) {
			index_cache_restore(session);
			owes_totals = false;
		}
		if (status == RECORD_READY)
			take_line(session, line, offset);
		session->damaged_lines += status == RECORD_BAD;
	} while (status != RECORD_END && status != RECORD_WAIT);
	record_reader_release(&scanner.reader);
	session->size = scanner.read_so_far;
	if (status == RECORD_WAIT ||
	    (session->size && pread(session->fd, &last, 1, session->size - 1) < 0))
		return cannot_read(session->path, error);
	session->ends_mid_line = last != '\n';
	session_build_transcript(session);
	return true;
}

static void start(struct session *session, const char *path, int version)
{
	*session = (struct session){
		.path = xstrdup(path),
		.fd = -1,
		.version = version,
		.compaction = NO_ENTRY,
		.index_of_id = json_object(),
		.queue_ids = json_object(),
		.choices = json_object(),
		.spent = json_object(),
	};
}

static bool open_file(struct session *session, const char *path, int flags, struct buf *error)
{
	start(session, path, NEWEST_VERSION);
	session->fd = open(path, flags | O_NONBLOCK | O_CLOEXEC);
	return session->fd >= 0 || errno == ENOENT || cannot_read(path, error);
}

static bool read_file(struct session *session, enum session_extent extent, struct buf *error)
{
	off_t header_end = 0;

	session->extent = extent;
	if (session->fd < 0)
		return true;
	session->stamp = extent == SESSION_RECENT ? index_cache_stamp(session->fd) : 0;
	if (!read_header(session->fd, session->path, &session->header, &header_end, error))
		return false;
	if (!session->header) { /* blank, or a run is just writing the header */
		session->size = header_end;
		return true;
	}
	session->version = (int)json_get_integer(session->header, "version", 1);
	if (session->stamp)
		index_cache_load(session);
	return read_entries(session, json_get_integer(session->skipped, "offset", header_end),
			    error);
}

bool session_load(struct session *session, const char *path, enum session_extent extent,
		  struct buf *error)
{
	return open_file(session, path, O_RDONLY, error) && read_file(session, extent, error);
}

int session_load_to_write(struct session *session, const char *path, enum session_extent extent,
			  struct buf *error)
{
	if (!open_file(session, path, O_RDWR | O_APPEND, error))
		return EXIT_ERROR;
	if (session->fd >= 0 && !lock_file(session->fd, path, error))
		return EXIT_BUSY;
	bool is_ours = read_file(session, extent, error) &&
		       (session->fd < 0 || make_private(session->fd, path, error));
	mark_new_writer(session);
	if (is_ours)
		index_cache_save(session); /* for those who read during the run */
	return is_ours ? EXIT_OK : EXIT_ERROR;
}

bool session_load_tail(struct session *session, int fd, off_t offset, struct buf *error)
{
	start(session, "file", NEWEST_VERSION);
	session->is_tail = offset > 0;
	session->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 || read_entries(session, offset, error);
}

bool session_take_record(struct session *session, struct span record)
{
	struct span type = scan_member(record, "type");
	/* The entries of version 1 have no parents. */
	bool is_entry = scan_string_is(type, "message") || scan_string_is(type, "compaction") ||
			scan_string_is(type, "model_change") ||
			scan_string_is(type, "thinking_level_change") ||
			scan_member(record, "parentId").data;

	if (!is_entry || !type.data || scan_member(record, "role").data)
		return false;
	if (!session->path)
		start(session, "the input", 1);
	buf_add(&session->text, record);
	session_index_line(session, record, (off_t)(session->text.len - record.len), record.len,
			   false);
	return true;
}

void session_release(struct session *session)
{
	json_object_clear(session->annotations);
	if (!session->path)
		return;
	session->stamp_when_released = session->has_unstored ? 0 : index_cache_stamp(session->fd);
	index_cache_save(session);
	lock_release_from(session->fd, 0);
}

bool session_retake(struct session *session)
{
	struct stat now;

	mark_new_writer(session);
	return session->stamp_when_released && stat(session->path, &now) == 0 &&
	       file_stamp(&now) == session->stamp_when_released && now.st_size == session->size &&
	       lock_try(session->fd, 0) == 0;
}

void session_close(struct session *session)
{
	if (!session->path)
		return;
	index_cache_save(session);
	buf_release(&session->text);
	json_decref(session->skipped);
	buf_release(&session->skipped_ids);
	json_decref(session->annotations);
	for (size_t i = 0; i < session->entry_count; i++) {
		free(session->entries[i].id);
		free(session->entries[i].in_memory);
		json_decref(session->entries[i].data);
	}
	free(session->entries);
	free(session->transcript);
	free(session->path);
	json_decref(session->header);
	json_decref(session->index_of_id);
	json_decref(session->queue_ids);
	json_decref(session->choices);
	json_decref(session->spent);
	buf_release(&session->replier);
	buf_release(&session->model);
	buf_release(&session->name);
	buf_release(&session->ran_with);
	file_close(&session->fd);
	*session = (struct session){ 0 };
}

static bool read_range(const struct session *session, off_t offset, size_t len, struct buf *out)
{
	if (session->text.len) {
		buf_add(out, (struct span){ session->text.data + offset, len });
		return true;
	}
	errno = EIO; /* for a file that someone cut short */
	bool whole = pread(session->fd, buf_reserve(out, len), len, offset) == (ssize_t)len;
	buf_set_len(out, out->len + (whole ? len : 0));
	return whole;
}

bool session_read_message(const struct session *session, const struct entry *entry, struct buf *out)
{
	if (!entry->in_memory)
		return read_range(session, entry->message_offset, entry->message_len, out);
	buf_add(out, (struct span){ entry->in_memory, entry->message_len });
	return true;
}

/* Releases text, which is empty if it could not be read. */
static json_t *parse(struct buf *text)
{
	json_t *value = json_parse(buf_span(text), NULL);

	buf_release(text);
	return value;
}

json_t *session_parse_message(const struct session *session, const struct entry *entry)
{
	struct buf text = { 0 };

	session_read_message(session, entry, &text);
	return parse(&text);
}

json_t *session_parse_line(const struct session *session, const struct entry *entry)
{
	struct buf text = { 0 };

	read_range(session, entry->line_offset, entry->line_len, &text);
	return session_upgrade(session, entry, parse(&text));
}

bool session_read_line(const struct session *session, const struct entry *entry, struct buf *out)
{
	if (entry->is_verbatim && !entry->data)
		return read_range(session, entry->line_offset, entry->line_len, out);
	json_t *parsed = session_parse_line(session, entry);

	if (parsed)
		json_add_new(out, parsed);
	return parsed != NULL;
}

json_t *session_parse_note(const struct session *session, const struct entry *entry,
			   const char *kind)
{
	json_t *parsed = entry->role ? NULL : session_parse_line(session, entry);
	char *type = xformat(NOTE_PREFIX "%s", kind);
	json_t *data = json_member_is(parsed, "customType", type)
			       ? json_incref(json_object_get(parsed, "data"))
			       : NULL;

	free(type);
	json_decref(parsed);
	return data;
}

json_t *session_message(const struct session *session, size_t position)
{
	return session_parse_message(session, session_at(session, position));
}
