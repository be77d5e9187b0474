#include "turn.h"

#include "message/message.h"
#include "proc/toolkit_command.h"
#include "prompt.h"
#include "json/scan.h"

/* Steals the request. The server has no terminal, so a gate defers what it would ask about. */
static bool start_run_new(struct editor_session *session, json_t *request, struct buf *error)
{
	struct turn *turn = &session->turn;

	if (!front_serve(&session->front, true, 0, error)) {
		json_decref(request);
		return false;
	}
	session->front.client.server->quiet = false;
	turn->has_run = false;
	turn->reply_count = 0;
	client_request_new(&session->front.client, request);
	return true;
}

/* Answers the prompt with a stop reason or, if that is NULL, with the failure. */
static void end_turn(struct editor_session *session, const char *reason, const char *failure)
{
	struct turn *turn = &session->turn;

	updates_end_calls(&session->updates);
	if (reason)
		wire_answer_new(turn->request_id, json_pack("{ss}", "stopReason", reason));
	else
		wire_refuse(turn->request_id, WIRE_FAILED, "%s", failure);
	json_decref(turn->request_id);
	json_decref(turn->last_reply);
	json_decref(turn->question);
	*turn = (struct turn){ 0 };
}

void turn_begin(struct editor_session *session, const struct request *request)
{
	struct buf error = { 0 };

	if (session->turn.request_id || !request->id) {
		wire_refuse(
			request->id, WIRE_NOT_A_REQUEST,
			"the session is working on a prompt; wait for its answer, or cancel it");
		return;
	}
	json_t *message = prompt_to_message(json_object_get(request->params, "prompt"), &error);
	if (!message) {
		wire_refuse(request->id, WIRE_BAD_PARAMS, "%s", buf_text(&error));
		buf_release(&error);
		return;
	}
	session->turn.request_id = json_incref(request->id);
	session->updates.expects_prompt = true;
	front_refresh(&session->front, NULL);
	if (!start_run_new(session, json_pack("{ss s[o]}", "type", "prompt", "messages", message),
			   &error))
		end_turn(session, NULL, buf_text(&error));
	/* An editor can miss the list that follows the answer to session/new. */
	if (!session->has_prompted)
		session_send_commands(session);
	session->has_prompted = true;
	buf_release(&error);
}

void turn_cancel(struct editor_session *session, const struct request *request)
{
	session->turn.is_cancelled = session->turn.request_id;
	if (session->turn.question)
		end_turn(session, "cancelled", NULL);
	else if (session->turn.request_id)
		client_abort(&session->front.client, SIGINT);
	wire_answer_new(request->id, json_object());
}

static json_t *permission_option(const char *kind, const char *name)
{
	return json_pack("{ss ss ss}", "optionId", kind, "name", name, "kind", kind);
}

/* The editor shows a call's content with the question: any diff, and then why the call waits. */
static void add_reason(json_t *call, json_t *reason)
{
	if (!json_string_length(reason))
		return;
	json_set_default_new(call, "content", json_array());
	json_array_append_new(json_object_get(call, "content"),
			      json_pack("{ss s{ss sO}}", "type", "content", "content", "type",
					"text", "text", reason));
}

/* Asks the editor about the first call that waits. False if there is none. */
static bool ask_permission(struct editor_session *session)
{
	struct turn *turn = &session->turn;

	json_decref(turn->question);
	turn->question = front_ask_one(&session->front, WORDS("pi-ctl", "pending"), NULL);
	if (!turn->question)
		return false;
	const json_t *arguments = json_object_get(turn->question, "args");
	json_t *options = json_pack("[o]", permission_option("allow_once", "Allow"));
	/* It is the gate that remembers. */
	if (settings_count(&session->front.setup.settings, SET_GATE))
		json_array_append_new(
			options,
			permission_option("allow_always",
					  json_member_is(turn->question, "toolName", "bash")
						  ? "Always allow this command"
					  : json_object_get(arguments, "path")
						  ? "Always allow this tool on this path"
						  : "Always allow this tool"));
	json_array_append_new(options, permission_option("reject_once", "Reject"));
	json_t *call = json_deep_copy(updates_wait_for(&session->updates, turn->question));
	add_reason(call, json_object_get(turn->question, "reason"));
	turn->question_id =
		wire_ask_new("session/request_permission",
			     json_pack("{so so so}", "sessionId", json_text(span_of(session->id)),
				       "toolCall", call, "options", options));
	return true;
}

