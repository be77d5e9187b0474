#include "agent.h"

#include <signal.h>

#include "agent/approval.h"
#include "json/scan.h"

#define DEFERRAL_QUESTION "Allow? [y]es, [n]o and why: "

static void forget_call(struct agent *agent)
{
	front_forget_waiting(agent->front);
	agent->asks_about_call = false;
}

bool agent_ask_about_call(struct agent *agent)
{
	json_t *shown = agent->asks_about_call ? json_incref(agent->front->waiting) : NULL;
	struct buf text = { 0 };

	agent->asks_about_call = front_find_waiting(agent->front);
	if (agent->asks_about_call && !json_equal(shown, agent->front->waiting)) {
		front_describe_waiting(agent->front, &text);
		screen_note(agent->screen, NOTE_QUESTION, buf_span(&text));
	}
	buf_release(&text);
	json_decref(shown);
	return agent->asks_about_call;
}

/* The server leads a session whose terminal we hold, so however we end, it gets SIGHUP. */
static bool reach_server(struct agent *agent)
{
	struct buf *error = screen_error(agent->screen);

	return (agent->question.terminal || question_open_terminal(&agent->question, error)) &&
	       front_serve(agent->front, agent->question.terminal, error);
}

/* See front_request_new(). */
static bool request_new(struct agent *agent, const char *type, json_t *members)
{
	forget_call(agent);
	if (reach_server(agent))
		return front_request_new(agent->front, type, members, NULL);
	json_decref(members);
	return false;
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

void agent_show_notices(struct agent *agent)
{
	struct buf said = { 0 };
	struct front_io io = { .notices = &said };

	front_run(agent->front, WORDS("pi-prompt", "--list"), io, NULL);
	/* With no request, pi-mcp reads its files and starts no server. */
	if (!settings_count(&agent->front->setup.settings, SET_NO_MCP))
		front_run(agent->front, WORDS("pi-mcp", "--setup"), io, NULL);
	json_decref(agent->notices);
	agent->notices = json_object();
	for (struct span rest = buf_span(&said), line; span_next_line(&rest, &line);) {
		line = without_program(line);
		if (!json_object_getn(agent->notices, line.data, line.len))
			screen_note(agent->screen, NOTE_QUESTION, line);
		json_object_setn_nocheck(agent->notices, line.data, line.len, json_true());
	}
	buf_release(&said);
}

void agent_retry(struct agent *agent)
{
	request_new(agent, "prompt", json_pack("{s:b}", "retry", true));
}

void agent_compact(struct agent *agent, const char *focus)
{
	request_new(agent, "compact", json_pack("{s:[o]}", "words", json_text(span_of(focus))));
}

bool agent_say(struct agent *agent, json_t *messages, bool later)
{
	bool queued = true;

	if (!agent_is_working(agent))
		return request_new(agent, "prompt", json_pack("{s:O}", "messages", messages));
	agent->seen.line_after_abort = agent->seen.abort;
	for (size_t i = 0; queued && i < json_array_size(messages); i++)
		queued = front_push(agent->front, json_array_get(messages, i), later,
				    screen_error(agent->screen));
	return queued;
}

void agent_go_on(struct agent *agent)
{
	if (agent_is_working(agent) || agent_ask_about_call(agent))
		return;
	if (agent->queued)
		request_new(agent, "wake", NULL);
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
		front_decide(agent->front, answer == APPROVAL_YES, buf_text(&objection),
			     screen_error(agent->screen));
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

static void take_message(struct agent *agent, const json_t *message)
{
	const json_t *model = agent->status->model, *inputs = json_object_get(model, "input");
	bool is_reply = json_member_is(message, "role", "assistant"), has_image = false;
	size_t index;
	json_t *block;

	meter_count(&agent->status->meter, json_object_get(message, "usage"), is_reply);
	if (!is_reply && !json_member_is(message, "role", "toolResult"))
		agent->seen.message = agent->seen.message_in_last_run = true;
	json_array_foreach (json_object_get(message, "content"), index, block)
		has_image |= json_member_is(block, "type", "image");
	if (has_image && !is_reply && inputs && !json_lists(inputs, "image"))
		screen_notef(
			agent->screen, NOTE_QUESTION,
			"%s takes no images, so it is not shown this one; /model chooses another",
			json_get_string(model, "id", "this model"));
}

static void show_settled(struct agent *agent)
{
	if (agent->settled.len)
		screen_event(agent->screen, buf_span(&agent->settled));
	buf_release(&agent->settled);
}

/* A run's closing line is held back until the server is idle or goes on. Otherwise the user would
 * see an agent that looks ready, and be told that it is working. */
static void take_event(struct agent *agent, struct span event)
{
	struct span type = scan_member(event, "type");

	if (scan_string_is(type, "message_update") || scan_string_is(type, "queue_update") ||
	    scan_string_is(type, "background_update")) {
		screen_event(agent->screen, event);
		return;
	}
	show_settled(agent);
	if (scan_string_is(type, "agent_settled"))
		buf_add(&agent->settled, event);
	else
		screen_event(agent->screen, event);
	forget_call(agent);
	if (!scan_string_is(type, "tool_execution_start"))
		question_overtake(&agent->question, agent->screen);
	if (scan_string_is(type, "message_end")) {
		json_t *message = json_parse(scan_member(event, "message"), NULL);

		take_message(agent, message);
		json_decref(message);
	}
	agent->seen.run = true;
	agent->seen.message_in_last_run &= !scan_string_is(type, "session");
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
	bool is_queued = ending->status == EXIT_BUSY;

	if (!messages || agent->seen.message)
		return;
	for (size_t i = 0; is_queued && i < json_array_size(messages); i++)
		front_push(agent->front, json_array_get(messages, i), false,
			   screen_error(agent->screen));
	screen_notef(
		agent->screen, NOTE_INFO, "%s",
		is_queued
			? "Another program has this session. Your message was queued for that run."
			: "Your message was not sent; Up recalls it.");
}

static void show_ending(struct agent *agent, const struct ending *ending)
{
	bool was_cut_short = agent->seen.run && !agent->settled.len;

	show_settled(agent);
	bool asks = ending->status == EXIT_DEFERRED && agent_ask_about_call(agent);
	/* A message for a busy session is queued, so nothing has failed. */
	bool is_queued = ending->status == EXIT_BUSY &&
			 (!ending->request || json_object_get(ending->request, "messages"));

	if (ending->error.len && !ending->error_is_in_events && !asks && !is_queued)
		screen_note(agent->screen, ending->status ? NOTE_ERROR : NOTE_INFO,
			    buf_span(&ending->error));
	question_withdraw(&agent->question, agent->screen);
	if (was_cut_short)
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
	if (seen.run) {
		recap_show_last(&agent->recap, 0);
		status_refresh(agent->status, NULL);
	}
	agent_show_queues(agent);
	bool is_news = agent->queued > was_queued && status != EXIT_BUSY &&
		       !agent->front->waiting && !agent_is_working(agent);
	if (is_news && seen.line_after_abort)
		request_new(agent, "wake", NULL);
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

void agent_follow(struct agent *agent)
{
	struct list entries;

	if (agent_is_working(agent) || !recap_look(&agent->recap, &entries))
		return;
	uint64_t stamp = agent->recap.stamp;
	/* Our own server may have begun a run, whose messages come as events. */
	screen_catch_up(agent->screen);
	agent_attend(agent);
	if (agent_is_working(agent)) {
		agent->recap.stamp = 0; /* the server may find nothing to do, so look again later */
	} else if (agent->recap.stamp == stamp) {
		bool has_news = recap_show_news(&agent->recap, &entries);

		status_refresh(agent->status, NULL);
		agent_show_queues(agent);
		if (has_news || agent->asks_about_call || !agent->front->waiting)
			agent_ask_about_call(agent);
	}
	list_release_with_items(&entries);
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
	show_settled(agent);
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
	if (agent_ask_about_call(agent) || !request_new(agent, "wake", NULL))
		return;
	while (agent_is_working(agent) && !agent->seen.run && clock_monotonic_ms() < deadline) {
		reactor_wait(deadline);
		agent_attend(agent);
	}
}
