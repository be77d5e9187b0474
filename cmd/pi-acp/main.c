/* pi-acp: the Agent Client Protocol on standard input and output, served by the other programs. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/output.h"
#include "methods.h"
#include "turn.h"

static int stop_signal;

static void on_stop_signal(int signal_number, void *context)
{
	const struct acp *acp = context;

	for (const struct editor_session *each = acp->sessions; stop_signal && each;
	     each = each->next)
		client_signal(&each->front.client, SIGKILL);
	stop_signal = signal_number;
}

static void serve(struct acp *acp)
{
	struct source in;
	struct span line;

	source_open(&in, STDIN_FILENO);
	while (!stop_signal && !wire_out.error) {
		enum record_status status =
			sink_is_full(&wire_out) ? RECORD_WAIT : source_next_line(&in, &line);
		bool moved = status != RECORD_WAIT;

		if (status == RECORD_END)
			break;
		if (status == RECORD_READY)
			methods_take(acp, line);
		else if (status == RECORD_BAD)
			wire_refuse(json_null(), WIRE_NOT_JSON, "%s", in.reader.error);
		for (struct editor_session *each = acp->sessions; each; each = each->next)
			moved |= turn_attend(each);
		if (!moved)
			reactor_wait(NEVER);
	}
	source_close(&in);
}

int main(int argc, char **argv)
{
	static struct acp acp;
	const struct command_line line = {
		.usage = "[options]",
		.summary = "Serve the Agent Client Protocol on standard input and output, for "
			   "editors.",
		.sets =
			(const struct option_set[]){
				{ "Session", session_option_table, &acp.options, NULL },
				SETTINGS_ALL_FLAGS(&acp.flags),
				{ 0 },
			},
	};

	program_start("pi-acp", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	if (operands.count)
		die(EXIT_USAGE, "takes no prompt as an argument; an editor sends session/prompt");
	if (group_open(&acp.helpers, 0, false) < 0)
		die(EXIT_ERROR, "cannot start a process: %s", strerror(errno));
	reactor_catch(SIGINT, on_stop_signal, &acp);
	reactor_catch(SIGTERM, on_stop_signal, &acp);
	reactor_catch(SIGHUP, on_stop_signal, &acp);
	acp.capabilities = json_object();
	sink_open_stdout(&wire_out);

	serve(&acp);
	while (acp.sessions) {
		turn_stop_server(acp.sessions);
		session_free(&acp, acp.sessions);
	}
	group_kill(&acp.helpers);
	for (sink_flush(&wire_out); sink_backlog(&wire_out) && !stop_signal;)
		reactor_wait(NEVER);
	output_check(wire_out.error);
	return stop_signal ? EXIT_SIGNAL_BASE + stop_signal : wire_out.error ? EXIT_ERROR : EXIT_OK;
}
