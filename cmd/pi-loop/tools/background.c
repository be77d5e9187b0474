#include "tools/background.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/edit_log.h"
#include "base/alloc.h"
#include "base/utf8.h"
#include "message/message.h"
#include "pi/mask.h"
#include "pi/secrets.h"
#include "session/jobs.h"
#include "session/private.h"
#include "tools/deferral.h"

enum { QUOTED_COMMAND_MAX = 200 };

#define WITH_THE_RUN "was ended before it finished, because the run ended"

struct background_call {
	json_t *job; /* as it is stored */
	struct stage *stage;
	pid_t pid;           /* of the stage's process that runs it */
	const char *fate;    /* set once it was asked to end */
	struct watch cancel; /* the pipe that `pi-ctl cancel` writes to */
	struct background_call *next;
};

/* A tool stage's process that outlives the stage, as after an abort, for the sake of its calls. */
struct kept_stage {
	struct stage stage;
	char *command_line;
	struct kept_stage *next;
};

static bool is_job(const json_t *job)
{
	return json_member_is(job, "kind", "job");
}

/* NULL once the process has been let go. */
static struct job *process_of(const struct background_call *call)
{
	struct job *process = call->stage->job;
	return process && process->pid == call->pid ? process : NULL;
}

/* A stage that can't end one call is ended itself. */
static void cancel(struct background_call *call, const char *fate)
{
	struct job *process = process_of(call);

	if (call->fate || !process || process->exited)
		return;
	call->fate = fate;
	if (json_get_flag(call->job, "canCancel"))
		sink_add_json_new(&process->input,
				  json_pack("{s:s, s:O}", "type", "cancel", "toolCallId",
					    json_object_get(call->job, "toolCallId")));
	else
		kill(process->pid, SIGTERM);
}

static void on_cancel(struct watch *watch, short revents)
{
	(void)revents;
	watch->paused = true;
	cancel(CONTAINER_OF(watch, struct background_call, cancel), "was cancelled by the user");
}

/* Stores how the call ended, and forgets it. Without an `ended` record the stage said nothing. */
static void finish(struct background *background, struct background_call **link,
		   const json_t *ended)
{
	struct background_call *call = *link;
	const char *fate = ended ? "has ended" : "was ended, because its tool stage exited";
	struct buf error = { 0 };

	if (!ended || json_get_flag(ended, "isError"))
		fate = call->fate                        ? call->fate
		       : halt_is_abort(background->halt) ? WITH_THE_RUN
							 : fate;
	json_object_set_new(call->job, "fate", json_string(fate));
	json_object_set_new(call->job, "ended", ended ? json_deep_copy(ended) : json_object());
	secrets_load(); /* the run that tells the model may not know this run's secrets */
	mask_json(json_object_get(call->job, "ended"));
	if (!session_jobs_save(background->transcript->dir, call->job, &error))
		complain("%s", error.data);
	*link = call->next;
	background->is_all_told = false;
	background->halt->spares_tools &= background->calls != NULL;
	if (!background->calls)
		reactor_remove(&background->reader);
	reactor_remove(&call->cancel);
	file_close(&call->cancel.fd);
	json_decref(call->job);
	free(call);
	buf_release(&error);
}

bool background_take_record(struct background *background, const struct stage *stage,
			    const json_t *record)
{
	struct background_call **link = &background->calls;

	if (!json_member_is(record, "type", "ended"))
		return false;
	while (*link &&
	       ((*link)->stage != stage || !json_equal(json_object_get((*link)->job, "toolCallId"),
						       json_object_get(record, "toolCallId"))))
		link = &(*link)->next;
	if (*link)
		finish(background, link, record);
	return true;
}

/* For a record that comes while the stage is asked for its tools. */
static bool take_notice(struct span text, void *context)
{
	struct background *background = context;
	json_t *record = record_can_be_wrapped(text) ? json_parse(text, NULL) : NULL;
	bool is_notice =
		json_member_is(record, "type", "ended") || json_member_is(record, "type", "update");

	for (const struct background_call *call = background->calls; call; call = call->next) {
		if (json_equal(json_object_get(call->job, "toolCallId"),
			       json_object_get(record, "toolCallId"))) {
			background_take_record(background, call->stage, record);
			break;
		}
	}
	json_decref(record);
	return is_notice;
}

