#include "client.h"

#include "auth/authorize.h"
#include "models/choice.h"
#include "models/preference.h"
#include "request/concession.h"
#include "request/exchange.h"

static void add_typed_model(const struct client *client, const struct request *request,
			    struct buf *typed)
{
	struct span provider = scan_member(request->model, "provider");

	/* pi's own requests hold a Model object. */
	if (string_is_set(provider) && !client->options.base_url) {
		scan_add_string(typed, provider);
		buf_add_char(typed, '/');
	}
	scan_add_string(typed, scan_member(request->model, "id"));
	scan_add_string(typed, request->model);
	if (!typed->len && client->default_model)
		buf_add_text(typed, client->default_model);
}

/* What was encoded is kept for as long as the model is the same, however it was spelled. */
static bool update_model(struct client *client, const struct request *request, struct buf *error)
{
	struct buf typed = { 0 };

	add_typed_model(client, request, &typed);
	if (!client->model || !span_equal(buf_span(&typed), buf_span(&client->typed))) {
		struct model *model =
			choose_model(typed.data, &client->options, &client->typed_level, error);

		if (model && client->model && !strcmp(model->name, client->model->name)) {
			model_free(model);
		} else {
			payload_release(&client->payload);
			model_free(client->model);
			client->model = model;
		}
	}
	buf_release(&client->typed);
	client->typed = typed;
	return client->model &&
	       (client->dry_run || auth_suffices(client->model, &client->options, error));
}

static bool choose_level(const struct client *client, const struct request *request,
			 enum level *level, struct buf *error)
{
	struct span name = string_content(request->thinking_level);

	if (!name.len && client->default_level)
		name = span_of(client->default_level);
	*level = name.len ? level_named(name) : client->typed_level;
	if (name.len && *level == LEVEL_UNSET) {
		buf_add_text(error, "thinkingLevel must be one of " THINKING_LEVELS);
		return false;
	}
	*level = model_level(client->model,
			     *level == LEVEL_UNSET ? preferred_level(client->model) : *level);
	return true;
}

static bool choose_retention(struct client *client, const struct request *request,
			     struct buf *error)
{
	struct span name = string_content(request->cache_retention);

	if (!name.len)
		name = span_of(client->options.cache_retention ? client->options.cache_retention
							       : "short");
	client->model->retention = span_is(name, "long")   ? RETAIN_LONG
				   : span_is(name, "none") ? RETAIN_NONE
							   : RETAIN_SHORT;
	if (client->model->retention != RETAIN_SHORT || span_is(name, "short"))
		return true;
	buf_add_text(error, "cacheRetention, or PI_CACHE_RETENTION, must be none, short or long");
	return false;
}

static void describe(struct client *client, enum level level, bool probes)
{
	json_t *description = json_pack("{s:s, s:o, s:s}", "type", "model", "model",
					json_text(span_of(client->model->name)), "thinkingLevel",
					level_names[level]);

	json_object_update_new(description, model_to_json(client->model));
	if (probes)
		json_object_set_new(description, "warning", exchange_probe(client->model));
	sink_add_json_new(&client->output, description);
	/* A request comes next. While the asker writes it, there is time to start libcurl. */
	sink_flush(&client->output);
	http_prepare();
}

int client_refuse(struct client *client, enum failure_kind kind, const char *why)
{
	struct reply reply;

	payload_release(&client->payload);
	if (client->complains) {
		complain("%s", why);
		return EXIT_USAGE;
	}
	reply_init(&reply, client->model, &client->output.pending);
	failure_set(&reply.failure, kind, "%s", why);
	reply_finish(&reply, false);
	reply_release(&reply);
	return EXIT_ERROR;
}

/* Asks until the server takes the request, or there is nothing more to concede. Returns false if
 * what is kept of the request will not do for the next. */
static bool send_request(struct client *client, const struct request *request, enum level level,
			 struct reply *reply)
{
	struct payload *payload = &client->payload;
	struct exchange exchange = { &client->options, &client->hooks, payload, &client->output,
				     client->dry_run };

	for (;;) {
		reply->renamed = payload->renamed;
		reply->usage.writes_are_for_an_hour =
			payload->history.body.marker_at && keeps_cache_long(client->model);
		exchange_run(&exchange, reply);
		client->model->stale_count = 0;
		if (!reply->failure.kind && payload->history.replays_thinking)
			client->model->stale_refusals = 0;
		bool lowered_cap =
			!reply->newest && concede_cap(&reply->failure, client->model, payload);
		if (!lowered_cap &&
		    (reply->newest || !concede(&reply->failure, client->model, payload)))
			return true;
		if (!lowered_cap && scan_integer(request->keep, 0)) {
			reply->failure.kind = reply->started ? FAILURE_TRANSIENT : FAILURE_RESEND;
			reply->renamed = NULL;
			payload_release(payload);
			return false;
		}
		buf_release(&reply->failure.message);
		reply->failure = (struct failure){ 0 };
		reply->stop = STOP_NONE;
		reply->complete = false;
		if (!lowered_cap)
			payload_encode_messages(payload, request, client->model, 0);
		payload_build(payload, request, client->model, level, &client->options,
			      &reply->failure.message);
	}
}

static int print_reply(struct client *client, const struct request *request, enum level level)
{
	struct reply reply;

	reply_init(&reply, client->model, &client->output.pending);
	/* Some servers promise calls with every answer, so only the first in a row is doubted. */
	reply.may_lack_calls = client->lost_calls;
	bool can_keep = send_request(client, request, level, &reply);
	if (reply.failure.kind || !client->dry_run)
		reply_finish(&reply, can_keep);
	bool failed = reply.failure.kind;
	client->lost_calls = reply_lost_its_calls(&reply);
	if (client->lost_calls && !failed)
		complain("again the server promised a tool call and sent none; its text is the "
			 "answer");
	if (client->complains && (failed || reply.stop == STOP_LENGTH))
		complain("%s", failed ? buf_text(&reply.failure.message)
				      : "the reply was cut off at its limit of tokens");
	reply_release(&reply);
	return failed ? EXIT_ERROR : EXIT_OK;
}

static int answer(struct client *client, const struct request *request, struct buf *error)
{
	enum level level;

	if (!update_model(client, request, error) ||
	    !choose_level(client, request, &level, error) ||
	    !choose_retention(client, request, error))
		return client_refuse(client, FAILURE_FINAL, buf_text(error));
	if (scan_string_is(request->type, "describe") || scan_string_is(request->type, "probe")) {
		describe(client, level, scan_string_is(request->type, "probe"));
		return EXIT_OK;
	}
	if (!payload_take_messages(&client->payload, request, client->model))
		return client_refuse(client, FAILURE_RESEND,
				     "the messages to keep are not here; send the request whole");
	if (!payload_build(&client->payload, request, client->model, level, &client->options,
			   error))
		return client_refuse(client, FAILURE_FINAL, buf_text(error));
	return print_reply(client, request, level);
}

int client_answer(struct client *client, struct span text)
{
	struct request request = request_read(text);
	struct buf error = { 0 };

	int status = answer(client, &request, &error);
	buf_release(&error);
	return status;
}

void client_release(struct client *client)
{
	exchange_release();
	hooks_release(&client->hooks);
	payload_release(&client->payload);
	model_free(client->model);
	buf_release(&client->typed);
	list_release(&client->options.headers);
	sink_close(&client->output);
}
