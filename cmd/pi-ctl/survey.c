#include "survey.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "ctl.h"
#include "session/path.h"
#include "session/registry.h"
#include "session/spool.h"
#include "session/state.h"

#define CACHE "summaries"

enum { THREADS_MAX = 8, SESSIONS_PER_THREAD = 32, LONG_FILE_SIZE = 64 * 1024 };
/* The stack that musl gives a thread is too small for deeply nested JSON. */
enum { STACK_SIZE = 8 * 1024 * 1024 };

/* Adds the sessions in a folder, and those that its links lead to. Frees folder, which may be NULL.
 */
static void add_folder(json_t *paths, char *folder)
{
	struct list names = dirs_list(folder);

	if (errno && errno != ENOENT)
		die(EXIT_ERROR, "cannot read %s: %s", folder, strerror(errno));
	char *real = names.count ? realpath(folder, NULL) : NULL;
	for (size_t i = 0; real && i < names.count; i++) {
		char *found = dirs_join(span_of(real), names.items[i]);
		struct stat status;

		/* Messages may be queued for a session that has no file yet. */
		session_dir_strip(found);
		bool is_link = !json_object_get(paths, found) && lstat(found, &status) == 0 &&
			       S_ISLNK(status.st_mode);
		char *path = is_link ? realpath(found, NULL) : xstrdup(found);
		if (path && !json_object_get(paths, path))
			json_object_set_nocheck(paths, path, json_null());
		free(path);
		free(found);
	}
	list_release_with_items(&names);
	free(real);
	free(folder);
}

/* A new row, or NULL. Only the locks tell whether an agent has the session, since the registry has
 * the name under which the agent started. */
static json_t *row_of(const struct surveyed *session, const struct session_dir *dir,
		      const char *directory)
{
	const json_t *summary = session->summary;
	pid_t pid = 0;
	bool is_running = presence_is_running(dir, &pid), is_served = presence_is_served(dir);
	bool has_agent = is_running || is_served ||
			 (json_is_object(session->agent) && session_writer(session->path));
	const json_t *place =
		has_agent && json_is_object(session->agent) ? session->agent : summary;

	if (directory && !json_member_is(place, "cwd", directory))
		return NULL;
	long queued = spool_count_messages(dir);
	if (!has_agent && !queued && !json_object_get(summary, "modified"))
		return NULL;
	json_t *message = NULL;
	const char *outcome = summary_outcome(summary, dir, &message);

	pid = (pid_t)json_get_integer(place, "pid", pid);
	return json_pack("{so sO? sO? sb so* so? sI sO? ss? so? so* so*}", "sessionFile",
			 json_text(span_of(session->path)), "sessionId",
			 json_object_get(summary, "id"), "cwd", json_object_get(place, "cwd"),
			 "running", has_agent, "pid", pid ? json_integer(pid) : NULL,
			 "pendingMessageCount", queued < 0 ? NULL : json_integer(queued),
			 "modified", json_get_integer(summary, "modified", clock_wall_ms()), "cost",
			 json_object_get(summary, "cost"), "outcome", outcome, "errorMessage",
			 message, "serving", is_served && !is_running ? json_true() : NULL,
			 "waiting", outcome && !strcmp(outcome, "waiting") ? json_true() : NULL);
}

/* Its name, else the start of its first prompt. A session that has neither loses its row. */
static void add_title(struct surveyed *session)
{
	json_t *name = session_name(session->path, json_object_get(session->summary, "naming"));
	json_t *title = name ? name : json_object_get(session->summary, "title");

	json_object_set(session->row, "title", title);
	json_object_set(session->row, "messageCount",
			json_object_get(session->summary, "messageCount"));
	if (!title) {
		json_decref(session->row);
		session->row = NULL;
	}
	json_decref(name);
}

/* A long file is not worth reading only for the cache. */
static bool is_long_and_elsewhere(const char *path, const char *directory)
{
	struct buf ignored = { 0 };
	json_t *header = NULL;
	struct stat file;
	bool is = stat(path, &file) == 0 && file.st_size > LONG_FILE_SIZE &&
		  session_peek(path, &header, &ignored) &&
		  !json_member_is(header, "cwd", directory);

	json_decref(header);
	buf_release(&ignored);
	return is;
}

