#include "agent.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/approval.h"
#include "base/dirs.h"
#include "base/utf8.h"
#include "proc/toolkit_command.h"
#include "json/scan.h"

#define DEFERRAL_QUESTION "Allow? [y]es, [n]o and why: "

static void forget_call(struct agent *agent)
{
	json_decref(agent->deferred);
	agent->deferred = NULL;
	agent->asks_about_call = false;
}

bool agent_ask_about_call(struct agent *agent)
{
	json_t *call = front_ask_one(agent->front, WORDS("pi-ctl", "pending"), NULL);
	const json_t *arguments = json_object_get(call, "args");
	struct buf text = { 0 };

	if (call && !(agent->asks_about_call && json_equal(call, agent->deferred))) {
		approval_add_preview(&text, json_get_string(call, "toolName", ""), arguments,
				     json_get_string(arguments, "path", NULL));
		utf8_add_printable(&text, json_span(json_object_get(call, "reason")));
		screen_note(agent->screen, NOTE_QUESTION, buf_span(&text));
	}
	buf_release(&text);
	forget_call(agent);
	agent->deferred = call;
	return agent->asks_about_call = call;
}

/* The server leads a session whose terminal we hold, so however we end, it gets SIGHUP. */
static bool reach_server(struct agent *agent)
{
	struct buf *error = screen_error(agent->screen);

	return (agent->question.terminal || question_open_terminal(&agent->question, error)) &&
	       front_serve(agent->front, false, agent->question.terminal, error);
}

static bool request_new(struct agent *agent, json_t *request)
{
	bool reached = reach_server(agent);

	forget_call(agent);
	if (reached)
		client_request_new(&agent->front->client, request);
	else
		json_decref(request);
	return reached;
}

void agent_start(struct agent *agent)
{
	reach_server(agent);
	agent_ask_about_call(agent);
}

/* A line of stderr without the name of the program that wrote it. */
static struct span without_program(struct span line)
{
	const char *colon = span_starts_with(line, "pi-") ? span_find(line, span_of(": ")) : NULL;

	return colon ? span_from(line, (size_t)(colon - line.data) + strlen(": ")) : line;
}

/* Shows what the program says on stderr, a line each, but for what was shown before. */
static void show_notices_of(struct agent *agent, const char *const command[], unsigned traits)
{
	struct buf said = { 0 }, ignored = { 0 };
	struct list words = { 0 };
	struct span line;

	list_add_words(&words, command);
	settings_add_flags(&agent->front->setup.settings, traits, &words);
	toolkit_command_finish(front_start(agent->front, &words, &ignored), command[0], NO_SPAN,
			       NULL, &said, &ignored);
	for (struct span rest = buf_span(&said); span_next_line(&rest, &line);) {
		line = without_program(line);
		if (!json_object_getn(agent->notices, line.data, line.len))
			screen_note(agent->screen, NOTE_QUESTION, line);
		json_object_setn_nocheck(agent->notices, line.data, line.len, json_true());
	}
	list_release(&words);
	buf_release(&said);
	buf_release(&ignored);
}

void agent_show_notices(struct agent *agent)
{
	char *servers = dirs_pi("mcp.json");
	bool has_servers =
		(servers && access(servers, F_OK) == 0) || access(".pi/mcp.json", F_OK) == 0;

	json_decref(agent->notices);
	agent->notices = json_object();
	show_notices_of(agent, WORDS("pi-prompt", "--list"), SETTING_PROMPT);
	/* With no request, pi-mcp reads its files and starts no server. */
	if (has_servers && !settings_count(&agent->front->setup.settings, SET_NO_MCP))
		show_notices_of(agent, WORDS("pi-mcp", "--setup"), 0);
	free(servers);
}

void agent_retry(struct agent *agent)
{
	request_new(agent, json_pack("{s:s, s:b}", "type", "prompt", "retry", true));
}

void agent_compact(struct agent *agent, const char *focus)
{
	request_new(agent, json_pack("{s:s, s:[o]}", "type", "compact", "words",
				     json_text(span_of(focus))));
}

bool agent_say(struct agent *agent, json_t *messages, bool later)
{
	bool queued = true;

	if (!agent_is_working(agent))
		return request_new(agent,
				   json_pack("{s:s, s:O}", "type", "prompt", "messages", messages));
	agent->seen.line_after_abort = agent->seen.abort;
	for (size_t i = 0; queued && i < json_array_size(messages); i++)
		queued = front_push(agent->front, json_array_get(messages, i), later,
				    screen_error(agent->screen));
	return queued;
}

static bool has_own_queue_stage(const struct agent *agent)
{
	return settings_count(&agent->front->setup.settings, SET_QUEUE_CMD);
}

