/* Appending to a session file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/platform.h"
#include "proc/record.h"
#include "session/dir.h"
#include "session/lock.h"
#include "session/session.h"
#include "json/scan.h"

static bool cannot_write(const struct session *session, struct buf *error)
{
	buf_printf(
		error,
		"cannot write to the session %s: %s; what it held is safe, so %s and go on with -s",
		session->path, strerror(errno),
		errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? "make room" : "mend that");
	return false;
}

/* A file that moved together with its folder is still the whole session. */
static bool has_its_name(const struct session *session, const struct stat *ours)
{
	struct stat named;

	if (stat(session->path, &named) == 0)
		return named.st_ino == ours->st_ino;
	char *folder = session_dir_path(session->path, NULL);
	bool moved_whole = ours->st_nlink && access(folder, F_OK) < 0;
	free(folder);
	return moved_whole;
}

/* The lock binds only our own programs: not pi, an editor or `git clean`. */
static bool is_untouched(const struct session *session, struct buf *error)
{
	struct stat ours;

	if (fstat(session->fd, &ours) < 0 ||
	    (ours.st_size == session->size && has_its_name(session, &ours)))
		return true;
	buf_printf(error,
		   "another program changed or removed the session %s, or renamed it; queued "
		   "messages stay in its folder, if that is left; change a session in use only "
		   "with pi-ctl",
		   session->path);
	return false;
}

/* Appends a line, newline included, or leaves the file as it was. */
static bool append(struct session *session, struct span line, struct buf *error)
{
	if (!is_untouched(session, error))
		return false;
	lock_try(session->fd, 0); /* closing any descriptor of the file has dropped the lock */
	if (session->stamp && session->stamp != index_cache_stamp(session->fd))
		session->stamp = 0; /* another program has changed the file in place */
	index_cache_vouch(session);
	if ((session->ends_mid_line && file_write_all(session->fd, span_of("\n")) < 0) ||
	    file_write_all(session->fd, line) < 0) {
		cannot_write(session, error);
		if (ftruncate(session->fd, session->size) < 0) {
			session->size = lseek(session->fd, 0, SEEK_END);
			session->ends_mid_line = true;
		}
		return false;
	}
	session->size += (off_t)(session->ends_mid_line + line.len);
	session->ends_mid_line = false;
	session->stamp = session->stamp ? index_cache_stamp(session->fd) : 0;
	return true;
}

json_t *session_new_header(const char *directory)
{
	uint16_t word[8];
	char now[CLOCK_ISO_SIZE];
	char *cwd = realpath(directory, NULL);

	platform_random(word, sizeof(word));
	json_t *uuid =
		json_textf("%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", word[0], word[1], word[2],
			   word[3] & 0xfff, (word[4] & 0x3fff) | 0x8000, word[5], word[6], word[7]);
	json_t *header = json_pack("{s:s, s:i, s:o, s:s, s:o}", "type", "session", "version", 3,
				   "id", uuid, "timestamp", clock_format_iso(now, clock_wall_ms()),
				   "cwd", json_text(span_of(cwd ? cwd : "")));
	free(cwd);
	return header;
}

/* An empty file of ours is accepted: pi-sandbox creates one to mount over. */
static int open_new(const char *path)
{
	int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_size || status.st_uid != geteuid() ||
			(status.st_mode & 077))) {
		file_close(&fd);
		errno = EEXIST;
	}
	return fd;
}

bool session_create(struct session *session, const char *directory, struct buf *error)
{
	struct buf line = { 0 };

	if (session->header)
		return true;
	if (session->fd < 0 && (session->fd = open_new(session->path)) < 0)
		return cannot_write(session, error);
	session->stamp = session->extent == SESSION_RECENT ? index_cache_stamp(session->fd) : 0;
	json_t *header = session_new_header(directory);
	json_add(&line, header);
	buf_add_char(&line, '\n');
	bool stored = append(session, buf_span(&line), error);
	if (stored)
		session->header = header;
	else
		json_decref(header);
	buf_release(&line);
	return stored;
}

/* An entry's id has 16 digits: with pi's eight, a long session would repeat one. */
static char *new_id(void)
{
	static uint64_t next;

	if (!next)
		platform_random(&next, sizeof(next));
	next = next * 6364136223846793005 + 1442695040888963407;
	return xformat("%016" PRIx64, next);
}

/* In an empty session this wraps round to NO_ENTRY. */
static size_t last_entry(const struct session *session)
{
	return session->entry_count - 1;
}

static bool store_line(struct session *session, struct span line, struct buf *error)
{
	struct span text = { line.data, line.len - 1 };

	if (text.len > RECORD_SIZE_MAX || (text.len >= JSON_DEPTH_MAX && !scan_is_valid(text))) {
		buf_printf(error, "a message over %d MiB or %d levels deep cannot be stored",
			   RECORD_SIZE_MAX >> 20, JSON_DEPTH_MAX);
		return false;
	}
	if (!session_create(session, ".", error) || !append(session, line, error))
		return false;
	session_index_line(session, text, session->size - (off_t)line.len, text.len, false);
	const struct entry *entry = &session->entries[last_entry(session)];
	if (entry->data || entry->parent + 1 != last_entry(session))
		session_build_transcript(session);
	else
		session_extend_transcript(session, last_entry(session));
	return true;
}

