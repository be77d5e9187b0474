#include "session/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"

#define RECORD_SUFFIX ".json"
#define PIPE_SUFFIX ".pipe"

/* A name within FILE.d, which the caller frees. */
static char *name_of(const json_t *job, const char *suffix)
{
	return xformat(DIR_JOBS "/%s%s", json_get_string(job, "key", ""), suffix);
}

bool session_jobs_save(const struct session_dir *dir, const json_t *job, struct buf *error)
{
	char *name = name_of(job, RECORD_SUFFIX);

	mkdirat(dir->fd, DIR_JOBS, 0700);
	int folder = openat(dir->fd, DIR_JOBS, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	bool saved = folder >= 0 && json_save_at(folder, strchr(name, '/') + 1, job, true) == 0;

	if (!saved)
		buf_printf(error, "cannot write to %s/" DIR_JOBS ": %s", dir->path,
			   strerror(errno));
	file_close(&folder);
	free(name);
	return saved;
}

int session_jobs_open_pipe(const struct session_dir *dir, const json_t *job)
{
	char *name = name_of(job, PIPE_SUFFIX);

	mkdirat(dir->fd, DIR_JOBS, 0700);
	int fd = mkfifoat(dir->fd, name, 0600) < 0
			 ? -1
			 : openat(dir->fd, name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	free(name);
	return fd;
}

/* A named pipe that nobody reads can't be opened without waiting. */
static bool is_running(const struct session_dir *dir, const json_t *job)
{
	char *name = name_of(job, PIPE_SUFFIX);
	int fd = openat(dir->fd, name, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool has_reader = fd >= 0 || errno == EMFILE || errno == ENFILE;

	file_close(&fd);
	free(name);
	return has_reader;
}

/* NULL unless the file is a record under its own key, so a key never leads out of the folder. */
static json_t *read_record(const char *folder, const char *file)
{
	char *path = dirs_join(span_of(folder), file);
	const char *suffix = strrchr(file, '.');
	struct buf ignored = { 0 };
	json_t *job =
		suffix && !strcmp(suffix, RECORD_SUFFIX) ? json_parse_file(path, &ignored) : NULL;

	if (job && !span_is((struct span){ file, (size_t)(suffix - file) },
			    json_get_string(job, "key", ""))) {
		json_decref(job);
		job = NULL;
	}
	buf_release(&ignored);
	free(path);
	return job;
}

json_t *session_jobs_list(const struct session_dir *dir, bool running)
{
	json_t *jobs = json_array();
	char *folder = session_dir_path(dir->session_path, DIR_JOBS);
	struct list files = dirs_list(dir->fd < 0 ? NULL : folder);

	list_sort(&files);
	for (size_t i = 0; i < files.count; i++) {
		json_t *job = read_record(folder, files.items[i]);

		if (job && (!json_object_get(job, "ended") && is_running(dir, job)) == running)
			json_array_append(jobs, job);
		json_decref(job);
	}
	list_release_with_items(&files);
	free(folder);
	return jobs;
}

bool session_jobs_cancel(const struct session_dir *dir, const json_t *job)
{
	char *name = name_of(job, PIPE_SUFFIX);
	bool heard = session_dir_ring(dir, name);

	free(name);
	return heard;
}

void session_jobs_remove(const struct session_dir *dir, const json_t *job)
{
	for (const char *const *suffix = WORDS(PIPE_SUFFIX, RECORD_SUFFIX); *suffix; suffix++) {
		char *name = name_of(job, *suffix);

		unlinkat(dir->fd, name, 0);
		free(name);
	}
}

json_t *session_jobs_describe(const json_t *job)
{
	return json_pack("{s:O?, s:O?, s:O?, s:O?}", "toolCallId",
			 json_object_get(job, "toolCallId"), "command",
			 json_object_get(job, "command"), "kind", json_object_get(job, "kind"),
			 "log", json_object_get(job, "log"));
}