/* Another queue stage may never look where our messages are, so then they become a prompt. */
static void send_queued(struct agent *agent)
{
	if (!has_own_queue_stage(agent)) {
		request_new(agent, json_pack("{s:s}", "type", "wake"));
		return;
	}
	if (!reach_server(agent))
		return;
	json_t *items =
		front_clear(agent->front, WORDS("pi-queue", "clear"), screen_error(agent->screen));
	json_t *messages = json_array();

	for (size_t i = 0; i < json_array_size(items); i++)
		json_array_append(messages, json_object_get(json_array_get(items, i), "message"));
	if (json_array_size(messages))
		request_new(agent, json_pack("{s:s, s:O, s:b}", "type", "prompt", "messages",
					     messages, "queued", true));
	json_decref(messages);
	json_decref(items);
}

void agent_go_on(struct agent *agent)
{
	if (agent_is_working(agent) || agent_ask_about_call(agent))
		return;
	if (agent->queued)
		send_queued(agent);
	else
		reach_server(agent);
}

void agent_abort(struct agent *agent)
{
	agent->seen.abort = true;
	agent->seen.line_after_abort = false;
	agent->question.unanswered = false;
	question_withdraw(&agent->question, agent->screen);
	client_abort(&agent->front->client, SIGINT);
}

struct span agent_question(const struct agent *agent)
{
	if (agent->question.open)
		return agent->question.said.len ? buf_span(&agent->question.said) : span_of("? ");
	return agent->asks_about_call ? span_of(DEFERRAL_QUESTION) : NO_SPAN;
}

static void decide_call(struct agent *agent, const char *line)
{
	struct buf objection = { 0 };
	enum approval answer = approval_understand(line, &objection);

	screen_notef(agent->screen, NOTE_QUESTION, DEFERRAL_QUESTION "%s", line);
	if (answer == APPROVAL_YES || answer == APPROVAL_NO)
		front_decide(agent->front, agent->deferred, answer == APPROVAL_YES,
			     buf_text(&objection), screen_error(agent->screen));
	buf_release(&objection);
}

void agent_answer(struct agent *agent, const char *line)
{
	if (agent->question.open) {
		question_answer(&agent->question, agent->screen, span_of(line));
		return;
	}
	if (!span_trim(span_of(line)).len) {
		agent->asks_about_call = false;
		screen_notef(agent->screen, NOTE_INFO,
			     "The call waits; Enter asks again, a message refuses it.");
		return;
	}
	decide_call(agent, line);
	agent_start(agent);
}

static void warn_of_unseen_images(struct agent *agent, struct span message)
{
	const json_t *model = agent->status->model, *inputs = json_object_get(model, "input");

	if (!inputs || json_lists(inputs, "image") || !span_find(message, span_of("\"image\"")))
		return;
	json_t *parsed = json_parse(message, NULL), *block;
	bool has_image = false;
	size_t index;
	json_array_foreach (json_object_get(parsed, "content"), index, block)
		has_image |= json_member_is(block, "type", "image");
	if (has_image)
		screen_notef(
			agent->screen, NOTE_QUESTION,
			"%s takes no images, so it is not shown this one; /model chooses another",
			json_get_string(model, "id", "this model"));
	json_decref(parsed);
}

static void take_event(struct agent *agent, struct span event)
{
	struct span type = scan_member(event, "type");

	screen_event(agent->screen, event);
	if (scan_string_is(type, "message_update") || scan_string_is(type, "queue_update") ||
	    scan_string_is(type, "background_update"))
		return;
	forget_call(agent);
	if (!scan_string_is(type, "tool_execution_start"))
		question_overtake(&agent->question, agent->screen);
	if (scan_string_is(type, "message_end")) {
		struct span message = scan_member(event, "message");
		struct span role = scan_member(message, "role");
		bool is_reply = scan_string_is(role, "assistant");

		if (!is_reply && !scan_string_is(role, "toolResult"))
			agent->seen.message = agent->seen.message_in_last_run = true;
		if (!is_reply)
			warn_of_unseen_images(agent, message);
		status_count(agent->status, scan_member(message, "usage"), is_reply);
	}
	agent->seen.run = true;
	agent->seen.message_in_last_run &= !scan_string_is(type, "session");
	agent->seen.settled = scan_string_is(type, "agent_settled");
}

static void show_complaints(struct agent *agent)
{
	struct buf *said =
		agent->front->client.server ? &agent->front->client.server->stderr_tail : NULL;

	for (const char *end; said && (end = memchr(buf_text(said), '\n', said->len));) {
		size_t len = (size_t)(end - said->data);
		struct span line = { said->data, len }, notice = without_program(line);

		if (!json_object_getn(agent->notices, notice.data, notice.len))
			screen_note(agent->screen, NOTE_INFO, line);
		buf_drop_front(said, len + 1);
	}
}

