#include "front/service.h"

#include <errno.h>
#include <unistd.h>

#include "base/output.h"
#include "front/client.h"

struct service service;

static void on_stop_signal(int signal_number, void *context)
{
	(void)context;
	if (service.stop_signal) {
		group_signal(&service.helpers, SIGKILL);
		client_hurry();
	}
	service.stop_signal = signal_number;
	service.is_ending = true;
}

bool service_open(struct buf *error)
{
	/* If we are killed, pi-tool finds its output closed and gets the time to abort properly. */
	if (group_open(&service.helpers, GROUP_GRACE_MS + 1000, false) < 0) {
		buf_printf(error, "cannot start a process: %s", strerror(errno));
		return false;
	}
	reactor_catch(SIGINT, on_stop_signal, NULL);
	reactor_catch(SIGTERM, on_stop_signal, NULL);
	reactor_catch(SIGHUP, on_stop_signal, NULL);
	sink_open_stdout(&service.out);
	return true;
}

/* Messages are read before a run's end is handled, so one that is sent just then joins that run. */
void service_run(void (*take)(void *context, json_t *message, const char *fault),
		 bool (*attend)(void *context), void *context)
{
	enum record_status status = RECORD_WAIT;
	struct source in;
	struct span line;
	json_error_t why;

	source_open(&in, STDIN_FILENO);
	while (status != RECORD_END && !service.is_ending && !service.out.error) {
		status = sink_is_full(&service.out) ? RECORD_WAIT : source_next_line(&in, &line);
		if (status == RECORD_READY && span_trim(line).len) {
			json_t *message = json_parse(line, &why);

			take(context, message, message ? NULL : why.text);
			json_decref(message);
		} else if (status == RECORD_BAD) {
			take(context, NULL, in.reader.error);
		} else if (status == RECORD_WAIT && !attend(context)) {
			reactor_wait(NEVER);
		}
	}
	source_close(&in);
	service.is_ending = true;
}

int service_close(void)
{
	group_kill(&service.helpers);
	for (sink_flush(&service.out); sink_backlog(&service.out) && !service.stop_signal;)
		reactor_wait(NEVER);
	output_check(service.out.error);
	if (service.stop_signal)
		return EXIT_SIGNAL_BASE + service.stop_signal;
	return service.out.error ? EXIT_ERROR : EXIT_OK;
}
