/* pi-rpc: pi's RPC protocol on standard input and output, served by the other programs. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/output.h"
#include "commands.h"
#include "pi/trust.h"

struct options {
	const char *mode, *provider, *name, *session_dir;
	bool trusts, distrusts, ignored;
};

#define AT(field) offsetof(struct options, field)

static const struct option client_option_table[] = {
	{ "mode", 0, OPTION_CHOICE, AT(mode), "rpc", "the only mode" },
	{ "provider", 0, OPTION_TEXT, AT(provider), "PROVIDER", "the provider of --model" },
	{ "name", 'n', OPTION_TEXT, AT(name), "NAME", "the session's display name" },
	{ "session-dir", 0, OPTION_TEXT, AT(session_dir), "DIR", "keep new sessions here" },
	{ "no-themes", 0, OPTION_FLAG, AT(ignored), NULL, "has no effect" },
	{ "no-extensions", 0, OPTION_FLAG, AT(ignored), NULL, "has no effect" },
	{ "no-approve", 0, OPTION_FLAG, AT(distrusts), NULL, "do not trust this folder, for now" },
	{ "approve", 0, OPTION_FLAG, AT(trusts), NULL, "trust this folder, for now" },
	{ "verbose", 0, OPTION_FLAG, AT(ignored), NULL, "has no effect" },
	{ "offline", 0, OPTION_FLAG, AT(ignored), NULL, "has no effect" },
	{ 0 },
};

static int stop_signal;

static void parse_options(struct rpc *rpc, struct options *options, int argc, char **argv)
{
	const struct command_line line = {
		.usage = "[options]",
		.summary = "Serve pi's RPC protocol on standard input and output, for editors and "
			   "other clients.",
		.sets =
			(const struct option_set[]){
				{ "As clients of pi give them", client_option_table, options,
				  NULL },
				{ "Session", session_option_table, &rpc->front.options, NULL },
				SETTINGS_ALL_FLAGS(&rpc->front.flags),
				{ 0 },
			},
	};
	struct list operands = options_parse(&line, argc, argv);

	if (operands.count)
		die(EXIT_USAGE, "takes no prompt as an argument; send a \"prompt\" command");
	front_init(&rpc->front, &rpc->group);
	rpc->front.needs_file = true;
	if (options->session_dir) /* before a session takes us to another directory */
		rpc->front.folder = dirs_absolute(options->session_dir);
	const char *directory = settings_text(&rpc->front.flags, SET_DIRECTORY);
	char *trusted = options->distrusts ? NULL : realpath(directory ? directory : ".", NULL);
	if (options->trusts || options->distrusts)
		setenv(PI_TRUST_VARIABLE, trusted ? trusted : "", 1);
	free(trusted);
}

/* pi's clients give --provider and --model apart. */
static void qualify_model(struct settings *settings, const char *provider)
{
	const char *model = settings_text(settings, SET_MODEL);
	char *qualified = xformat("%s/%s", provider, model);

	if (!settings_count(settings, SET_BASE_URL) &&
	    strncmp(model, qualified, strlen(provider) + 1) != 0)
		settings_put(settings, SET_MODEL, qualified, ORIGIN_FLAG);
	free(qualified);
}

static bool begin(struct rpc *rpc, const struct options *options, struct buf *error)
{
	struct front *front = &rpc->front;
	bool has_model = settings_count(&rpc->front.flags, SET_MODEL);

	if (options->provider && has_model)
		qualify_model(&rpc->front.flags, options->provider);
	char *path = front_first_path(front, error);
	if (!path || !front_check_path(path, error)) {
		free(path);
		return false;
	}
	front_enter(front, path, !front->options.session && access(path, F_OK) < 0);
	return front_refresh(front, error) &&
	       (!options->provider || has_model ||
		prefer_provider(rpc, options->provider, error)) &&
	       (!options->name ||
		front_tell_new(front, WORDS("pi-ctl", "set", "--", "name", options->name), NULL,
			       error));
}

static void on_stop_signal(int signal_number, void *context)
{
	struct rpc *rpc = context;

	if (stop_signal) {
		group_signal(&rpc->group, SIGKILL);
		client_signal(&rpc->front.client, SIGKILL);
	}
	stop_signal = signal_number;
	rpc->stopping = true;
}

static bool pump(struct watch *watch)
{
	struct rpc *rpc = CONTAINER_OF(watch, struct rpc, pump);
	bool moved = run_pump(rpc);

	return bash_pump(rpc) || moved;
}

/* Commands are read before a run's end is handled, so a message sent just then joins that run. */
static void serve(struct rpc *rpc)
{
	struct source in;
	struct span line;

	source_open(&in, STDIN_FILENO);
	while (!rpc->stopping && !rpc->out.error) {
		enum record_status status =
			sink_is_full(&rpc->out) ? RECORD_WAIT : source_next_line(&in, &line);

		if (status == RECORD_END)
			break;
		if (status == RECORD_READY) {
			commands_take(rpc, line);
		} else if (status == RECORD_BAD) {
			struct rpc_call call = { 0 };
			buf_printf(&call.error, "Failed to parse command: %s", in.reader.error);
			rpc_respond(rpc, &call);
		} else if (!run_finish(rpc) && !bash_finish(rpc)) {
			reactor_wait(NEVER);
		}
	}
	source_close(&in);
}

static void end(struct rpc *rpc)
{
	rpc->stopping = true;
	run_leave_session(rpc);
	group_kill(&rpc->group);
	for (sink_flush(&rpc->out); sink_backlog(&rpc->out) && !stop_signal;)
		reactor_wait(NEVER);
}

int main(int argc, char **argv)
{
	/* Static, as they are never released. */
	static struct options options;
	static struct rpc rpc;
	static struct buf error;

	program_start("pi-rpc", argv[0]);
	parse_options(&rpc, &options, argc, argv);
	/* If we are killed, pi-tool finds its output closed and gets the time to abort properly. */
	if (group_open(&rpc.group, GROUP_GRACE_MS + 1000, false) < 0)
		die(EXIT_ERROR, "cannot start a process: %s", strerror(errno));
	reactor_catch(SIGINT, on_stop_signal, &rpc);
	reactor_catch(SIGTERM, on_stop_signal, &rpc);
	reactor_catch(SIGHUP, on_stop_signal, &rpc);
	rpc.pump = (struct watch){ .fd = -1, .flush = pump };
	reactor_add(&rpc.pump);
	sink_open_stdout(&rpc.out);

	bool began = begin(&rpc, &options, &error);
	if (began)
		serve(&rpc);
	end(&rpc);
	if (!began)
		die(EXIT_USAGE, "%s", buf_text(&error));
	output_check(rpc.out.error);
	return stop_signal ? EXIT_SIGNAL_BASE + stop_signal : rpc.out.error ? EXIT_ERROR : EXIT_OK;
}
