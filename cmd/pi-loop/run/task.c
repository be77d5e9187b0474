#include "run/task.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "message/message.h"
#include "run/conversation.h"
#include "run/prompt.h"
#include "run/repeat.h"
#include "run/run_note.h"
#include "session/path.h"
#include "session/presence.h"

/* What the run starts with. */
struct start {
	struct facts facts;
	json_t *context;
	size_t context_stored; /* how many of those messages an earlier run has stored */
	size_t context_entry;  /* the first entry that this run stored for them, or NO_ENTRY */
	struct delivery prompt;
	json_t *source; /* see prompt_compose() */
};

static const char *typed_in(const struct agent *agent)
{
	return strcmp(agent->setup.directory, agent->config->origin) ? agent->config->origin : NULL;
}

static json_t *read_prompt(struct agent *agent, const struct task *task, json_t **source,
			   struct buf *error)
{
	bool stdin_is_taken = task->context && !strcmp(task->context, "-");

	if (task->messages)
		return prompt_expand_messages(&agent->prompter, task->messages, error);
	if (task->prompt_json)
		return prompt_read_messages(&agent->halt, "-", NULL, false, error);
	return prompt_compose(&agent->halt, &agent->prompter, &task->operands, typed_in(agent),
			      !task->no_stdin && !stdin_is_taken && !isatty(STDIN_FILENO), source,
			      error);
}

/* Whether --finish finds that the session has had its prompt, which is then not sent again. */
static bool is_repeat(const struct session *session, const struct task *task, struct start *start)
{
	const struct given given = { start->context, start->prompt.messages, start->source,
				     task->context && !strcmp(task->context, "-") };
	/* The task itself may have removed an @file. */
	bool can_compare = start->prompt.messages || start->source;

	return task->goal == GOAL_FINISH && session->length && can_compare &&
	       repeat_compare(session, &given, &start->facts);
}

static bool was_killed(const json_t *last_run)
{
	const json_t *status = json_object_get(last_run, "status");
	return json_is_null(status) || json_integer_value(status) == EXIT_SIGNAL_BASE + SIGTERM;
}

/* Reads the context and the prompt, and sets the facts that follow from the task alone. */
static bool read_input(struct agent *agent, const struct task *task, struct start *start,
		       struct buf *error)
{
	const struct session *session = &agent->transcript.session;
	struct facts *facts = &start->facts;

	*facts = (struct facts){ task->goal, task->retry, .results_first = task->results_first };
	if (task->goal == GOAL_RECOVER && !was_killed(agent->last_run))
		facts->goal = GOAL_QUEUED;
	if (task->goal != GOAL_ANSWER && task->goal != GOAL_FINISH)
		return true;
	if (task->context && !(start->context = prompt_read_messages(&agent->halt, task->context,
								     typed_in(agent), true, error)))
		return false;
	size_t count = json_array_size(start->context);

	start->prompt.messages = read_prompt(agent, task, &start->source, error);
	if (is_repeat(session, task, start)) {
		delivery_release(&start->prompt);
		buf_clear(error);
		return true;
	}
	start->context_stored = task->goal == GOAL_FINISH ? session->length : 0;
	facts->goal = GOAL_ANSWER;
	facts->has_prompt = json_array_size(start->prompt.messages);
	facts->has_context = count;
	facts->context_closes =
		json_member_is(json_array_get(start->context, count - 1), "role", "assistant");
	return start->prompt.messages != NULL;
}

static enum ending ending_of(const struct session *session)
{
	if (!session->length)
		return ENDING_NONE;
	enum role role = session_at(session, session->length - 1)->role;
	if (role != ROLE_ASSISTANT)
		return role == ROLE_TOOL_RESULT ? ENDING_RESULT : ENDING_QUESTION;

	json_t *reply = session_message(session, session->length - 1);
	bool follows_result = session->length > 1 &&
			      session_at(session, session->length - 2)->role == ROLE_TOOL_RESULT;
	bool aborted_a_tool = follows_result && json_member_is(reply, "stopReason", "aborted") &&
			      !json_array_size(json_object_get(reply, "content"));
	enum ending ending = message_failed(reply) ? ENDING_FAILURE : ENDING_REPLY;

	if (aborted_a_tool || json_member_is(reply, "errorMessage", OUT_OF_BUDGET_REPLY))
		ending = ENDING_INTERRUPTED;
	else if (json_member_is(reply, "stopReason", "length"))
		ending = ENDING_CUT_OFF;
	json_decref(reply);
	return ending;
}

