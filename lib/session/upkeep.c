#include "session/upkeep.h"

#include <errno.h>

#include "session/spool.h"

/* Every step has an id of its own, so a change that a crash cut short resumes where it stopped. */
static int apply(struct session *session, const json_t *name, struct span messages,
		 struct buf *error)
{
	struct span message;
	bool is_done = true;
	int result = 0;

	if (!strcmp(spool_kind(json_string_value(name)), SPOOL_REPLACE) &&
	    !session_has_queue_id(session, name))
		result = session_branch(session, NO_ENTRY, "replace", name, error);
	for (size_t step = 1; result == 0 && span_next_line(&messages, &message); step++) {
		json_t *id = json_textf("%s.%zu", json_string_value(name), step);
		is_done = is_done && session_has_queue_id(session, id);
		if (!is_done)
			result = session_add_message(session, message, id, error);
		json_decref(id);
	}
	return result < 0 || session->fd < 0 ? result : session_sync(session, error);
}

int session_apply_changes(struct session *session, const struct session_dir *dir,
			  const char *before, struct buf *error)
{
	json_t *names = spool_list(dir, SPOOL_CHANGES);
	struct buf messages = { 0 };
	int result = names ? 0 : -1;

	if (!names)
		buf_printf(error, "cannot read %s.d/spool: %s", session->path, strerror(errno));
	for (size_t i = 0; result == 0 && i < json_array_size(names); i++) {
		const json_t *name = json_array_get(names, i);

		if (before && strcmp(json_string_value(name), before) > 0)
			break;
		buf_clear(&messages);
		if ((result = spool_read(dir, json_string_value(name), &messages)) < 0)
			buf_printf(error, "cannot read %s.d/spool/%s: %s", session->path,
				   json_string_value(name), strerror(errno));
		else if ((result = apply(session, name, buf_span(&messages), error)) == 0)
			spool_remove(dir, json_string_value(name));
	}
	buf_release(&messages);
	json_decref(names);
	return result;
}
