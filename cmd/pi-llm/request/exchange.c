#include "request/exchange.h"

#include <stdlib.h>

#include "request/url.h"
#include "stream/stream.h"

/* How long to wait for the end of a response after its last event; and for more events, such as
 * the usage, after the model has said why it stopped. */
enum { LINGER_MS = 100, AFTER_STOP_MS = 3000 };

struct attempt {
	struct client *client;
	struct reply reply;
	struct credentials credentials;
	char *url;
	struct buf filtered; /* the body in one piece, if it had to be */
	struct http_request request;
};

struct http_transfer *exchange_start(const struct client *client, struct http_request *request,
				     const struct credentials *credentials)
{
	request->headers = credentials_headers(credentials);
	request->connect_timeout_ms = clock_ms_of(client->options.connect_timeout_s);
	request->idle_timeout_ms = clock_ms_of(client->options.idle_timeout_s);
	struct http_transfer *transfer = http_start(request);
	list_release(&request->headers);
	return transfer;
}

void exchange_explain(struct failure *failure, const struct http_transfer *transfer)
{
	char *url = url_without_secrets(transfer->request.url);

	if (transfer->status)
		failure_read_response(failure, transfer);
	else
		failure_set(failure,
			    transfer->failure == HTTP_FINAL ? FAILURE_FINAL : FAILURE_TRANSIENT,
			    "no response from %s: %s", url, transfer->error);
	if (transfer->status == 404)
		buf_printf(&failure->message, "; check the model's id and the URL, %s", url);
	if (transfer->status == 401)
		buf_add_text(&failure->message, "; check the key");
	free(url);
}

static char *request_url(const struct model *model)
{
	struct buf path = { 0 };

	if (model->wire->encoder->path)
		model->wire->encoder->path(&path, model);
	buf_add_text(&path, model->wire->path);
	char *url = url_join(model->base_url, path.data);
	buf_release(&path);
	return url;
}

static bool prepare(struct attempt *attempt, struct buf *error)
{
	struct client *client = attempt->client;
	struct span *body = attempt->request.body;

	attempt->request.url = attempt->url = request_url(client->model);
	credentials_set_header(&attempt->credentials, span_of("content-type"),
			       span_of("application/json"));

	if (!credentials_gather(&attempt->credentials, client->model, &client->options,
				&client->hooks, error))
		return false;
	if (client->payload.beta)
		credentials_extend_header(&attempt->credentials, "anthropic-beta",
					  client->payload.beta);
	if (!client->hooks.on_payload.name && !client->dry_run) {
		memcpy(body, client->payload.parts, sizeof(client->payload.parts));
		return true;
	}
	for (size_t i = 0; i < HTTP_BODY_PARTS; i++)
		buf_add(&attempt->filtered, client->payload.parts[i]);
	if (client->hooks.on_payload.name &&
	    !hook_filter_payload(&client->hooks, &attempt->filtered, error))
		return false;
	body[0] = buf_span(&attempt->filtered);
	return true;
}

static void print_request(const struct attempt *attempt)
{
	struct buf *out = &attempt->client->output.pending;
	char *url = url_without_secrets(attempt->url);

	emit(out, "{'type':'request','method':'POST','url':%s,'headers':", url);
	json_add_new(out, credentials_masked_headers(&attempt->credentials));
	emit(out, ",'body':%j}\n", attempt->request.body[0]);
	free(url);
}

/* The hook sees the response before any of its events are printed. */
static void report_response(struct attempt *attempt, const struct http_transfer *transfer)
{
	struct buf error = { 0 };

	http_hold(true);
	if (!hook_report_response(&attempt->client->hooks, transfer, &error))
		failure_set(&attempt->reply.failure, FAILURE_FINAL, "%s", error.data);
	http_hold(false);
	buf_release(&error);
}

static void feed_stream(struct http_transfer *transfer, struct span bytes)
{
	if (transfer->request.context)
		stream_feed(transfer->request.context, bytes);
}

static void read_stream(struct attempt *attempt, struct http_transfer *transfer)
{
	struct stream stream = { .reply = &attempt->reply };
	const struct sink *output = &attempt->client->output;

	reply_start(&attempt->reply);
	stream_feed(&stream, buf_span(&transfer->body));
	buf_release(&transfer->body);
	transfer->request.on_data = feed_stream;
	transfer->request.context = &stream;
	while (!transfer->done && stream_is_open(&stream)) {
		if (stream_may_end(&stream))
			transfer->request.idle_timeout_ms = AFTER_STOP_MS;
		http_hold(sink_is_full(output));
		reactor_wait(http_deadline());
	}
	http_hold(false);
	transfer->request.context = NULL;
	stream_end(&stream, transfer->failure ? transfer->error : NULL);
}

static void send_request(struct attempt *attempt)
{
	struct client *client = attempt->client;
	struct http_transfer *transfer =
		exchange_start(client, &attempt->request, &attempt->credentials);

	while (!transfer->done && !transfer->status)
		reactor_wait(http_deadline());
	if (transfer->status && client->hooks.on_response.name)
		report_response(attempt, transfer);
	if (!attempt->reply.failure.kind && http_status_is_ok(transfer)) {
		read_stream(attempt, transfer);
	} else if (!attempt->reply.failure.kind) {
		while (!transfer->done)
			reactor_wait(http_deadline());
		exchange_explain(&attempt->reply.failure, transfer);
	}
	/* A transfer that lingers must be past needing the body, which is about to go. */
	if (transfer->done || attempt->reply.failure.kind || !http_body_is_sent(transfer)) {
		http_free(transfer);
	} else {
		client->lingering = transfer;
		client->linger_deadline = clock_monotonic_ms() + LINGER_MS;
	}
}

void exchange_settle(struct client *client)
{
	while (client->lingering && !client->lingering->done &&
	       clock_monotonic_ms() < client->linger_deadline)
		reactor_wait(client->linger_deadline);
	http_free(client->lingering);
	client->lingering = NULL;
}

bool exchange(struct client *client)
{
	struct attempt attempt = { .client = client };
	struct failure *failure = &attempt.reply.failure;
	struct buf error = { 0 };

	reply_init(&attempt.reply, client->model, &client->output.pending);
	if (!prepare(&attempt, &error))
		failure_set(failure, FAILURE_FINAL, "%s", error.data);
	else if (client->dry_run)
		print_request(&attempt);
	else
		send_request(&attempt);

	if (failure->kind)
		credentials_mask(&attempt.credentials, &failure->message);
	if (failure->kind || !client->dry_run)
		reply_finish(&attempt.reply, true);
	if (client->complains && (failure->kind || attempt.reply.stop == STOP_LENGTH))
		complain("%s", failure->kind ? buf_text(&failure->message)
					     : "the reply was cut off at its limit of tokens");
	bool ok = !failure->kind;
	reply_release(&attempt.reply);
	credentials_release(&attempt.credentials);
	buf_release(&attempt.filtered);
	buf_release(&error);
	free(attempt.url);
	return ok;
}
