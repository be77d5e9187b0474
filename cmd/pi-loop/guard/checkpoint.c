#include "guard/checkpoint.h"

#include <unistd.h>

#include "base/program.h"
#include "proc/toolkit_command.h"

static enum record_status next(struct job *job, const struct halt *halt)
{
	enum record_status status;
	struct span record;

	while ((status = job_next(job, &record)) == RECORD_WAIT && !(halt && halt_is_abort(halt)))
		reactor_wait(NEVER);
	return status;
}

int checkpoint_begin(struct checkpoint *checkpoint, const struct halt *halt, struct buf *error)
{
	/* It gets our output so as to know that file, and leave it out. */
	const struct spawn how = { .fds = { 0, STDOUT_FILENO, STDERR_FILENO, JOB_OUTPUT },
				   .env = halt->host.env->items,
				   .new_session = true };
	struct list words = { 0 };

	list_add_words(&words, WORDS("pi-checkpoint", "hold"));
	struct job *job = toolkit_command_start(&words, how, error);
	list_release(&words);
	if (!job)
		return -1;
	if (next(job, halt) == RECORD_READY) {
		checkpoint->job = job;
		return 0;
	}
	if (!job->exited)
		kill(-job->pid, SIGKILL); /* git too */
	job_free(job);
	buf_add_text(error, "nothing was run, as there is no checkpoint to go back to");
	return -1;
}

bool checkpoint_end(struct checkpoint *checkpoint)
{
	struct job *job = checkpoint->job;

	if (!job)
		return true;
	sink_end(&job->input);
	while (next(job, NULL) != RECORD_END)
		continue;
	bool taken = !job->exit_code;
	job_free(job);
	checkpoint->job = NULL;
	if (!taken)
		complain("the snapshot after the run failed; 'pi-ctl diff' tries again");
	return taken;
}