/* Stores an entry that has these fields, which it steals, and brings the transcript up to date. A
 * message is added as the text that it is. */
static bool add_entry_new(struct session *session, const char *type, size_t parent, json_t *fields,
			  struct span message, struct buf *error)
{
	char now[CLOCK_ISO_SIZE], *id = new_id();
	struct buf line = { 0 };
	json_t *entry = json_pack("{s:s, s:s, s:s?, s:s}", "type", type, "id", id, "parentId",
				  parent == NO_ENTRY ? NULL : session->entries[parent].id,
				  "timestamp", clock_format_iso(now, clock_wall_ms()));

	json_object_update(entry, session->annotations);
	json_object_clear(session->annotations);
	json_object_update_new(entry, fields);
	json_add_new(&line, entry);
	if (message.data) {
		buf_set_len(&line, line.len - 1);
		buf_add_text(&line, ",\"message\":");
		buf_add(&line, message);
		buf_add_char(&line, '}');
	}
	buf_add_char(&line, '\n');
	bool stored = store_line(session, buf_span(&line), error);
	buf_release(&line);
	free(id);
	return stored;
}

bool session_add_message(struct session *session, struct span message, const json_t *queue_id,
			 struct buf *error)
{
	return add_entry_new(session, "message", last_entry(session),
			     json_pack("{s:O*}", "queueId", queue_id), message, error);
}

void session_add_unstored(struct session *session, struct span message)
{
	struct entry *entry = session_new_entry(session, new_id(), last_entry(session));

	session->stamp = 0;
	session->has_unstored = true;
	entry->in_memory = span_copy(message);
	session_describe_message(session, entry, message);
	session_extend_transcript(session, last_entry(session));
}

bool session_branch(struct session *session, size_t parent, const char *why, const json_t *queue_id,
		    struct buf *error)
{
	json_t *fields =
		json_pack("{s:O*, s:s+}", "queueId", queue_id, "customType", NOTE_PREFIX, why);

	return add_entry_new(session, "custom", parent, fields, NO_SPAN, error);
}

bool session_add_compaction_new(struct session *session, json_t *details, size_t position,
				struct buf *error)
{
	char *id = new_id();
	/* A compaction that keeps no message names itself as the first kept entry. */
	size_t kept =
		position < session->length ? session->transcript[position] : session->entry_count;

	json_object_set_new(
		details, "firstKeptEntryId",
		json_string(position < session->length ? session->entries[kept].id : id));
	if (session->version == 1) /* pi gives such a file new ids when it opens it */
		json_object_set_new(details, "firstKeptEntryIndex",
				    json_integer((json_int_t)kept + 1));
	json_object_set_new(details, "id", json_string(id));
	free(id);
	if (!add_entry_new(session, "compaction", last_entry(session), details, NO_SPAN, error))
		return false;
	index_cache_save(session);
	return true;
}

bool session_omit(struct session *session, const struct entry *entry, struct buf *error)
{
	json_t *fields = json_pack("{s:s, s:n}", "targetId", entry->id, "replacement");

	return add_entry_new(session, "context_edit", last_entry(session), fields, NO_SPAN, error);
}

bool session_add_note_new(struct session *session, const char *kind, json_t *data,
			  struct buf *error)
{
	json_t *fields = json_pack("{s:s+, s:o?}", "customType", NOTE_PREFIX, kind, "data", data);

	return add_entry_new(session, "custom", last_entry(session), fields, NO_SPAN, error);
}

bool session_record_choice(struct session *session, const char *key, json_t *value,
			   struct buf *error)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "",
		   *slash = strchr(text, '/');
	bool is_name = !strcmp(key, "name");

	if (!is_name && !slash) /* pi knows a model only with its provider */
		return true;
	json_t *fields = is_name ? json_pack("{s:s}", "name", text)
				 : json_pack("{s:s%, s:s}", "provider", text,
					     (size_t)(slash - text), "modelId", slash + 1);
	json_object_set(fields, "setting", value ? value : json_null());
	return add_entry_new(session, is_name ? "session_info" : "model_change",
			     last_entry(session), fields, NO_SPAN, error);
}

void session_annotate_new(struct session *session, const char *key, json_t *value)
{
	if (!session->annotations)
		session->annotations = json_object();
	json_object_set_new(session->annotations, key, value);
}

bool session_sync(struct session *session, struct buf *error)
{
	if (fsync(session->fd) < 0)
		return cannot_write(session, error);
	if (!session->name_is_durable) {
		char *path = session_dir_path(session->path, "..");

		session->name_is_durable = file_sync_folder(AT_FDCWD, path) == 0;
		free(path);
	}
	return is_untouched(session, error);
}