/* Takes one record or one stage's end. False if there is neither. */
static bool read_one(struct background *background)
{
	for (struct background_call **link = &background->calls; *link; link = &(*link)->next) {
		struct job *process = process_of(*link);
		struct span text;
		enum record_status status = process ? job_next(process, &text) : RECORD_END;

		if (status == RECORD_READY)
			take_notice(text, background);
		if (status == RECORD_END)
			finish(background, link, NULL);
		if (status != RECORD_WAIT)
			return true;
	}
	return false;
}

static bool read_stages(struct watch *reader)
{
	struct background *background = CONTAINER_OF(reader, struct background, reader);

	return !background->other_readers && read_one(background);
}

static const struct background_call *find(const struct background *background, const json_t *id)
{
	const struct background_call *call = background->calls;

	while (call && !json_equal(json_object_get(call->job, "toolCallId"), id))
		call = call->next;
	return call;
}

json_t *background_unused_id(const struct background *background, const json_t *id)
{
	json_t *unused = json_deep_copy(id);

	for (int suffix = 2; find(background, unused); suffix++) {
		json_decref(unused);
		unused = json_textf("%s-%d", json_string_value(id), suffix);
	}
	return unused;
}

/* Keys sort by their start, and none comes twice. */
static void name_job(json_t *job)
{
	static unsigned count;
	const json_t *arguments = json_object_get(job, "args");
	struct buf command = { 0 };

	if (json_is_string(json_object_get(arguments, "command"))) {
		buf_add(&command, json_span(json_object_get(arguments, "command")));
	} else {
		buf_printf(&command, "%s ",
			   json_get_string(json_object_get(job, "call"), "name", ""));
		json_add(&command, arguments);
	}
	json_object_set_new(job, "command", json_text(buf_span(&command)));
	json_object_set_new(job, "key",
			    json_textf("job-%015lld-%06u-%ld", (long long)clock_wall_ms(), count++,
				       (long)getpid()));
	buf_release(&command);
}

/* The user is shown a log in a sandbox's /tmp by the path that it has outside. */
static void locate_log(json_t *job, const struct session_dir *dir)
{
	const char *log = json_get_string(job, "log", "");
	char *private = span_starts_with(span_of(log), "/tmp/")
				? session_private_path(dir->session_path)
				: NULL;
	json_t *outside =
		private ? json_textf("%s/" PRIVATE_TMP "/%s", private, log + strlen("/tmp/"))
			: NULL;

	if (outside && access(json_string_value(outside), F_OK) == 0)
		json_object_set(job, "log", outside);
	json_decref(outside);
	free(private);
}

bool background_add_new(struct background *background, struct stage *stage, json_t *job,
			struct buf *error)
{
	const struct session_dir *dir = background->transcript->dir;
	struct background_call *call = xmalloc(sizeof(*call)), **link = &background->calls;
	size_t count = 0;

	for (; *link; link = &(*link)->next)
		count++;
	name_job(job);
	locate_log(job, dir);
	*call = (struct background_call){
		job, stage, stage->job->pid,
		.cancel = { .fd = -1, .events = POLLIN, .ready = on_cancel }
	};
	stage->take_notice = take_notice;
	stage->notice_context = background;
	if (count == BACKGROUND_MAX)
		buf_printf(error, "%d calls run in the background already, which is the limit",
			   BACKGROUND_MAX);
	else if ((call->cancel.fd = session_jobs_open_pipe(dir, job)) < 0)
		buf_printf(error, "cannot make a pipe in %s: %s", dir->path, strerror(errno));
	if (call->cancel.fd < 0 || !session_jobs_save(dir, job, error)) {
		cancel(call, "");
		session_jobs_remove(dir, job);
		file_close(&call->cancel.fd);
		json_decref(job);
		free(call);
		return false;
	}
	if (!count) {
		background->reader = (struct watch){ .paused = true, .flush = read_stages };
		reactor_add(&background->reader);
	}
	reactor_add(&call->cancel);
	background->halt->spares_tools |=
		background->outlasts_runs && !halt_is_abort(background->halt);
	*link = call;
	return true;
}

