#include "proc/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/output.h"
#include "base/platform.h"
#include "base/utf8.h"

enum { STDERR_TAIL_MAX = 4096, PIPE_SIZE = 64 * 1024 };

static struct job *jobs;

static void read_stderr(struct watch *watch, short revents)
{
	struct job *job = CONTAINER_OF(watch, struct job, stderr_watch);
	struct buf *tail = &job->stderr_tail;
	char bytes[PIPE_SIZE];
	ssize_t count = read(watch->fd, bytes, sizeof(bytes));

	(void)revents;
	if (count == 0)
		file_close(&watch->fd);
	if (count <= 0)
		return;
	if (!job->quiet)
		output_write(STDERR_FILENO, (struct span){ bytes, (size_t)count });
	buf_add(tail, (struct span){ bytes, (size_t)count });
	buf_drop_front(tail, tail->len - utf8_tail(buf_span(tail), STDERR_TAIL_MAX).len);
}

static void reap(struct job *job, int options)
{
	int status;

	if (job->exited || waitpid(job->pid, &status, options) != job->pid)
		return;
	job->exited = true;
	job->exit_code = spawn_exit_code(status);
	job->signalled = WIFSIGNALED(status);
	if (job->late_output_ms && !job->exit_code)
		job->output.watch.alarm = clock_monotonic_ms() + job->late_output_ms;
	if (job->stderr_watch.fd >= 0)
		read_stderr(&job->stderr_watch, POLLIN);
}

/* The first process of a container inherits every orphan. */
static void reap_orphans(void)
{
	for (siginfo_t dead = { 0 };
	     waitid(P_ALL, 0, &dead, WEXITED | WNOHANG | WNOWAIT) == 0 && dead.si_pid;
	     dead.si_pid = 0) {
		struct job *job = jobs;

		while (job && (job->exited || job->pid != dead.si_pid))
			job = job->next;
		if (job)
			reap(job, 0);
		else
			waitpid(dead.si_pid, NULL, 0);
	}
}

static void reap_all(int signal_number, void *context)
{
	(void)signal_number, (void)context;
	for (struct job *job = jobs; job; job = job->next)
		reap(job, WNOHANG);
	if (getpid() == 1)
		reap_orphans();
}

/* Makes the pipes that `how` asks for, and puts our end of each in ours[]. */
static int open_pipes(struct spawn *how, int ours[SPAWN_FD_COUNT])
{
	for (int fd = 0; fd < SPAWN_FD_COUNT; fd++) {
		int ends[2];

		if (how->fds[fd] != (fd <= STDERR_FILENO ? 0 : JOB_OUTPUT))
			continue;
		if (platform_pipe(ends) < 0)
			return -1;
		how->fds[fd] = ends[fd != STDIN_FILENO];
		ours[fd] = ends[fd == STDIN_FILENO];
		fcntl(ours[fd], F_SETFL, O_NONBLOCK);
	}
	return 0;
}

/* Discards its output. True once it has exited and nothing holds its pipes. */
static bool is_gone(struct job *job)
{
	struct span bytes;

	while (source_next_bytes(&job->output, &bytes) == RECORD_READY)
		continue;
	return job->output.reader.ended && job->exited && job->stderr_watch.fd < 0;
}

/* Returns whether any is left. */
static bool free_abandoned(bool even_if_alive)
{
	bool left = false;

	for (struct job *job = jobs, *next_job; job; job = next_job) {
		next_job = job->next;
		if (job->abandoned && (even_if_alive || is_gone(job)))
			job_free(job);
		else
			left |= job->abandoned;
	}
	return left;
}

struct job *job_start(const struct spawn *how)
{
	struct spawn piped = *how;
	int ours[SPAWN_FD_COUNT] = { -1, -1, -1, -1 };
	pid_t pid = -1;

