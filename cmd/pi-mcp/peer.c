#include "peer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/utf8.h"

enum { METHOD_NOT_FOUND = -32601, QUOTATION_MAX = 4096, STRAY_MAX = 200, ROUNDS_MAX = 20 };

static int64_t deadline_after(double seconds)
{
	return seconds > 0 ? clock_monotonic_ms() + clock_ms_of(seconds) : NEVER;
}

static void send_new(struct peer *peer, json_t *message, json_t *schema)
{
	json_object_set_new(message, "jsonrpc", json_string("2.0"));
	if (peer->link)
		peer->transport->send(peer->link, message, schema);
	json_decref(message);
}

/* The id is a double, since some servers send every number back as a real. */
static struct request *find(const struct peer *peer, double id)
{
	struct request *request = peer->requests;

	while (request && (double)request->id != id)
		request = request->next;
	return request;
}

/* Others send it back as a string. */
static struct request *find_by_member(const struct peer *peer, const json_t *object,
				      const char *key)
{
	const json_t *id = json_object_get(object, key);

	return find(peer, json_is_string(id) ? strtod(json_string_value(id), NULL)
					     : json_number_value(id));
}

static void settle(struct peer *peer, struct request *request, struct span error)
{
	struct request **place = &peer->requests;

	while (*place && *place != request)
		place = &(*place)->next;
	*place = request->next;
	request->open = false;
	buf_add(&request->error, error);
	if (peer->link && peer->transport->forget)
		peer->transport->forget(peer->link, request->id);
}

void peer_connect(struct peer *peer)
{
	buf_clear(&peer->down_reason);
	peer->link = peer->transport->open(peer->config, &peer->down_reason);
}

void peer_drop(struct peer *peer, struct span reason)
{
	buf_clear(&peer->down_reason);
	buf_add(&peer->down_reason, reason);
	if (peer->link)
		peer->transport->close(peer->link);
	peer->link = NULL;
	while (peer->requests)
		settle(peer, peer->requests, buf_span(&peer->down_reason));
}

json_t *peer_client_info(void)
{
	return json_pack("{ss ss}", "name", "pi-mcp", "version", PI_VERSION);
}

static bool fills_in_forms(const struct peer *peer)
{
	return json_member_is(peer->config->entry, "elicitation", "defaults");
}

json_t *peer_capabilities(const struct peer *peer)
{
	return fills_in_forms(peer) ? json_pack("{s{s{}}}", "elicitation", "form") : json_object();
}

static void add_meta(json_t *params, const struct link *link, const struct request *request)
{
	json_t *meta = json_object();

	if (request->on_progress)
		json_object_set_new(meta, "progressToken", json_integer(request->id));
	if (link && link->stateless)
		json_object_update_new(
			meta, json_pack("{ss so s{}}", "io.modelcontextprotocol/protocolVersion",
					link->version, "io.modelcontextprotocol/clientInfo",
					peer_client_info(),
					"io.modelcontextprotocol/clientCapabilities"));
	if (json_object_size(meta))
		json_object_set(params, "_meta", meta);
	json_decref(meta);
}

static void send_request(struct peer *peer, struct request *request)
{
	request->id = ++peer->last_id;
	request->deadline = deadline_after(peer->config->timeouts.silence_s);
	add_meta(request->params, peer->link, request);
	send_new(peer,
		 json_pack("{sI ss sO}", "id", request->id, "method", request->method, "params",
			   request->params),
		 request->schema);
}

void peer_ask(struct peer *peer, struct request *request, const char *method, json_t *params,
	      json_t *schema)
{
	request_release(request);
	*request = (struct request){
		.open = true,
		.schema = json_incref(schema),
		.on_progress = request->on_progress,
		.method = method,
		.params = params,
		.last_deadline = deadline_after(peer->config->timeouts.total_s),
		.next = peer->requests,
	};
	peer->requests = request;
	send_request(peer, request);
	if (!peer->link)
		settle(peer, request, buf_span(&peer->down_reason));
}

