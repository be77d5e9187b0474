/* Streamable HTTP: each message is a POST, answered with nothing, JSON or a stream of events. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "net/http.h"
#include "net/sse.h"
#include "transport/routing_headers.h"
#include "transport/transport.h"

enum {
	CONNECT_TIMEOUT_MS = 30000,
	NOTICE_TIMEOUT_MS = 30000,
	LINGER_MS = 1000, /* for an answered stream to end, so that its connection can be kept */
	RESUME_DELAY_MS = 1000,
	QUOTATION_MAX = 300,
};

struct exchange {
	json_int_t id; /* of the request whose answer is awaited, or 0 */
	struct buf message, headers;
	struct http_transfer *transfer; /* NULL until it starts, and before it is resumed */
	int64_t start_at, end_at;
	bool comes_first; /* later exchanges wait for it */
	bool in_session, answered;
	struct sse events;
	bool feeding; /* `events` has borrowed the transfer's body */
	struct exchange *next;
};

struct endpoint {
	struct link link;
	const struct config *config;
	char *session;
	struct exchange *exchanges; /* oldest first */
	struct http_transfer *session_delete;
	struct buf report;
};

static const struct arrival nothing = { .kind = ARRIVED_NOTHING };

static struct endpoint *endpoint_of(struct link *link)
{
	return CONTAINER_OF(link, struct endpoint, link);
}

static struct link *open_endpoint(const struct config *config, struct buf *error)
{
	struct endpoint *endpoint = xmalloc(sizeof(*endpoint));

	(void)error;
	*endpoint = (struct endpoint){ .link = { .wake = NEVER }, .config = config };
	return &endpoint->link;
}

/* `lines` holds more headers, and is used up. */
static struct http_transfer *start(struct endpoint *endpoint, const char *method, struct span body,
				   struct buf *lines)
{
	struct http_request request = { .method = method,
					.url = endpoint->config->url,
					.body = { body },
					.connect_timeout_ms = CONNECT_TIMEOUT_MS };

	buf_add_text(lines, "Accept: application/json, text/event-stream\n");
	if (body.len)
		buf_add_text(lines, "Content-Type: application/json\n");
	if (endpoint->session)
		buf_printf(lines, "Mcp-Session-Id: %s\n", endpoint->session);
	if (endpoint->link.version)
		buf_printf(lines, "MCP-Protocol-Version: %s\n", endpoint->link.version);
	list_add_all(&request.headers, &endpoint->config->headers);
	for (char *line = lines->data, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		list_add(&request.headers, line);
	}
	struct http_transfer *transfer = http_start(&request);
	list_release(&request.headers);
	buf_release(lines);
	return transfer;
}

static void start_exchange(struct endpoint *endpoint, struct exchange *exchange)
{
	bool resumes = exchange->events.id.len;

	if (resumes)
		buf_printf(&exchange->headers, "Last-Event-ID: %s\n",
			   buf_text(&exchange->events.id));
	exchange->in_session = endpoint->session && !resumes;
	exchange->transfer = start(endpoint, NULL, resumes ? NO_SPAN : buf_span(&exchange->message),
				   &exchange->headers);
}

static void post(struct link *link, const json_t *message, json_t *schema)
{
	struct exchange **end = &endpoint_of(link)->exchanges;
	bool has_method = json_object_get(message, "method");
	json_int_t id = has_method ? json_get_integer(message, "id", 0) : 0;

	/* Without sessions, closing a request's stream is what cancels it. */
	if (link->stateless && !id)
		return;
	while (*end)
		end = &(*end)->next;
	*end = xmalloc(sizeof(**end));
	**end = (struct exchange){
		.id = id,
		.end_at = id ? NEVER : clock_monotonic_ms() + NOTICE_TIMEOUT_MS,
		.comes_first = json_member_is(message, "method", "notifications/initialized"),
	};
	json_add(&(*end)->message, message);
	if (link->stateless)
		routing_headers_add(&(*end)->headers, message, schema);
	link->wake = 0;
}

static void forget(struct link *link, json_int_t id)
{
	for (struct exchange *each = endpoint_of(link)->exchanges; each; each = each->next) {
		if (each->id != id)
			continue;
		each->id = 0;
		each->answered = true;
		each->end_at = each->transfer ? clock_monotonic_ms() + LINGER_MS : 0;
		link->wake = 0;
	}
}

static void remove_exchange(struct exchange **place)
{
	struct exchange *exchange = *place;

	*place = exchange->next;
	http_free(exchange->transfer);
	sse_release(&exchange->events);
	buf_release(&exchange->message);
	buf_release(&exchange->headers);
	free(exchange);
}

static bool is_stream(const struct http_transfer *transfer)
{
	const char *type = http_header(transfer, "Content-Type").data;

	return http_status_is_ok(transfer) && type && !strncasecmp(type, "text/event-stream", 17);
}

static struct arrival next_event(struct exchange *exchange)
{
	struct http_transfer *transfer = exchange->transfer;
	struct sse_event event;

	while (!sse_next(&exchange->events, &event)) {
		if (exchange->feeding)
			buf_clear(&transfer->body);
		exchange->feeding = transfer->body.len;
		if (exchange->feeding)
			sse_feed(&exchange->events, buf_span(&transfer->body));
		else if (transfer->done && !exchange->events.ended)
			sse_end(&exchange->events);
		else
			return nothing;
	}
	return (struct arrival){ .kind = ARRIVED_MESSAGE, .text = event.data };
}

