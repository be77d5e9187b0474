#include "proc/toolkit_command.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { EXIT_NOT_STARTED = 127 };

struct job *toolkit_command_start(const struct list *words, struct spawn how, struct buf *error)
{
	const char *name = words->items[0];
	char *path = strchr(name, '/') ? xstrdup(name) : program_toolkit_path(name);
	struct list argv = { 0 };

	list_add_all(&argv, words);
	argv.items[0] = path;
	how.argv = argv.items;
	struct job *job = job_start(&how);
	if (job)
		job->quiet = true;
	else
		buf_printf(error, "cannot start %s: %s", path, strerror(errno));
	list_release(&argv);
	free(path);
	return job;
}

int toolkit_command_finish(struct job *job, const char *name, struct span input, struct buf *output,
			   struct buf *notices, struct buf *error)
{
	if (!job)
		return EXIT_NOT_STARTED;
	if (job_collect(job, input, output, NULL) == RECORD_BAD) {
		buf_printf(error, "%s printed too much: %s", name, job->output.reader.error);
		job_free(job);
		return EXIT_ERROR;
	}
	int exit_code = job->exit_code;
	if (exit_code && !job->signalled && span_trim(buf_span(&job->stderr_tail)).len) {
		job_add_last_words(job, "", error);
	} else if (exit_code) {
		buf_printf(error, "%s ", name);
		job_describe_end(job, error);
	} else if (notices) {
		buf_add(notices, buf_span(&job->stderr_tail));
	}
	job_free(job);
	return exit_code;
}

int toolkit_command_run(const struct list *words, struct group *group, struct span input,
			struct buf *output, struct buf *error)
{
	struct job *job = toolkit_command_start(words, (struct spawn){ .group = group }, error);

	return toolkit_command_finish(job, words->items[0], input, output, NULL, error);
}
