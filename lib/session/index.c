/* What is noted about each line of a session file. */
#include <stdlib.h>

#include "base/alloc.h"
#include "session/session.h"
#include "session/spool.h"
#include "json/scan.h"

enum { BYTES_PER_TOKEN = 4, IMAGE_TOKENS = 1200 };

static int64_t estimate_tokens(struct span message, struct span content)
{
	struct span block = NO_SPAN;
	size_t bytes = 0;

	if (scan_type(content) != '[')
		bytes = content.data ? content.len : message.len;
	while (scan_next_element(content, &block)) {
		bool is_image = block.len > IMAGE_TOKENS * BYTES_PER_TOKEN &&
				scan_string_is(scan_member(block, "type"), "image");
		bytes += is_image ? IMAGE_TOKENS * BYTES_PER_TOKEN : block.len;
	}
	return (int64_t)(bytes / BYTES_PER_TOKEN + 1);
}

static int64_t reported_tokens(struct span usage)
{
	static const char *const names[] = { "input", "output", "cacheRead", "cacheWrite",
					     "totalTokens" };
	struct span counts[COUNT_OF(names)];
	int64_t sum = 0;

	scan_members(usage, COUNT_OF(names), names, counts);
	/* The total counts only where the parts are missing. */
	for (size_t i = 0; i < COUNT_OF(names) - (sum > 0); i++) {
		int64_t count = scan_integer(counts[i], 0);
		sum += count > 0 && count <= INT32_MAX ? count : 0;
	}
	return sum;
}

static double cost_of(struct span usage)
{
	struct span total = scan_member(scan_member(usage, "cost"), "total");

	/* The number is within an object, so what follows it ends it. */
	return total.len && *total.data >= '0' && *total.data <= '9' ? strtod(total.data, NULL) : 0;
}

static void note_model(struct session *session, struct span provider, struct span id)
{
	if (provider.len <= 2 || id.len <= 2)
		return;
	buf_clear(&session->model);
	scan_add_string(&session->model, provider);
	buf_add_char(&session->model, '/');
	scan_add_string(&session->model, id);
}

void session_describe_message(struct session *session, struct entry *entry, struct span message)
{
	enum { ROLE, CONTENT, STOP_REASON, USAGE, PROVIDER, MODEL, FROM, FIELD_COUNT };
	static const char *const names[] = { "role",     "content", "stopReason", "usage",
					     "provider", "model",   "from" };
	struct span field[FIELD_COUNT];

	scan_members(message, FIELD_COUNT, names, field);
	entry->message_len = message.len;
	entry->cost = cost_of(field[USAGE]);
	entry->weight = estimate_tokens(message, field[CONTENT]);
	if (scan_string_is(field[ROLE], "assistant")) {
		entry->role = ROLE_ASSISTANT;
		entry->failed = scan_string_is(field[STOP_REASON], "error") ||
				scan_string_is(field[STOP_REASON], "aborted");
		entry->reported = entry->failed ? 0 : reported_tokens(field[USAGE]);
		note_model(session, field[PROVIDER], field[MODEL]);
	} else if (scan_string_is(field[ROLE], "user")) {
		entry->role = ROLE_USER;
		entry->has_sender = field[FROM].data != NULL;
	} else if (scan_string_is(field[ROLE], "toolResult")) {
		entry->role = ROLE_TOOL_RESULT;
	} else {
		/* pi stores its system prompt as messages; for us it is a setting. */
		entry->role = !field[ROLE].data || scan_string_is(field[ROLE], "system")
				      ? ROLE_NONE
				      : ROLE_OTHER;
	}
}

size_t session_find_entry(const struct session *session, const char *id)
{
	const json_t *index = json_object_get(session->index_of_id, id);
	return index ? (size_t)json_integer_value(index) : NO_ENTRY;
}

struct entry *session_new_entry(struct session *session, char *id, size_t parent)
{
	session->entries = xgrow(session->entries, session->entry_count, sizeof(*session->entries));
	json_object_set_new(session->index_of_id, id,
			    json_integer((json_int_t)session->entry_count));
	session->entries[session->entry_count] = (struct entry){ .id = id, .parent = parent };
	return &session->entries[session->entry_count++];
}

static char *decode(struct span string)
{
	struct buf text = { 0 };

	scan_add_string(&text, string);
	return buf_detach(&text);
}

/* Version 1 has no parents, and a damaged line leaves its child none: both follow the entry
 * before, so the history above stays in reach. */
static size_t find_parent(const struct session *session, struct span parent_id)
{
	if (scan_type(parent_id) == 'n')
		return NO_ENTRY;
	char *id = decode(parent_id);
	size_t parent = session_find_entry(session, id);
	free(id);
	return parent == NO_ENTRY && session->entry_count ? session->entry_count - 1 : parent;
}

static void note_queue_id(struct session *session, struct entry *entry, struct span id)
{
	char *key = span_copy(id);

	/* A reply that came by --replace reports the tokens of a transcript that has gone, and a
	 * cost that was counted already. */
	if (strstr(key, "." SPOOL_REPLACE ".")) {
		entry->reported = 0;
		entry->cost = 0;
	}
	session->is_awaited |= strstr(key, SPOOL_AWAITED) != NULL;
	json_object_set_new(session->queue_ids, key, json_integer(entry->line_offset));
	free(key);
}

void session_index_line(struct session *session, struct span line, off_t offset, size_t len,
			bool repaired)
{
	enum { TYPE, ID, PARENT, MESSAGE, QUEUE_ID, USAGE, FIELD_COUNT };
	static const char *const names[] = {
		"type", "id", "parentId", "message", "queueId", "usage"
	};
	struct span field[FIELD_COUNT];

	scan_members(line, FIELD_COUNT, names, field);
	char *type = decode(field[TYPE]);
	char *id =
		field[ID].len > 2 ? decode(field[ID]) : xformat("%08zx", session->entry_count + 1);
	struct entry *entry = session_new_entry(session, id, find_parent(session, field[PARENT]));

	if (field[ID].len <= 2)
		session->stamp = 0; /* its id is its position, which a skip would change */
	entry->line_offset = offset;
	entry->line_len = len;
	entry->cost = cost_of(field[USAGE]);
	if (!strcmp(type, "message") && scan_type(field[MESSAGE]) == '{') {
		entry->message_offset = offset + (field[MESSAGE].data - line.data);
		entry->in_memory = repaired ? span_copy(field[MESSAGE]) : NULL;
		session_describe_message(session, entry, field[MESSAGE]);
		if (session->version < 3 && entry->role == ROLE_OTHER)
			entry->data = json_parse(line, NULL);
	} else if (is_one_of(type, "compaction|branch_summary|custom_message|context_edit|"
				   "thinking_level_change")) {
		entry->data = json_parse(line, NULL);
	} else if (scan_string_is(scan_member(line, "customType"), "pi-toolkit." SESSION_SETTLED)) {
		session->is_awaited =
			scan_integer(scan_member(scan_member(line, "data"), "status"), 0) != 0;
	} else if (!strcmp(type, "model_change")) {
		note_model(session, scan_member(line, "provider"), scan_member(line, "modelId"));
	} else if (!strcmp(type, "session_info")) {
		buf_clear(&session->name);
		scan_add_string(&session->name, scan_member(line, "name"));
	}
	if (field[QUEUE_ID].data)
		note_queue_id(session, entry, field[QUEUE_ID]);
	session->cost += entry->cost;
	free(type);
}
