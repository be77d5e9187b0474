/* The commands that cover the whole session, with its old branches and summarised messages. */
#include "commands.h"
#include "message/message.h"

/* An entry nests two levels below its parent, and readers of records take 2,048. */
enum { TREE_DEPTH_MAX = 1000 };

static json_t *read_entries(struct rpc *rpc, struct rpc_call *call)
{
	return front_ask(&rpc->front, WORDS("pi-ctl", "entries"), &call->error);
}

static json_t *leaf_id(const json_t *entries)
{
	return json_object_get(json_array_get(entries, json_array_size(entries) - 1), "id");
}

void do_get_entries(struct rpc *rpc, struct rpc_call *call)
{
	json_t *entries = read_entries(rpc, call), *newer = json_array(), *entry;
	const char *since = argument(call, "since");
	bool is_newer = !since;
	size_t index;

	json_array_foreach (entries, index, entry) {
		if (is_newer)
			json_array_append(newer, entry);
		is_newer = is_newer || json_member_is(entry, "id", since);
	}
	if (entries && !is_newer)
		buf_printf(&call->error, "the session has no entry %.100s", since);
	call->data = json_pack("{so sO?}", "entries", newer, "leafId", leaf_id(entries));
	json_decref(entries);
}

void do_get_fork_messages(struct rpc *rpc, struct rpc_call *call)
{
	json_t *entries = read_entries(rpc, call), *prompts = json_array(), *entry;
	size_t index;

	json_array_foreach (entries, index, entry) {
		const json_t *message = json_object_get(entry, "message");
		json_t *text = message_is_prompt(message) ? rpc_text_of(message) : NULL;

		if (text)
			json_array_append_new(prompts, json_pack("{sO so}", "entryId",
								 json_object_get(entry, "id"),
								 "text", text));
	}
	call->data = json_pack("{so}", "messages", prompts);
	json_decref(entries);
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
	json_t *entries = read_entries(rpc, call), *roots = json_array(), *entry;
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
	call->data = json_pack("{so sO?}", "tree", roots, "leafId", leaf_id(entries));
	json_decref(depths);
	json_decref(nodes);
	json_decref(entries);
}
