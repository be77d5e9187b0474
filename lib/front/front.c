#include "front/front.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/approval.h"
#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "message/message.h"
#include "pi/settings_file.h"
#include "proc/toolkit_command.h"
#include "session/lifetime.h"
#include "settings/profile.h"

void front_init(struct front *front, struct group *helpers)
{
	profile_resolve_flag(&front->flags);
	front->helpers = helpers;
	front->options.or_latest_of_pi = true;
	if (!(front->origin = realpath(".", NULL)))
		front->origin = xstrdup("");
}

void front_release(struct front *front)
{
	settings_release(&front->flags);
	resolved_release(&front->setup);
	list_release_with_items(&front->env);
	free(front->origin);
	free(front->session);
}

static char *new_path(const struct front *front, struct buf *error)
{
	bool is_temporary = front->options.no_session;
	char *path = session_path_choose(&(struct session_options){ .no_session = is_temporary },
					 ".", error);

	if (!path || is_temporary || !front->folder)
		return path;
	char *in_folder = xformat("%s%s", front->folder, strrchr(path, '/'));
	free(path);
	path = session_path_of(in_folder, error);
	free(in_folder);
	return path;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* The session in front->folder that was written last, or else a new one. */
static char *newest_in_folder(const struct front *front, struct buf *error)
{
	DIR *dir = opendir(front->folder);
	struct timespec newest = { 0 };
	struct stat status;
	char *found = NULL;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *suffix = strrchr(entry->d_name, '.');

		if (!suffix || strcmp(suffix, ".jsonl") != 0 ||
		    fstatat(dirfd(dir), entry->d_name, &status, 0) < 0 ||
		    !S_ISREG(status.st_mode) || (found && !is_later(status.st_mtim, newest)))
			continue;
		free(found);
		found = dirs_join(span_of(front->folder), entry->d_name);
		newest = status.st_mtim;
	}
	char *path = found ? session_path_of(found, error) : new_path(front, error);
	if (dir)
		closedir(dir);
	free(found);
	return path;
}

char *front_first_path(const struct front *front, struct buf *error)
{
	const struct session_options *options = &front->options;

	if (front->folder && options->continue_latest && !options->session && !options->no_session)
		return newest_in_folder(front, error);
	if (options->session || options->continue_latest)
		return resolve_session_path(options, &front->flags, error);
	return new_path(front, error);
}

static void remove_if_unused(const char *path, struct buf *kept_because)
{
	struct session_dir dir;

	if (session_dir_open(&dir, path, false, kept_because) && dir.fd >= 0)
		session_remove_if_unused(&dir, NULL, REMOVE_IF_DISPOSABLE, kept_because);
	session_dir_close(&dir);
}

char *front_fork(struct front *front, const char *option, const char *entry, struct buf *error)
{
	char *path = new_path(front, error);

	if (!path ||
	    front_tell_new(front, WORDS("pi-ctl", "fork", path, option, entry), NULL, error))
		return path;
	struct buf ignored = { 0 };
	remove_if_unused(path, &ignored);
	buf_release(&ignored);
	free(path);
	return NULL;
}

char *front_name_of(const char *path)
{
	const char *file = strrchr(path, '/') + 1, *suffix = strrchr(file, '.');
	char *name =
		span_copy((struct span){ file, suffix ? (size_t)(suffix - file) : strlen(file) });
	struct buf ignored = { 0 };
	char *named = session_path_of(name, &ignored);

	if (!named || strcmp(named, path) != 0) {
		free(name);
		name = xstrdup(path);
	}
	buf_release(&ignored);
	free(named);
	return name;
}

bool front_check_path(const char *path, struct buf *error)
{
	struct session_dir dir;

	if (!session_dir_open(&dir, path, true, error))
		return false;
	session_dir_close(&dir);
	return true;
}

void front_enter(struct front *front, char *path, bool chose_name)
{
	/* A guard that the user dropped for one session is not dropped for another stored one. */
	if (front->has_served && !chose_name) {
		settings_put(&front->flags, SET_NO_GATE, NULL, NULL);
		settings_put(&front->flags, SET_NO_SANDBOX, NULL, NULL);
	}
	free(front->session);
	front->session = path;
	front->chose_name = chose_name;
	front->has_file = false;
}

