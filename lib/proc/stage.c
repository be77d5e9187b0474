#include "proc/stage.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/utf8.h"

#define SHELL_SYNTAX " \t\n|&;<>()$`\\\"'*?[#~="

enum { QUOTED_COMMAND_MAX = 80, SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

/* A script that logs with `exec > >(tee log)` has exited by the time tee prints its reply. */
enum { LATE_OUTPUT_MS = 500 };
enum { PATIENCE_S = 10 };

void stage_init_toolkit(struct stage *stage, struct stage_host *host, const char *name,
			const char *program, bool resident)
{
	*stage = (struct stage){
		.name = name, .command = program, .resident = resident, .host = host
	};
	stage->own_path = program_toolkit_path(program);
	list_add(&stage->argv, stage->own_path);
}

/* The program that a command of one plain word runs, the caller's to free. NULL for any other
 * command, and for a word that only the shell knows. */
static char *sole_program(const char *command)
{
	if (!*command || command[strcspn(command, SHELL_SYNTAX)])
		return NULL;
	char *path = strchr(command, '/') ? xstrdup(command) : path_find_program(command);

	if (!path && !strchr(path = program_toolkit_path(command), '/')) {
		free(path);
		return NULL;
	}
	return path;
}

const char *stage_take_profile(struct stage *stage, const char *command)
{
	if (!span_starts_with(span_of(command), STAGE_PROFILE) || !strchr(command, '\n'))
		return command;
	const char *folder = command + strlen(STAGE_PROFILE), *end = strrchr(command, '\n');

	list_add(&stage->env, xformat(PROFILE_DIR_VARIABLE "=%.*s", (int)(end - folder), folder));
	return end + 1;
}

void stage_init(struct stage *stage, struct stage_host *host, const char *name, const char *command)
{
	*stage = (struct stage){ .host = host };
	if (!command)
		return;
	stage->name = name;
	stage->resident = span_starts_with(span_of(command), STAGE_RESIDENT);
	command += stage->resident ? strlen(STAGE_RESIDENT) : 0;
	stage->command = command = stage_take_profile(stage, command);
	stage->is_users = true;
	/* The program takes the shell's place, so that it can say "canStay" and get our signals. */
	if ((stage->own_path = sole_program(command)))
		list_add_words(&stage->argv,
			       WORDS("/bin/sh", "-c", "exec \"$0\"", stage->own_path));
	else
		list_add_words(&stage->argv, WORDS("/bin/sh", "-c", command));
}

void stage_release(struct stage *stage)
{
	job_free(stage->job);
	list_release(&stage->argv);
	list_release_with_items(&stage->env);
	free(stage->own_path);
	*stage = (struct stage){ 0 };
}

void stage_dismiss(struct stage *stage)
{
	job_abandon(stage->job);
	stage->job = NULL;
	stage_release(stage);
}

void stage_warm_up(struct stage *stage)
{
	struct buf ignored = { 0 };

	if (stage->resident)
		stage_begin(stage, &ignored);
	buf_release(&ignored);
}

void stage_add_name(const struct stage *stage, struct buf *error)
{
	struct span command = utf8_head(span_of(stage->command), QUOTED_COMMAND_MAX);

	buf_printf(error, "the %s (%.*s%s) ", stage->name, (int)command.len, command.data,
		   stage->command[command.len] ? "..." : "");
}

static struct job *start(const struct stage *stage)
{
	const struct stage_host *host = stage->host;
	struct spawn how = { .argv = stage->argv.items,
			     .cwd = host->cwd,
			     .group = stage->group ? stage->group : host->group };
	struct list env = { 0 };

	if (host->env)
		list_add_all(&env, host->env);
	list_add_all(&env, &stage->env);
	how.env = env.items;
	memcpy(how.fds, stage->fds, sizeof(how.fds));
	struct job *job = job_start(&how);
	list_release(&env);
	return job;
}

struct job *stage_begin(struct stage *stage, struct buf *error)
{
	if (stage->host->cancelled) {
		stage_describe_failure(stage, NULL, RECORD_WAIT, error);
		return NULL;
	}
	if (stage->job && !job_takes_input(stage->job))
		stage_finish(stage, stage->job, false);
	if (stage->job)
		return stage->job;

