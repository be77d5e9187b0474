/* Streamable HTTP: each message is a POST, answered with nothing, JSON or a stream of events. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "net/url.h"
#include "oauth/bearer.h"
#include "oauth/oauth.h"
#include "transport/exchange.h"
#include "transport/transport.h"

enum {
	NOTICE_TIMEOUT_MS = 30000,
	LINGER_MS = 1000, /* for an answered stream to end, so that its connection can be kept */
	LISTEN_WAIT_MS = 1000,
	REDIRECTS_MAX = 5,
	QUOTATION_MAX = 300,
	SECRET_LEN_MIN = 8,
};

struct endpoint {
	struct link link;
	const struct config *config;
	char *url; /* that gave the first success, perhaps after redirects; NULL until then */
	char *session;
	bool listening; /* the session's own stream has been asked for */
	struct bearer bearer;
	struct exchange *exchanges; /* oldest first */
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
	*endpoint = (struct endpoint){ .link = { .wake = NEVER },
				       .config = config,
				       .bearer = { .config = config } };
	return &endpoint->link;
}

/* An exchange stays with the session that it was made in, whatever follows that. */
static struct exchange *add_exchange(struct endpoint *endpoint)
{
	struct exchange **end = &endpoint->exchanges, *exchange = xcalloc(1, sizeof(*exchange));

	exchange->end_at = NEVER;
	exchange->headers = config_header_lines(endpoint->config);
	exchange->url = xstrdup(endpoint->url ? endpoint->url : endpoint->config->url);
	exchange->version = endpoint->link.version;
	if (endpoint->session && !endpoint->link.stateless)
		exchange->session = xstrdup(endpoint->session);
	while (*end)
		end = &(*end)->next;
	*end = exchange;
	endpoint->link.wake = 0;
	return exchange;
}

static void post(struct link *link, const json_t *message, json_t *schema)
{
	bool has_method = json_object_get(message, "method");
	json_int_t id = has_method ? json_get_integer(message, "id", 0) : 0;

	/* Without sessions, closing a request's stream is what cancels it. */
	if (link->stateless && !id)
		return;
	struct exchange *exchange = add_exchange(endpoint_of(link));

	exchange->id = id;
	exchange->end_at = id ? NEVER : clock_monotonic_ms() + NOTICE_TIMEOUT_MS;
	exchange->is_harmless = !json_member_is(message, "method", "tools/call");
	if (json_member_is(message, "method", "notifications/initialized"))
		exchange->leads_until = NEVER;
	json_add(&exchange->message, message);
	if (link->stateless)
		exchange_add_routing_headers(exchange->headers, message, schema);
}

static void listen_if_wanted(struct endpoint *endpoint)
{
	if (!endpoint->link.listens || endpoint->listening || endpoint->link.stateless)
		return;
	struct exchange *exchange = add_exchange(endpoint);

	exchange->listens = exchange->is_harmless = endpoint->listening = true;
	/* What a server says before this stream is open is lost. */
	exchange->leads_until = clock_monotonic_ms() + LISTEN_WAIT_MS;
}

static void forget(struct link *link, json_int_t id)
{
	for (struct exchange *each = endpoint_of(link)->exchanges; each; each = each->next) {
		if (each->id != id)
			continue;
		each->id = 0;
		each->answered = true;
		each->end_at = each->transfer && !each->transfer->done
				       ? clock_monotonic_ms() + LINGER_MS
				       : 0;
		link->wake = 0;
	}
}

static void stop_listening(struct endpoint *endpoint)
{
	endpoint->link.listens = endpoint->listening = false;
	for (struct exchange *each = endpoint->exchanges; each; each = each->next)
		if (each->listens)
			each->end_at = 0;
}

/* Only within the origin, so that no header, token or argument goes anywhere else. Only 307 and 308
 * say that the server did not act on the message. */
