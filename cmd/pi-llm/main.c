/* pi-llm: requests in, a model's streamed replies out. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "auth/authorize.h"
#include "base/file.h"
#include "base/output.h"
#include "models/listing.h"
#include "models/preference.h"
#include "models/update.h"
#include "proc/source.h"
#include "request/prompt.h"
#include "settings/settings.h"
#include "wire/wire.h"

static struct client client;
static struct settings settings;
static struct prompt_options prompt;
/* What is asked for in place of a reply. */
static struct task {
	struct listing_options listing;
	bool updates;
	const char *login, *logout;
} task;

#define PROMPT(field) offsetof(struct prompt_options, field)
#define TASK(field) offsetof(struct task, field)

static const struct option prompt_option_table[] = {
	{ "system-prompt", 0, OPTION_TEXT, PROMPT(system_prompt), "TEXT|FILE",
	  "the system prompt" },
	{ "tools", 0, OPTION_TEXT, PROMPT(tools), "FILE",
	  "offer these tools, as pi-tool --list prints them" },
	{ "image", 0, OPTION_LIST, PROMPT(images), "FILE", "attach an image (repeatable)" },
	{ 0 },
};

static const struct option client_option_table[] = {
	{ "dry-run", 0, OPTION_FLAG, offsetof(struct client, dry_run), NULL,
	  "print each HTTP request instead of sending it" },
	{ 0 },
};

static const struct option task_option_table[] = {
	{ "list-models", 0, OPTION_FLAG, TASK(listing.wanted), NULL,
	  "list the models of -m's provider, or of all that are set up" },
	{ "json", 0, OPTION_FLAG, TASK(listing.json), NULL, "list as JSON, one model a line" },
	{ "offline", 0, OPTION_FLAG, TASK(listing.offline), NULL,
	  "list without asking the providers" },
	{ "all", 0, OPTION_FLAG, TASK(listing.all), NULL,
	  "list the whole catalog, and say which models have a key" },
	{ "update-models", 0, OPTION_FLAG, TASK(updates), NULL,
	  "store a newer catalog, from a file, a URL or pi's server" },
	{ "login", 0, OPTION_TEXT, TASK(login), "PROVIDER",
	  "sign in through a browser; openrouter offers it" },
	{ "logout", 0, OPTION_TEXT, TASK(logout), "PROVIDER",
	  "delete the key that --login stored" },
	{ 0 },
};

static struct list parse_command_line(int argc, char **argv)
{
	const struct option_set sets[] = {
		settings_flags(&settings, "Model", SETTING_MODEL),
		settings_flags(&settings, "Provider", SETTING_PROVIDER),
		{ .title = "With a prompt", .options = prompt_option_table, .values = &prompt },
		{ .title = "Other tasks", .options = task_option_table, .values = &task },
		{ .options = client_option_table, .values = &client },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "[OPTION...] PROMPT...\n"
			 "[OPTION...] <REQUESTS\n"
			 "--list-models [--json] [--offline|--all] [-m PROVIDER] [PATTERN...]\n"
			 "--update-models [FILE|URL]\n"
			 "--login|--logout PROVIDER",
		.summary = "Send a prompt, or each request on stdin, to a model and print its "
			   "reply as events.\n"
			   "In a prompt, - stands for stdin.",
		.sets = sets,
	};

	return options_parse(&line, argc, argv);
}

static void adopt_settings(void)
{
	client.default_model = settings_text(&settings, SET_MODEL);
	client.default_level = settings_text(&settings, SET_THINKING);
	client.options = (struct llm_options){
		.cache_retention = settings_text(&settings, SET_CACHE_RETENTION),
		.api = settings_text(&settings, SET_API),
		.base_url = settings_text(&settings, SET_BASE_URL),
		.api_key_cmd = settings_text(&settings, SET_API_KEY_CMD),
		.on_payload = settings_text(&settings, SET_ON_PAYLOAD),
		.on_response = settings_text(&settings, SET_ON_RESPONSE),
		.max_tokens = settings_integer(&settings, SET_MAX_TOKENS),
		.temperature = settings_count(&settings, SET_TEMPERATURE)
				       ? settings_real(&settings, SET_TEMPERATURE)
				       : -1,
		.connect_timeout_s = settings_real(&settings, SET_CONNECT_TIMEOUT),
		.idle_timeout_s = settings_real(&settings, SET_IDLE_TIMEOUT),
	};
	for (size_t i = 0; i < settings_count(&settings, SET_HEADER); i++)
		list_add(&client.options.headers, settings_text_at(&settings, SET_HEADER, i));
	if (!client.options.cache_retention)
		client.options.cache_retention = environment_setting("PI_CACHE_RETENTION");
	preferences_for_http(&client.options, settings_count(&settings, SET_IDLE_TIMEOUT));
}

