#include "transport/exchange.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/utf8.h"

enum {
	CONNECT_TIMEOUT_MS = 30000,
	RESUME_DELAY_MS = 1000,
	FIRST_RETRY_MS = 250,
	RETRY_MAX_MS = 10000,
	BODY_READ_MAX = 1024,
	/* A result that is waiting deserves more patience than a server that may not be there. */
	RETRIES = 2,
	RESUME_RETRIES = 5,
};

/* A NULL value adds nothing. Otherwise it replaces the user's: servers refuse a header sent twice.
 */
static void set_line(json_t *lines, const char *name, const char *prefix, const char *value)
{
	if (!value)
		return;
	for (size_t i = json_array_size(lines); i-- > 0;) {
		const char *line = json_string_value(json_array_get(lines, i));

		if (!strncasecmp(line, name, strlen(name)) && line[strlen(name)] == ':')
			json_array_remove(lines, i);
	}
	json_array_append_new(lines, json_textf("%s: %s%s", name, prefix, value));
}

static bool travels_as_is(struct span value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!isprint((unsigned char)value.data[i]))
			return false;
	return span_trim(value).len == value.len && !span_starts_with(value, "=?base64?");
}

static void add_header(json_t *lines, const char *prefix, const char *name, const json_t *value)
{
	struct buf line = { 0 };

	buf_printf(&line, "%s%s: ", prefix, name);
	if (!json_is_string(value)) {
		json_add(&line, value);
	} else if (travels_as_is(json_span(value))) {
		buf_add(&line, json_span(value));
	} else {
		buf_add_text(&line, "=?base64?");
		base64_encode(&line, json_span(value));
		buf_add_text(&line, "?=");
	}
	if ((json_is_string(value) || json_is_integer(value) || json_is_boolean(value)) &&
	    !strchr(name, ':') && http_header_is_valid(buf_text(&line)))
		json_array_append_new(lines, json_text(buf_span(&line)));
	buf_release(&line);
}

static void add_marked_arguments(json_t *lines, json_t *schema, const json_t *value)
{
	const char *header = json_get_string(schema, "x-mcp-header", NULL);
	const char *key;
	json_t *property;

	if (header)
		add_header(lines, "Mcp-Param-", header, value);
	json_object_foreach (json_object_get(schema, "properties"), key, property)
		add_marked_arguments(lines, property, json_object_get(value, key));
}

void exchange_add_routing_headers(json_t *lines, const json_t *message, json_t *schema)
{
	const json_t *params = json_object_get(message, "params");

	add_header(lines, "Mcp-", "Method", json_object_get(message, "method"));
	add_header(lines, "Mcp-", "Name", json_object_get(params, "name"));
	add_header(lines, "Mcp-", "Name", json_object_get(params, "uri"));
	add_marked_arguments(lines, schema, json_object_get(params, "arguments"));
}

static bool resumes(const struct exchange *exchange)
{
	return exchange->events.id.len;
}

void exchange_start(struct exchange *exchange, const char *token)
{
	struct http_request request = {
		.method = exchange->method,
		.url = exchange->url,
		.must_not_repeat = !exchange->is_harmless,
		.sends_empty_headers = true,
		.body = { resumes(exchange) ? NO_SPAN : buf_span(&exchange->message) },
		.connect_timeout_ms = CONNECT_TIMEOUT_MS,
	};
	json_t *lines = json_copy(exchange->headers);

	set_line(lines, "Mcp-Session-Id", "", exchange->session);
	set_line(lines, "MCP-Protocol-Version", "", exchange->version);
	set_line(lines, "Accept", "", "application/json, text/event-stream");
	set_line(lines, "Content-Type", "", request.body[0].len ? "application/json" : NULL);
	set_line(lines, "Last-Event-ID", "", resumes(exchange) ? exchange->events.id.data : NULL);
	set_line(lines, "Authorization", "Bearer ", token);
	for (size_t i = 0; i < json_array_size(lines); i++)
		list_add(&request.headers, json_string_value(json_array_get(lines, i)));
	free(exchange->token);
	exchange->token = token ? xstrdup(token) : NULL;
	exchange->transfer = http_start(&request);
	list_release(&request.headers);
	json_decref(lines);
}

static bool is_stream(const struct http_transfer *transfer)
{
	const char *type = http_header(transfer, "Content-Type").data;

	return http_status_is_ok(transfer) && type && !strncasecmp(type, "text/event-stream", 17);
}