void peer_tell(struct peer *peer, const char *method, json_t *params)
{
	send_new(peer, json_pack("{ss so*}", "method", method, "params", params), NULL);
}

void peer_cancel(struct peer *peer, struct request *request, const char *reason)
{
	/* The specification forbids cancelling this one. */
	if (strcmp(request->method, "initialize") != 0)
		peer_tell(peer, "notifications/cancelled",
			  json_pack("{sI ss}", "requestId", request->id, "reason", reason));
	settle(peer, request, span_of(reason));
}

void peer_withdraw(struct peer *peer, struct request *request)
{
	if (request->open)
		settle(peer, request, NO_SPAN);
}

/* A stateless server may hand back its state, to have the request sent again with it. */
static bool continue_request(struct peer *peer, struct request *request, const json_t *result)
{
	json_t *state = json_object_get(result, "requestState");

	if (!json_member_is(result, "resultType", "input_required") || !json_is_string(state) ||
	    json_object_size(json_object_get(result, "inputRequests")) ||
	    request->rounds++ == ROUNDS_MAX)
		return false;
	if (peer->transport->forget)
		peer->transport->forget(peer->link, request->id);
	json_object_set(request->params, "requestState", state);
	send_request(peer, request);
	return true;
}

static void take_response(struct peer *peer, const json_t *response)
{
	struct request *request = find_by_member(peer, response, "id");
	json_t *result = json_object_get(response, "result");
	json_t *error = json_object_get(response, "error");
	struct buf words = { 0 };

	if (!request || continue_request(peer, request, result))
		return;
	if (error && !json_is_null(error)) {
		const char *message = json_is_string(error) ? json_string_value(error)
							    : json_get_string(error, "message", "");
		const json_t *data = json_object_get(error, "data");

		buf_printf(&words, "refused %s with error %lld: ", request->method,
			   json_get_integer(error, "code", 0));
		buf_add_text(&words, message);
		if (data && !json_is_null(data)) {
			buf_add_char(&words, ' ');
			json_add(&words, data);
		}
		request->refused = true;
	} else if (request->rounds > ROUNDS_MAX) {
		buf_printf(&words, "had %s sent again %d times without finishing it",
			   request->method, ROUNDS_MAX);
	} else if (strcmp(json_get_string(result, "resultType", "complete"), "complete") != 0) {
		buf_printf(&words, "answered %s with '%.40s', which pi-mcp does not support",
			   request->method, json_get_string(result, "resultType", ""));
	} else if (json_is_object(result)) {
		request->result = json_incref(result);
	} else {
		buf_printf(&words, "answered %s without a result", request->method);
	}
	settle(peer, request, utf8_head(buf_span(&words), QUOTATION_MAX));
	buf_release(&words);
}

static void take_progress(struct peer *peer, const json_t *params)
{
	struct request *request = find_by_member(peer, params, "progressToken");

	if (!request || !request->on_progress)
		return;
	request->deadline = deadline_after(peer->config->timeouts.silence_s);
	request->on_progress(request, params);
}

/* Nobody is there to ask, so a form is accepted only if its defaults complete it. */
static json_t *fill_in_form(const json_t *form)
{
	const json_t *required = json_object_get(form, "required");
	json_t *content = json_object(), *field;
	bool is_complete = form;
	const char *name;

	json_object_foreach (json_object_get(form, "properties"), name, field)
		json_object_set(content, name, json_object_get(field, "default"));
	for (size_t i = 0; i < json_array_size(required); i++)
		is_complete &=
			!!json_object_get(content, json_string_value(json_array_get(required, i)));
	if (is_complete && json_object_size(content))
		return json_pack("{ss so}", "action", "accept", "content", content);
	json_decref(content);
	return json_pack("{ss}", "action", "decline");
}

static void answer(struct peer *peer, const json_t *question)
{
	const json_t *form =
		json_object_get(json_object_get(question, "params"), "requestedSchema");
	json_t *reply;

	if (json_member_is(question, "method", "ping"))
		reply = json_pack("{s{}}", "result");
	else if (json_member_is(question, "method", "elicitation/create") && fills_in_forms(peer))
		reply = json_pack("{so}", "result", fill_in_form(form));
	else
		reply = json_pack("{s{si ss}}", "error", "code", METHOD_NOT_FOUND, "message",
				  "Method not found");
	json_object_set(reply, "id", json_object_get(question, "id"));
	send_new(peer, reply, NULL);
}