	free_abandoned(false); /* or a server would collect them */
	if (reactor_catch(SIGCHLD, reap_all, NULL) == 0 && open_pipes(&piped, ours) == 0)
		pid = spawn(&piped);
	for (int fd = 0; fd < SPAWN_FD_COUNT; fd++) {
		if (ours[fd] >= 0)
			file_close(&piped.fds[fd]);
		if (pid < 0)
			file_close(&ours[fd]);
	}
	if (pid < 0)
		return NULL;

	struct job *job = xmalloc(sizeof(*job));
	*job = (struct job){
		.pid = pid,
		.output_max = RECORD_SIZE_MAX,
		.stderr_watch = { .fd = ours[STDERR_FILENO],
				  .events = POLLIN,
				  .ready = read_stderr },
		.next = jobs,
	};
	jobs = job;
	sink_open(&job->input, ours[STDIN_FILENO]);
	source_open(&job->output, ours[3] >= 0 ? ours[3] : ours[STDOUT_FILENO]);
	job->output.reader.ended = job->output.watch.fd < 0;
	reactor_add(&job->stderr_watch);
	return job;
}

static enum record_status next(struct job *job, struct span *item,
			       enum record_status (*take)(struct source *, struct span *))
{
	enum record_status status;

	while ((status = take(&job->output, item)) == RECORD_WAIT && job->exited) {
		if (record_fill(&job->output.reader, job->output.watch.fd) >= 0)
			continue;
		if (job->output.watch.alarm)
			break;
		job->output.reader.ended = true;
	}
	return status == RECORD_END && !job->exited ? RECORD_WAIT : status;
}

enum record_status job_next(struct job *job, struct span *record)
{
	return next(job, record, source_next);
}

enum record_status job_next_line(struct job *job, struct span *line)
{
	return next(job, line, source_next_line);
}

enum record_status job_refuse_output(struct job *job)
{
	struct record_reader *reader = &job->output.reader;
	bool in_mib = job->output_max >> 20;

	snprintf(reader->error, sizeof(reader->error), "its output may not exceed %zu %s",
		 job->output_max >> (in_mib ? 20 : 10), in_mib ? "MiB" : "KiB");
	return RECORD_BAD;
}

enum record_status job_collect_ready(struct job *job, struct buf *output)
{
	enum record_status status;
	struct span bytes;

	while ((status = next(job, &bytes, source_next_bytes)) == RECORD_READY) {
		if (output && output->len + bytes.len > job->output_max)
			return job_refuse_output(job);
		if (output)
			buf_add(output, bytes);
	}
	return status;
}

enum record_status job_collect(struct job *job, struct span input, struct buf *output,
			       const bool *cancelled)
{
	enum record_status status;

	buf_add(&job->input.pending, input);
	sink_end(&job->input);
	while ((status = job_collect_ready(job, output)) == RECORD_WAIT &&
	       !(cancelled && *cancelled))
		reactor_wait(NEVER);
	return status;
}

void job_add_last_words(const struct job *job, const char *lead, struct buf *out)
{
	struct span said = span_trim(buf_span(&job->stderr_tail));

	buf_add_text(out, said.len ? lead : "");
	buf_add(out, said);
}

void job_describe_end(const struct job *job, struct buf *out)
{
	if (job->signalled)
		buf_printf(out, "was killed by signal %d", job->exit_code - EXIT_SIGNAL_BASE);
	else
		buf_printf(out, "exited with status %d", job->exit_code);
	job_add_last_words(job, ": ", out);
}

void job_free(struct job *job)
{
	if (!job)
		return;
	if (!job->exited)
		kill(job->pid, SIGKILL);
	reap(job, 0);
	struct job **link = &jobs;
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	sink_close(&job->input);
	source_close(&job->output);
	reactor_remove(&job->stderr_watch);
	file_close(&job->stderr_watch.fd);
	buf_release(&job->stderr_tail);
	free(job);
}

void job_abandon(struct job *job)
{
	if (!job)
		return;
	job->abandoned = true;
	sink_end(&job->input);
}

void job_await_abandoned(const int64_t *deadline)
{
	while (free_abandoned(clock_monotonic_ms() >= *deadline))
		reactor_wait(*deadline);
}
