#include "record.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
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

struct recorder {
	struct runs *runs;
	json_t *run;
	char *directory;
	json_t *own_files;     /* pi-loop's, which are no part of the project */
	json_t *named;         /* the set of paths that `write` and `edit` have named in this run */
	struct listing before; /* while a step is open */
};

static bool differs(const struct listing *a, const struct listing *b)
{
	for (size_t at = 0; a->count == b->count && at < a->count; at++) {
		const struct item *x = &a->items[at], *y = &b->items[at];

		if (x->stamp != y->stamp || x->unkept != y->unkept ||
		    strcmp(x->blob, y->blob) != 0 || strcmp(x->path, y->path) != 0)
			return true;
	}
	return a->count != b->count;
}

/* Lists a file that a call names, and the folders that `write` would make for it. */
static void scan_named(struct recorder *recorder, struct scan *scan, const char *argument)
{
	char *meant = path_from_model(argument), *real = path_resolve(meant, NULL);
	size_t len = strlen(recorder->directory);
	bool is_inside = real && path_is_within(real, recorder->directory);
	char *path = is_inside ? real + len + (real[len] == '/') : real;
	char *missing = path && *path ? look_for_obstacle(scan->store, path) : NULL;

	for (char *slash = missing ? path + strlen(missing) : NULL; slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		scan_path(scan, path, 0);
		*slash = '/';
	}
	if (path && *path) {
		scan_path(scan, path, UINT64_MAX);
		json_object_set_new_nocheck(recorder->named, path, json_true());
	}
	free(missing);
	free(real);
	free(meant);
}

/* Returns whether the result is the store's latest scan, and no more. */
static bool scan_before_command(struct recorder *recorder, struct scan *scan)
{
	const char *path;
	json_t *unused;

	edit_log_turn_on();
	store_load_scan(scan->store, STORE_LATEST, scan->known);
	scan_directory(scan);
	if (differs(scan->known, &scan->found) || !scan->found.count)
		store_save_scan(scan->store, STORE_LATEST, &scan->found);
	size_t count = scan->found.count;
	/* A file in an ignored folder stays in view once the agent has written it. */
	json_object_foreach (recorder->named, path, unused)
		scan_path(scan, path, KEPT_SIZE_MAX);
	return scan->found.count == count;
}

static void end_step(struct recorder *recorder, bool is_late)
{
	json_t *step = json_incref(json_object_get(recorder->run, "open"));
	struct listing *before = &recorder->before, changes = { 0 };
	struct store store;

	if (!step)
		return;
	const char *name = json_get_string(step, "scan", "");
	bool ran_command = json_get_flag(step, "command");
	struct scan scan = {
		.store = &store, .known = before, .follows = true, .own_files = recorder->own_files
	};

	store_open(&store, json_get_string(recorder->run, "store", ""));
	if (is_late && !store_load_scan(&store, name, before))
		die(EXIT_ERROR, "the snapshot from before the last command is gone");
	if (ran_command)
		scan_directory(&scan);
	scan_known_paths(&scan);
	step_compare(before, &scan.found, &changes);
	json_object_set_new(step, "end", json_integer(clock_wall_ms()));
	if (changes.count) {
		json_object_set_new(step, "changes", store_keep(&store, &changes));
		json_object_set_new(step, "late", json_boolean(is_late));
		json_array_append(json_object_get(recorder->run, "steps"), step);
	}
	if (changes.count && ran_command)
		store_save_scan(&store, STORE_LATEST, &scan.found);
	json_object_del(recorder->run, "open");
	runs_save(recorder->runs);
	store_drop_scan(&store, name);
	store_close(&store);
	listing_release(&changes);
	listing_release(&scan.found);
	listing_release(before);
	json_decref(step);
}

