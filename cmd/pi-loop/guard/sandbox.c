#include "guard/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/output.h"
#include "base/path.h"
#include "base/utf8.h"
#include "pi/secrets.h"
#include "proc/toolkit_command.h"
#include "session/ledger.h"
#include "session/private.h"

#define NO_NETWORK                                                                                 \
	"the sandbox reaches a host only through its proxy, and only if the user gives "           \
	"--sandbox-allow net:HOST"
#define NO_HISTORY                                                                                 \
	"git's history may lie outside the sandbox; the user can give --sandbox-allow for that "   \
	"folder"

enum { NOTES_MAX = 1024 * 1024, NOTES_SHOWN = 10 };
/* The check matters after an abort too, so it has a grace of its own. */
enum { SETTLE_GRACE_MS = 5000 };

static bool has_records(void)
{
	char *path = sandbox_state_path(SANDBOX_RECORDS);
	bool found = dirs_has_visible_names(path);

	free(path);
	return found;
}

/* Runs pi-sandbox --compare or --settle, which says what it does on our stderr. If that is cut
 * short, its records stay, and the next run does the work. */
static bool settle(const char *option, const char *session, const char *directory,
		   const struct halt *halt, int grace_ms)
{
	if (!has_records())
		return true;
	char *program = program_toolkit_path("pi-sandbox");
	struct list env = { 0 };
	int64_t deadline = NEVER;

	env_set(&env, "PI_SESSION_FILE", session);
	struct job *job = job_start(
		&(struct spawn){ .argv = WORDS(program, option),
				 .fds = { [STDERR_FILENO] = STDERR_FILENO },
				 .env = env.items,
				 .cwd = directory && file_is_folder(directory) ? directory : NULL,
				 .new_session = true });
	if (job)
		sink_end(&job->input);
	while (job && job_collect_ready(job, NULL) == RECORD_WAIT &&
	       clock_monotonic_ms() < deadline) {
		if (halt_is_abort(halt))
			deadline = clock_earlier(deadline, clock_monotonic_ms() + grace_ms);
		reactor_wait(deadline);
	}
	bool good = job && job->exited && !job->exit_code;
	job_free(job);
	list_release_with_items(&env);
	free(program);
	return good;
}

bool sandbox_clear_up(const char *directory, const struct halt *halt)
{
	return settle("--compare", NULL, directory, halt, 0) || !halt_is_abort(halt);
}

/* The real paths that tools can write. The list owns them. */
static struct list writable_folders(const struct resolved *resolved)
{
	struct list folders = { 0 };

	list_add(&folders, xstrdup(resolved->directory));
	for (size_t i = 0; i < settings_count(&resolved->settings, SET_SANDBOX_ALLOW); i++) {
		const char *what = settings_text_at(&resolved->settings, SET_SANDBOX_ALLOW, i);

		if (!span_starts_with(span_of(what), "write:"))
			continue;
		char *path = dirs_absolute_in(resolved->directory, what + strlen("write:"));
		char *real = realpath(path, NULL);

		if (real)
			list_add(&folders, real);
		free(path);
	}
	return folders;
}

void sandbox_order_path(struct resolved *resolved)
{
	if (!settings_count(&resolved->settings, SET_SANDBOX))
		return;
	struct list writable = writable_folders(resolved);
	struct buf first = { 0 }, last = { 0 };

	for (const char *rest = path_search_list(); *(rest += strspn(rest, ":"));
	     rest += strcspn(rest, ":")) {
		char *folder = span_copy((struct span){ rest, strcspn(rest, ":") });

		buf_printf(path_passes_through(folder, writable.items) ? &last : &first, ":%s",
			   folder);
		free(folder);
	}
	buf_add(&first, buf_span(&last));
	if (!getenv(SANDBOX_PATH_VARIABLE))
		env_set(&resolved->env, SANDBOX_PATH_VARIABLE, path_search_list());
	if (first.len)
		env_set(&resolved->env, "PATH", first.data + 1);
	list_release_with_items(&writable);
	buf_release(&first);
	buf_release(&last);
}

static void add_allowances(struct sandbox *sandbox, const struct settings *settings)
{
	list_add(&sandbox->writable, xstrdup("--confine=."));
	for (size_t i = 0; i < settings_count(settings, SET_SANDBOX_ALLOW); i++) {
		const char *what = settings_text_at(settings, SET_SANDBOX_ALLOW, i);

		list_add(&sandbox->command, xformat("--allow=%s", what));
		if (span_starts_with(span_of(what), "write:"))
			list_add(&sandbox->writable,
				 xformat("--confine=%s", what + strlen("write:")));
	}
	/* A tool could have made a prompt's file a link to a key. pi-sandbox refuses to allow such
	 * a link, and so the run is refused before the file is read. */
	settings_add_files(settings, SETTING_TEXT_OR_FILE, "--allow=read:", &sandbox->command);
}

