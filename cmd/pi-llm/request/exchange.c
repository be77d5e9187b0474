#include "request/exchange.h"

#include <stdlib.h>
#include <unistd.h>

#include "auth/authorize.h"
#include "net/url.h"
#include "stream/stream.h"
#include "wire/wire.h"

/* How long to wait for the end of a response after its last event; and for more events, such as
 * the usage, after the model has said why it stopped. */
enum { LINGER_MS = 100, AFTER_STOP_MS = 3000 };

/* The last response may have bytes to come, and its connection is busy until they have. */
static struct http_transfer *lingering;
static int64_t linger_deadline;

struct http_transfer *exchange_start(const struct llm_options *options,
				     struct http_request *request,
				     const struct credentials *credentials)
{
	request->headers = credentials->headers;
	request->connect_timeout_ms = clock_ms_of(options->connect_timeout_s);
	request->idle_timeout_ms = clock_ms_of(options->idle_timeout_s);
	return http_start(request);
}

void exchange_explain(struct failure *failure, const struct http_transfer *transfer,
		      const struct credentials *credentials)
{
	char *url = url_without_secrets(transfer->request.url, NULL);

	if (transfer->status)
		failure_read_response(failure, transfer);
	else
		failure_set(failure,
			    transfer->failure == HTTP_FINAL ? FAILURE_FINAL : FAILURE_TRANSIENT,
			    "no response from %s: %s", url, transfer->error);
	if (transfer->is_refused && url_is_loopback(transfer->request.url))
		buf_add_text(&failure->message,
			     "; no server is running there: start it, or choose another model");
	if (transfer->status == 404)
		buf_printf(&failure->message, "; check the model's id and the URL, %s", url);
	if (transfer->status == 401)
		buf_add_text(&failure->message, "; check the key");
	if (transfer->status >= 400 && transfer->status <= 403)
		buf_add(&failure->message, buf_span(&credentials->withheld));
	free(url);
}

json_t *exchange_probe(const struct model *model)
{
	if (!model->base_url || !url_is_loopback(model->base_url))
		return NULL;
	struct http_transfer *transfer = http_start(&(struct http_request){
		.url = model->base_url, .only_connects = true, .connect_timeout_ms = 1000 });

	while (!transfer->done)
		reactor_wait(http_deadline());
	char *origin = transfer->is_refused ? url_origin(model->base_url) : NULL;
	json_t *warning =
		origin ? json_textf("no server is running at %s: start it, or choose another model",
				    origin)
		       : NULL;

	free(origin);
	http_free(transfer);
	return warning;
}

static char *request_url(const struct model *model)
{
	const char *id = model->served_id;
	struct buf path = { 0 };

	if (model->wire->path_before_id) {
		buf_add_text(&path, model->wire->path_before_id);
		/* Google's own client sends the @ of a snapshot as it is. */
		url_add_encoded_but(
			&path,
			id + (span_starts_with(span_of(id), "models/") ? strlen("models/") : 0),
			'@');
	}
	buf_add_text(&path, model->wire->path);
	char *url = url_join(model->base_url, path.data);
	buf_release(&path);
	return url;
}

/* The body is joined in *joined only if a hook or a dry run needs it in one piece. */
static bool prepare_body(const struct exchange *exchange, struct span *body, struct buf *joined,
			 struct buf *error)
{
	bool is_filtered = exchange->hooks->on_payload.name;

	if (!is_filtered && !exchange->dry_run) {
		memcpy(body, exchange->payload->parts, sizeof(exchange->payload->parts));
		return true;
	}
	for (size_t i = 0; i < HTTP_BODY_PARTS; i++)
		buf_add(joined, exchange->payload->parts[i]);
	bool ok = !is_filtered || hook_filter_payload(exchange->hooks, joined, error);
	body[0] = buf_span(joined);
	return ok;
}

/* Hosts with many machines send the requests of one session to the one that has its cache. */
static void name_session(struct credentials *credentials, const struct model *model, const char *id)
{
	struct buf value = { 0 };

	url_add_encoded(&value, id);
	struct span cached = model->retention == RETAIN_NONE ? NO_SPAN : buf_span(&value);
	if (model->wire->encoder == &responses_encoder && !model->affinity_header) {
		if (model_has(model, CACHE_KEY) && !model_has(model, NO_SESSION_ID))
			credentials_set_header(credentials, span_of("session-id"), cached);
	} else if (model_has(model, SESSION_AFFINITY)) {
		credentials_set_header(credentials,
				       span_of(model->affinity_header ? model->affinity_header
								      : "x-session-affinity"),
				       cached);
		if (!model->affinity_header && model->wire->encoder == &chat_encoder)
			credentials_set_header(credentials, span_of("session_id"), cached);
	}
	/* Where a session is demanded, a request that is part of none counts as this process's. */
	if (!value.len)
		buf_printf(&value, "pi-llm-%ld", (long)getpid());
	if (model->vendor && model->vendor->session_header)
		credentials_set_header(credentials, span_of(model->vendor->session_header),
				       buf_span(&value));
	buf_release(&value);
}

