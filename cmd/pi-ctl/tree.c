/* pi-ctl tree: the prompts and answers of every branch, each branch in one piece. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/utf8.h"
#include "ctl.h"
#include "message/attachment.h"
#include "message/message.h"
#include "proc/record.h"

enum { TEXT_MAX = 100, INDENT_MAX = 20 };

/* There is one for each entry, and a last one for the root. */
struct node {
	json_t *row;   /* NULL for an entry that is not shown */
	size_t parent; /* the nearest that is shown */
	size_t first_child, next_sibling;
	json_int_t depth;
	bool is_current;
};

static json_t *row_of(const struct session *session, const struct entry *entry)
{
	struct buf text = { 0 };

	if (!entry->is_prompt && (entry->role != ROLE_ASSISTANT || entry->failed))
		return NULL;
	json_t *message = session_parse_message(session, entry);
	bool is_shown = message && !message_has_call(message, NULL);
	message_add_text(&text, message);
	json_t *row = is_shown ? json_pack("{s:s, s:O?, s:o}", "id", entry->id, "role",
					   json_object_get(message, "role"), "text",
					   json_text(attachments_skip(buf_span(&text))))
			       : NULL;
	json_decref(message);
	buf_release(&text);
	return row;
}

static void link_nodes(const struct session *session, struct node *nodes, size_t root)
{
	nodes[root] = (struct node){ .first_child = NO_ENTRY, .next_sibling = NO_ENTRY };
	for (size_t i = 0; i < root; i++) {
		size_t parent = session->entries[i].parent;

		nodes[i] = nodes[root];
		nodes[i].row = row_of(session, &session->entries[i]);
		nodes[i].parent = parent == NO_ENTRY  ? root
				  : nodes[parent].row ? parent
						      : nodes[parent].parent;
	}
	for (size_t i = root; i--;) {
		if (!nodes[i].row)
			continue;
		nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
		nodes[nodes[i].parent].first_child = i;
	}
	for (size_t at = root ? root - 1 : root; at != root; at = nodes[at].parent)
		nodes[at].is_current = true;
}

static void print(const struct ctl *ctl, const struct node *node, bool starts_branch)
{
	struct buf line = { 0 };

	if (ctl->json || !isatty(STDOUT_FILENO)) {
		json_object_set_new(node->row, "depth", json_integer(node->depth));
		json_object_set_new(node->row, "startsBranch", json_boolean(starts_branch));
		json_object_set_new(node->row, "current", json_boolean(node->is_current));
		record_print_new(json_incref(node->row));
		return;
	}
	utf8_add_printable(&line, json_span(json_object_get(node->row, "id")));
	buf_printf(&line, " %c %*s%s", node->is_current ? '*' : ' ',
		   2 * (node->depth < INDENT_MAX ? (int)node->depth : INDENT_MAX),
		   starts_branch ? "+ " : "",
		   json_member_is(node->row, "role", "user") ? "> " : "  ");
	utf8_add_printable(&line,
			   utf8_head(json_span(json_object_get(node->row, "text")), TEXT_MAX));
	output_line(&line);
}

int ctl_tree(struct ctl *ctl)
{
	link_load(ctl, SESSION_WHOLE);
	size_t root = ctl->session.entry_count;
	struct node *nodes = xcalloc(root + 1, sizeof(*nodes));

	link_nodes(&ctl->session, nodes, root);
	for (size_t at = nodes[root].first_child; at != NO_ENTRY;) {
		const struct node *parent = &nodes[nodes[at].parent];
		bool starts_branch = nodes[parent->first_child].next_sibling != NO_ENTRY;

		nodes[at].depth = parent->depth + starts_branch;
		print(ctl, &nodes[at], starts_branch);
		if (nodes[at].first_child != NO_ENTRY) {
			at = nodes[at].first_child;
			continue;
		}
		while (at != root && nodes[at].next_sibling == NO_ENTRY)
			at = nodes[at].parent;
		at = nodes[at].next_sibling;
	}
	for (size_t i = 0; i < root; i++)
		json_decref(nodes[i].row);
	free(nodes);
	return EXIT_OK;
}