/* A pi-loop in the sandbox must find the gates and the budget, and be able to read the rules. */
static void hand_down_guards(struct sandbox *sandbox, const struct list *rules_files)
{
	list_add(&sandbox->command, xstrdup("--allow=env:" GATES_VARIABLE));
	list_add(&sandbox->command, xstrdup("--allow=env:" MAX_COST_VARIABLE));
	list_add(&sandbox->command, xstrdup("--allow=env:" PROFILE_DIR_VARIABLE));
	for (size_t i = 0; i < rules_files->count; i++) {
		list_add(&sandbox->command, xformat("--allow=read:%s", rules_files->items[i]));
		list_add(&sandbox->command, xformat("--protect=%s", rules_files->items[i]));
	}
}

static void protect_stages(struct sandbox *sandbox, const struct settings *settings)
{
	FOR_EACH_SETTING (id) {
		const char *value_name = setting_table[id].value;

		if (!value_name || strcmp(value_name, "COMMAND") != 0 ||
		    is_one_of(setting_table[id].name, "tool-cmd|until"))
			continue;
		for (size_t i = 0; i < settings_count(settings, id); i++) {
			struct stage stage;

			stage_init(&stage, NULL, "", settings_text_at(settings, id, i));
			const char *folder = env_get(stage.env.items, PROFILE_DIR_VARIABLE);
			list_add(&sandbox->command,
				 xformat("--protect-command=" PROFILE_DIR_VARIABLE "=%s %s",
					 path_as_typed(folder ? folder : ""), stage.command));
			stage_release(&stage);
		}
	}
}

/* MCP servers run outside, too. Frees `path`, which may be NULL. */
static void protect_mcp_servers(struct sandbox *sandbox, char *path)
{
	struct buf line = { 0 };
	json_t *file = json_parse_object_file(path, &line), *entry;
	const char *name;

	json_object_foreach (json_object_get(file, "mcpServers"), name, entry) {
		const json_t *arguments = json_object_get(entry, "args");
		const char *folder = json_get_string(entry, "cwd", NULL);

		buf_clear(&line);
		buf_add_text(&line, "--protect-command=exec");
		for (size_t i = 0; i <= json_array_size(arguments); i++) {
			const char *word = json_string_value(i ? json_array_get(arguments, i - 1)
							       : json_object_get(entry, "command"));
			char *placed = word && folder ? dirs_join(span_of(folder), word) : NULL;

			buf_printf(&line, " %s", path_as_typed(word ? word : ""));
			buf_printf(&line, " %s", path_as_typed(placed ? placed : ""));
			free(placed);
		}
		list_add(&sandbox->command, xstrdup(line.data));
	}
	json_decref(file);
	buf_release(&line);
	free(path);
}

static bool check(struct sandbox *sandbox, const struct resolved *resolved, struct group *group,
		  struct buf *error)
{
	const struct settings *settings = &resolved->settings;
	bool lists = !settings_count(settings, SET_TOOL_CMD);
	char *pi_tool = program_toolkit_path("pi-tool");
	struct buf output = { 0 }, notices = { 0 };
	struct list argv = { 0 };

	list_add_all(&argv, &sandbox->command);
	list_add_words(&argv, lists ? WORDS("--check", pi_tool, "--list") : WORDS("--check"));
	for (size_t i = 0; lists && i < settings_count(settings, SET_TOOL_DIR); i++)
		list_add_words(&argv,
			       WORDS("--tool-dir", settings_text_at(settings, SET_TOOL_DIR, i)));
	struct job *job = toolkit_command_start(&argv,
						(struct spawn){ .env = resolved->env.items,
								.cwd = sandbox->directory,
								.group = group },
						error);
	bool works = !toolkit_command_finish(job, "pi-sandbox", NO_SPAN, &output, &notices, error);
	struct span rest = buf_span(&output), line;

	if (works && lists && span_next_line(&rest, &line))
		sandbox->tool_list = json_parse(line, NULL);
	/* The kind is the last line, whatever a tool printed. */
	sandbox->is_landlock = span_is(utf8_tail(rest, strlen("landlock\n")), "landlock\n");
	output_write(STDERR_FILENO, buf_span(&notices));
	list_release(&argv);
	buf_release(&output);
	buf_release(&notices);
	free(pi_tool);
	return works;
}

static bool suits_landlock(const struct settings *settings, struct buf *error)
{
	bool has_key = false;

	for (size_t i = 0; i < settings_count(settings, SET_HEADER); i++) {
		const char *header = settings_text_at(settings, SET_HEADER, i);
		char *name = span_copy((struct span){ header, strcspn(header, ":") });

		has_key |= secret_is_in_header(name);
		free(name);
	}
	if (has_key)
		buf_add_text(error,
			     "under Landlock, tools can read command lines, and so the key in "
			     "--header; put that header in models.json");
	return !has_key;
}