/* What the paths hold now is on disk before any call starts. */
static void begin_step(struct recorder *recorder, const json_t *request)
{
	/* A step that is still open has a command that runs on in the background. */
	bool runs_command = json_get_flag(request, "command") ||
			    json_get_flag(json_object_get(recorder->run, "open"), "command");
	const json_t *paths = json_object_get(request, "paths");
	struct listing latest = { 0 };
	struct store store;
	struct scan scan = { .store = &store, .known = &latest, .own_files = recorder->own_files };
	uint64_t number;

	end_step(recorder, false);
	int64_t start_ms = clock_wall_ms();
	platform_random(&number, sizeof(number));
	char *name = xformat("%016" PRIx64, number);

	store_create(&store, recorder->directory);
	if (store.directory_fd < 0)
		die(EXIT_ERROR, "cannot read %s to take a snapshot", recorder->directory);
	bool is_latest = runs_command && scan_before_command(recorder, &scan);
	for (size_t i = 0; i < json_array_size(paths); i++)
		if (json_is_string(json_array_get(paths, i)))
			scan_named(recorder, &scan, json_string_value(json_array_get(paths, i)));
	if (is_latest && !json_array_size(paths))
		store_pin_latest(&store, name);
	else
		store_save_scan(&store, name, &scan.found);
	json_object_set_new(
		recorder->run, "identity",
		json_textf("%" PRIx64, look_at(&store, store.directory, NULL).identity));
	store_close(&store);
	json_object_set_new(recorder->run, "open",
			    json_pack("{s:s, s:I, s:b}", "scan", name, "start",
				      (json_int_t)start_ms, "command", runs_command));
	runs_save(recorder->runs);
	recorder->before = scan.found;
	listing_release(&latest);
	free(name);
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

void record_close_late(struct runs *runs)
{
	struct recorder recorder = { .runs = runs, .run = runs_last(runs) };

	if (!json_object_get(recorder.run, "steps") || json_object_get(recorder.run, "after"))
		return;
	/* If the step can't be ended, undo refuses this run, and later runs are not stopped. */
	json_object_set_new(recorder.run, "after", json_false());
	runs_save(runs);
	end_step(&recorder, true);
	json_object_set_new(recorder.run, "after", last_entry_in_file(runs));
	runs_save(runs);
}

static void begin_run(struct recorder *recorder, const json_t *request)
{
	char *store = store_name_of(recorder->directory);

	recorder->own_files = json_incref(json_object_get(request, "ownFiles"));
	recorder->run = json_pack("{s:s, s:o, s:O?, s:[]}", "store", store, "sessionFile",
				  json_text(span_of(recorder->runs->dir->session_path)), "before",
				  json_object_get(request, "entry"), "steps");
	json_array_append_new(recorder->runs->all, recorder->run);
	runs_save(recorder->runs);
	free(store);
}

void record_run(struct runs *runs)
{
	struct recorder recorder = { .runs = runs,
				     .directory = realpath(".", NULL),
				     .named = json_object() };
	struct record_reader input = { 0 };
	json_t *last_entry = NULL;
	struct span text;

	if (!recorder.directory)
		die(EXIT_ERROR, "cannot find the working directory: %s", strerror(errno));
	/* The input ends when the run does, even if a whole service is told to stop. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	while (!last_entry && record_read(&input, STDIN_FILENO, &text) == RECORD_READY) {
		json_t *request = json_parse(text, NULL);

		if (!recorder.run) {
			begin_run(&recorder, request);
		} else if (json_member_is(request, "type", "end")) {
			last_entry = json_incref(json_object_get(request, "entry"));
		} else {
			if (json_member_is(request, "type", "before"))
				begin_step(&recorder, request);
			else
				end_step(&recorder, false);
			file_write_all(REPLY_FD, span_of("{}\n"));
		}
		json_decref(request);
	}
	if (recorder.run) {
		last_entry = last_entry ? last_entry : last_entry_in_file(runs);
		end_step(&recorder, false);
		json_object_set_new(recorder.run, "after", last_entry);
		runs_save(runs);
	}
	record_reader_release(&input);
	json_decref(recorder.own_files);
	json_decref(recorder.named);
	free(recorder.directory);
}
