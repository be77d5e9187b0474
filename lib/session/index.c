/* What is noted about each line of a session file. */
#include "session/session.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "message/usage.h"
#include "session/spool.h"
#include "json/scan.h"

enum { IMAGE_TOKENS = 1200, DAY_LEN = sizeof("2026-01-31") - 1 };

static void weigh(struct entry *entry, struct span message, struct span content)
{
	enum { IMAGE_SIZE = IMAGE_TOKENS * BYTES_PER_TOKEN };
	bool has_blocks = scan_type(content) == '[';
	bool may_have_call_or_image = entry->role == ROLE_ASSISTANT || content.len > IMAGE_SIZE;
	size_t bytes = has_blocks     ? content.len - strlen("[]")
		       : content.data ? content.len
				      : message.len;

	entry->call_count = 0;
	for (struct span block = NO_SPAN;
	     may_have_call_or_image && scan_next_element(content, &block);) {
		struct span type = scan_member(block, "type");

		if (block.len > IMAGE_SIZE && scan_string_is(type, "image"))
			bytes -= block.len - IMAGE_SIZE;
		entry->call_count += scan_string_is(type, "toolCall");
	}
	entry->weight = (int64_t)(bytes / BYTES_PER_TOKEN + 1);
}

/* Returns the cost. */
static double count_usage(struct session *session, struct entry *entry, struct span usage)
{
	enum { KIND_COUNT = 4, TOTAL_TOKENS = KIND_COUNT, COST, BENEATH, UNPRICED, FIELD_COUNT };
	static const char *const names[] = { "input",       "output", "cacheRead",   "cacheWrite",
					     "totalTokens", "cost",   "costBeneath", "unpriced" };
	struct span field[FIELD_COUNT];
	double tokens = 0;

	scan_members(usage, FIELD_COUNT, names, field);
	for (size_t i = 0; i < KIND_COUNT; i++) {
		double count = scan_amount(field[i]);

		session->totals[TOTAL_INPUT + i] += count;
		tokens += count <= INT32_MAX ? count : 0;
	}
	if (!(tokens > 0) && scan_amount(field[TOTAL_TOKENS]) <= INT32_MAX)
		tokens = scan_amount(field[TOTAL_TOKENS]);
	entry->reported = entry->role == ROLE_ASSISTANT && !entry->failed ? (int64_t)tokens : 0;
	session->totals[TOTAL_UNPRICED] += scan_type(field[UNPRICED]) == 't';
	double cost = scan_amount(scan_member(field[COST], "total"));
	entry->spent = cost - scan_amount(field[BENEATH]);
	return cost;
}

static void count_message(struct session *session, const struct entry *entry)
{
	session->totals[TOTAL_USER_MESSAGES] += entry->role == ROLE_USER;
	session->totals[TOTAL_ASSISTANT_MESSAGES] += entry->role == ROLE_ASSISTANT;
	session->totals[TOTAL_TOOL_RESULTS] += entry->role == ROLE_TOOL_RESULT;
	session->totals[TOTAL_MESSAGES] += entry->role != ROLE_NONE;
	session->totals[TOTAL_TOOL_CALLS] += (double)entry->call_count;
}

static void name_model(struct buf *name, struct span provider, struct span id)
{
	if (provider.len <= 2 || id.len <= 2)
		return;
	buf_clear(name);
	scan_add_string(name, provider);
	buf_add_char(name, '/');
	scan_add_string(name, id);
}

struct span session_describe_message(struct session *session, struct entry *entry,
				     struct span message)
{
	enum { ROLE, CONTENT, STOP_REASON, USAGE, PROVIDER, MODEL, FROM, NOTICE, FALLBACK, COUNT };
	static const char *const names[] = { "role",  "content",  "stopReason",
					     "usage", "provider", "model",
					     "from",  "notice",   "fallback" };
	struct span field[COUNT];