static bool next_event(struct exchange *exchange, struct span *data)
{
	struct http_transfer *transfer = exchange->transfer;
	struct sse_event event;

	while (!sse_next(&exchange->events, &event)) {
		buf_release(&exchange->fed);
		exchange->fed = transfer->body;
		transfer->body = (struct buf){ 0 };
		if (exchange->fed.len)
			sse_feed(&exchange->events, buf_span(&exchange->fed));
		else if (transfer->done && !exchange->events.ended)
			sse_end(&exchange->events);
		else
			return false;
	}
	*data = event.data;
	return true;
}

static bool take_body(struct exchange *exchange, struct span *body)
{
	if (!exchange->transfer->done || exchange->body_taken)
		return false;
	exchange->body_taken = true;
	*body = buf_span(&exchange->transfer->body);
	return body->len;
}

bool exchange_next_message(struct exchange *exchange, struct span *message)
{
	if (is_stream(exchange->transfer))
		return next_event(exchange, message);
	return http_status_is_ok(exchange->transfer) && take_body(exchange, message);
}

bool exchange_take_error_body(struct exchange *exchange, struct span *body)
{
	return !exchange_has_expired(exchange) && take_body(exchange, body);
}

bool exchange_repeat(struct exchange *exchange, int64_t delay_ms)
{
	struct sse old = exchange->events;

	exchange->start_at = clock_monotonic_ms() + delay_ms;
	exchange->events = (struct sse){ .retry_ms = old.retry_ms };
	buf_add(&exchange->events.id, buf_span(&old.id));
	sse_release(&old);
	http_free(exchange->transfer);
	exchange->transfer = NULL;
	exchange->body_taken = false;
	return true;
}

static int64_t retry_delay(const struct exchange *exchange)
{
	const char *asked = http_header(exchange->transfer, "Retry-After").data;
	double seconds = asked ? strtod(asked, NULL) : 0;

	return clock_earlier(RETRY_MAX_MS, seconds > 0 ? clock_ms_of(seconds)
						       : FIRST_RETRY_MS << exchange->failures);
}

bool exchange_plan_recovery(struct exchange *exchange)
{
	const struct sse *events = &exchange->events;
	bool goes_on = exchange->listens || (exchange->id && resumes(exchange));

	if (events->overflowed)
		return false;
	/* A server may close a stream early, to be asked later for what follows its last event. */
	if (goes_on && is_stream(exchange->transfer)) {
		exchange->failures = exchange->redirects = exchange->refusals = 0;
		return exchange_repeat(exchange,
				       events->retry_ms ? events->retry_ms : RESUME_DELAY_MS);
	}
	if (!http_is_transient(exchange->transfer) ||
	    exchange->failures >= (goes_on                 ? RESUME_RETRIES
				   : exchange->is_harmless ? RETRIES
							   : 0))
		return false;
	exchange_repeat(exchange, retry_delay(exchange));
	exchange->failures++;
	return true;
}

static bool body_has(const struct exchange *exchange, const char *const *phrases)
{
	char *body = lower_case(
		span_copy(utf8_head(buf_span(&exchange->transfer->body), BODY_READ_MAX)));

	while (*phrases && !strstr(body, *phrases))
		phrases++;
	free(body);
	return *phrases;
}

static bool is_refusal_in_session(const struct exchange *exchange)
{
	int status = exchange->transfer->status;

	return exchange->session && !resumes(exchange) && status / 100 == 4 &&
	       !http_is_transient(exchange->transfer);
}

/* The specification asks for 404, but many servers give another status and say it in words. */
bool exchange_has_expired(const struct exchange *exchange)
{
	return is_refusal_in_session(exchange) &&
	       (exchange->transfer->status == 404 ||
		body_has(exchange,
			 WORDS("session id", "session-id", "not initialized", "session not found",
			       "invalid session", "unknown session", "session expired",
			       "session has expired", "session terminated")));
}

bool exchange_doubts_session(const struct exchange *exchange)
{
	int status = exchange->transfer->status;
	bool gives_no_reason = !span_trim(buf_span(&exchange->transfer->body)).len &&
			       status != 401 && status != 403;

	return exchange->id && is_refusal_in_session(exchange) &&
	       (exchange_has_expired(exchange) || gives_no_reason ||
		body_has(exchange, WORDS("session", "transport")));
}

void exchange_free(struct exchange *exchange)
{
	http_free(exchange->transfer);
	sse_release(&exchange->events);
	buf_release(&exchange->message);
	buf_release(&exchange->fed);
	free(exchange->url);
	json_decref(exchange->headers);
	free(exchange->session);
	free(exchange->token);
	free(exchange);
}
