/* The commands that read a session's messages and entries. These may be many, so they are passed on
 * as text where that can be done. */
#include "commands.h"
#include "message/message.h"
#include "json/scan.h"

/* An entry nests two levels below its parent, and readers of records take 2,048. */
enum { TREE_DEPTH_MAX = 1000 };

static struct list read_lines(struct rpc *rpc, struct rpc_call *call, const char *what)
{
	return front_ask_lines(&rpc->front, WORDS("pi-ctl", what), &call->error);
}

static void add_array(struct buf *out, const struct list *lines, size_t first)
{
	buf_add_char(out, '[');
	for (size_t i = first; i < lines->count; i++) {
		buf_add_text(out, i > first ? "," : "");
		buf_add_text(out, lines->items[i]);
	}
	buf_add_char(out, ']');
}

/* A new string with the text of a reply or, for the role "user", of a prompt. NULL if the message
 * is no such thing, or its text is blank. */
static json_t *text_of(struct span message, const char *role)
{
	if (!scan_string_is(scan_member(message, "role"), role))
		return NULL;
	json_t *parsed = json_parse(message, NULL);
	struct buf text = { 0 };

	if (strcmp(role, "user") != 0 || message_is_prompt(parsed))
		message_add_text(&text, parsed);
	json_t *string = span_trim(buf_span(&text)).len ? json_text(buf_span(&text)) : NULL;
	buf_release(&text);
	json_decref(parsed);
	return string;
}

void do_get_messages(struct rpc *rpc, struct rpc_call *call)
{
	struct list messages = read_lines(rpc, call, "messages");

	buf_add_text(&call->data_text, "{\"messages\":");
	add_array(&call->data_text, &messages, 0);
	buf_add_char(&call->data_text, '}');
	list_release_with_items(&messages);
}

void do_get_last_assistant_text(struct rpc *rpc, struct rpc_call *call)
{
	struct list messages = read_lines(rpc, call, "messages");
	json_t *text = NULL;

	for (size_t i = messages.count; !text && i--;)
		text = text_of(span_of(messages.items[i]), "assistant");
	call->data = json_pack("{so?}", "text", text);
	list_release_with_items(&messages);
}

static struct span member_at(const struct list *entries, size_t index, const char *name)
{
	return index < entries->count ? scan_member(span_of(entries->items[index]), name) : NO_SPAN;
}

void do_get_entries(struct rpc *rpc, struct rpc_call *call)
{
	struct list entries = read_lines(rpc, call, "entries");
	struct span leaf = member_at(&entries, entries.count - 1, "id");
	const char *since = argument(call, "since");
	size_t first = since ? entries.count : 0;

	while (first && !scan_string_is(member_at(&entries, first - 1, "id"), since))
		first--;
	if (since && !first && !call->error.len)
		buf_printf(&call->error, "the session has no entry %.100s", since);
	buf_add_text(&call->data_text, "{\"entries\":");
	add_array(&call->data_text, &entries, first);
	buf_add_text(&call->data_text, ",\"leafId\":");
	buf_add(&call->data_text, leaf.data ? leaf : span_of("null"));
	buf_add_char(&call->data_text, '}');
	list_release_with_items(&entries);
}

void do_get_fork_messages(struct rpc *rpc, struct rpc_call *call)
{
	struct list entries = read_lines(rpc, call, "entries");
	json_t *prompts = json_array();

	for (size_t i = 0; i < entries.count; i++) {
		json_t *text = text_of(member_at(&entries, i, "message"), "user");

		if (text)
			json_array_append_new(
				prompts, json_pack("{so? so}", "entryId",
						   json_parse(member_at(&entries, i, "id"), NULL),
						   "text", text));
	}
	call->data = json_pack("{so}", "messages", prompts);
	list_release_with_items(&entries);
}

/* A label entry names another entry or, without a label, takes its name away. */
static void apply_label(json_t *node, const json_t *entry)
{
	json_object_del(node, "label");
	json_object_del(node, "labelTimestamp");
	if (*json_get_string(entry, "label", "")) {
		json_object_set(node, "label", json_object_get(entry, "label"));
		json_object_set(node, "labelTimestamp", json_object_get(entry, "timestamp"));
	}
}

void do_get_tree(struct rpc *rpc, struct rpc_call *call)
{
	json_t *entries = front_ask(&rpc->front, WORDS("pi-ctl", "entries"), &call->error);
	json_t *roots = json_array(), *entry;
	json_t *nodes = json_object(), *depths = json_object(); /* by id */
	size_t index;

	json_array_foreach (entries, index, entry) {
		const char *id = json_get_string(entry, "id", "");
		const char *parent = json_get_string(entry, "parentId", "");
		json_t *siblings = json_object_get(json_object_get(nodes, parent), "children");
		json_int_t depth = json_get_integer(depths, parent, 0) + 1;

		if (depth > TREE_DEPTH_MAX) {
			buf_printf(&call->error,
				   "a branch of over %d entries nests too deeply; use get_entries",
				   TREE_DEPTH_MAX);
			break;
		}
		json_t *node = json_pack("{sO s[]}", "entry", entry, "children");
		json_array_append(siblings ? siblings : roots, node);
		json_object_set_new(nodes, id, node);
		json_object_set_new(depths, id, json_integer(depth));
		if (json_member_is(entry, "type", "label"))
			apply_label(json_object_get(nodes, json_get_string(entry, "targetId", "")),
				    entry);
	}
	call->data = json_pack(
		"{so sO?}", "tree", roots, "leafId",
		json_object_get(json_array_get(entries, json_array_size(entries) - 1), "id"));
	json_decref(depths);
	json_decref(nodes);
	json_decref(entries);
}
