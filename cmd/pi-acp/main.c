/* pi-acp: the Agent Client Protocol on standard input and output, served by the other programs. */
#include "acp.h"

static bool attend_sessions(void *context)
{
	const struct acp *acp = context;
	bool moved = false;

	for (struct editor_session *each = acp->sessions; each; each = each->next)
		moved |= turn_attend(each);
	return moved;
}

int main(int argc, char **argv)
{
	static struct acp acp;
	const struct option_set sets[] = {
		{ "Session", session_option_table, &acp.options, NULL },
		SETTINGS_ALL_FLAGS(&acp.flags),
		{ 0 },
	};
	const struct command_line line = {
		"[options]", "Let an editor use the agent, by the Agent Client Protocol.", sets
	};
	struct buf error = { 0 };

	program_start("pi-acp", argv[0]);
	if (options_parse(&line, argc, argv).count)
		die(EXIT_USAGE, "takes no prompt as an argument; an editor sends session/prompt");
	if (!service_open(&error))
		die(EXIT_ERROR, "%s", error.data);
	service_run(methods_take, attend_sessions, &acp);
	while (acp.sessions)
		session_end(acp.sessions);
	return service_close();
}