static void describe(struct sandbox *sandbox, const struct settings *settings)
{
	struct buf *text = &sandbox->description;
	struct list hosts = { 0 };
	bool network = false;

	for (size_t i = 0; i < settings_count(settings, SET_SANDBOX_ALLOW); i++) {
		const char *what = settings_text_at(settings, SET_SANDBOX_ALLOW, i);

		network |= !strcmp(what, "net");
		if (span_starts_with(span_of(what), "net:"))
			list_add(&hosts, what + strlen("net:"));
	}
	char *names = list_join(&hosts, ", ");
	buf_printf(
		text,
		"Your tools run in a sandbox, with this machine's programs but none of the user's "
		"other files or keys, and %s%s. Changes in the working directory%s last, but %s; ~ "
		"and %s are private folders that last only as long as this session.",
		network       ? "with the network"
		: hosts.count ? "with no network but these hosts: "
			      : "with no network",
		network ? "" : names,
		sandbox->writable.count > 1 ? " and in the folders that the user allowed" : "",
		sandbox->is_landlock
			? "a change to git's config or hooks fails the run (use git -c)"
			: "git's config and hooks are read-only",
		sandbox->is_landlock ? "$TMPDIR (use it in place of /tmp)" : "/tmp");
	list_release(&hosts);
	free(names);
}

/* Takes the lines of a file of notes in the private folder, each line once. */
static void take_notes(const struct sandbox *sandbox, const char *name, struct buf *out)
{
	char *path = dirs_join(span_of(sandbox->private_folder), name);
	struct buf notes = { 0 };
	int count = 0;

	if (file_read(path, &notes, NOTES_MAX) == 0 || notes.len)
		unlink(path);
	for (struct span rest = buf_span(&notes), line;
	     count < NOTES_SHOWN && span_next_line(&rest, &line);)
		if (!span_find(buf_span(out), line))
			buf_printf(out, "%s%.*s", count++ ? "; " : "", (int)line.len, line.data);
	buf_release(&notes);
	free(path);
}

static bool has_pi_commands(const struct sandbox *sandbox)
{
	char *path = dirs_join(span_of(sandbox->directory), ".pi");
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool has = fd < 0 ? errno == EACCES
			  : !faccessat(fd, "settings.json", F_OK, 0) ||
				    !faccessat(fd, "mcp.json", F_OK, 0);

	file_close(&fd);
	free(path);
	return has;
}

bool sandbox_open(struct sandbox *sandbox, const struct resolved *resolved,
		  const struct list *rules_files, struct group *group, struct buf *error)
{
	const struct settings *settings = &resolved->settings;

	if (!settings_count(settings, SET_SANDBOX)) {
		if (!settings_count(settings, SET_SANDBOX_ALLOW))
			return true;
		buf_add_text(error, "--sandbox-allow confines nothing by itself; add --sandbox");
		return false;
	}
	sandbox->session = xstrdup(env_get(resolved->env.items, "PI_SESSION_FILE"));
	sandbox->directory = xstrdup(resolved->directory);
	sandbox->had_pi_folder = has_pi_commands(sandbox);
	list_add(&sandbox->command, program_toolkit_path("pi-sandbox"));
	add_allowances(sandbox, settings);
	settings_add_files(settings, SETTING_PROTECTED, "--protect=", &sandbox->command);
	hand_down_guards(sandbox, rules_files);
	protect_stages(sandbox, settings);
	const char *pool = settings_text(settings, SET_POOL);
	char *pool_file = pool ? ledger_pool_path(pool, error) : NULL;

	if (pool_file)
		list_add(&sandbox->command, xformat("--hide=%s", pool_file));
	free(pool_file);
	for (size_t i = 0; i < settings_count(settings, SET_MCP_CONFIG); i++)
		protect_mcp_servers(
			sandbox, dirs_absolute_in(sandbox->directory,
						  settings_text_at(settings, SET_MCP_CONFIG, i)));
	if (!pi_setup_here()->is_bare) {
		protect_mcp_servers(sandbox, dirs_pi("mcp.json"));
		protect_mcp_servers(sandbox, pi_setup_project_path("mcp.json"));
	}
	if (!check(sandbox, resolved, group, error) ||
	    (sandbox->is_landlock && !suits_landlock(settings, error)))
		return false;
	if (!(sandbox->private_folder = session_private_path(sandbox->session)))
		buf_add_text(error, "the sandbox's private folder is gone");
	if (!pi_setup_here()->is_bare && !settings_count(settings, SET_NO_SKILLS))
		list_add(&sandbox->command, xstrdup("--skills"));
	describe(sandbox, settings);
	return sandbox->private_folder != NULL;
}

