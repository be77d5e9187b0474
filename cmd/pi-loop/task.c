#include "task.h"

#include <stdlib.h>
#include <unistd.h>

#include "conversation.h"
#include "lifecycle.h"
#include "message/message.h"
#include "run/prompt.h"
#include "run_note.h"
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
		if (error->len || prompter_expand_message(&agent->prompter, message, error) < 0)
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
	int result = 0;

	for (size_t i = from; i < json_array_size(messages) && result == 0; i++) {
		buf_clear(&text);
		json_add(&text, json_array_get(messages, i));
		result = session_add_message(session, buf_span(&text), NULL, error);
	}
	buf_release(&text);
	return result < 0 || open_calls_close(session, &agent->dir, error) < 0 ? EXIT_ERROR
									       : EXIT_OK;
}

/* A reply that no model gave: it marks an abort during a tool, or the end of a budget. */
static bool is_interruption(const struct session *session, const json_t *reply)
{
	return json_member_is(reply, "errorMessage", OUT_OF_BUDGET_REPLY) ||
	       (json_member_is(reply, "stopReason", "aborted") &&
		!json_array_size(json_object_get(reply, "content")) && session->length > 1 &&
		session_at(session, session->length - 2)->role == ROLE_TOOL_RESULT);
}

static json_t *last_message(const struct agent *agent)
{
	const struct session *session = &agent->transcript.session;

	return session->length ? session_message(session, session->length - 1) : NULL;
}

/* `finishing` also drops a reply that was cut off. */
static void drop_failed_replies(struct agent *agent, bool retrying, bool finishing)
{
	for (bool drops = true; drops && !halt_has_come(&agent->halt);) {
		json_t *last = last_message(agent);

		drops = (finishing && json_member_is(last, "stopReason", "length")) ||
			(message_failed(last) &&
			 (retrying || is_interruption(&agent->transcript.session, last)));
		if (drops)
			transcript_drop_last(&agent->transcript);
		json_decref(last);
	}
}

static bool has_queued(const struct agent *agent)
{
	return spool_count_messages(&agent->dir) != 0;
}

/* If so, gives the outcome the stored answer. */
static bool is_finished(struct agent *agent, struct outcome *outcome)
{
	json_t *last = last_message(agent);
	struct buf text = { 0 };
	bool finished = json_member_is(last, "role", "assistant") && !message_failed(last) &&
			!json_member_is(last, "stopReason", "length");

	answer_recall(&agent->answer, &agent->transcript.session);
	finished = agent->answer.parameters ? agent->answer.value != NULL
					    : finished || run_note_says_finished(agent);
	if (agent->answer.value)
		json_add(&text, agent->answer.value);
	else
		message_add_text(&text, last);
	if (finished)
		outcome->answer = json_text(buf_span(&text));
	json_decref(agent->answer.value);
	agent->answer.value = NULL;
	buf_release(&text);
	json_decref(last);
	return finished;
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
	    settings_count(&agent->config->flags, "directory"))
		return CONVERSE;
	buf_printf(&outcome->message,
		   "the calls that wait were made in %s; go on from there, or choose a directory "
		   "with -C",
		   there);
	return refuse(outcome, EXIT_USAGE);
}

/* Without a prompt, the model answers the transcript's end or a queued message. */
static enum course plan_to_continue(struct agent *agent, bool retrying, bool finishing,
				    struct plan *plan, struct outcome *outcome)
{
	if (json_array_size(agent->open_calls.pending))
		return report(outcome, EXIT_DEFERRED);
	if (budget_is_spent(&agent->budget))
		return report(outcome, EXIT_BUDGET);
	if (agent->open_calls.wait)
		return plan_to_take_up(agent, outcome);
	drop_failed_replies(agent, retrying || finishing, finishing);
	const struct entry *last = transcript_last(&agent->transcript);
	if ((last && last->role != ROLE_ASSISTANT) ||
	    queues_take_next(&agent->queues, &plan->prompt) || halt_has_come(&agent->halt))
		return CONVERSE;
	if (!answer_is_owed(&agent->answer, &agent->transcript.session))
		return refuse_to_continue(last, outcome);
	plan->prompt.messages = json_pack("[o]", answer_correction(&agent->answer));
	return CONVERSE;
}

static enum course plan_to_finish(struct agent *agent, struct plan *plan, struct outcome *outcome)
{
	if (agent->open_calls.wait || !is_finished(agent, outcome))
		return plan_to_continue(agent, true, true, plan, outcome);
	outcome->is_finished = true;
	if (!queues_take_next(&agent->queues, &plan->prompt) && !halt_has_come(&agent->halt))
		return report(outcome, EXIT_OK);
	outcome_release(outcome);
	return budget_is_spent(&agent->budget) ? report(outcome, EXIT_BUDGET) : CONVERSE;
}

static bool was_cut_off(const json_t *last_run)
{
	const json_t *status = json_object_get(last_run, "status");

	return json_is_null(status) || json_integer_value(status) == EXIT_SIGNAL_BASE + SIGTERM;
}

static enum course plan_if_due(struct agent *agent, enum occasion occasion, struct plan *plan,
			       struct outcome *outcome)
{
	if (json_array_size(agent->open_calls.pending))
		return SKIP;
	bool resumes = occasion == TASK_ON_STARTUP && was_cut_off(agent->last_run) &&
		       transcript_last(&agent->transcript) && !is_finished(agent, outcome);

	outcome_release(outcome);
	if (agent->open_calls.wait || resumes)
		return plan_to_continue(agent, resumes, resumes, plan, outcome);
	/* In a conversation, a follow-up waits for the answer that a hook's stop left open. */
	const struct entry *last = transcript_last(&agent->transcript);
	if (agent->config->requests && last && last->role == ROLE_TOOL_RESULT && has_queued(agent))
		return plan_to_continue(agent, false, false, plan, outcome);
	if (!(has_queued(agent) || settings_count(&agent->setup.settings, "queue-cmd")) ||
	    (!queues_take_next(&agent->queues, &plan->prompt) && !halt_has_come(&agent->halt)))
		return SKIP;
	return budget_is_spent(&agent->budget) ? report(outcome, EXIT_BUDGET) : CONVERSE;
}

static bool ends_in_a_reply(const json_t *messages)
{
	return json_member_is(json_array_get(messages, json_array_size(messages) - 1), "role",
			      "assistant");
}

/* A new prompt, or context that stands for one, denies the calls that wait. */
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
		return plan_to_continue(agent, task->retry, task->finish, plan, outcome);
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
				     : plan_to_continue(agent, task->retry, false, plan, outcome);
	/* Or the corrected command would add its context a second time. */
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
	/* The prompt comes after the context, so with no more than that it has yet to be sent. */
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
	/* A server may wait long for its first message, and other runs come meanwhile. */
	if (plan.course == SKIP)
		outcome->status = lifecycle_remember_profile(agent, &outcome->message);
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
