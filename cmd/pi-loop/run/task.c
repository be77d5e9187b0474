#include "run/task.h"

#include <stdlib.h>
#include <unistd.h>

#include "message/message.h"
#include "run/conversation.h"
#include "run/lifecycle.h"
#include "run/prompt.h"
#include "run/run_note.h"
#include "session/presence.h"
#include "session/spool.h"

enum course { REFUSE, SKIP, CONVERSE, COMPACT, REPORT };

/* What the run starts with. REPORT makes no request: the outcome is known already. */
struct plan {
	enum course course;
	json_t *context;
	struct delivery prompt;
};

static const char *typed_in(const struct agent *agent)
{
	return strcmp(agent->setup.directory, agent->config->origin) ? agent->config->origin : NULL;
}

static json_t *expand(struct agent *agent, json_t *messages, struct buf *error)
{
	for (size_t i = 0; i < json_array_size(messages); i++) {
		json_t *message = json_array_get(messages, i);

		if (message_fault(message))
			buf_printf(error, "the prompt: %s", message_fault(message));
		if (error->len || !prompter_expand_message(&agent->prompter, message, error))
			return NULL;
	}
	return json_incref(messages);
}

static json_t *read_prompt(struct agent *agent, const struct task *task, struct buf *error)
{
	bool stdin_is_taken = task->context && !strcmp(task->context, "-");

	if (task->messages)
		return expand(agent, task->messages, error);
	if (task->prompt_json)
		return prompt_read_messages(&agent->halt, "-", NULL, error);
	return prompt_compose(&agent->halt, &agent->prompter, &task->operands, typed_in(agent),
			      !task->no_stdin && !stdin_is_taken && !isatty(STDIN_FILENO), error);
}

static int add_context(struct agent *agent, const json_t *messages, size_t from, struct buf *error)
{
	struct session *session = &agent->transcript.session;
	struct buf text = { 0 };
	bool stored = true;

	for (size_t i = from; i < json_array_size(messages) && stored; i++) {
		buf_clear(&text);
		json_add(&text, json_array_get(messages, i));
		stored = session_add_message(session, buf_span(&text), NULL, error);
	}
	buf_release(&text);
	return stored && open_calls_close(session, &agent->dir, error) ? EXIT_OK : EXIT_ERROR;
}

/* A reply that no model gave: it marks an abort during a tool, or the end of a budget. */
static bool is_interruption(const struct session *session, const json_t *reply)
{
	return json_member_is(reply, "errorMessage", OUT_OF_BUDGET_REPLY) ||
	       (json_member_is(reply, "stopReason", "aborted") &&
		!json_array_size(json_object_get(reply, "content")) && session->length > 1 &&
		session_at(session, session->length - 2)->role == ROLE_TOOL_RESULT);
}

/* `finishing` also drops a reply that was cut off. */
static void drop_failed_replies(struct agent *agent, bool retrying, bool finishing)
{
	const struct session *session = &agent->transcript.session;

	for (bool drops = true; drops && session->length && !halt_is_stopping(&agent->halt);) {
		json_t *last = session_message(session, session->length - 1);

		drops = (finishing && json_member_is(last, "stopReason", "length")) ||
			(message_failed(last) && (retrying || is_interruption(session, last)));
		if (drops)
			transcript_drop_last(&agent->transcript);
		json_decref(last);
	}
}

static json_t *last_reply(const struct session *session)
{
	for (size_t at = session->length; at--;)
		if (session_at(session, at)->role == ROLE_ASSISTANT)
			return session_message(session, at);
	return NULL;
}

/* Drops the replies that failed, as a hook may have failed a run after its answer. Returns a new
 * string with what -p prints for the task, or NULL if the task is not finished. */
static json_t *rewind_to_answer(struct agent *agent)
{
	drop_failed_replies(agent, true, true);
	const struct session *session = &agent->transcript.session;
	const struct entry *last = transcript_last(&agent->transcript);
	json_t *value = answer_recall(&agent->answer, session), *reply = last_reply(session);
	bool is_answered = last && last->role == ROLE_ASSISTANT && !halt_is_stopping(&agent->halt);
	bool is_finished = agent->answer.parameters ? value != NULL
						    : is_answered || run_note_says_finished(agent);
	struct buf text = { 0 };

	if (value)
		json_add_new(&text, value);
	else
		message_add_text(&text, reply);
	json_t *answer = is_finished ? json_text(buf_span(&text)) : NULL;

	buf_release(&text);
	json_decref(reply);
	return answer;
}

static enum course refuse(struct outcome *outcome, int status)
{
	outcome->status = status;
	return REFUSE;
}