/* Sets the facts that a step can change. */
static void observe(struct agent *agent, struct facts *facts)
{
	const struct session *session = &agent->transcript.session;
	const char *here = agent->setup.directory;
	json_t *value = answer_recall(&agent->answer, session);

	facts->ending = ending_of(session);
	facts->calls = agent->open_calls.wait ? CALLS_DECIDED : CALLS_NONE;
	if (json_array_size(agent->open_calls.pending))
		facts->calls = CALLS_UNDECIDED;
	facts->has_moved = strcmp(json_get_string(agent->last_run, "directory", here), here) != 0 &&
			   !settings_count(&agent->setup.flags, SET_DIRECTORY);
	facts->is_finished = agent->answer.parameters ? value != NULL
						      : facts->ending == ENDING_REPLY ||
								run_note_says_finished(agent);
	facts->has_check = settings_count(&agent->setup.settings, SET_UNTIL);
	facts->has_job_news = background_has_news(&agent->background);
	facts->is_finished &= !facts->has_job_news;
	facts->has_misfit = agent->answer.why.len;
	facts->over_budget = budget_is_spent(&agent->budget);
	facts->is_stopping = halt_is_stopping(&agent->halt);
	json_decref(value);
}

static bool store_context(struct agent *agent, struct start *start, struct buf *error)
{
	struct session *session = &agent->transcript.session;
	struct buf text = { 0 };
	bool stored = session_create(session, agent->setup.directory, error);

	start->facts.has_context = false;
	for (size_t i = start->context_stored; stored && i < json_array_size(start->context); i++) {
		if (start->context_entry == NO_ENTRY)
			start->context_entry = session->entry_count;
		buf_clear(&text);
		json_add(&text, json_array_get(start->context, i));
		session_annotate_new(session, FIELD_IMPORTED, json_true());
		stored = session_add_message(session, buf_span(&text), NULL, error);
	}
	buf_release(&text);
	return stored && open_calls_close(session, &agent->dir, error);
}

/* Carries out the steps that only change the facts, and sets *step to the first that does more. */
static bool prepare(struct agent *agent, struct start *start, enum step *step, struct buf *error)
{
	for (bool ok = true; ok;) {
		observe(agent, &start->facts);
		switch (*step = plan_next(&start->facts)) {
		case STEP_DENY_CALLS:
			ok = agent_close_calls(agent, error) == EXIT_OK;
			break;
		case STEP_STORE_CONTEXT:
			ok = store_context(agent, start, error);
			break;
		case STEP_DROP_REPLY:
			transcript_drop_last(&agent->transcript);
			break;
		case STEP_ASK_QUEUES:
			delivery_release(&start->prompt);
			start->facts.queues =
				queues_take_next(&agent->queues, &start->prompt) ||
						queues_take_or_close(&agent->queues, &start->prompt)
					? QUEUES_GAVE
					: QUEUES_EMPTY;
			break;
		default:
			return true;
		}
	}
	return false;
}

static void refuse(struct agent *agent, const struct start *start, enum step step, struct buf *why)
{
	const struct entry *last = transcript_last(&agent->transcript);

	if (step == STEP_REFUSE_MOVED)
		buf_printf(why,
			   "the calls that wait were made in %s; go on from there, or choose a "
			   "directory with -C",
			   json_get_string(agent->last_run, "directory", ""));
	else if (step == STEP_REFUSE_OTHER_INPUT)
		buf_printf(why,
			   "--finish: the session began with %s; name a new session with -s, or go "
			   "on with this one: 'pi-loop -s %s --finish'",
			   start->facts.input == INPUT_OTHER ? "another prompt or other piped input"
							     : "other file contents",
			   session_path_as_typed(agent->path));
	else if (step == STEP_REFUSE_EMPTY)
		buf_add_text(why, "No messages to continue from; give a prompt, as in: pi-loop "
				  "'explain this project'");
	else
		buf_printf(why, "Cannot continue from message role: assistant; give a prompt%s",
			   last->failed ? ", or use --retry to ask again"
					: " or queue one with 'pi-queue push'");
	/* Take the context back, so that the corrected command does not add it twice. */
	if (start->context_entry != NO_ENTRY)
		session_branch(&agent->transcript.session, start->context_entry - 1, "refused",
			       NULL, why);
}

/* A new string with what -p prints for a finished task. */
static json_t *stored_answer(struct agent *agent)
{
	const struct session *session = &agent->transcript.session;
	json_t *value = answer_recall(&agent->answer, session);
	size_t end = session->length;
	struct buf text = { 0 };

	while (end && session_at(session, end - 1)->role != ROLE_ASSISTANT)
		end--;
	json_t *reply = end ? session_message(session, end - 1) : NULL;
	if (value)
		json_add_new(&text, value);
	else
		message_add_text(&text, reply);
	json_t *answer = json_text(buf_span(&text));
	buf_release(&text);
	json_decref(reply);
	return answer;
}

static int compact(struct agent *agent, const struct task *task, struct outcome *outcome)
{
	char *instructions = list_join(&task->operands, " ");

	compaction_run(&agent->compaction, COMPACTION_MANUAL, instructions);
	free(instructions);
	buf_add(&outcome->message, buf_span(&agent->halt.failure));
	outcome->was_rendered = true;
	return agent->halt.failure.len ? EXIT_ERROR : EXIT_OK;
}