bool background_has_jobs(const struct background *background)
{
	const struct background_call *call = background->calls;

	while (call && !is_job(call->job))
		call = call->next;
	return call != NULL;
}

static bool was_told(const struct background *background, const json_t *job)
{
	return session_has_queue_id(&background->transcript->session, json_object_get(job, "key"));
}

/* A new array, or NULL. */
static json_t *list_ended(const struct background *background)
{
	return background->is_all_told ? NULL
				       : session_jobs_list(background->transcript->dir, false);
}

bool background_has_news(const struct background *background)
{
	json_t *ended = list_ended(background);
	bool found = false;

	for (size_t i = 0; i < json_array_size(ended); i++)
		found |= is_job(json_array_get(ended, i)) &&
			 !was_told(background, json_array_get(ended, i));
	json_decref(ended);
	return found;
}

bool background_is_due(const struct background *background)
{
	return background_has_jobs(background) || background_has_news(background);
}

static json_t *message_of(const struct background *background, const json_t *job)
{
	json_t *ended = json_object_get(job, "ended");
	const char *kind = json_get_string(job, "kind", "job");
	struct span whole = json_span(json_object_get(job, "command")),
		    command = utf8_head(whole, QUOTED_COMMAND_MAX);
	bool has_output = json_object_get(ended, "content");

	if (has_output)
		background->revise(job, ended, background->context);
	json_t *heading =
		json_textf("The %s %s (%.*s%s) %s.\n", kind, json_get_string(job, "toolCallId", ""),
			   (int)command.len, command.data, command.len < whole.len ? "..." : "",
			   json_get_string(job, "fate", WITH_THE_RUN));
	json_t *content = json_pack("[{s:s, s:o}]", "type", "text", "text", heading);
	json_t *message = message_notice_new("background", content),
	       *about = session_jobs_describe(job);

	json_array_extend(content, json_object_get(ended, "content"));
	json_object_set_new(about, "isError",
			    json_boolean(!has_output || json_get_flag(ended, "isError")));
	json_object_set(about, "details", json_object_get(ended, "details"));
	if (json_is_string(json_object_get(ended, "waitsFor")))
		json_object_set_new(about, "goesOnAs",
				    deferral_call_again(background->transcript->dir, job));
	json_object_set_new(message, "from", json_textf("background %s", kind));
	json_object_set_new(message, "background", about);
	json_object_set(message, "usage", json_object_get(ended, "usage"));
	return message;
}

void background_record_changes(const struct background *background)
{
	struct checkpoint *checkpoint = background->checkpoint;

	edit_log_end(&checkpoint->edits);
	if (!background_has_jobs(background)) {
		checkpoint_after_calls(checkpoint);
	} else if (!checkpoint->is_in_step) { /* the job has outlasted a run */
		checkpoint_add_call(checkpoint, "job", NULL);
		checkpoint_before_calls(checkpoint);
	}
}

void background_deliver(struct background *background)
{
	struct transcript *transcript = background->transcript;
	json_t *ended = list_ended(background), *job;
	/* After `pi-ctl reset` the model knows of no call. */
	bool is_fresh = !transcript->session.length;
	size_t index;

	background->is_all_told = !json_array_size(ended);
	json_array_foreach (ended, index, job) {
		json_t *message =
			is_fresh || was_told(background, job) ? NULL : message_of(background, job);

		/* An abort may have kept a hook from seeing the output, so the next run tells of
		 * it. */
		if (message && !halt_is_stopping(background->halt))
			transcript_add(transcript, message, json_object_get(job, "key"), false);
		if (is_fresh || (was_told(background, job) && transcript_sync(transcript)))
			session_jobs_remove(transcript->dir, job);
		json_decref(message);
	}
	json_decref(ended);
	background_record_changes(background);
	background_announce(background, false);
}