static void allow_always(struct editor_session *session, const json_t *call)
{
	struct list words = { 0 };
	struct buf input = { 0 }, error = { 0 };
	struct spawn how = { .group = session->front.helpers,
			     .env = session->front.setup.env.items,
			     .cwd = session->directory };

	list_add_words(&words, WORDS("pi-gate", "--remember"));
	json_add_new(&input,
		     json_pack("{s{sO} sO}", "toolCall", "name", json_object_get(call, "toolName"),
			       "args", json_object_get(call, "args")));
	if (toolkit_command_finish(toolkit_command_start(&words, how, &error), words.items[0],
				   buf_span(&input), NULL, NULL, &error))
		complain("%s; the answer holds only for this call", buf_text(&error));
	list_release(&words);
	buf_release(&input);
	buf_release(&error);
}

void turn_take_permission(struct editor_session *session, const json_t *response)
{
	const json_t *outcome = json_object_get(json_object_get(response, "result"), "outcome");
	const char *choice = json_member_is(outcome, "outcome", "selected")
				     ? json_get_string(outcome, "optionId", "")
				     : "";
	bool allows = is_one_of(choice, "allow_once|allow_always");
	struct buf error = { 0 };

	if (json_member_is(outcome, "outcome", "cancelled")) {
		end_turn(session, "cancelled", NULL);
		return;
	}
	bool decided = front_decide(&session->front, session->turn.question, allows, "", &error);
	if (!allows)
		updates_reject(&session->updates, session->turn.question);
	if (decided && !strcmp(choice, "allow_always"))
		allow_always(session, session->turn.question);
	if (!decided || (!ask_permission(session) &&
			 !start_run_new(session, json_pack("{ss}", "type", "wake"), &error)))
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
	if (status == EXIT_ERROR && json_member_is(turn->last_reply, "stopReason", "length"))
		return "max_tokens";
	if (status == EXIT_BUDGET && settings_count(settings, SET_MAX_TURNS) &&
	    turn->reply_count >= settings_integer(settings, SET_MAX_TURNS))
		return "max_turn_requests";
	return NULL;
}

static void take_end_of_run(struct editor_session *session)
{
	const struct ending *ending = &session->front.client.ending;
	struct turn *turn = &session->turn;

	/* A server that exits while the editor is being asked is started again for the answer. */
	if (!turn->request_id || turn->question)
		return;
	if (ending->status == EXIT_DEFERRED && !turn->is_cancelled && ask_permission(session))
		return;
	session_send_usage(session);
	end_turn(session, stop_reason(session, ending->status),
		 ending->error.len ? ending->error.data
				   : json_get_string(turn->last_reply, "errorMessage",
						     "the run did not finish"));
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
	turn->has_run |= json_member_is(event, "type", "agent_settled");
	if (json_member_is(event, "type", "message_end") &&
	    json_member_is(message, "role", "assistant")) {
		json_decref(turn->last_reply);
		turn->last_reply = json_incref(message);
		turn->reply_count += !message_failed(message);
	}
	updates_take_event(&session->updates, event);
	json_decref(event);
}

bool turn_attend(struct editor_session *session)
{
	enum client_news news;
	struct span event;
	bool moved = false;

	/* Stop reading the server while our output is full, unless it was cancelled and must drain.
	 */
	while ((session->turn.is_cancelled || !sink_is_full(&wire_out)) &&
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