static bool follow_redirect(struct exchange *exchange, struct buf *why)
{
	int status = exchange->transfer->status;
	bool may_resend =
		status == 307 || status == 308 || (exchange->is_harmless && status != 303);
	char *location = span_copy(http_header(exchange->transfer, "Location"));
	char *url = *location ? url_resolve(exchange->url, location) : NULL;
	bool follows = url && may_resend && url_has_same_origin(url, exchange->url) &&
		       exchange->redirects++ < REDIRECTS_MAX;

	if (follows) {
		free(exchange->url);
		exchange->url = xstrdup(url);
	} else if (exchange->redirects > REDIRECTS_MAX) {
		buf_add_text(why, "it redirects without end");
	} else if (url) {
		buf_printf(why, "if you trust it, give the URL that it redirects to, %.*s",
			   (int)strcspn(url, "?#"), url);
	}
	free(url);
	free(location);
	return follows;
}

/* Whether an exchange that got no answer goes on. If not, *why may get advice. */
static bool plan_another_try(struct endpoint *endpoint, struct exchange *exchange, struct buf *why)
{
	int status = exchange->transfer->status;

	if (status / 100 == 3)
		return follow_redirect(exchange, why) && exchange_repeat(exchange, 0);
	if ((status == 401 || status == 403) && !exchange_has_expired(exchange))
		return bearer_take_refusal(&endpoint->bearer, exchange->transfer, exchange->token,
					   exchange->refusals++, why) &&
		       exchange_repeat(exchange, 0);
	return exchange_plan_recovery(exchange);
}

/* Any header of the entry may end in a secret, as in "Bearer KEY". */
static bool quotes_secret(const struct config *config, const struct exchange *exchange)
{
	const char *body = buf_text(&exchange->transfer->body), *name;
	bool quotes = oauth_quotes_secret(body, exchange->token);
	json_t *value;

	json_object_foreach (json_object_get(config->values, "headers"), name, value) {
		const char *blank = strrchr(json_string_value(value), ' ');
		const char *word = blank ? blank + 1 : json_string_value(value);

		quotes |= strlen(word) >= SECRET_LEN_MIN && oauth_quotes_secret(body, word);
	}
	return quotes;
}

static void describe_failure(const struct http_transfer *transfer, struct span advice,
			     struct buf *report)
{
	if (!transfer->status && transfer->sent && transfer->request.must_not_repeat)
		buf_printf(report, "gave no answer, though the call may have run: %s",
			   transfer->error);
	else if (!transfer->status)
		buf_printf(report, "could not be reached: %s", transfer->error);
	else if (transfer->failure)
		buf_printf(report, "broke off its response: %s", transfer->error);
	else if (http_status_is_ok(transfer))
		buf_add_text(report, "ended its response without an answer");
	else
		buf_printf(report, "answered with HTTP status %d", transfer->status);
	if (advice.len)
		buf_printf(report, " (%.*s)", (int)advice.len, advice.data);
	if (transfer->body.len) {
		buf_add_text(report, ": ");
		utf8_add_printable(report,
				   span_trim(utf8_head(buf_span(&transfer->body), QUOTATION_MAX)));
	}
}

static enum arrival_kind judge_failure(const struct exchange *exchange)
{
	int status = exchange->transfer->status;

	if (exchange_has_expired(exchange))
		return ARRIVED_EXPIRY;
	return status == 400 || status == 404 || status == 405 ? ARRIVED_REFUSAL : ARRIVED_FAILURE;
}

static void leave_session(struct endpoint *endpoint, const char *session)
{
	if (!endpoint->session || strcmp(endpoint->session, session) != 0)
		return;
	free(endpoint->session);
	endpoint->session = NULL;
	endpoint->link.version = NULL;
	stop_listening(endpoint);
}

/* While a token is renewed, the call may be aborted. So after such a wait the program first looks
 * at its input and signals, and then comes back. */
static void start_with_token(struct endpoint *endpoint, struct exchange *exchange)
{
	const char *token = bearer_token(&endpoint->bearer, !exchange->has_waited);

	exchange->has_waited |= endpoint->bearer.has_waited;
	if (!endpoint->bearer.has_waited)
		exchange_start(exchange, token);
}

