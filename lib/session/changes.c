#include "session/changes.h"

#include "session/spool.h"
#include "session/state.h"

/* Every step has an id of its own, so a change that a crash cut short resumes where it stopped. */
static bool apply(struct session *session, const json_t *name, struct span messages,
		  struct buf *error)
{
	bool replaces = !strcmp(spool_kind(json_string_value(name)), SPOOL_REPLACE);
	bool applied = !replaces || session_has_queue_id(session, name) ||
		       session_branch(session, NO_ENTRY, "replace", name, error);
	bool was_stored = true;
	struct span message;

	for (size_t step = 1; applied && span_next_line(&messages, &message); step++) {
		json_t *id = json_textf("%s.%zu", json_string_value(name), step);
		was_stored = was_stored && session_has_queue_id(session, id);
		applied = was_stored || session_add_message(session, message, id, error);
		/* A change is finished before anything else is stored, let alone compacted. */
		bool is_compacted = was_stored && session_find_queued(session, id) == NO_ENTRY;
		json_decref(id);
		if (is_compacted)
			break;
	}
	return applied && (session->fd < 0 || session_sync(session, error));
}

bool session_apply_changes(struct session *session, const struct session_dir *dir,
			   const char *before, struct buf *error)
{
	json_t *names = spool_list(dir, SPOOL_CHANGES, error);
	struct buf messages = { 0 };
	bool applied = names != NULL;

	for (size_t i = 0; applied && i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (before && strcmp(name, before) > 0)
			break;
		buf_clear(&messages);
		applied = spool_read(dir, name, &messages, error) &&
			  apply(session, json_array_get(names, i), buf_span(&messages), error) &&
			  spool_remove(dir, name, error);
	}
	buf_release(&messages);
	json_decref(names);
	return applied && (!session->entry_count || session_record_choices(session, error));
}