void front_leave(struct front *front, struct buf *notice)
{
	front->has_file = true; /* it is too late to create one */
	json_t *queued =
		front->chose_name ? NULL : front_ask(front, WORDS("pi-queue", "list"), NULL);

	if (front->chose_name)
		remove_if_unused(front->session, notice);
	else if (json_array_size(queued))
		buf_add_text(notice, "messages are still queued");
	if (notice->len)
		buf_printf(notice, "; go on with '%s -s %s'", program_name(),
			   path_as_typed(front->session));
	json_decref(queued);
}

bool front_refresh(struct front *front, struct buf *error)
{
	const struct resolve_input input = { &front->flags, front->origin, front->session,
					     .with_model = true };
	struct resolved *setup = &front->setup;
	struct buf ignored = { 0 };

	resolved_release(setup);
	bool usable = resolve(setup, &input, error ? error : &ignored) == EXIT_OK;
	/* The user must still be able to look at a session that can't run, and to leave it. */
	if (!setup->directory)
		setup->directory = xstrdup(front->origin);
	if (!setup->pi)
		setup->pi =
			pi_setup_load(setup->directory, settings_count(&front->flags, SET_BARE));
	list_release_with_items(&front->env);
	pi_setup_add_variables(setup->pi, &front->env);
	env_set(&front->env, "PI_CTL_COMMAND_PREFIX", front->command_prefix);
	buf_release(&ignored);
	return usable;
}

json_t *front_pi_setting(const struct front *front, const char *name)
{
	return pi_settings_get(front->setup.pi->settings, name);
}

/* Clients want a session's id before its first run, which would otherwise create the file. */
static bool ensure_file(struct front *front, struct buf *error)
{
	if (front->needs_file && !front->has_file)
		front->has_file = session_ensure(front->session, front->setup.directory, error);
	return !front->needs_file || front->has_file;
}

bool front_serve(struct front *front, bool holds, int terminal, struct buf *error)
{
	struct spawn how = { .cwd = *front->origin ? front->origin : NULL,
			     .env = terminal ? WORDS(QUESTION_RECORDS_VARIABLE "=1") : NULL,
			     .new_session = true,
			     .terminal = terminal };
	struct list words = { 0 };

	list_add_words(&words, WORDS("pi-loop", "--requests", "--session", front->session,
				     holds ? "--hold" : NULL));
	settings_add_flags(&front->flags, SETTING_FLAG, &words);
	if (!front->client.server && ensure_file(front, error))
		front->client.server = toolkit_command_start(&words, how, error);
	list_release(&words);
	front->has_served = true;
	return front->client.server;
}

struct job *front_start(const struct front *front, const struct list *words, struct buf *error)
{
	const char *directory = front->setup.directory;
	struct spawn how = { .group = front->helpers,
			     .env = front->env.items,
			     .cwd = directory && access(directory, X_OK) == 0 ? directory : NULL };

	return toolkit_command_start(words, how, error);
}

static bool run_on_session(struct front *front, const char *const command[], struct span input,
			   struct buf *output, bool for_user, struct buf *error)
{
	struct buf ignored = { 0 };
	struct list words = { 0 };

	if (!error)
		error = &ignored;
	list_add_words(&words, WORDS(command[0], "--session", front->session));
	list_add_words(&words, command + 1);
	bool done = ensure_file(front, error) &&
		    !toolkit_command_finish(front_start(front, &words, error), command[0], input,
					    output, for_user ? output : NULL, error);
	list_release(&words);
	buf_release(&ignored);
	return done;
}

bool front_run(struct front *front, const char *const command[], struct span input,
	       struct buf *output, struct buf *error)
{
	return run_on_session(front, command, input, output, false, error);
}

bool front_run_for_user(struct front *front, const char *const command[], struct buf *output,
			struct buf *error)
{
	return run_on_session(front, command, NO_SPAN, output, true, error);
}

bool front_tell_new(struct front *front, const char *const command[], json_t *input,
		    struct buf *error)
{
	struct buf line = { 0 };

	if (input)
		json_add_new(&line, input);
	bool done = front_run(front, command, buf_span(&line), NULL, error);
	buf_release(&line);
	return done;
}