/* Returns the run's status. */
static int carry_out(struct agent *agent, const struct task *task, struct start *start,
		     enum step step, struct outcome *outcome)
{
	bool converses = step <= STEP_CORRECT_ANSWER;

	if (!converses)
		presence_stop_taking(&agent->dir);
	/* Stored now, as another program may run the session before this process does. */
	if (step == STEP_IDLE)
		return lifecycle_remember_guards(agent, &outcome->message) ? EXIT_OK : EXIT_ERROR;
	if (step > STEP_IDLE) {
		refuse(agent, start, step, &outcome->message);
		return EXIT_USAGE;
	}
	if (converses && agent->setup.lacking) {
		const struct setting *lacking = agent->setup.lacking;

		buf_printf(&outcome->message,
			   "the run that waited for approval had %s, whose value is not stored; "
			   "give it again: 'pi-loop -s %s %s %s'",
			   lacking->flag, session_path_as_typed(agent->path), lacking->flag,
			   lacking->value);
		return EXIT_USAGE;
	}
	if (halt_is_abort(&agent->halt) || !lifecycle_begin(agent, converses, &outcome->message))
		return EXIT_ERROR;
	outcome->began = true;
	if (converses &&
	    !turn_end_open(&agent->turn_end, start->facts.has_prompt, &outcome->message))
		return EXIT_ERROR;
	if (step == STEP_CHECK && !turn_end_check_now(&agent->turn_end))
		step = STEP_REPORT_FINISHED;
	/* So that the next agent of a pipeline gets the whole conversation. */
	for (size_t i = 0; converses && i < json_array_size(start->context); i++)
		events_emit_new(&agent->events,
				json_pack("{s:s, s:O}", "type", "context_message", "message",
					  json_array_get(start->context, i)));
	if (start->source && start->facts.has_prompt)
		session_annotate_new(&agent->transcript.session, FIELD_SOURCE,
				     json_incref(start->source));
	switch (step) {
	case STEP_COMPACT:
		return compact(agent, task, outcome);
	case STEP_REPORT_FINISHED:
		outcome->answer = stored_answer(agent);
		outcome->is_finished = !turn_end_owes_check(&agent->turn_end);
		if (json_member_is(agent->last_run, "reason", "stopped"))
			buf_add_text(&outcome->message,
				     "the session is finished, since a --stop-after-turn "
				     "hook ended its last run; without --finish it goes on");
		return outcome->is_finished ? EXIT_OK : EXIT_ERROR;
	case STEP_CHECK:
		if (budget_is_spent(&agent->budget))
			return EXIT_BUDGET;
		break;
	case STEP_REPORT_WAITING:
		return EXIT_DEFERRED;
	case STEP_REPORT_BUDGET:
		return EXIT_BUDGET;
	case STEP_ANSWER_RESULTS:
		queues_put_back(&agent->queues, &start->prompt);
		break;
	case STEP_CORRECT_ANSWER:
		start->prompt.messages = json_pack("[o]", answer_correction(&agent->answer));
		break;
	default:
		break;
	}
	return conversation_run(agent, &start->prompt, task->ends_at_answer, outcome);
}

void task_run(struct agent *agent, const struct task *task, struct outcome *outcome)
{
	struct start start = { .context_entry = NO_ENTRY };
	struct buf *error = &outcome->message;
	enum step step;

	agent->only_compacts = task->goal == GOAL_COMPACT;
	agent->goes_on = task->goal != GOAL_ANSWER || !(task->operands.count || task->context ||
							task->messages || task->prompt_json);
	outcome->status = lifecycle_take(agent, error);
	if (!outcome->status &&
	    (!read_input(agent, task, &start, error) || halt_is_abort(&agent->halt)))
		outcome->status = EXIT_USAGE;
	/* Only now is it known that standard input holds a prompt. */
	if (!outcome->status && agent->setup.is_paused && start.facts.has_prompt)
		outcome->status = lifecycle_leave_pause(agent, error);
	if (!outcome->status)
		outcome->status = prepare(agent, &start, &step, error)
					  ? carry_out(agent, task, &start, step, outcome)
					  : EXIT_ERROR;
	if (outcome->began)
		background_end_run(&agent->background, outcome->status == EXIT_DEFERRED);
	if (outcome->status == EXIT_DEFERRED)
		conversation_report_waiting(agent, outcome);
	if (agent->has_session)
		presence_stop_taking(&agent->dir);
	outcome->is_blocked = start.facts.calls == CALLS_UNDECIDED;
	queues_put_back(&agent->queues, &start.prompt);
	json_decref(start.context);
	json_decref(start.source);
	turn_end_close(&agent->turn_end, outcome->status == EXIT_OK);
	if (agent->spending.is_settled)
		spending_settle(&agent->spending);
}
