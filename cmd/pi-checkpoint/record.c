#include "record.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/edit_log.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/platform.h"
#include "look.h"
#include "proc/record.h"
#include "scan.h"
#include "step.h"

enum { REPLY_FD = 3 };

/* What lasts from one request to the next. All else is on disk. */
struct recorder {
	struct runs runs;
	char *directory;
	json_t *own_files; /* pi-loop's, which are no part of the project */
	json_t *named;     /* the paths that `write` and `edit` have named in this run */
};

/* A folder's stamp does not count. Any git command changes that of .git, and a listing takes long
 * to write. */
static bool differs(const struct listing *a, const struct listing *b)
{
	for (size_t at = 0; a->count == b->count && at < a->count; at++) {
		const struct item *x = &a->items[at], *y = &b->items[at];

		if (strcmp(x->path, y->path) != 0 || x->unkept != y->unkept ||
		    x->identity != y->identity || x->attributes != y->attributes ||
		    (!S_ISDIR(x->mode) && x->stamp != y->stamp) || !items_are_same(x, y))
			return true;
	}
	return a->count != b->count;
}

/* Lists a file that a call names, and the folders that `write` would make for it. */
static void scan_named(struct scan *scan, const json_t *argument, uint64_t size_max)
{
	char *real = json_is_string(argument)
			     ? path_resolve(path_from_model(json_string_value(argument)), NULL)
			     : NULL;
	size_t len = strlen(scan->store->directory);
	bool is_inside = real && path_is_within(real, scan->store->directory);
	char *path = is_inside ? real + len + (real[len] == '/') : real;
	char *missing = path && *path ? look_for_obstacle(scan->store, path) : NULL;

	for (char *slash = missing ? path + strlen(missing) : NULL; slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		scan_path(scan, path, 0);
		*slash = '/';
	}
	if (path && *path)
		scan_path(scan, path, size_max);
}

/* Returns whether the result is the store's latest scan, and no more. */
static bool scan_before_command(struct recorder *recorder, struct scan *scan)
{
	edit_log_turn_on();
	store_load_scan(scan->store, STORE_LATEST, scan->known);
	scan_directory(scan);
	if (differs(scan->known, &scan->found) || !scan->found.count)
		store_save_scan(scan->store, STORE_LATEST, &scan->found);
	size_t count = scan->found.count;
	/* A file in an ignored folder stays in view once the agent has written it. */
	for (size_t i = 0; i < json_array_size(recorder->named); i++)
		scan_named(scan, json_array_get(recorder->named, i), KEPT_SIZE_MAX);
	return scan->found.count == count;
}

static void end_step(struct runs *runs, const json_t *own_files, bool is_late)
{
	json_t *run = runs_last(runs), *step = json_incref(json_object_get(run, "open"));
	const char *name = json_get_string(step, "scan", "");
	bool ran_command = json_get_flag(step, "command");
	struct listing before = { 0 }, changes = { 0 };
	struct store store;
	struct scan scan = { &store, &before, .follows = true, .own_files = own_files };

	if (!step)
		return;
	store_open(&store, json_get_string(run, "store", ""));
	if (!store_load_scan(&store, name, &before))
		die(EXIT_ERROR, "the snapshot from before the last command is gone");
	if (ran_command)
		scan_directory(&scan);
	scan_known_paths(&scan);
	step_compare(&before, &scan.found, &changes);
	json_object_set_new(step, "end", json_integer(clock_wall_ms()));
	if (changes.count) {
		json_object_set_new(step, "changes", store_keep(&store, &changes));
		json_object_set_new(step, "late", json_boolean(is_late));
		json_array_append(json_object_get(run, "steps"), step);
	}
	if (changes.count && ran_command)
		store_save_scan(&store, STORE_LATEST, &scan.found);
	json_object_del(run, "open");
	runs_save(runs);
	store_drop_scan(&store, name);
	store_close(&store);
}