static enum course report(struct outcome *outcome, int status)
{
	outcome->status = status;
	return REPORT;
}

static enum course refuse_to_continue(const struct entry *last, struct outcome *outcome)
{
	if (last)
		buf_printf(&outcome->message,
			   "Cannot continue from message role: assistant; give a prompt%s",
			   last->failed ? ", or use --retry to ask again"
					: " or queue one with 'pi-queue push'");
	else
		buf_add_text(&outcome->message, "No messages to continue from; give a prompt, as "
						"in: pi-loop 'explain this project'");
	return refuse(outcome, EXIT_USAGE);
}

/* What was approved for one directory must not run in another by accident. */
static enum course plan_to_take_up(const struct agent *agent, struct outcome *outcome)
{
	const char *there = json_get_string(agent->last_run, "directory", agent->setup.directory);

	if (!strcmp(there, agent->setup.directory) ||
	    settings_count(&agent->config->flags, SET_DIRECTORY))
		return CONVERSE;
	buf_printf(&outcome->message,
		   "the calls that wait were made in %s; go on from there, or choose a directory "
		   "with -C",
		   there);
	return refuse(outcome, EXIT_USAGE);
}

/* Without a prompt, the model answers the transcript's end or a queued message. */
static enum course plan_to_continue(struct agent *agent, bool retrying, struct plan *plan,
				    struct outcome *outcome)
{
	if (json_array_size(agent->open_calls.pending))
		return report(outcome, EXIT_DEFERRED);
	if (budget_is_spent(&agent->budget))
		return report(outcome, EXIT_BUDGET);
	if (agent->open_calls.wait)
		return plan_to_take_up(agent, outcome);
	drop_failed_replies(agent, retrying, false);
	const struct entry *last = transcript_last(&agent->transcript);
	if ((last && last->role != ROLE_ASSISTANT) ||
	    queues_take_next(&agent->queues, &plan->prompt) || halt_is_stopping(&agent->halt))
		return CONVERSE;
	json_decref(answer_recall(&agent->answer, &agent->transcript.session));
	if (!agent->answer.why.len)
		return refuse_to_continue(last, outcome);
	plan->prompt.messages = json_pack("[o]", answer_correction(&agent->answer));
	return CONVERSE;
}

static enum course plan_to_finish(struct agent *agent, struct plan *plan, struct outcome *outcome)
{
	if (agent->open_calls.wait || !(outcome->answer = rewind_to_answer(agent)))
		return plan_to_continue(agent, false, plan, outcome);
	outcome->is_finished = true;
	if (!queues_take_next(&agent->queues, &plan->prompt) &&
	    !queues_take_last(&agent->queues, &plan->prompt) && !halt_is_stopping(&agent->halt))
		return report(outcome, EXIT_OK);
	outcome_release(outcome);
	return budget_is_spent(&agent->budget) ? report(outcome, EXIT_BUDGET) : CONVERSE;
}

/* Whether the last run was killed or terminated with its task unfinished. */
static bool was_cut_off(struct agent *agent)
{
	const json_t *status = json_object_get(agent->last_run, "status");

	if (!json_is_null(status) && json_integer_value(status) != EXIT_SIGNAL_BASE + SIGTERM)
		return false;
	json_t *answer = rewind_to_answer(agent);
	json_decref(answer);
	return !answer && transcript_last(&agent->transcript);
}

static enum course plan_if_due(struct agent *agent, enum occasion occasion, struct plan *plan,
			       struct outcome *outcome)
{
	if (json_array_size(agent->open_calls.pending))
		return SKIP;
	bool resumes = occasion == TASK_ON_STARTUP && was_cut_off(agent);

	if (agent->open_calls.wait || resumes)
		return plan_to_continue(agent, false, plan, outcome);
	/* For a front end, tool results that a stop left unanswered go before a follow-up. */
	const struct entry *last = transcript_last(&agent->transcript);
	bool has_queued = spool_count_messages(&agent->dir) != 0;
	if (agent->config->requests && last && last->role == ROLE_TOOL_RESULT && has_queued)
		return plan_to_continue(agent, false, plan, outcome);
	if (!(has_queued || settings_count(&agent->setup.settings, SET_QUEUE_CMD)) ||
	    (!queues_take_next(&agent->queues, &plan->prompt) && !halt_is_stopping(&agent->halt)))
		return SKIP;
	return budget_is_spent(&agent->budget) ? report(outcome, EXIT_BUDGET) : CONVERSE;
}

static bool ends_in_a_reply(const json_t *messages)
{
	return json_member_is(json_array_get(messages, json_array_size(messages) - 1), "role",
			      "assistant");
}