static struct arrival next_arrival(struct endpoint *endpoint, struct exchange *exchange)
{
	struct span session = http_header(exchange->transfer, "Mcp-Session-Id");
	struct arrival arrival = { .kind = ARRIVED_MESSAGE };
	struct buf advice = { 0 };

	if (!endpoint->url && http_status_is_ok(exchange->transfer))
		endpoint->url = xstrdup(exchange->url);
	if (!exchange->version && !endpoint->session && session.len &&
	    http_status_is_ok(exchange->transfer))
		endpoint->session = span_copy(session);
	if (exchange_next_message(exchange, &arrival.text))
		return arrival;
	if (!exchange->transfer->done ||
	    (!exchange->answered && plan_another_try(endpoint, exchange, &advice)))
		return nothing;
	if (exchange_doubts_session(exchange))
		leave_session(endpoint, exchange->session);
	if (quotes_secret(endpoint->config, exchange))
		buf_clear(&exchange->transfer->body);
	if (exchange_take_error_body(exchange, &arrival.text) && !advice.len)
		return arrival;
	exchange->end_at = 0;
	buf_clear(&endpoint->report);
	describe_failure(exchange->transfer, buf_span(&advice), &endpoint->report);
	buf_release(&advice);
	if (!exchange->id)
		return nothing;
	arrival = (struct arrival){ judge_failure(exchange), buf_span(&endpoint->report),
				    exchange->id };
	forget(&endpoint->link, exchange->id);
	return arrival;
}

static struct arrival receive(struct link *link)
{
	struct endpoint *endpoint = endpoint_of(link);
	int64_t now = clock_monotonic_ms();

	listen_if_wanted(endpoint);
	link->wake = NEVER;
	for (struct exchange **place = &endpoint->exchanges, *each; (each = *place);) {
		if (!each->transfer && now >= each->start_at && now < each->end_at)
			start_with_token(endpoint, each);
		struct arrival arrival = each->transfer ? next_arrival(endpoint, each) : nothing;
		if (arrival.kind != ARRIVED_NOTHING)
			return arrival;
		if (now >= each->end_at) {
			*place = each->next;
			exchange_free(each);
			continue;
		}
		link->wake =
			clock_earlier(link->wake, each->transfer ? each->end_at : each->start_at);
		if (each->transfer && http_status_is_ok(each->transfer) && each->listens)
			each->leads_until = 0;
		if (now < each->leads_until) {
			link->wake = clock_earlier(link->wake, each->leads_until);
			break;
		}
		place = &each->next;
	}
	link->wake = endpoint->bearer.has_waited ? 0 : clock_earlier(link->wake, http_deadline());
	endpoint->bearer.has_waited = false;
	return nothing;
}

/* Moves the exchanges on, dropping what arrives. True while one still waits for its response. */
static bool is_busy(struct link *link)
{
	bool found = false;

	while (receive(link).kind != ARRIVED_NOTHING)
		;
	for (const struct exchange *each = endpoint_of(link)->exchanges; each; each = each->next)
		found |= !each->answered;
	return found;
}

/* Lets the last notices through, then ends the session. */
static bool shut_down(struct link *link, bool force)
{
	struct endpoint *endpoint = endpoint_of(link);

	endpoint->bearer.is_closing = true;
	stop_listening(endpoint);
	if (is_busy(link) && !force)
		return false;
	if (endpoint->session && !link->stateless) {
		add_exchange(endpoint)->method = "DELETE";
		free(endpoint->session);
		endpoint->session = NULL;
	}
	return !is_busy(link);
}

static void close_endpoint(struct link *link)
{
	struct endpoint *endpoint = endpoint_of(link);

	for (struct exchange *each = endpoint->exchanges, *next; each; each = next) {
		next = each->next;
		exchange_free(each);
	}
	bearer_release(&endpoint->bearer);
	buf_release(&endpoint->report);
	free(endpoint->session);
	free(endpoint->url);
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