void background_announce(struct background *background, bool waiting)
{
	if (!background->calls && !background->announced)
		return;
	json_t *jobs = json_array();
	for (const struct background_call *call = background->calls; call; call = call->next)
		json_array_append_new(jobs, session_jobs_describe(call->job));
	json_t *update = json_pack("{s:s, s:o, s:b}", "type", "background_update", "jobs", jobs,
				   "waiting", waiting);
	bool is_new = !json_equal(update, background->announced);

	json_decref(background->announced);
	background->announced = background->calls ? json_incref(update) : NULL;
	if (is_new)
		events_emit_new(background->transcript->events, update);
	else
		json_decref(update);
}

static bool has_calls_on(const struct background *background, const struct stage *stage)
{
	const struct background_call *call = background->calls;

	while (call && call->stage != stage)
		call = call->next;
	return call != NULL;
}

static void move_calls(const struct background *background, struct stage *from, struct stage *to)
{
	for (struct background_call *call = background->calls; call; call = call->next)
		call->stage = call->stage == from ? to : call->stage;
	to->job = from->job;
	to->resident = to->answered = true;
	to->take_notice = from->take_notice;
	to->notice_context = from->notice_context;
	from->job = NULL;
}

static void dismiss_unused(struct background *background)
{
	for (struct kept_stage **link = &background->kept, *kept; (kept = *link);) {
		if (has_calls_on(background, &kept->stage)) {
			link = &kept->next;
			continue;
		}
		*link = kept->next;
		stage_dismiss(&kept->stage);
		free(kept->command_line);
		free(kept);
	}
}

static bool must_end(const struct background *background, const struct background_call *call,
		     bool waits_for_approval)
{
	if (!background->outlasts_runs || background->halt->ends_process)
		return true;
	return is_job(call->job) && !waits_for_approval;
}

void background_end_run(struct background *background, bool waits_for_approval)
{
	const struct halt *halt = background->halt;
	int64_t end_of_grace = halt_end_of_grace(halt);

	for (struct background_call *call = background->calls; call; call = call->next)
		if (must_end(background, call, waits_for_approval))
			cancel(call, WITH_THE_RUN);
	for (struct background_call **link = &background->calls; *link;) {
		if (!must_end(background, *link, waits_for_approval)) {
			link = &(*link)->next;
			continue;
		}
		if (clock_monotonic_ms() < end_of_grace && !halt_is_overdue(halt)) {
			reactor_wait(clock_earlier(end_of_grace, halt->deadline));
		} else {
			if (process_of(*link) && !process_of(*link)->exited)
				kill((*link)->pid, SIGKILL);
			finish(background, link, NULL);
		}
		link = &background->calls; /* any call may have ended meanwhile */
	}
	dismiss_unused(background);
	background_announce(background, false);
}

void background_keep_stages(struct background *background, const struct chain *stages)
{
	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];

		if (!has_calls_on(background, stage))
			continue;
		struct kept_stage *kept = xmalloc(sizeof(*kept));
		*kept = (struct kept_stage){ .command_line = list_join(&stage->argv, "\n"),
					     .next = background->kept };
		background->kept = kept;
		move_calls(background, stage, &kept->stage);
	}
}

void background_prepare_stages(struct background *background, const struct chain *stages)
{
	struct group *group = &background->halt->tool_group;

	if (!background->outlasts_runs || (!group->id && group_open(group, 0, true) < 0))
		return;
	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];
		char *command_line = list_join(&stage->argv, "\n");

		stage->group = group;
		for (struct kept_stage *kept = background->kept; kept && !stage->job;
		     kept = kept->next)
			if (!strcmp(kept->command_line, command_line))
				move_calls(background, &kept->stage, stage);
		free(command_line);
	}
	dismiss_unused(background);
}