/* Gives a body that is not a stream, once. An error status may carry a JSON-RPC error too. */
static struct arrival next_body(struct exchange *exchange)
{
	const struct http_transfer *transfer = exchange->transfer;

	if (!transfer->done || exchange->answered || transfer->status == 404)
		return nothing;
	exchange->answered = true;
	return (struct arrival){ .kind = ARRIVED_MESSAGE, .text = buf_span(&transfer->body) };
}

/* A server may close a stream early, to be asked later for what follows its last event. */
static bool plan_resumption(struct exchange *exchange)
{
	struct sse old = exchange->events;

	if (!old.id.len || old.overflowed || !is_stream(exchange->transfer))
		return false;
	exchange->start_at = clock_monotonic_ms() + (old.retry_ms ? old.retry_ms : RESUME_DELAY_MS);
	exchange->events = (struct sse){ .retry_ms = old.retry_ms };
	buf_add(&exchange->events.id, buf_span(&old.id));
	sse_release(&old);
	http_free(exchange->transfer);
	exchange->transfer = NULL;
	return true;
}

static struct arrival report_failure(struct endpoint *endpoint, const struct exchange *exchange)
{
	const struct http_transfer *transfer = exchange->transfer;
	struct buf *report = &endpoint->report;
	int status = transfer->status;

	buf_clear(report);
	if (!status)
		buf_printf(report, "could not be reached: %s", transfer->error);
	else if (transfer->failure)
		buf_printf(report, "broke off its response: %s", transfer->error);
	else if (http_status_is_ok(transfer))
		buf_add_text(report, "ended its response without an answer");
	else
		buf_printf(report, "answered with HTTP status %d%s", status,
			   status == 401 || status == 403 ? " (check the Authorization header)"
			   : status < 400                 ? " (give the URL that it redirects to)"
							  : "");
	if (transfer->body.len) {
		buf_add_text(report, ": ");
		utf8_add_printable(report,
				   span_trim(utf8_head(buf_span(&transfer->body), QUOTATION_MAX)));
	}
	return (struct arrival){ .kind = status == 404 && exchange->in_session ? ARRIVED_EXPIRY
					 : status == 400                       ? ARRIVED_REFUSAL
									       : ARRIVED_FAILURE,
				 .text = buf_span(report),
				 .id = exchange->id };
}

static struct arrival next_arrival(struct endpoint *endpoint, struct exchange *exchange)
{
	const struct http_transfer *transfer = exchange->transfer;
	struct span session = http_header(transfer, "Mcp-Session-Id");

	if (!endpoint->link.version && !endpoint->session && session.len)
		endpoint->session = span_copy(session);
	struct arrival arrival = is_stream(transfer) ? next_event(exchange) : next_body(exchange);
	if (arrival.kind != ARRIVED_NOTHING || !transfer->done)
		return arrival;
	if (exchange->id && plan_resumption(exchange))
		return nothing;
	exchange->end_at = 0;
	return exchange->id ? report_failure(endpoint, exchange) : nothing;
}

static struct arrival receive(struct link *link)
{
	struct endpoint *endpoint = endpoint_of(link);
	int64_t now = clock_monotonic_ms();

	link->wake = NEVER;
	for (struct exchange **place = &endpoint->exchanges, *each; (each = *place);) {
		if (!each->transfer && now >= each->start_at && now < each->end_at)
			start_exchange(endpoint, each);
		struct arrival arrival = each->transfer ? next_arrival(endpoint, each) : nothing;
		if (arrival.kind != ARRIVED_NOTHING)
			return arrival;
		if (now >= each->end_at) {
			remove_exchange(place);
			continue;
		}
		link->wake =
			clock_earlier(link->wake, each->transfer ? each->end_at : each->start_at);
		if (each->comes_first)
			break;
		place = &each->next;
	}
	link->wake = clock_earlier(link->wake, http_deadline());
	return nothing;
}

/* Lets the last notices through, then ends the session. */
static bool shut_down(struct link *link, bool force)
{
	struct endpoint *endpoint = endpoint_of(link);
	bool notices_left = false;

	while (receive(link).kind != ARRIVED_NOTHING)
		;
	for (const struct exchange *each = endpoint->exchanges; each; each = each->next)
		notices_left |= !each->answered;
	if (notices_left && !force)
		return false;
	if (endpoint->session && !endpoint->session_delete)
		endpoint->session_delete = start(endpoint, "DELETE", NO_SPAN, &(struct buf){ 0 });
	link->wake = clock_earlier(link->wake, http_deadline());
	return !endpoint->session_delete || endpoint->session_delete->done;
}

static void close_endpoint(struct link *link)
{
	struct endpoint *endpoint = endpoint_of(link);

	while (endpoint->exchanges)
		remove_exchange(&endpoint->exchanges);
	http_free(endpoint->session_delete);
	buf_release(&endpoint->report);
	free(endpoint->session);
	free(endpoint);
}

const struct transport http_transport = {
	.open = open_endpoint,
	.send = post,
	.receive = receive,
	.forget = forget,
	.shut_down = shut_down,
	.close = close_endpoint,
};