/* A new prompt or new context denies the calls that wait. */
static enum course plan_for_prompt(struct agent *agent, const struct task *task, struct plan *plan,
				   struct outcome *outcome)
{
	struct session *session = &agent->transcript.session;
	struct buf *error = &outcome->message;
	json_t *messages = read_prompt(agent, task, error);

	if (!messages)
		return refuse(outcome, EXIT_USAGE);
	if (json_array_size(messages))
		plan->prompt.messages = messages;
	else
		json_decref(messages);
	if (halt_is_abort(&agent->halt))
		return REFUSE;
	if (!plan->prompt.messages && !json_array_size(plan->context))
		return plan_to_continue(agent, task->retry, plan, outcome);
	if (budget_is_spent(&agent->budget))
		return report(outcome, EXIT_BUDGET);
	if (agent->open_calls.wait && !plan->prompt.messages && ends_in_a_reply(plan->context))
		return refuse_to_continue(&(struct entry){ .role = ROLE_ASSISTANT }, outcome);
	if (agent->open_calls.wait && agent_close_calls(agent, error))
		return refuse(outcome, EXIT_ERROR);
	size_t entry_count = session->entry_count;
	if (plan->context &&
	    add_context(agent, plan->context, task->finish ? session->length : 0, error))
		return refuse(outcome, EXIT_ERROR);
	if (task->retry)
		drop_failed_replies(agent, true, false);
	enum course course = plan->prompt.messages
				     ? CONVERSE
				     : plan_to_continue(agent, task->retry, plan, outcome);
	/* Take the context back, so that the corrected command does not add it twice. */
	if (course == REFUSE && session->entry_count > entry_count)
		session_branch(session, entry_count - 1, "refused", NULL, error);
	return course;
}

static enum course make_plan(struct agent *agent, const struct task *task, struct plan *plan,
			     struct outcome *outcome)
{
	const struct session *session = &agent->transcript.session;

	if (task->occasion != TASK_ASKED)
		return plan_if_due(agent, task->occasion, plan, outcome);
	if (task->compact)
		return agent->open_calls.wait            ? report(outcome, EXIT_DEFERRED)
		       : budget_is_spent(&agent->budget) ? report(outcome, EXIT_BUDGET)
							 : COMPACT;
	if (task->context &&
	    !(plan->context = prompt_read_messages(&agent->halt, task->context, typed_in(agent),
						   &outcome->message)))
		return refuse(outcome, EXIT_USAGE);
	/* A transcript that holds no more than the context has not had the prompt yet. */
	if (task->finish &&
	    (session->length > json_array_size(plan->context) || session->compaction != NO_ENTRY))
		return plan_to_finish(agent, plan, outcome);
	return plan_for_prompt(agent, task, plan, outcome);
}

static void compact(struct agent *agent, const struct task *task, struct outcome *outcome)
{
	char *instructions = list_join(&task->operands, " ");

	compaction_run(&agent->compaction, COMPACTION_MANUAL, instructions);
	free(instructions);
	buf_add(&outcome->message, buf_span(&agent->halt.failure));
	outcome->was_rendered = true;
	outcome->status = agent->halt.failure.len ? EXIT_ERROR : EXIT_OK;
}

void task_run(struct agent *agent, const struct task *task, struct outcome *outcome)
{
	struct plan plan = { 0 };

	if (!(outcome->status = lifecycle_take(agent, &outcome->message)))
		plan.course = make_plan(agent, task, &plan, outcome);
	agent->only_compacts = task->compact;
	/* Stored now, as another program may run the session before the server's first run. */
	if (plan.course == SKIP)
		outcome->status = lifecycle_remember_profile(agent, &outcome->message);
	/* Tells a push that this run will take no message. */
	if (agent->has_session && plan.course != CONVERSE)
		presence_stop_taking(&agent->dir);
	if (plan.course != REFUSE && plan.course != SKIP && !halt_is_abort(&agent->halt)) {
		outcome->began =
			!lifecycle_begin(agent, plan.course == CONVERSE, &outcome->message);
		outcome->status = outcome->began ? outcome->status : EXIT_ERROR;
	}
	if (outcome->began && plan.course == CONVERSE)
		conversation_run(agent, &plan.prompt, outcome);
	else if (outcome->began && plan.course == COMPACT)
		compact(agent, task, outcome);
	if (outcome->status == EXIT_DEFERRED)
		conversation_report_waiting(agent, outcome);
	delivery_release(&plan.prompt);
	json_decref(plan.context);
	lifecycle_end(agent, outcome);
}
