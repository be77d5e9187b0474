#include "run/turn_end.h"

#include "agent/remembered.h"
#include "message/message.h"
#include "pi/mask.h"
#include "pi/secrets.h"
#include "session/exchange.h"
#include "tools/hook_reply.h"

bool turn_end_open(struct turn_end *end, bool has_new_prompt, struct buf *error)
{
	const char *command = settings_text(end->settings, SET_UNTIL);
	bool is_inherited = !strcmp(settings_origin(end->settings, SET_UNTIL), ORIGIN_KEPT);

	end->check_passed = end->stopped = end->continues = false;
	/* After a reset, a queued message is a new prompt too. */
	has_new_prompt |= !end->queues->transcript->session.length;
	if (has_new_prompt && is_inherited)
		command = NULL;
	if ((command || has_new_prompt) &&
	    !remember_for_prompt(end->dir, SET_UNTIL, command, error))
		return false;
	if (!command)
		return true;
	struct stage *stage = chain_add(&end->until);

	stage_init_toolkit(stage, &end->halt->host, "--until hook", "pi-until", true);
	list_add_words(&stage->argv, WORDS("--", stage_take_profile(stage, command)));
	sandbox_confine(end->sandbox, &end->until);
	return true;
}

/* Asks one hook, and adds its "continue" to `messages`. Returns whether the hook let the run end.
 */
static bool ask(struct turn_end *end, struct stage *hook, json_t *request, json_t *messages)
{
	struct buf error = { 0 };
	json_t *answer = hook_ask(hook, HOOK_STOP_AFTER_TURN, request, &error);

	if (json_object_get(answer, "continue") || json_object_get(answer, "fail")) {
		secrets_load(); /* the text may quote a command's output */
		mask_json(answer);
	}
	struct span text = json_span(json_object_get(answer, "continue"));

	if (!answer)
		halt_fail(end->halt, &error);
	if (text.len) {
		const char *source = hook == end->until.stages ? "check" : "hook";

		json_array_append_new(messages,
				      message_notice_new(source, message_text_content(text)));
		json_object_del(request, "wouldStop");
	}
	buf_add(&end->failure, json_span(json_object_get(answer, "fail")));
	end->stopped = json_get_flag(answer, "stop");
	bool lets_run_end = answer && !text.len && !end->failure.len;
	json_decref(answer);
	return lets_run_end;
}

static bool is_decided(const struct turn_end *end)
{
	return end->stopped || end->failure.len || halt_is_stopping(end->halt);
}

/* A check may change files, as a call does, and undo takes those changes back too. */
static void ask_check(struct turn_end *end, json_t *request, json_t *messages)
{
	struct events *events = end->queues->events;

	if (!json_get_flag(request, "wouldStop")) {
		ask(end, end->until.stages, request, messages);
		return;
	}
	checkpoint_add_call(end->checkpoint, "until", NULL);
	checkpoint_before_calls(end->checkpoint);
	events_emit_new(events, json_pack("{s:s}", "type", "check_start"));
	end->check_passed = ask(end, end->until.stages, request, messages);
	events_emit_new(events,
			json_pack("{s:s, s:b}", "type", "check_end", "passed", end->check_passed));
	checkpoint_after_calls(end->checkpoint);
}

/* Asks the check, and then the first `hook_count` of the user's hooks. Steals request. */
static void ask_all_new(struct turn_end *end, json_t *request, size_t hook_count)
{
	struct delivery delivery = { .queue = QUEUE_STEER, .messages = json_array() };

	if (end->until.count && !is_decided(end))
		ask_check(end, request, delivery.messages);
	for (size_t i = 0; i < hook_count && !is_decided(end); i++)
		ask(end, &end->hooks->stop_after_turn.stages[i], request, delivery.messages);
	json_decref(request);
	spending_settle(end->spending);

	end->continues = json_array_size(delivery.messages) && !is_decided(end);
	if (!end->continues) {
		delivery_release(&delivery);
		return;
	}
	answer_forget(end->answer);
	if (budget_is_spent(end->budget)) /* for the run that goes on */
		queues_deliver(end->queues, &delivery);
	else
		queues_put_back(end->queues, &delivery);
}

bool turn_end_says_stop(struct turn_end *end, json_t *reply, json_t *results, long turn)
{
	const struct hooks *hooks = end->hooks;
	const struct answer *answer = end->answer;

	end->check_passed = end->stopped = end->continues = false;
	if (hooks->deferred)
		return true;
	if (halt_is_stopping(end->halt))
		return false;
	bool schema_stops = answer_ends_loop(end->answer, reply, results);
	bool model_is_done = answer->parameters ? answer->value != NULL : !hooks->has_results;
	bool is_asked = end->until.count || hooks->stop_after_turn.count;
	bool would_stop = is_asked && model_is_done && !queues_would_go_on(end->queues);

	ask_all_new(end,
		    json_pack("{s:O, s:O, s:I, s:o*}", "message", reply, "toolResults", results,
			      "turn", (json_int_t)turn, "wouldStop",
			      would_stop ? json_true() : NULL),
		    hooks->stop_after_turn.count);
	if (halt_is_stopping(end->halt))
		return false;
	if (!hooks->has_results && (!model_is_done || turn_end_owes_check(end) ||
				    background_is_due(end->queues->background)))
		exchange_keep_open(&end->queues->transcript->session);
	return is_decided(end) || budget_is_spent(end->budget) || (schema_stops && !end->continues);
}

bool turn_end_owes_check(const struct turn_end *end)
{
	return end->until.count && !end->check_passed;
}

bool turn_end_check_now(struct turn_end *end)
{
	ask_all_new(end, json_pack("{s:b}", "wouldStop", true), 0);
	return end->continues || end->halt->failure.len;
}

void turn_end_close(struct turn_end *end, bool succeeded)
{
	struct buf error = { 0 };

	if (end->until.count && end->check_passed && succeeded &&
	    !remember_for_prompt(end->dir, SET_UNTIL, NULL, &error))
		complain("the next run will repeat the check of --until: %s", error.data);
	buf_release(&error);
	chain_dismiss(&end->until);
	buf_release(&end->failure);
}
