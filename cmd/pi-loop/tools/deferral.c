#include "tools/deferral.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "message/message.h"
#include "proc/record.h"
#include "session/open_calls.h"

static bool has_call(struct span line, const json_t *id)
{
	json_t *entry = json_parse(line, NULL);
	json_t *calls = message_calls(json_object_get(entry, "message"));
	bool has = false;

	for (size_t i = 0; i < json_array_size(calls); i++)
		has |= json_equal(json_object_get(json_array_get(calls, i), "id"), id);
	json_decref(calls);
	json_decref(entry);
	return has;
}

/* On every branch, and also before a summary, where the session's index does not reach. */
static size_t count_calls(const struct session *session, const json_t *id)
{
	struct record_reader file = { 0 };
	struct buf quoted = { 0 };
	size_t count = 0;

	json_add(&quoted, id);
	lseek(session->fd, 0, SEEK_SET);
	while (record_fill(&file, session->fd) > 0)
		for (struct span line; record_next_line(&file, &line) == RECORD_READY;)
			count += span_find(line, buf_span(&quoted)) && has_call(line, id);
	buf_release(&quoted);
	record_reader_release(&file);
	return count;
}

/* A new string that stands for the file's content. Saving the same text again is no change. */
static json_t *state_of_file(const char *directory, const char *name)
{
	char *path = dirs_absolute_in(directory, name);
	struct buf content = { 0 };
	struct stat status = { 0 };
	bool exists = stat(path, &status) == 0;
	bool is_read = S_ISREG(status.st_mode) && file_read(path, &content, FILE_SIZE_MAX) == 0;
	uint64_t hash = is_read ? span_hash(buf_span(&content)) : file_stamp(&status);

	buf_release(&content);
	free(path);
	return exists ? json_textf("%llx", (unsigned long long)hash) : json_string("missing");
}

void deferral_describe(json_t *note, const struct session *session, const json_t *block,
		       const json_t *arguments, const char *directory)
{
	const char *given = json_get_string(arguments, "path", NULL);
	size_t count = count_calls(session, json_object_get(block, "id"));

	if (count > 1)
		json_object_set_new(note, "name",
				    json_textf("%s@%zu", json_get_string(block, "id", ""), count));
	if (!given || !is_one_of(json_get_string(block, "name", ""), "write|edit"))
		return;
	char *path = path_from_model(given);
	json_object_set_new(note, "file", json_text(span_of(path)));
	json_object_set_new(note, "fileState", state_of_file(directory, path));
	free(path);
}

const char *deferral_changed_file(const json_t *note, const char *directory)
{
	const char *path = json_get_string(note, "file", NULL);
	json_t *state = path ? state_of_file(directory, path) : NULL;
	bool has_changed = path && !json_equal(state, json_object_get(note, "fileState"));

	json_decref(state);
	return has_changed ? path : NULL;
}

json_t *deferral_awaiting(const struct session_dir *dir, const json_t *result)
{
	return json_pack("{s:O, s:o?}", "session", json_object_get(result, "waitsFor"), "seal",
			 session_dir_seal(dir, true));
}

json_t *deferral_call_again(const struct session_dir *dir, const json_t *job)
{
	return json_pack("{s:s, s:o, s:O, s:O, s:o}", "type", "toolCall", "id",
			 json_textf("%s_again", json_get_string(job, "toolCallId", "")), "name",
			 json_object_get(json_object_get(job, "call"), "name"), "arguments",
			 json_object_get(job, "args"), "waitsFor",
			 deferral_awaiting(dir, json_object_get(job, "ended")));
}

json_t *deferral_own_reply(const struct session *session, const struct session_dir *dir)
{
	json_t *calls = json_array();

	for (size_t at = session->length;
	     at-- && session_at(session, at)->role != ROLE_ASSISTANT;) {
		json_t *message =
			session_at(session, at)->has_sender ? session_message(session, at) : NULL;
		json_t *call = json_object_get(json_object_get(message, "background"), "goesOnAs");

		if (open_calls_awaited_session(call, dir))
			json_array_insert(calls, 0, call);
		json_decref(message);
	}
	if (json_array_size(calls))
		return json_pack("{s:s, s:o, s:s, s:s, s:s, s:s, s:o, s:I}", "role", "assistant",
				 "content", calls, "api", "", "provider", "", "model", "",
				 "stopReason", "toolUse", "usage", message_empty_usage(),
				 "timestamp", (json_int_t)clock_wall_ms());
	json_decref(calls);
	return NULL;
}
