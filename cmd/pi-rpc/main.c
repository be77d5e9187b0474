/* pi-rpc: pi's RPC protocol on standard input and output, served by the other programs. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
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
	front_init(&rpc->front, &service.helpers);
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
	       (!options->name || front_set(front, SET_NAME, options->name, error));
}

static bool pump(struct watch *watch)
{
	struct rpc *rpc = CONTAINER_OF(watch, struct rpc, pump);
	bool moved = run_pump(rpc);

	return bash_pump(rpc) || moved;
}

static bool finish_work(void *rpc)
{
	return run_finish(rpc) || bash_finish(rpc);
}

int main(int argc, char **argv)
{
	/* Static, as they are never released. */
	static struct options options;
	static struct rpc rpc = { .pump = { .fd = -1, .flush = pump } };
	static struct buf error;

	program_start("pi-rpc", argv[0]);
	parse_options(&rpc, &options, argc, argv);
	reactor_add(&rpc.pump);
	if (!service_open(&error))
		die(EXIT_ERROR, "%s", error.data);
	bool began = begin(&rpc, &options, &error);
	if (began)
		service_run(commands_take, finish_work, &rpc);
	run_leave_session(&rpc);
	int status = service_close();
	if (!began)
		die(EXIT_USAGE, "%s", buf_text(&error));
	return status;
}