	struct job *job = start(stage);
	if (!job) {
		int failure = errno;
		stage_add_name(stage, error);
		buf_printf(error, "could not start: %s%s", strerror(failure),
			   failure == ENOENT ? "; install it beside this program or on PATH" : "");
	}
	if (job && stage->host->on_start)
		stage->host->on_start(stage, job);
	if (stage->resident)
		stage->job = job;
	else if (job)
		job->late_output_ms = LATE_OUTPUT_MS;
	return job;
}

void stage_send(const struct stage *stage, struct job *job)
{
	if (stage->resident)
		sink_flush(&job->input);
	else
		sink_end(&job->input);
}

/* Why a reply has most likely not come. */
static const char *likely_cause(const struct stage *stage)
{
	return stage->resident
		       ? "a resident stage must answer every request, and flush each reply, "
			 "as 'jq --unbuffered' does"
		       : "a stage that is not resident must exit once it has replied";
}

void stage_note_unanswered(const struct stage *stage, struct stage_host *host)
{
	struct buf text = { 0 };

	if (!stage->is_users || *host->unanswered)
		return;
	stage_add_name(stage, &text);
	snprintf(host->unanswered, sizeof(host->unanswered), "%sstill owed a reply (%s)", text.data,
		 likely_cause(stage));
	buf_release(&text);
}

void stage_finish(struct stage *stage, struct job *job, bool behaved)
{
	if (!behaved && stage->host->cancelled)
		stage_note_unanswered(stage, stage->host);
	if (job == stage->job) {
		stage->answered = behaved;
		if (behaved)
			return;
		stage->job = NULL;
	}
	/* After a cancel, the group's owner gives the job its time to clean up. */
	if (stage->host->cancelled)
		job_abandon(job);
	else
		job_free(job);
}

bool stage_may_resend(const struct stage *stage, const struct job *job)
{
	bool refused =
		job->exit_code && job->exit_code < EXIT_SIGNAL_BASE && !sink_is_unread(&job->input);

	return job == stage->job && stage->answered && job->exited && !refused &&
	       !stage->host->cancelled;
}

void stage_describe_failure(const struct stage *stage, const struct job *job,
			    enum record_status status, struct buf *error)
{
	stage_add_name(stage, error);
	if (status == RECORD_WAIT) {
		buf_add_text(error, "was aborted");
	} else if (status != RECORD_END) {
		if (status == RECORD_BAD)
			buf_printf(error, "printed something unreadable, %s",
				   job->output.reader.error);
		else
			buf_add_text(error, "printed a record that is not its reply");
		job_add_last_words(job, ", and said: ", error);
		buf_add_text(error, "; see pi-stages(7)");
	} else {
		if (!job->exit_code)
			buf_add_text(error, "gave no reply and ");
		job_describe_end(job, error);
		if (job->exit_code == SHELL_CANNOT_RUN || job->exit_code == SHELL_NOT_FOUND)
			buf_add_text(error, "; check the command's path and that it is executable");
	}
}

/* A stage that has the terminal open is waiting for a person. */
static void name_late_stage(const struct stage *stage)
{
	const struct group *group = stage->host->group;
	struct buf name = { 0 };

	if (platform_group_uses_terminal(group ? group->id : getpgrp()))
		return;
	stage_add_name(stage, &name);
	complain("%shas owed a reply for %d s; %s", name.data, PATIENCE_S, likely_cause(stage));
	buf_release(&name);
}

void stage_wait(const struct stage *stage, int64_t *late, int64_t deadline)
{
	if (!*late && stage->is_users && !stage->may_be_slow)
		*late = clock_monotonic_ms() + clock_ms_of(PATIENCE_S);
	if (*late && clock_monotonic_ms() >= *late) {
		name_late_stage(stage);
		*late = NEVER;
	}
	reactor_wait(*late ? clock_earlier(*late, deadline) : deadline);
}

/* Returns the status that ended the exchange. */
static enum record_status await_reply(const struct stage *stage, struct job *job, json_t **reply)
{
	int64_t late = 0;
	size_t notices_size = 0;
	struct span record;

	while (!stage->host->cancelled) {
		enum record_status status =
			stage->prints_text ? job_next_line(job, &record) : job_next(job, &record);

		if (status == RECORD_WAIT) {
			stage_wait(stage, &late, NEVER);
		} else if (status == RECORD_READY && stage->take_notice &&
			   stage->take_notice(record, stage->notice_context)) {
			if ((notices_size += record.len) > job->output_max)
				return job_refuse_output(job);
		} else if (status != RECORD_READY || *reply) {
			return status;
		} else {
			*reply = stage->prints_text ? json_text(record) : json_parse(record, NULL);
			if (stage->resident)
				return status;
		}
	}
	return RECORD_WAIT;
}

bool stage_reject_extra_reply(struct stage *stage, struct buf *error)
{
	struct job *job = stage->job;
	struct span record;

	if (!job || !job_takes_input(job) || !stage->answered || stage->take_notice)
		return false;
	record_fill(&job->output.reader, job->output.watch.fd);
	if (job_next(job, &record) != RECORD_READY)
		return false;
	stage_add_name(stage, error);
	buf_add_text(error, "replied twice to one request: it printed a record that is not its "
			    "reply; see pi-stages(7)");
	stage_finish(stage, job, false);
	return true;
}

struct job *stage_post(struct stage *stage, struct span request, struct buf *error)
{
	struct job *job = stage_reject_extra_reply(stage, error) ? NULL : stage_begin(stage, error);

	if (!job)
		return NULL;
	sink_add_line(&job->input, request);
	stage_send(stage, job);
	return job;
}

json_t *stage_await(struct stage *stage, struct job *job, struct span request, struct buf *error)
{
	json_t *reply = NULL;

	if (!job)
		return NULL;
	enum record_status status = await_reply(stage, job, &reply);
	if (stage->resident
		    ? status == RECORD_READY
		    : status == RECORD_END && (!job->exit_code || (reply && stage->trust_reply))) {
		stage_finish(stage, job, true);
		return reply ? reply : json_object();
	}
	json_decref(reply);
	bool resend = status == RECORD_END && stage_may_resend(stage, job);
	if (!resend)
		stage_describe_failure(stage, job, status, error);
	stage_finish(stage, job, false);
	return resend ? stage_ask(stage, request, error) : NULL;
}

json_t *stage_ask(struct stage *stage, struct span request, struct buf *error)
{
	return stage_await(stage, stage_post(stage, request, error), request, error);
}

json_t *stage_ask_new(struct stage *stage, json_t *request, struct buf *error)
{
	struct buf line = { 0 };

	json_add_new(&line, request);
	json_t *reply = stage_ask(stage, buf_span(&line), error);
	buf_release(&line);
	return reply;
}

bool stage_collect(struct stage *stage, struct span input, struct buf *output, struct buf *error)
{
	struct job *job = stage_begin(stage, error);

	if (!job)
		return false;
	enum record_status status = job_collect(job, input, output, &stage->host->cancelled);
	bool ok = status == RECORD_END && !job->exit_code;
	if (!ok)
		stage_describe_failure(stage, job, status, error);
	stage_finish(stage, job, ok);
	return ok;
}