	scan_members(message, COUNT, names, field);
	entry->message_len = message.len;
	if (scan_string_is(field[ROLE], "assistant")) {
		entry->role = ROLE_ASSISTANT;
		entry->failed = scan_string_is(field[STOP_REASON], "error") ||
				scan_string_is(field[STOP_REASON], "aborted");
		if (!field[FALLBACK].data) /* which stands in for one run only */
			name_model(&session->model, field[PROVIDER], field[MODEL]);
		buf_clear(&session->replier);
		name_model(&session->replier, field[PROVIDER], field[MODEL]);
	} else if (scan_string_is(field[ROLE], "user")) {
		entry->role = ROLE_USER;
		entry->has_sender = field[FROM].data != NULL;
		entry->is_prompt = scan_type(field[NOTICE]) != '"';
	} else if (scan_string_is(field[ROLE], "toolResult")) {
		entry->role = ROLE_TOOL_RESULT;
	} else {
		/* pi stores its system prompt as messages; for us it is a setting. */
		entry->role = !field[ROLE].data || scan_string_is(field[ROLE], "system")
				      ? ROLE_NONE
				      : ROLE_OTHER;
	}
	weigh(entry, message, field[CONTENT]);
	return field[USAGE];
}

size_t session_find_entry(const struct session *session, const char *id)
{
	const json_t *index = json_object_get(session->index_of_id, id);
	return index ? (size_t)json_integer_value(index) : NO_ENTRY;
}

size_t session_find_queued(const struct session *session, const json_t *queue_id)
{
	struct buf key = { 0 };

	json_add(&key, queue_id);
	const json_t *index = json_object_get(session->queue_ids, key.data);
	buf_release(&key);
	return index ? (size_t)json_integer_value(index) : NO_ENTRY;
}

bool session_has_queue_id(const struct session *session, const json_t *queue_id)
{
	struct buf line = { 0 };

	buf_add_char(&line, '\n');
	json_add(&line, queue_id);
	buf_add_char(&line, '\n');
	bool known = session_find_queued(session, queue_id) != NO_ENTRY ||
		     span_find(buf_span(&session->skipped_ids), buf_span(&line));
	buf_release(&line);
	return known;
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
	if (session->entry_count &&
	    scan_string_is(parent_id, session->entries[session->entry_count - 1].id))
		return session->entry_count - 1;
	char *id = decode(parent_id);
	size_t parent = session_find_entry(session, id);
	free(id);
	if (session->is_tail && parent_id.data && !session->damaged_lines)
		return parent; /* an unknown parent lies before the tail */
	return parent == NO_ENTRY && session->entry_count ? session->entry_count - 1 : parent;
}

json_t *session_upgrade(const struct session *session, const struct entry *entry, json_t *parsed)
{
	json_t *message = json_object_get(parsed, "message");
	/* Version 1 counts lines, from the header. */
	json_int_t kept_line = json_get_integer(parsed, "firstKeptEntryIndex", 0);

	json_object_set_new(parsed, "id", json_string(entry->id));
	json_object_set_new(parsed, "parentId",
			    entry->parent == NO_ENTRY
				    ? json_null()
				    : json_string(session->entries[entry->parent].id));
	if (kept_line > 0 && (size_t)kept_line <= session->entry_count &&
	    session_find_entry(session, json_get_string(parsed, "firstKeptEntryId", "")) ==
		    NO_ENTRY)
		json_object_set_new(parsed, "firstKeptEntryId",
				    json_string(session->entries[kept_line - 1].id));
	json_object_del(parsed, "firstKeptEntryIndex");
	if (json_member_is(message, "role", "hookMessage"))
		json_object_set_new(message, "role", json_string("custom"));
	return parsed;
}

/* Adds the entry's own cost to the account of its day and model. A tool has no model. */
static void note_spending(struct session *session, struct entry *entry, struct span time,
			  struct span message)
{
	bool is_tool = entry->role == ROLE_TOOL_RESULT;
	bool has_day = time.len > DAY_LEN + 1 && strspn(time.data + 1, "0123456789-") == DAY_LEN;
	struct buf key = { 0 };

	/* A sub-agent has counted this in its own session. */
	if (is_tool && scan_member(scan_member(message, "details"), "sessionFile").data)
		return;
	buf_add(&key, has_day ? (struct span){ time.data + 1, DAY_LEN } : NO_SPAN);
	buf_add_char(&key, ' ');
	buf_add_text(&key, is_tool ? "" : buf_text(&session->replier));
	usage_add_amount(session->spent, key.data, entry->spent);
	entry->account = json_object_iter_key(json_object_iter_at(session->spent, key.data));
	buf_release(&key);
}

/* An entry of ours has the value that `pi-ctl set` stored, and any later one of pi's outdates that
 * value. Returns whether the entry is ours. */
