/* The commands that read the session's file, with its old branches and summarised messages. */
#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "session/session.h"

/* An entry nests two levels below its parent, and readers of records take 2,048. */
enum { TREE_DEPTH_MAX = 1000 };

static void with_session(struct rpc *rpc, struct rpc_call *call,
			 void (*answer)(const struct session *session, struct rpc_call *call))
{
	struct session session;

	if (session_load(&session, rpc->front.session, SESSION_WHOLE, &call->error))
		answer(&session, call);
	session_close(&session);
}

static const char *leaf_id(const struct session *session)
{
	return session->entry_count ? session->entries[session->entry_count - 1].id : NULL;
}

static void list_entries(const struct session *session, struct rpc_call *call)
{
	const char *since = argument(call, "since");
	size_t seen = since ? session_find_entry(session, since) : NO_ENTRY;

	if (since && seen == NO_ENTRY) {
		buf_printf(&call->error, "the session has no entry %.100s", since);
		return;
	}
	json_t *entries = json_array();
	for (size_t i = since ? seen + 1 : 0; i < session->entry_count; i++)
		json_array_append_new(entries, session_parse_line(session, &session->entries[i]));
	call->data = json_pack("{so ss?}", "entries", entries, "leafId", leaf_id(session));
}

void do_get_entries(struct rpc *rpc, struct rpc_call *call)
{
	with_session(rpc, call, list_entries);
}

static void list_prompts(const struct session *session, struct rpc_call *call)
{
	json_t *prompts = json_array();

	for (size_t i = 0; i < session->entry_count; i++) {
		if (session->entries[i].role != ROLE_USER)
			continue;
		json_t *entry = session_parse_line(session, &session->entries[i]);
		json_t *text = rpc_text_of(json_object_get(entry, "message"));

		if (text)
			json_array_append_new(prompts,
					      json_pack("{ss so}", "entryId",
							session->entries[i].id, "text", text));
		json_decref(entry);
	}
	call->data = json_pack("{so}", "messages", prompts);
}

void do_get_fork_messages(struct rpc *rpc, struct rpc_call *call)
{
	with_session(rpc, call, list_prompts);
}

struct node {
	json_t *object; /* borrowed from the tree */
	size_t depth;
};

/* A label entry names another entry or, without a label, takes its name away. */
static void apply_label(const struct session *session, const json_t *entry, struct node *nodes)
{
	size_t target = session_find_entry(session, json_get_string(entry, "targetId", ""));

	if (target == NO_ENTRY)
		return;
	json_t *node = nodes[target].object;
	json_object_del(node, "label");
	json_object_del(node, "labelTimestamp");
	if (*json_get_string(entry, "label", "")) {
		json_object_set(node, "label", json_object_get(entry, "label"));
		json_object_set(node, "labelTimestamp", json_object_get(entry, "timestamp"));
	}
}

static void grow_tree(const struct session *session, struct rpc_call *call)
{
	struct node *nodes = xcalloc(session->entry_count + 1, sizeof(*nodes));
	json_t *roots = json_array();

	for (size_t i = 0; i < session->entry_count && !call->error.len; i++) {
		size_t parent = session->entries[i].parent;
		bool is_root = parent == NO_ENTRY;
		json_t *entry = session_parse_line(session, &session->entries[i]);

		nodes[i].object = json_pack("{so? s[]}", "entry", entry, "children");
		nodes[i].depth = is_root ? 1 : nodes[parent].depth + 1;
		json_array_append_new(is_root ? roots
					      : json_object_get(nodes[parent].object, "children"),
				      nodes[i].object);
		if (json_member_is(entry, "type", "label"))
			apply_label(session, entry, nodes);
		if (nodes[i].depth > TREE_DEPTH_MAX)
			buf_printf(&call->error,
				   "a branch of over %d entries nests too deeply; use get_entries",
				   TREE_DEPTH_MAX);
	}
	call->data = json_pack("{so ss?}", "tree", roots, "leafId", leaf_id(session));
	free(nodes);
}

void do_get_tree(struct rpc *rpc, struct rpc_call *call)
{
	with_session(rpc, call, grow_tree);
}
