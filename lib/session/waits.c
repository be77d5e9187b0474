#include "session/waits.h"

#include <stdlib.h>

#include "session/dir.h"
#include "session/path.h"
#include "session/registry.h"

enum { CHAIN_MAX = 16 };

static struct registration own_wait;

static void end_own_wait(void)
{
	registry_leave(&own_wait);
}

static bool waits_for(const char *session, const char *agent, int links_left)
{
	json_t *awaited = registry_list_new(session_dir_path(session, DIR_WAITS)), *waiter;
	bool waits = json_object_get(awaited, agent) != NULL;
	const char *path;

	json_object_foreach (awaited, path, waiter)
		waits = waits || (links_left && waits_for(path, agent, links_left - 1));
	json_decref(awaited);
	return waits;
}

bool waits_begin(const char *session, struct buf *error)
{
	const char *agent = getenv("PI_SESSION_FILE"), *tool_of = getenv(TOOL_OF_VARIABLE);

	if (!agent || !getenv("PI_LOOP_PID") || !session_path_exists(agent))
		return true;
	if (!strcmp(agent, session)) {
		/* A listener or a service may well wait for its own agent. */
		if (!tool_of || strcmp(tool_of, session) != 0)
			return true;
		buf_printf(error,
			   "%s is waiting for this command, so the two would wait for each other "
			   "for ever",
			   session);
		return false;
	}
	/* First the note, so that of two who begin at once at least one sees the other. */
	char *folder = session_dir_path(agent, DIR_WAITS);
	registry_enter_in(&own_wait, folder, session, "");
	atexit(end_own_wait);
	free(folder);
	if (!waits_for(session, agent, CHAIN_MAX))
		return true;
	buf_printf(error,
		   "%s is waiting for this agent, so the two would wait for each other for ever",
		   session);
	return false;
}
