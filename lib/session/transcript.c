/* From a session's tree of entries to its transcript, by pi's rules. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "message/attachment.h"
#include "message/message.h"
#include "session/session.h"
#include "settings/table.h"

enum { TITLE_MAX = 100 };

/* Entry types that stand for a message, and the fields that the message takes from them. */
static const struct {
	const char *type, *role;
	const char *fields[5];
} implied_messages[] = {
	{ "compaction", "compactionSummary", { "summary", "tokensBefore" } },
	{ "branch_summary", "branchSummary", { "summary", "fromId" } },
	{ "custom_message", "custom", { "customType", "content", "display", "details" } },
};

static void keep_in_memory_new(struct session *session, struct entry *entry, json_t *message)
{
	struct buf text = { 0 };

	json_add_new(&text, message);
	session_describe_message(session, entry, buf_span(&text));
	free(entry->in_memory);
	entry->in_memory = buf_detach(&text);
}

static void imply_message(struct session *session, struct entry *entry)
{
	json_t *stored = json_object_get(entry->data, "message");

	if (stored) /* as session_upgrade() left it */
		keep_in_memory_new(session, entry, json_incref(stored));
	for (size_t i = 0; i < COUNT_OF(implied_messages) && !entry->in_memory; i++) {
		if (!json_member_is(entry->data, "type", implied_messages[i].type))
			continue;
		json_t *message = json_pack("{s:s}", "role", implied_messages[i].role);
		for (const char *const *field = implied_messages[i].fields; *field; field++)
			json_object_set(message, *field, json_object_get(entry->data, *field));
		json_object_set_new(message, "timestamp",
				    json_integer(clock_parse_iso(
					    json_get_string(entry->data, "timestamp", ""))));
		keep_in_memory_new(session, entry, message);
	}
}

static void apply_edit(struct session *session, const json_t *edit, bool *omitted)
{
	size_t target = session_find_entry(session, json_get_string(edit, "targetId", ""));
	json_t *content = json_object_get(json_object_get(edit, "replacement"), "content");

	if (target == NO_ENTRY)
		return;
	struct entry *entry = &session->entries[target];
	omitted[target] = !content;
	json_t *message = content && entry->role ? session_parse_message(session, entry) : NULL;
	if (message) {
		bool needs_blocks = json_is_string(content) && entry->role != ROLE_USER;

		json_object_set_new(message, "content",
				    needs_blocks ? message_text_content(json_span(content))
						 : json_incref(content));
		keep_in_memory_new(session, entry, message);
	}
}

void session_extend_transcript(struct session *session, size_t index)
{
	if (session->entries[index].role == ROLE_NONE)
		return;
	session->transcript =
		xgrow(session->transcript, session->length, sizeof(*session->transcript));
	session->transcript[session->length++] = index;
}

static bool is_type(const struct entry *entry, const char *type)
{
	return json_member_is(entry->data, "type", type);
}

/* Fills branch[] from the last entry back, as far as the latest compaction keeps. */
static size_t walk_branch(struct session *session, size_t *branch)
{
	size_t depth = 0, depth_at_compaction = 0, kept = NO_ENTRY;

	session->compaction = NO_ENTRY;
	for (size_t at = session->entry_count - 1; at != NO_ENTRY;
	     at = session->entries[at].parent) {
		if (!is_type(&session->entries[at], "compaction")) {
			branch[depth++] = at;
		} else if (session->compaction == NO_ENTRY) {
			session->compaction = session->oldest = at;
			depth_at_compaction = depth;
			kept = session_find_entry(
				session,
				json_get_string(session->entries[at].data, "firstKeptEntryId", ""));
		}
		if (at == kept) {
			session->oldest = at;
			return depth;
		}
	}
	return session->compaction == NO_ENTRY ? depth : depth_at_compaction;
}

void session_build_transcript(struct session *session)
{
	size_t *branch = xcalloc(session->entry_count + 1, sizeof(*branch));
	bool *omitted = xcalloc(session->entry_count, sizeof(*omitted));
	size_t depth = walk_branch(session, branch);

	if (session->compaction != NO_ENTRY)
		branch[depth++] = session->compaction;
	for (size_t i = depth; i--;) {
		struct entry *entry = &session->entries[branch[i]];
		if (is_type(entry, "context_edit"))
			apply_edit(session, entry->data, omitted);
		else if (entry->data)
			imply_message(session, entry);
	}
	session->length = 0;
	session->revision++;
	while (depth--)
		if (!omitted[branch[depth]])
			session_extend_transcript(session, branch[depth]);
	free(omitted);
	free(branch);
}

size_t *session_path_to(const struct session *session, size_t leaf)
{
	size_t depth = 0;

	for (size_t at = leaf; at != NO_ENTRY; at = session->entries[at].parent)
		depth++;
	size_t *path = xcalloc(depth + 1, sizeof(*path));
	path[depth] = NO_ENTRY;
	for (size_t at = leaf; at != NO_ENTRY; at = session->entries[at].parent)
		path[--depth] = at;
	return path;
}

int64_t session_context_tokens(const struct session *session, int64_t overhead)
{
	int64_t estimated = 0;

	for (size_t position = session->length; position--;) {
		const struct entry *entry = session_at(session, position);
		bool stale = session->compaction != NO_ENTRY &&
			     session->transcript[position] < session->compaction;

		if (entry->reported && !stale)
			return entry->reported + estimated;
		estimated += entry->failed ? 0 : entry->weight;
	}
	return overhead + estimated;
}

const char *session_thinking_level_at(const struct session *session, size_t index)
{
	for (size_t at = index; at != NO_ENTRY; at = session->entries[at].parent) {
		const char *level = json_get_string(session->entries[at].data, "thinkingLevel", "");

		if (is_one_of(level, THINKING_LEVELS))
			return level;
		if (at == 0)
			return json_get_string(session->skipped, "thinkingLevel", NULL);
	}
	return NULL;
}

const char *session_thinking_level(const struct session *session)
{
	return session_thinking_level_at(session, session->entry_count - 1);
}

json_t *session_title(const struct session *session)
{
	json_t *title = json_incref(json_object_get(session->skipped, "title"));
	struct buf text = { 0 };

	for (size_t i = 0; !title && i < session->entry_count; i++) {
		if (session->entries[i].role != ROLE_USER)
			continue;
		json_t *message = session_parse_message(session, &session->entries[i]);
		message_add_text(&text, message);
		if (text.len)
			title = json_text(
				utf8_head(span_trim(attachments_skip(buf_span(&text))), TITLE_MAX));
		json_decref(message);
	}
	buf_release(&text);
	return title;
}
