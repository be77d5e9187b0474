#include "activity.h"

#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"

/* pi-loop needs its own grace, and then time to close its events. */
enum { ABORT_PATIENCE_MS = 3 * GROUP_GRACE_MS };

static bool pump_one(struct rpc *rpc, struct activity *activity)
{
	bool moved = false;

	/* A slow client holds a program back, but not one that we are waiting to see go. */
	while (!activity->ended && (activity->aborted || !sink_is_full(&rpc->out))) {
		struct span record;
		enum record_status status = job_next(activity->job, &record);

		if (status == RECORD_WAIT)
			break;
		if (status == RECORD_READY)
			activity->kind->take(rpc, activity, record);
		activity->ended = status == RECORD_END;
		moved = true;
	}
	return moved;
}

static bool pump(struct watch *watch)
{
	struct rpc *rpc = CONTAINER_OF(watch, struct rpc, pump);
	bool moved = false;

	for (struct activity *each = rpc->activities; each; each = each->next)
		moved |= pump_one(rpc, each);
	return moved;
}

void activities_open(struct rpc *rpc)
{
	rpc->pump = (struct watch){ .fd = -1, .flush = pump };
	reactor_add(&rpc->pump);
}

struct activity *activity_start(struct rpc *rpc, const struct activity_kind *kind,
				struct rpc_call *call, const struct list *argv, json_t *input)
{
	struct job *job =
		toolkit_command_start(argv, (struct spawn){ .group = &rpc->group }, &call->error);

	if (job && input)
		sink_add_json(&job->input, input);
	json_decref(input);
	if (!job)
		return NULL;
	sink_end(&job->input);
	job->quiet = false;
	call->deferred = true;

	struct activity *activity = xmalloc(sizeof(*activity));
	*activity = (struct activity){ .kind = kind,
				       .job = job,
				       .call = { .command = json_incref(call->command) },
				       .notes = json_object(),
				       .next = rpc->activities };
	rpc->activities = activity;
	return activity;
}

struct activity *activity_find(const struct rpc *rpc, const struct activity_kind *kind)
{
	struct activity *activity = rpc->activities;

	while (activity && kind && activity->kind != kind)
		activity = activity->next;
	return activity;
}

void activity_explain(const struct activity *activity, struct buf *error)
{
	struct span said = span_trim(buf_span(&activity->job->stderr_tail));

	if (activity->aborted) {
		buf_add_text(error, "aborted");
	} else if (said.len && !activity->job->signalled) {
		buf_add(error, said);
	} else {
		buf_add_text(error, "the program ");
		job_describe_end(activity->job, error);
	}
}

static void finish(struct rpc *rpc, struct activity **place)
{
	struct activity *activity = *place;

	*place = activity->next;
	activity->kind->finish(rpc, activity);
	activity->call.deferred = !activity->call.command;
	rpc_respond(rpc, &activity->call);
	job_free(activity->job);
	json_decref(activity->notes);
	free(activity);
}

bool activities_finish(struct rpc *rpc)
{
	bool any = false;

	/* From the start each time, as finishing one may start another. */
	for (struct activity **place = &rpc->activities; *place;) {
		if ((*place)->ended) {
			finish(rpc, place);
			place = &rpc->activities;
			any = true;
		} else {
			place = &(*place)->next;
		}
	}
	return any;
}

static void signal_all(const struct rpc *rpc, const struct activity_kind *kind, int signal_number)
{
	for (struct activity *each = rpc->activities; each; each = each->next) {
		if (kind && each->kind != kind)
			continue;
		each->aborted = true;
		if (!each->job->exited)
			kill(each->job->pid, signal_number);
	}
}

void activities_abort(struct rpc *rpc, const struct activity_kind *kind)
{
	int64_t deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;

	signal_all(rpc, kind, SIGTERM);
	while (activity_find(rpc, kind)) {
		if (clock_monotonic_ms() >= deadline) {
			signal_all(rpc, kind, SIGKILL);
			deadline = NEVER;
		}
		if (!activities_finish(rpc))
			reactor_wait(deadline);
	}
}