void agent_show_queues(struct agent *agent)
{
	json_t *update = front_describe_queues(agent->front, NULL);

	agent->queued = json_array_size(json_object_get(update, "steering")) +
			json_array_size(json_object_get(update, "followUp"));
	screen_event_new(agent->screen, update);
}

static void keep_refused_prompt(struct agent *agent, const struct ending *ending)
{
	const json_t *messages = json_object_get(ending->request, "messages");
	bool was_queued = json_get_flag(ending->request, "queued");

	if (!messages || agent->seen.message)
		return;
	for (size_t i = 0;
	     (was_queued || ending->status == EXIT_BUSY) && i < json_array_size(messages); i++)
		front_push(agent->front, json_array_get(messages, i), false,
			   screen_error(agent->screen));
	if (!was_queued)
		screen_notef(agent->screen, NOTE_INFO, "%s",
			     ending->status == EXIT_BUSY
				     ? "Another program has this session. Your message was queued "
				       "for that run."
				     : "Your message was not sent; Up recalls it.");
}

static void show_ending(struct agent *agent, const struct ending *ending)
{
	bool asks = ending->status == EXIT_DEFERRED && agent_ask_about_call(agent);
	/* A message for a busy session is queued, so nothing has failed. */
	bool is_queued = ending->status == EXIT_BUSY &&
			 (!ending->request || json_object_get(ending->request, "messages"));

	if (ending->error.len && !ending->error_is_in_events && !asks && !is_queued)
		screen_note(agent->screen, ending->status ? NOTE_ERROR : NOTE_INFO,
			    buf_span(&ending->error));
	question_withdraw(&agent->question, agent->screen);
	if (agent->seen.run && !agent->seen.settled)
		screen_event(agent->screen, span_of("{\"type\":\"agent_settled\"}"));
	keep_refused_prompt(agent, ending);
}

static void take_idle(struct agent *agent)
{
	int status = agent->front->client.ending.status;
	struct seen seen = agent->seen;
	size_t was_queued = seen.run || agent->front->client.ending.request ? 0 : agent->queued;

	show_ending(agent, &agent->front->client.ending);
	agent->seen = (struct seen){ 0 };
	if (!agent->front->client.server)
		question_close_terminal(&agent->question, agent->screen);
	if (seen.run)
		status_refresh(agent->status, agent->front, NULL);
	agent_show_queues(agent);
	bool is_news = agent->queued > was_queued && status != EXIT_BUSY && !agent->deferred &&
		       !agent_is_working(agent);
	if (is_news && (seen.line_after_abort || (!status && has_own_queue_stage(agent))))
		send_queued(agent);
	else if (is_news && (status || !seen.message_in_last_run))
		screen_notef(agent->screen, NOTE_INFO,
			     "Enter sends what is queued; /queue clear drops it.");
}

static enum client_news next_news(struct agent *agent)
{
	enum client_news news = CLIENT_WAIT;
	struct span event;

	while (!screen_is_behind(agent->screen) &&
	       (news = client_next(&agent->front->client, &event)) == CLIENT_EVENT)
		take_event(agent, event);
	question_show(&agent->question, agent->screen);
	show_complaints(agent);
	return news;
}

void agent_attend(struct agent *agent)
{
	while (next_news(agent) == CLIENT_IDLE)
		take_idle(agent);
}

static void show_last_events(void *context)
{
	struct agent *agent = context;

	while (next_news(agent) == CLIENT_IDLE)
		continue;
	if (agent->front->client.server)
		screen_draw(agent->screen,
			    (struct prompt){ .label = span_of(""), .text = span_of("") }, NO_SPAN);
}

void agent_stop(struct agent *agent)
{
	client_stop(&agent->front->client, show_last_events, agent);
	question_close_terminal(&agent->question, agent->screen);
	forget_call(agent);
	agent->seen = (struct seen){ 0 };
	agent->queued = 0;
	screen_event(agent->screen, span_of("{\"type\":\"background_update\"}"));
}

/* With nothing to do, a wake only stores the guards. That is waited for, or the user's next command
 * would find the agent busy. */
void agent_restart(struct agent *agent)
{
	int64_t deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;

	agent_stop(agent);
	if (agent_ask_about_call(agent) || !request_new(agent, json_pack("{s:s}", "type", "wake")))
		return;
	while (agent_is_working(agent) && !agent->seen.run && clock_monotonic_ms() < deadline) {
		reactor_wait(deadline);
		agent_attend(agent);
	}
}