/* Several threads run this. They only read what they share, and no two take the same session. */
static void *read_sessions(void *context)
{
	struct survey *survey = context;

	for (size_t i; (i = survey->next++) < survey->count;) {
		struct surveyed *session = &survey->sessions[i];
		json_t *earlier = json_object_get(survey->cache, session->path);
		struct buf error = { 0 };
		struct session_dir dir;

		if (survey->directory && !earlier && json_is_null(session->agent) &&
		    is_long_and_elsewhere(session->path, survey->directory))
			continue;
		if (session_dir_look(&dir, session->path, &error) &&
		    (session->summary = summary_read(&dir, earlier, &error)))
			session->row = row_of(session, &dir, survey->directory);
		else
			complain("left out: %s", buf_text(&error));
		if (session->row && survey->directory)
			add_title(session);
		session_dir_close(&dir);
		buf_release(&error);
	}
	return NULL;
}

static void read_on_every_core(struct survey *survey)
{
	pthread_t threads[THREADS_MAX];
	long cores = sysconf(_SC_NPROCESSORS_ONLN);
	size_t wanted = survey->count / SESSIONS_PER_THREAD, started = 0;
	pthread_attr_t how;

	pthread_attr_init(&how);
	pthread_attr_setstacksize(&how, STACK_SIZE);
	while (started < wanted && started < THREADS_MAX && (long)started + 1 < cores &&
	       pthread_create(&threads[started], &how, read_sessions, survey) == 0)
		started++;
	pthread_attr_destroy(&how);
	read_sessions(survey);
	while (started)
		pthread_join(threads[--started], NULL);
}

static json_t *load_cache(void)
{
	char *path = dirs_state(CACHE);
	struct buf ignored = { 0 };
	json_t *saved = json_parse_object_file(path, &ignored);
	json_t *cache = json_incref(json_object_get(saved, PI_VERSION));

	json_decref(saved);
	buf_release(&ignored);
	free(path);
	return cache;
}

void survey_open(struct survey *survey, const char *directory)
{
	const char *path;
	json_t *agent;

	*survey = (struct survey){ .directory = directory,
				   .paths = registry_list_new(dirs_state(REGISTRY_RUNNING)),
				   .cache = load_cache() };
	add_folder(survey->paths, dirs_state("sessions"));
	add_folder(survey->paths, dirs_state("latest"));
	add_folder(survey->paths, dirs_state(REGISTRY_WAITING));
	if (directory)
		add_folder(survey->paths, session_path_folder_of_pi(directory));
	survey->sessions = xcalloc(json_object_size(survey->paths), sizeof(*survey->sessions));
	json_object_foreach (survey->paths, path, agent)
		survey->sessions[survey->count++] =
			(struct surveyed){ .path = path, .agent = agent };
	read_on_every_core(survey);
}

void survey_close(struct survey *survey)
{
	json_t *kept = json_object(), *summary;
	char *folder = dirs_state("");
	const char *path;

	for (struct surveyed *at = survey->sessions; at < survey->sessions + survey->count; at++) {
		if (json_object_get(at->summary, "stamp"))
			json_object_set(kept, at->path, at->summary);
		json_decref(at->summary);
		json_decref(at->row);
	}
	/* Those that this survey did not need, such as pi's of another directory, stay while true.
	 */
	json_object_foreach (survey->cache, path, summary)
		if (!json_object_get(kept, path) && summary_holds(summary, path))
			json_object_set(kept, path, summary);
	int fd = folder && !json_equal(kept, survey->cache)
			 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			 : -1;
	json_t *saved = json_pack("{s:o}", PI_VERSION, kept);
	if (fd >= 0)
		json_save_at(fd, CACHE, saved, false);
	json_decref(saved);
	file_close(&fd);
	free(folder);
	free(survey->sessions);
	json_decref(survey->paths);
	json_decref(survey->cache);
}
