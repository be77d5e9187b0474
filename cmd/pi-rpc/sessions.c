/* Moving from one session to another. */
#include "sessions.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "bash.h"
#include "commands.h"
#include "run.h"
#include "session/dir.h"
#include "session/lifetime.h"
#include "session/path.h"
#include "session/session.h"
#include "settings.h"

static char *new_path(const struct rpc *rpc, struct buf *error)
{
	char *path = session_path_choose(
		&(struct session_options){ .no_session = rpc->keeps_no_session }, ".", error);

	if (!path || rpc->keeps_no_session || !rpc->session_folder)
		return path;
	char *in_folder = xformat("%s%s", rpc->session_folder, strrchr(path, '/'));
	free(path);
	path = session_path_of(in_folder, error);
	free(in_folder);
	return path;
}

/* An editor opens a session for each window, if only to ask for the models. */
static void remove_if_empty(const char *path)
{
	struct buf ignored = { 0 };
	struct session_dir dir;

	if (session_dir_open(&dir, path, false, &ignored))
		session_remove_if_unused(&dir, NULL, REMOVE_IF_DISPOSABLE, &ignored);
	session_dir_close(&dir);
	buf_release(&ignored);
}

static void discard(char *path)
{
	if (path && session_path_is_temporary(path))
		remove_if_empty(path);
	free(path);
}

/* Refuses a file that is something other than a session. */
static void check(const char *path, struct buf *error)
{
	struct session_dir dir;

	if (path && session_dir_open(&dir, path, false, error))
		session_dir_close(&dir);
}

void sessions_open(struct rpc *rpc, const struct session_options *options, struct buf *error)
{
	bool is_named = options->session || options->continue_latest;

	rpc->keeps_no_session = options->no_session;
	rpc->session_is_ours = !is_named;
	rpc->session = is_named ? resolve_session_path(options, &rpc->settings, error)
				: new_path(rpc, error);
	check(rpc->session, error);
}

void sessions_leave(struct rpc *rpc)
{
	run_close(rpc);
	bash_abort(rpc);
	if (rpc->session && rpc->session_is_ours)
		remove_if_empty(rpc->session);
	if (rpc->keeps_no_session)
		discard(rpc->session);
	else
		free(rpc->session);
	rpc->session = NULL;
	rpc->session_exists = false;
}

/* Frees path. If the call has failed by now, we stay where we are. */
static void move_to(struct rpc *rpc, struct rpc_call *call, char *path, bool is_ours)
{
	if (!path || call->error.len || !strcmp(path, rpc->session)) {
		free(path);
	} else {
		sessions_leave(rpc);
		rpc->session = path;
		rpc->session_is_ours = is_ours;
	}
	call->data = json_pack("{sb}", "cancelled", false);
}

/* A profile that the session only remembers goes along, or its guards would be dropped. */
void do_new_session(struct rpc *rpc, struct rpc_call *call)
{
	char *path = new_path(rpc, &call->error);

	if (path && rpc->setup.profile && !rpc->setup.is_default_profile)
		rpc_tell_session(rpc, WORDS("pi-ctl", "fork", path, "--empty"), NULL, &call->error);
	move_to(rpc, call, path, true);
}

void do_switch_session(struct rpc *rpc, struct rpc_call *call)
{
	char *path = session_path_of(argument(call, "sessionPath"), &call->error);

	check(path, &call->error);
	move_to(rpc, call, path, false);
}

/* Copies the session, up to but without the entry `before`, if there is one, and goes on there. */
static void branch_off(struct rpc *rpc, struct rpc_call *call, const char *before)
{
	run_abort(rpc);
	bash_abort(rpc);
	char *path = new_path(rpc, &call->error);

	if (path &&
	    rpc_tell_session(rpc, WORDS("pi-ctl", "fork", path, before ? "--before" : NULL, before),
			     NULL, &call->error))
		move_to(rpc, call, path, true);
	else
		discard(path);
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
	char *path = given ? xformat("%s", given) : session_path_of_page(rpc->session);

	if (rpc_tell_session(rpc, WORDS("pi-render", "--html", "--output", path), NULL,
			     &call->error))
		call->data = json_pack("{so}", "path", json_text(span_of(path)));
	free(path);
}
