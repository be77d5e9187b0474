/* A turn: a prompt, the runs and permission requests that follow from it, and its answer. */
#include "acp.h"
#include "message/message.h"
#include "json/scan.h"

/* Answers the prompt with a stop reason or, if that is NULL, with the failure. */
static void end_turn(struct editor_session *session, const char *reason, const char *failure)
{
	struct turn *turn = &session->turn;

	calls_fail_open(session);
	if (reason)
		wire_answer_new(turn->request_id, json_pack("{ss}", "stopReason", reason));
	else
		wire_refuse_new(turn->request_id, WIRE_FAILED, json_text(span_of(failure)));
	front_forget_waiting(&session->front);
	json_decref(turn->request_id);
	json_decref(turn->offer);
	*turn = (struct turn){ 0 };
}

void do_prompt(struct request *request)
{
	struct editor_session *session = request->session;

	if (session->turn.request_id) {
		request->code = WIRE_NOT_A_REQUEST;
		buf_add_text(
			&request->error,
			"the session is working on a prompt; wait for its answer, or cancel it");
		return;
	}
	json_t *message =
		prompt_to_message(json_object_get(request->params, "prompt"), &request->error);
	if (!message)
		return;
	request->code = WIRE_FAILED;
	front_refresh(&session->front, NULL);
	if (!front_request_new(&session->front, "prompt", json_pack("{s[o]}", "messages", message),
			       &request->error))
		return;
	session->turn = (struct turn){ json_incref(request->id), .expects_prompt = true };
	/* An editor can miss the list that follows the answer to session/new. */
	if (!session->has_prompted)
		choices_send_commands(session);
	session->has_prompted = true;
}

void do_cancel(struct request *request)
{
	struct editor_session *session = request->session;

	session->turn.is_cancelled = session->turn.request_id;
	if (session->front.waiting)
		end_turn(session, "cancelled", NULL);
	else if (session->turn.request_id)
		client_abort(&session->front.client, SIGINT);
	wire_answer_new(request->id, json_object());
}

/* A new request for pi-gate about the call that waits. `rules` are optional. */
static json_t *gate_request(const json_t *call, const json_t *rules)
{
	return json_pack("{s{sO} sO sO*}", "toolCall", "name", json_object_get(call, "toolName"),
			 "args", json_object_get(call, "args"), "rules", rules);
}

/* The first {label, rules} that a gate offers for the call that waits, or NULL. */
static json_t *find_offer(struct front *front)
{
	for (size_t i = 0; i < settings_count(&front->setup.settings, SET_GATE); i++) {
		const char *rules = settings_text_at(&front->setup.settings, SET_GATE, i);
		json_t *offer = front_ask_one_new(front, WORDS("pi-gate", "--offer", rules),
						  gate_request(front->waiting, NULL), NULL);

		if (json_object_get(offer, "rules"))
			return offer;
		json_decref(offer);
	}
	return NULL;
}

static void add_option_new(json_t *options, const char *id, const char *kind, json_t *name)
{
	json_array_append_new(options,
			      json_pack("{ss so ss}", "optionId", id, "name", name, "kind", kind));
}

/* It is the gate that remembers "always". Its label marks a key, as in [p]refix "git commit". */
static json_t *list_options(const struct editor_session *session)
{
	const json_t *call = session->front.waiting;
	const char *label = json_get_string(session->turn.offer, "label", "");
	const char *scope = json_member_is(call, "toolName", "bash") ? "command"
			    : json_object_get(json_object_get(call, "args"), "path")
				    ? "tool on this path"
				    : "tool";
	json_t *options = json_array();

	add_option_new(options, "allow_once", "allow_once", json_string("Allow"));
	if (settings_count(&session->front.setup.settings, SET_GATE))
		add_option_new(options, "allow_always", "allow_always",
			       json_textf("Always allow this %s", scope));
	if (strlen(label) > strlen("[p]"))
		add_option_new(options, "allow_wider", "allow_always",
			       json_textf("Always allow %c%s", label[1], label + strlen("[p]")));
	add_option_new(options, "reject_once", "reject_once", json_string("Reject"));
	return options;
}

/* Asks the editor about the first call that waits. False if there is none. */
static bool ask_permission(struct editor_session *session)
{
	if (!front_find_waiting(&session->front))
		return false;
	json_decref(session->turn.offer);
	session->turn.offer = find_offer(&session->front);
	wire_send_new(json_pack("{sI ss s{so so so}}", "id", session->front.waiting_id, "method",
				"session/request_permission", "params", "sessionId",
				json_text(span_of(session->id)), "toolCall",
				calls_show_waiting(session), "options", list_options(session)));
	return true;
}