void sandbox_confine(const struct sandbox *sandbox, struct chain *stages)
{
	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];
		struct list argv = { 0 };

		list_add_all(&argv, &sandbox->command);
		list_add_all(&argv, &stage->argv);
		list_release(&stage->argv);
		stage->argv = argv;
		stage->is_confined = sandbox->command.count;
	}
}

/* Runs --compare or --settle for this session. False, with the reason appended to *error, if a
 * protected file was changed. */
static bool check_files(const struct sandbox *sandbox, const char *option, const struct halt *halt,
			struct buf *error)
{
	bool settled = settle(option, sandbox->session, sandbox->directory, halt, SETTLE_GRACE_MS);
	size_t len = error->len;

	take_notes(sandbox, PRIVATE_CHANGED, error);
	if (!settled && error->len == len)
		buf_add_text(error, "the sandbox could not check the files that it protects");
	return error->len == len;
}

/* A command that meets the sandbox reports only the system's error, and git may even exit 0. */
static void explain_errors(const struct sandbox *sandbox, const json_t *result, struct buf *out)
{
	static const struct {
		const char *error, *cause;
		bool is_of_network;
	} known[] = {
		{ "could not write config file",
		  "git's config is read-only in the sandbox; use git -c", false },
		{ ": Read-only file system",
		  "the sandbox keeps protected files, and all outside the working directory, "
		  "read-only; the command may be half done",
		  false },
		{ "fatal: not a git repository: /", NO_HISTORY, false },
		{ "unable to normalize alternate object path", NO_HISTORY, false },
		{ "check .git/objects/info/alternates", NO_HISTORY, false },
		{ "Could not resolve host", NO_NETWORK, true },
		{ "Temporary failure in name resolution", NO_NETWORK, true },
		{ "getaddrinfo EAI_AGAIN", NO_NETWORK, true },
	};
	const json_t *block = json_array_get(json_object_get(result, "content"), 0);
	const char *text = json_get_string(block, "text", "");
	bool has_network = list_has(&sandbox->command, "--allow=net");

	for (size_t i = 0; i < COUNT_OF(known) && !out->len; i++)
		if (strstr(text, known[i].error) && !(known[i].is_of_network && has_network))
			buf_add_text(out, known[i].cause);
}

bool sandbox_review_call(const struct sandbox *sandbox, const struct halt *halt, const char *tool,
			 json_t *result, struct buf *error)
{
	struct buf refused = { 0 };

	if (!sandbox->private_folder)
		return true;
	take_notes(sandbox, PRIVATE_REFUSED, &refused);
	if (!strcmp(tool, "bash"))
		explain_errors(sandbox, result, &refused);
	if (refused.len)
		json_array_append_new(json_object_get(result, "content"),
				      json_pack("{s:s, s:o}", "type", "text", "text",
						json_textf("\n[%s]", refused.data)));
	buf_release(&refused);
	/* A .pi that a tool made could be read during the run, by a stage that starts again. */
	bool has_new_pi = !sandbox->had_pi_folder && has_pi_commands(sandbox);
	return !(sandbox->is_landlock || has_new_pi) ||
	       check_files(sandbox, "--compare", halt, error);
}

static void end_stage(struct stage *stage, const int64_t *deadline)
{
	int64_t end_of_grace = clock_monotonic_ms() + GROUP_GRACE_MS;
	struct job *job = stage->job;

	sink_end(&job->input);
	while (job_collect_ready(job, NULL) == RECORD_WAIT &&
	       clock_monotonic_ms() < clock_earlier(*deadline, end_of_grace))
		reactor_wait(clock_earlier(*deadline, end_of_grace));
	stage_finish(stage, job, false);
}

bool sandbox_end_run(struct sandbox *sandbox, struct chain *stages, bool keep_running,
		     const struct halt *halt, struct buf *error)
{
	if (!sandbox->private_folder)
		return true;
	for (size_t i = 0; i < stages->count && !keep_running; i++)
		if (stages->stages[i].job && stages->stages[i].is_confined)
			end_stage(&stages->stages[i], &halt->deadline);
	if (!sandbox->has_named_home &&
	    (sandbox->has_named_home = private_has_files(sandbox->private_folder)))
		complain("files that tools wrote to ~ are in %s/" PRIVATE_HOME,
			 sandbox->private_folder);
	return check_files(sandbox, "--settle", halt, error);
}

void sandbox_release(struct sandbox *sandbox)
{
	list_release_with_items(&sandbox->command);
	list_release_with_items(&sandbox->writable);
	buf_release(&sandbox->description);
	json_decref(sandbox->tool_list);
	free(sandbox->session);
	free(sandbox->directory);
	free(sandbox->private_folder);
	*sandbox = (struct sandbox){ 0 };
}