static bool prepare_headers(const struct exchange *exchange, const struct model *model,
			    struct credentials *credentials, struct buf *error)
{
	credentials_set_header(credentials, span_of("content-type"), span_of("application/json"));
	name_session(credentials, model, buf_text(&exchange->payload->session_id));
	if (!credentials_gather(credentials, model, exchange->options, exchange->hooks, error))
		return false;
	if (exchange->payload->beta)
		credentials_extend_header(credentials, "anthropic-beta", exchange->payload->beta);
	return true;
}

static void print_request(struct buf *out, const struct model *model,
			  const struct http_request *request, struct credentials *credentials)
{
	char *url = url_without_secrets(request->url, NULL);

	if (auth_method_for(model, credentials))
		credentials_set_header(credentials, span_of("authorization"), span_of("***"));
	emit(out, "{'type':'request','method':'POST','url':%s,'headers':", url);
	json_add_new(out, credentials_masked_headers(credentials));
	emit(out, ",'body':%j}\n", request->body[0]);
	free(url);
}

/* The hook sees the response before any of its events are printed. */
static void report_response(struct hooks *hooks, const struct http_transfer *transfer,
			    struct failure *failure)
{
	http_hold(true);
	if (!hook_report_response(hooks, transfer, &failure->message))
		failure->kind = FAILURE_FINAL;
	http_hold(false);
}

static void feed_stream(struct http_transfer *transfer, struct span bytes)
{
	if (transfer->request.context)
		stream_feed(transfer->request.context, bytes);
}

static void read_stream(const struct sink *output, struct http_transfer *transfer,
			struct reply *reply)
{
	struct stream stream = { .reply = reply };

	reply_start(reply);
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

/* Takes the transfer, and returns its status. */
static int read_response(const struct exchange *exchange, struct http_transfer *transfer,
			 const struct credentials *credentials, struct reply *reply)
{
	while (!transfer->done && !transfer->status)
		reactor_wait(http_deadline());
	if (transfer->status && exchange->hooks->on_response.name)
		report_response(exchange->hooks, transfer, &reply->failure);
	if (!reply->failure.kind && http_status_is_ok(transfer)) {
		read_stream(exchange->output, transfer, reply);
	} else if (!reply->failure.kind) {
		while (!transfer->done)
			reactor_wait(http_deadline());
		exchange_explain(&reply->failure, transfer, credentials);
		/* This is all that Cerebras says of an overflow. */
		if (transfer->status == 400 && !transfer->body.len &&
		    (!strcmp(reply->model->provider, "cerebras") ||
		     vendor_at(reply->model->base_url) == vendor_named("cerebras")))
			reply->failure.kind = FAILURE_OVERFLOW;
	}
	int status = transfer->status;
	/* A transfer that lingers must be past needing the body, which is about to go. */
	if (transfer->done || reply->failure.kind || !http_body_is_sent(transfer)) {
		http_free(transfer);
	} else {
		lingering = transfer;
		linger_deadline = clock_monotonic_ms() + LINGER_MS;
	}
	return status;
}

static void send_request(const struct exchange *exchange, struct http_request *request,
			 struct credentials *credentials, struct reply *reply)
{
	const struct auth_method *method = auth_method_for(reply->model, credentials);

	if (method)
		method->authorize(credentials, reply->model, request, &reply->failure);
	if (reply->failure.kind)
		return;
	credentials_share(credentials);
	int status =
		read_response(exchange, exchange_start(exchange->options, request, credentials),
			      credentials, reply);
	if (method && method->forget && status == method->refusal && method->forget())
		reply->failure.kind = FAILURE_TRANSIENT;
}

void exchange_release(void)
{
	http_free(lingering);
	lingering = NULL;
}

void exchange_run(const struct exchange *exchange, struct reply *reply)
{
	const struct model *model = reply->model;
	char *url = request_url(model);
	struct http_request request = { .url = url };
	struct credentials credentials = { 0 };
	struct buf joined = { 0 }, *error = &reply->failure.message;

	while (lingering && !lingering->done && clock_monotonic_ms() < linger_deadline)
		reactor_wait(linger_deadline);
	exchange_release();
	if (!prepare_headers(exchange, model, &credentials, error) ||
	    !prepare_body(exchange, request.body, &joined, error))
		reply->failure.kind = FAILURE_FINAL;
	else if (exchange->dry_run)
		print_request(reply->out, model, &request, &credentials);
	else
		send_request(exchange, &request, &credentials, reply);
	credentials_mask(&credentials, error);
	credentials_release(&credentials);
	buf_release(&joined);
	free(url);
}
