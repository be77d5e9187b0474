/* A child process on the reactor: we write its input, read its records and keep the end of its
 * stderr, all at once, so it can't block us or we it. Jobs own SIGCHLD, and reap only their own,
 * except as process 1. */
#ifndef PI_JOB_H
#define PI_JOB_H

#include "proc/process.h"
#include "proc/sink.h"
#include "proc/source.h"

struct job {
	pid_t pid;
	bool exited;
	int exit_code; /* as the shell reports it */
	bool signalled;
	struct sink input;
	struct source output;
	struct buf stderr_tail;
	bool quiet;         /* its stderr is kept but not passed on to ours */
	int late_output_ms; /* how long to wait for its children's output after a clean exit */
	size_t output_max;  /* for job_collect(); starts as RECORD_SIZE_MAX */

	struct watch stderr_watch;
	bool abandoned;
	struct job *next;
};

/* Each of descriptors 0 to 2 that how->fds leaves 0 becomes a pipe to the job; if descriptor 1 is
 * given, and fds[3] is JOB_OUTPUT, records come from descriptor 3. On failure: NULL, and errno. */
enum { JOB_OUTPUT = -1 };
struct job *job_start(const struct spawn *how);
/* As source_next() and source_next_line(), but RECORD_END comes once the process has exited and
 * its output is read. A child of it that keeps the pipe open gets late_output_ms. */
enum record_status job_next(struct job *job, struct span *record);
enum record_status job_next_line(struct job *job, struct span *line);

/* Runs a job for its output: gives it `input` and then end of input, and appends the bytes that it
 * prints to *output (optional). Returns RECORD_END once it has exited, with any status; RECORD_BAD
 * if *output would pass job->output_max; RECORD_WAIT if *cancelled (optional) became true. */
enum record_status job_collect(struct job *job, struct span input, struct buf *output,
			       const bool *cancelled);
/* One step of that, for a caller that does its own waiting. RECORD_WAIT means that more may come.
 */
enum record_status job_collect_ready(struct job *job, struct buf *output);

/* For a job that has printed more than output_max: says so in its reader, and returns RECORD_BAD.
 */
enum record_status job_refuse_output(struct job *job);

static inline bool job_takes_input(const struct job *job)
{
	return !job->exited && !job->input.error;
}

/* Appends `lead` and what it last said on stderr, if it said anything. */
void job_add_last_words(const struct job *job, const char *lead, struct buf *out);
/* Appends "exited with status 3: what it last said on stderr", or the like. */
void job_describe_end(const struct job *job, struct buf *out);
/* Kills the process if it is still there, reaps it, and frees the job. Takes NULL. */
void job_free(struct job *job);
/* Instead of job_free(): ends the job's input. Once it has gone, job_start() or
 * job_await_abandoned() frees it. */
void job_abandon(struct job *job);
/* Waits until each abandoned job, and all that inherited its pipes, has gone, or until *deadline,
 * which a signal handler may bring forward. Then frees them. */
void job_await_abandoned(const int64_t *deadline);

#endif