/* Releases *output. */
static json_t *parse_records(struct buf *output)
{
	json_t *records = json_array();
	struct span line;

	for (struct span rest = buf_span(output); span_next_line(&rest, &line);)
		json_array_append_new(records, json_parse(line, NULL));
	buf_release(output);
	return records;
}

json_t *front_ask(struct front *front, const char *const command[], struct buf *error)
{
	struct buf output = { 0 };

	if (front_run(front, command, NO_SPAN, &output, error))
		return parse_records(&output);
	buf_release(&output);
	return NULL;
}

json_t *front_clear(struct front *front, const char *const command[], struct buf *error)
{
	struct buf output = { 0 };

	if (front_run(front, command, NO_SPAN, &output, error) || output.len)
		return parse_records(&output);
	buf_release(&output);
	return NULL;
}

json_t *front_ask_one(struct front *front, const char *const command[], struct buf *error)
{
	json_t *records = front_ask(front, command, error);
	json_t *first = json_incref(json_array_get(records, 0));

	json_decref(records);
	return first;
}

json_t *front_query_new(struct front *front, const char *const command[], unsigned traits,
			json_t *request, struct buf *error)
{
	struct buf input = { 0 }, output = { 0 }, complaint = { 0 };
	struct list words = { 0 };

	list_add_words(&words, command);
	settings_add_flags(&front->setup.settings, traits, &words);
	if (request)
		json_add_new(&input, request);
	int status = toolkit_command_finish(front_start(front, &words, &complaint), command[0],
					    buf_span(&input), &output, NULL, &complaint);
	json_t *records = parse_records(&output);
	/* pi-llm gives its reason in a record. */
	const json_t *failure = json_object_get(json_array_get(records, 0), "error");
	if (status && error)
		buf_add_text(error, json_get_string(failure, "errorMessage", buf_text(&complaint)));
	if (status)
		json_decref(records);
	list_release(&words);
	buf_release(&input);
	buf_release(&complaint);
	return status ? NULL : records;
}

json_t *front_history(struct front *front, struct buf *error)
{
	json_t *entries = front_ask(front, WORDS("pi-ctl", "entries"), error);
	json_t *messages = entries ? json_array() : NULL;
	const json_t *wanted = NULL; /* the parent of the entry that was taken last */

	for (size_t i = json_array_size(entries); i--;) {
		const json_t *entry = json_array_get(entries, i);

		if (wanted && !json_equal(wanted, json_object_get(entry, "id")))
			continue;
		wanted = json_object_get(entry, "parentId");
		json_array_insert(messages, 0, json_object_get(entry, "message"));
	}
	json_decref(entries);
	return messages;
}

bool front_decide(struct front *front, const json_t *call, bool approves, const char *reason,
		  struct buf *error)
{
	const char *id = json_get_string(call, "toolCallId", "");
	json_t *waiting = front_ask(front, WORDS("pi-ctl", "pending"), NULL);
	bool still_waits = false;

	for (size_t i = 0; i < json_array_size(waiting); i++)
		still_waits |= json_equal(json_array_get(waiting, i), call);
	json_decref(waiting);
	if (!still_waits)
		buf_add_text(error, "That call was decided elsewhere.");
	return still_waits &&
	       front_tell_new(front,
			      approves ? WORDS("pi-ctl", "approve", "--", id)
				       : WORDS("pi-ctl", "deny", "--reason", reason, "--", id),
			      NULL, error);
}

bool front_push(struct front *front, json_t *message, bool follow_up, struct buf *error)
{
	return front_tell_new(
		front,
		WORDS("pi-queue", "push", "--json", "--quiet", follow_up ? "--follow-up" : NULL),
		json_incref(message), error);
}

json_t *front_describe_queues(struct front *front, struct buf *error)
{
	json_t *items = front_ask(front, WORDS("pi-queue", "list"), error);
	json_t *update = json_pack("{s:s}", "type", "queue_update");

	json_object_update_new(update, message_describe_queues(items));
	json_decref(items);
	return update;
}

bool front_set(struct front *front, enum setting_id id, const char *value, struct buf *error)
{
	const char *name = setting_table[id].name;

	if (!front_tell_new(front, WORDS("pi-ctl", "set", "--", name, value), NULL, error))
		return false;
	settings_put(&front->flags, id, NULL, NULL);
	client_set(&front->client, name, NULL);
	front_refresh(front, NULL);
	return true;
}