/* What the paths hold now is on disk before any call starts. */
static void begin_step(struct recorder *recorder, const json_t *request)
{
	json_t *run = runs_last(&recorder->runs), *paths = json_object_get(request, "paths");
	/* A step that is still open has a command that runs on in the background. */
	bool runs_command = json_get_flag(request, "command") ||
			    json_get_flag(json_object_get(run, "open"), "command");
	struct listing latest = { 0 };
	struct store store;
	struct scan scan = { &store, &latest, .own_files = recorder->own_files };
	uint64_t number;

	end_step(&recorder->runs, recorder->own_files, false);
	int64_t start_ms = clock_wall_ms();
	platform_random(&number, sizeof(number));
	char *name = xformat("%016" PRIx64, number);

	store_create(&store, recorder->directory);
	if (store.directory_fd < 0)
		die(EXIT_ERROR, "cannot read %s to take a snapshot", recorder->directory);
	bool is_latest = runs_command && scan_before_command(recorder, &scan);
	for (size_t i = 0; i < json_array_size(paths); i++)
		scan_named(&scan, json_array_get(paths, i), UINT64_MAX);
	if (is_latest && !json_array_size(paths))
		store_pin_latest(&store, name);
	else
		store_save_scan(&store, name, &scan.found);
	json_object_set_new(
		run, "identity",
		json_textf("%" PRIx64, look_at(&store, store.directory, NULL).identity));
	store_close(&store);
	json_object_set_new(run, "open",
			    json_pack("{s:s, s:I, s:b}", "scan", name, "start",
				      (json_int_t)start_ms, "command", runs_command));
	runs_save(&recorder->runs);
}

static json_t *last_entry_in_file(const struct runs *runs)
{
	struct buf error = { 0 };
	struct session session;

	if (!session_load(&session, runs->dir->session_path, SESSION_RECENT, &error))
		die(EXIT_ERROR, "%s", error.data);
	json_t *id = session.entry_count ? json_string(session.entries[session.entry_count - 1].id)
					 : json_null();

	session_close(&session);
	return id;
}

/* `entry` is NULL if pi-loop did not say which was the run's last. */
static void end_run(struct runs *runs, const json_t *own_files, json_t *entry, bool is_late)
{
	entry = entry ? entry : last_entry_in_file(runs);
	end_step(runs, own_files, is_late);
	json_object_set(runs_last(runs), "after", entry);
	runs_save(runs);
}

void record_close_late(struct runs *runs)
{
	json_t *run = runs_last(runs);

	if (!json_object_get(run, "steps") || json_object_get(run, "after"))
		return;
	/* If the step can't be ended, undo refuses this run, and later runs are not stopped. */
	json_object_set_new(run, "after", json_false());
	runs_save(runs);
	end_run(runs, NULL, NULL, true);
}

static void begin_run(struct runs *runs, const char *directory, json_t *entry)
{
	record_close_late(runs);
	json_array_append_new(runs->all,
			      json_pack("{s:s, s:o, s:O?, s:[]}", "store", store_name_of(directory),
					"sessionFile", json_text(span_of(runs->dir->session_path)),
					"before", entry, "steps"));
	runs_save(runs);
}

/* In a process of its own, so a run that waits for the model holds no listing in memory. */
static void answer(struct recorder *recorder, const json_t *request)
{
	const char *type = json_get_string(request, "type", "end");
	struct runs *runs = &recorder->runs;
	int status = 1;
	pid_t pid = fork();

	if (pid == 0) {
		runs_read(runs);
		if (!strcmp(type, "begin"))
			begin_run(runs, recorder->directory, json_object_get(request, "entry"));
		else if (!strcmp(type, "before"))
			begin_step(recorder, request);
		else if (!strcmp(type, "after"))
			end_step(runs, recorder->own_files, false);
		else
			end_run(runs, recorder->own_files, json_object_get(request, "entry"),
				false);
		if (is_one_of(type, "before|after"))
			file_write_all(REPLY_FD, span_of("{}\n"));
		_exit(EXIT_OK);
	}
	if (pid < 0)
		die(EXIT_ERROR, "cannot start a process: %s", strerror(errno));
	if (waitpid(pid, &status, 0) < 0 || status)
		_exit(EXIT_ERROR);
}

int record_run(const struct session_dir *dir)
{
	struct recorder recorder = { .directory = realpath(".", NULL), .named = json_array() };
	struct record_reader input = { 0 };
	json_t *request = NULL;

	if (!recorder.directory)
		die(EXIT_ERROR, "cannot find the working directory: %s", strerror(errno));
	runs_lock(&recorder.runs, dir);
	/* The input ends when the run does, even if a whole service is told to stop. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	for (struct span text; record_read(&input, STDIN_FILENO, &text) == RECORD_READY;) {
		bool is_first = !request;

		request = json_parse(text, NULL);
		if (is_first != json_member_is(request, "type", "begin"))
			die(EXIT_USAGE,
			    "the first record, and no other, must have the type \"begin\"");
		if (is_first)
			recorder.own_files = json_object_get(request, "ownFiles");
		answer(&recorder, request);
		if (json_member_is(request, "type", "end"))
			return EXIT_OK;
		json_array_extend(recorder.named, json_object_get(request, "paths"));
	}
	if (request)
		answer(&recorder, NULL);
	return EXIT_OK;
}