static bool note_choice(struct session *session, const char *key, struct span line)
{
	struct span setting = scan_member(line, "setting");

	if (setting.data)
		json_object_set_new(session->choices, key,
				    json_pack("{s:o?}", "value", json_parse(setting, NULL)));
	else
		json_object_set_new(json_object_get(session->choices, key), "isOutdated",
				    json_true());
	return setting.data != NULL;
}

static void note_queue_id(struct session *session, struct entry *entry, struct span id)
{
	char *key = span_copy(id);

	entry->queue = strstr(key, "." SPOOL_STEER "\"")       ? FROM_STEER
		       : strstr(key, "." SPOOL_FOLLOW_UP "\"") ? FROM_FOLLOW_UP
							       : FROM_OTHER_QUEUE;
	session->is_awaited |= strstr(key, SPOOL_AWAITED) != NULL;
	json_object_set_new(session->queue_ids, key, json_integer(entry - session->entries));
	free(key);
}

void session_index_line(struct session *session, struct span line, off_t offset, size_t len,
			bool repaired)
{
	enum { TYPE, ID, PARENT, MESSAGE, QUEUE_ID, USAGE, RESUMED, IMPORTED, TIME, RAN, COUNT };
	static const char *const names[] = {
		"type",  "id",      "parentId", "message",   "queueId",
		"usage", "resumed", "imported", "timestamp", "ranWith"
	};
	struct span field[COUNT];

	scan_members(line, COUNT, names, field);
	char *type = decode(field[TYPE]);
	char *id =
		field[ID].len > 2 ? decode(field[ID]) : xformat("%08zx", session->entry_count + 1);
	struct entry *entry = session_new_entry(session, id, find_parent(session, field[PARENT]));

	if (field[ID].len <= 2)
		session->stamp = 0; /* its id is its position, which a skip would change */
	entry->line_offset = offset;
	entry->line_len = len;
	entry->is_verbatim =
		session->version == 3 && !repaired && field[ID].len > 2 &&
		(entry->parent == NO_ENTRY
			 ? scan_type(field[PARENT]) == 'n'
			 : scan_string_is(field[PARENT], session->entries[entry->parent].id));
	entry->joins = field[QUEUE_ID].data && scan_member(line, "joins").data;
	entry->is_resumed = field[RESUMED].data != NULL;
	if (!strcmp(type, "message") && scan_type(field[MESSAGE]) == '{') {
		entry->message_offset = offset + (field[MESSAGE].data - line.data);
		entry->in_memory = repaired ? span_copy(field[MESSAGE]) : NULL;
		field[USAGE] = session_describe_message(session, entry, field[MESSAGE]);
		count_message(session, entry);
		if (session->version < 3 && entry->role == ROLE_OTHER)
			entry->data = session_upgrade(session, entry, json_parse(line, NULL));
	} else if (is_one_of(type, "compaction|branch_summary|custom_message|context_edit|"
				   "thinking_level_change")) {
		entry->data = session_upgrade(session, entry, json_parse(line, NULL));
	} else if (scan_string_is(scan_member(line, "customType"), NOTE_PREFIX SESSION_SETTLED)) {
		session->is_awaited =
			scan_integer(scan_member(scan_member(line, "data"), "status"), 0) != 0;
	} else if (!strcmp(type, "model_change")) {
		if (!note_choice(session, "model", line)) /* ours lasts only as the setting does */
			name_model(&session->model, scan_member(line, "provider"),
				   scan_member(line, "modelId"));
	} else if (!strcmp(type, "session_info")) {
		note_choice(session, "name", line);
		buf_clear(&session->name);
		scan_add_string(&session->name, scan_member(line, "name"));
	}
	/* Another session has paid for an imported message. */
	double cost = field[USAGE].data && !field[IMPORTED].data
			      ? count_usage(session, entry, field[USAGE])
			      : 0;
	/* A reply that came by --replace reports the tokens of a transcript that has gone, and a
	 * cost that was counted already. */
	if (field[QUEUE_ID].data && span_find(field[QUEUE_ID], span_of("." SPOOL_REPLACE "."))) {
		entry->reported = 0;
		entry->spent = cost = 0;
	}
	session->cost += cost;
	if (entry->spent > 0)
		note_spending(session, entry, field[TIME], field[MESSAGE]);
	if (field[RAN].data) {
		buf_clear(&session->ran_with);
		buf_add(&session->ran_with, field[RAN]);
	}
	if (field[QUEUE_ID].data)
		note_queue_id(session, entry, field[QUEUE_ID]);
	free(type);
}