static void remember_always(struct front *front, const json_t *rules)
{
	struct buf error = { 0 };

	if (!front_tell_new(front, WORDS("pi-gate", "--remember"),
			    gate_request(front->waiting, rules), &error))
		complain("%s; the answer holds only for this call", buf_text(&error));
	buf_release(&error);
}

void turn_take_permission(struct editor_session *session, const json_t *response)
{
	struct front *front = &session->front;
	const json_t *outcome = json_object_get(json_object_get(response, "result"), "outcome");
	const json_t *selected = json_member_is(outcome, "outcome", "selected") ? outcome : NULL;
	bool is_wider = session->turn.offer && json_member_is(selected, "optionId", "allow_wider");
	bool is_always = is_wider || json_member_is(selected, "optionId", "allow_always");
	bool allows = is_always || json_member_is(selected, "optionId", "allow_once");
	struct buf error = { 0 };

	if (json_member_is(outcome, "outcome", "cancelled")) {
		end_turn(session, "cancelled", NULL);
		return;
	}
	bool decided = front_decide(front, allows, "", &error);
	/* No event will tell of a sub-agent's call. */
	if (!allows && json_object_get(front->waiting, "sessionFile"))
		calls_update(session, json_get_string(front->waiting, "toolCallId", ""), "failed",
			     NULL);
	if (decided && is_always)
		remember_always(front,
				is_wider ? json_object_get(session->turn.offer, "rules") : NULL);
	session->turn.has_run = false;
	session->turn.reply_count = 0;
	if (!decided ||
	    (!ask_permission(session) && !front_request_new(front, "wake", NULL, &error)))
		end_turn(session, NULL, buf_text(&error));
	buf_release(&error);
}

/* NULL if the run failed: the protocol has no stop reason for that. */
static const char *stop_reason(const struct editor_session *session, int status)
{
	const struct settings *settings = &session->front.setup.settings;
	const struct turn *turn = &session->turn;

	if (turn->is_cancelled || status == EXIT_SIGNAL_BASE + SIGINT)
		return "cancelled";
	if (status == EXIT_OK && turn->has_run)
		return "end_turn";
	if (status == EXIT_ERROR && turn->was_cut_off)
		return "max_tokens";
	if (status == EXIT_BUDGET && settings_count(settings, SET_MAX_TURNS) &&
	    turn->reply_count >= settings_integer(settings, SET_MAX_TURNS))
		return "max_turn_requests";
	return NULL;
}

static void take_end_of_run(struct editor_session *session)
{
	const struct ending *ending = &session->front.client.ending;

	/* A server that exits while the editor is being asked is started again for the answer. */
	if (!session->turn.request_id || session->front.waiting)
		return;
	if (ending->status == EXIT_DEFERRED && !session->turn.is_cancelled &&
	    ask_permission(session))
		return;
	updates_measure(session);
	end_turn(session, stop_reason(session, ending->status),
		 ending->error.len ? ending->error.data : "the run did not finish");
}

static void take_event(struct editor_session *session, struct span record)
{
	struct turn *turn = &session->turn;
	struct span type = scan_member(record, "type");

	/* These two repeat whole messages. */
	if (!turn->request_id || scan_string_is(type, "turn_end") ||
	    scan_string_is(type, "agent_end"))
		return;
	json_t *event = json_parse(record, NULL), *message = json_object_get(event, "message");
	turn->has_run |= scan_string_is(type, "agent_settled");
	if (scan_string_is(type, "message_end") && json_member_is(message, "role", "assistant")) {
		turn->was_cut_off = json_member_is(message, "stopReason", "length");
		turn->reply_count += !message_failed(message);
	}
	updates_take_event(session, event);
	json_decref(event);
}

bool turn_attend(struct editor_session *session)
{
	enum client_news news;
	struct span event;
	bool moved = false;

	while (service_may_pass_on(session->turn.is_cancelled) &&
	       (news = client_next(&session->front.client, &event)) != CLIENT_WAIT) {
		if (news == CLIENT_EVENT)
			take_event(session, event);
		else
			take_end_of_run(session);
		moved = true;
	}
	return moved;
}

static void drain(void *context)
{
	struct editor_session *session = context;

	do
		session->turn.is_cancelled = true;
	while (turn_attend(session));
}

void turn_stop_server(struct editor_session *session)
{
	client_stop(&session->front.client, drain, session);
	end_turn(session, "cancelled", NULL);
}
