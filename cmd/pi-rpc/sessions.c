/* Moving from one session to another. */

#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"

/* Takes the path. Without one we stay where we are. */
static void move_to(struct rpc *rpc, struct rpc_call *call, char *path, bool chose_name)
{
	if (path && strcmp(path, rpc->front.session) != 0) {
		run_leave_session(rpc);
		front_enter(&rpc->front, path, chose_name);
	} else {
		free(path);
	}
	call->data = json_pack("{sb}", "cancelled", false);
}

/* An empty fork has the settings and the guards of the old session. */
void do_new_session(struct rpc *rpc, struct rpc_call *call)
{
	move_to(rpc, call, front_fork(&rpc->front, "--empty", NULL, &call->error), true);
}

void do_switch_session(struct rpc *rpc, struct rpc_call *call)
{
	char *path = session_path_of(argument(call, "sessionPath"), &call->error);

	if (path && front_check_path(path, &call->error))
		move_to(rpc, call, path, false);
	else
		free(path);
}

/* Copies the session, up to but without the entry `before`, if there is one, and goes on there. */
static void branch_off(struct rpc *rpc, struct rpc_call *call, const char *before)
{
	run_abort(rpc);
	bash_abort(rpc);
	move_to(rpc, call,
		front_fork(&rpc->front, before ? "--before" : NULL, before, &call->error), true);
}

void do_fork(struct rpc *rpc, struct rpc_call *call)
{
	const char *id = argument(call, "entryId");
	json_t *text = NULL;

	do_get_fork_messages(rpc, call);
	const json_t *prompts = json_object_get(call->data, "messages");
	for (size_t i = 0; !text && i < json_array_size(prompts); i++)
		if (json_member_is(json_array_get(prompts, i), "entryId", id))
			text = json_incref(json_object_get(json_array_get(prompts, i), "text"));
	json_decref(call->data);
	call->data = NULL;
	if (text)
		branch_off(rpc, call, id);
	else if (!call->error.len)
		buf_printf(&call->error,
			   "%.100s is none of the entries that get_fork_messages lists", id);
	json_object_set_new(call->data, "text", text);
}

void do_clone(struct rpc *rpc, struct rpc_call *call)
{
	branch_off(rpc, call, NULL);
}

void do_export_html(struct rpc *rpc, struct rpc_call *call)
{
	const char *given = argument(call, "outputPath");
	char *path = given ? xformat("%s", given) : session_path_of_page(rpc->front.session);

	if (front_tell_new(&rpc->front, WORDS("pi-render", "--html", "--output", path), NULL,
			   &call->error))
		call->data = json_pack("{so}", "path", json_text(span_of(path)));
	free(path);
}