static void take_message(struct peer *peer, const json_t *message)
{
	const json_t *id = json_object_get(message, "id");
	const json_t *params = json_object_get(message, "params");

	if (!json_object_get(message, "method"))
		take_response(peer, message);
	else if (id && !json_is_null(id))
		answer(peer, message);
	else if (json_member_is(message, "method", "notifications/progress"))
		take_progress(peer, params);
	else if (json_member_is(message, "method", "notifications/tools/list_changed"))
		peer->tools_changed = true;
}

/* Bad JSON, or an error with no id, may be the answer that an open request never gets. */
static void note_stray(struct peer *peer, struct span text)
{
	for (struct request *request = peer->requests; request; request = request->next) {
		buf_clear(&request->stray);
		utf8_add_printable(&request->stray, utf8_head(span_trim(text), STRAY_MAX));
	}
}

/* A message or a batch of them. Anything else is passed over: servers print banners. */
static void take_text(struct peer *peer, struct span text)
{
	json_t *value = json_parse(text, NULL);
	struct span quotation = utf8_head(text, QUOTATION_MAX);

	if (peer->config->verbose)
		complain("%s sent %.*s", peer->config->label, (int)quotation.len, quotation.data);
	if (!value || (json_object_get(value, "error") && !find_by_member(peer, value, "id")))
		note_stray(peer, text);
	if (json_is_object(value))
		take_message(peer, value);
	for (size_t i = 0; i < json_array_size(value); i++)
		take_message(peer, json_array_get(value, i));
	json_decref(value);
}

static bool take_arrival(struct peer *peer)
{
	struct arrival arrival = peer->transport->receive(peer->link);
	struct request *request = find(peer, (double)arrival.id);

	if (arrival.kind == ARRIVED_MESSAGE)
		take_text(peer, arrival.text);
	if (request) {
		request->refused = arrival.kind == ARRIVED_REFUSAL;
		request->unseen = arrival.kind == ARRIVED_EXPIRY;
		settle(peer, request, arrival.text);
	}
	if (arrival.kind == ARRIVED_END)
		peer_drop(peer, arrival.text);
	return arrival.kind != ARRIVED_NOTHING;
}

static void give_up_if_overdue(struct peer *peer, struct request *request)
{
	const struct timeouts *timeouts = &peer->config->timeouts;
	bool silent = request->deadline <= request->last_deadline;
	struct buf reason = { 0 };

	if (clock_monotonic_ms() < clock_earlier(request->deadline, request->last_deadline))
		return;
	buf_printf(&reason, "did not %s %s within %g s; %s allows more",
		   silent ? "answer" : "finish", request->method,
		   silent ? timeouts->silence_s : timeouts->total_s,
		   silent ? "--timeout" : "--max-time");
	if (request->stray.len)
		buf_printf(&reason, "; the last thing it sent was no valid answer: %s",
			   request->stray.data);
	request->overdue = true;
	peer_cancel(peer, request, reason.data);
	buf_release(&reason);
}

void peer_step(struct peer *peer)
{
	while (peer->link && take_arrival(peer))
		;
	for (struct request *request = peer->requests, *next; request; request = next) {
		next = request->next;
		give_up_if_overdue(peer, request);
	}
}

int64_t peer_deadline(const struct peer *peer)
{
	int64_t deadline = peer->link ? peer->link->wake : NEVER;

	for (const struct request *request = peer->requests; request; request = request->next)
		deadline = clock_earlier(deadline,
					 clock_earlier(request->deadline, request->last_deadline));
	return deadline;
}

void request_release(struct request *request)
{
	json_decref(request->result);
	json_decref(request->params);
	json_decref(request->schema);
	request->result = request->params = request->schema = NULL;
	buf_release(&request->stray);
	buf_release(&request->error);
}