/* A program that runs pi-llm learns from the record which of its settings is at fault. */
static _Noreturn void refuse_option(bool is_stage, const char *option, const char *why)
{
	struct buf record = { 0 };

	emit(&record, "{'type':'error','option':%s,'error':{'errorMessage':%s}}\n", option, why);
	if (is_stage)
		file_write_all(STDOUT_FILENO, buf_span(&record));
	die(EXIT_USAGE, "%s", why);
}

static void check_options(const struct list *words)
{
	const struct llm_options *options = &client.options;
	bool is_stage = !words->count && !task.listing.wanted && !isatty(STDOUT_FILENO);
	struct buf names = { 0 };

	if (options->api && !wire_named(options->api)) {
		wire_add_names(&names);
		refuse_option(is_stage, "api",
			      xformat("--api takes one of %s, not '%s'", names.data, options->api));
	}
	if (options->base_url && !http_url_is_valid(options->base_url))
		refuse_option(is_stage, "base-url",
			      "--base-url must start with http:// or https://");
	for (size_t i = 0; i < options->headers.count; i++)
		if (!http_header_is_valid(options->headers.items[i]))
			refuse_option(is_stage, "header", "--header takes NAME:VALUE, on one line");
	if (task.listing.wanted || words->count)
		return;
	if (prompt.system_prompt || prompt.tools || prompt.images.count)
		die(EXIT_USAGE, "--system-prompt, --tools and --image go with a prompt; "
				"a request on stdin has its own");
	if (isatty(STDIN_FILENO))
		die(EXIT_USAGE, "give a prompt, or pipe requests in; see 'pi-llm --help'");
}

/* With no reader there is nothing left to do, whatever we are waiting for. Hooks die with us. */
static bool end_if_unread(struct watch *watch)
{
	(void)watch;
	if (client.output.error == EPIPE)
		_exit(EXIT_SIGNAL_BASE + SIGPIPE);
	output_check(client.output.error);
	return false;
}

static int answer_prompt(const struct list *words)
{
	struct buf request = { 0 };

	prompt_add_request(&request, words, &prompt);
	client.complains = true;
	int status = client_answer(&client, buf_span(&request));
	buf_release(&request);
	return status;
}

static int refuse_input(const char *why)
{
	char *message =
		xformat("standard input, %s; to send plain text, give - as the prompt", why);
	int status = client_refuse(&client, FAILURE_FINAL, message);

	complain("%s", message);
	free(message);
	return status;
}

static int answer_requests(void)
{
	struct source input;
	struct span request;
	int worst = EXIT_OK;

	source_open(&input, STDIN_FILENO);
	for (enum record_status next; (next = source_next(&input, &request)) != RECORD_END;) {
		if (next == RECORD_WAIT) {
			reactor_wait(http_deadline());
			continue;
		}
		int status = next == RECORD_READY ? client_answer(&client, request)
						  : refuse_input(input.reader.error);
		worst = status > worst ? status : worst;
		sink_drain(&client.output);
	}
	source_close(&input);
	return worst;
}

int main(int argc, char **argv)
{
	struct watch lifeline = { .fd = -1, .flush = end_if_unread };

	program_start("pi-llm", argv[0]);
	struct list words = parse_command_line(argc, argv);
	if (task.login || task.logout) {
		if (words.count || (task.login && task.logout))
			die(EXIT_USAGE, "--login and --logout take a provider, and nothing else");
		return auth_sign(task.login ? task.login : task.logout, task.login);
	}
	adopt_settings();
	if (task.updates) {
		if (words.count > 1)
			die(EXIT_USAGE, "--update-models takes one file or URL");
		update_models(words.count ? words.items[0] : NULL, &client.options);
		list_release(&words);
		return EXIT_OK;
	}
	check_options(&words);
	task.listing.provider = client.default_model;
	if (!client.default_model)
		client.default_model = environment_setting("PI_MODEL");
	hooks_init(&client.hooks, &client.options);
	sink_open_stdout(&client.output);
	reactor_add(&lifeline);

	int status = task.listing.wanted ? list_models(&client, &task.listing, &words)
		     : words.count       ? answer_prompt(&words)
					 : answer_requests();
	sink_drain(&client.output);
	end_if_unread(&lifeline);
	client_release(&client);
	list_release(&words);
	return status;
}
