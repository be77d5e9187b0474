#include "request/payload.h"

#include "base/utf8.h"
#include "message/usage.h"
#include "request/tools.h"
#include "wire/wire.h"

enum { SESSION_ID_MAX = 64, MARGIN_TOKENS = 4096, MARGIN_PERCENT = 15 };
/* Claude looks for a cached prefix no more than 20 blocks before a marker. */
enum { LOOK_BACK_BLOCKS = 18 };

struct request request_read(struct span text)
{
	static const char *const names[] = { "type",         "model",    "thinkingLevel",
					     "systemPrompt", "messages", "tools",
					     "sessionId",    "keep",     "cacheRetention" };
	struct span found[COUNT_OF(names)];

	scan_members(text, COUNT_OF(names), names, found);
	return (struct request){ found[0], found[1], found[2], found[3], found[4],
				 found[5], found[6], found[7], found[8] };
}

bool payload_encode_messages(struct payload *payload, const struct request *request,
			     const struct model *model, size_t keep)
{
	struct buf copy = { 0 };

	if (!keep) {
		history_release(&payload->history);
		history_init(&payload->history, model);
		payload->images.fitted = 0;
		payload->system_hash = span_hash(request->system_prompt);
	}
	if (!keep && model_has(model, NO_SYSTEM_ROLE))
		history_add_user(&payload->history, request->system_prompt);
	bool added =
		history_replace(&payload->history, keep,
				model_has(model, TEXT_ONLY)
					? request->messages
					: images_fit(&payload->images, request->messages, &copy));
	buf_release(&copy);
	return added;
}

bool payload_take_messages(struct payload *payload, const struct request *request,
			   const struct model *model)
{
	size_t keep = (size_t)scan_integer(request->keep, 0);

	if (keep && model_has(model, NO_SYSTEM_ROLE) &&
	    span_hash(request->system_prompt) != payload->system_hash)
		return false;
	return images_replace(&payload->images, keep, request->messages) &&
	       payload_encode_messages(payload, request, model, keep);
}

/* The system prompt and the tools seldom change, and comparing is cheaper than parsing. */
static void update_head(struct payload *payload, const struct request *request,
			const struct model *model)
{
	struct buf source = { 0 };

	emit(&source, "%j,%j,%d,%d", request->system_prompt, request->tools, (int64_t)model->quirks,
	     (int64_t)model->retention);
	if (!span_equal(buf_span(&source), buf_span(&payload->head_source))) {
		bool has_system = !string_is_blank(request->system_prompt) &&
				  !model_has(model, NO_SYSTEM_ROLE);

		json_decref(payload->renamed);
		json_t *tools = tools_fit(request->tools, model, &payload->renamed);
		buf_clear(&payload->head);
		payload->has_tools = json_array_size(tools);
		model->wire->encoder->head(&payload->head, model,
					   has_system ? request->system_prompt : NO_SPAN, tools);
		json_decref(tools);
	}
	buf_release(&payload->head_source);
	payload->head_source = source;
}

/* Providers refuse a cap that, with the prompt, passes the window. The prompt's size is only
 * estimated, so the cap never falls to where no answer would fit. */
static int64_t reply_cap(const struct payload *payload, const struct model *model, int64_t asked)
{
	int64_t window = model->context_window, wanted = asked ? asked : model->max_tokens;
	int64_t prompt =
		payload->history.body.tokens + (int64_t)payload->head.len / BYTES_PER_TOKEN;
	int64_t room = window - prompt - prompt * MARGIN_PERCENT / 100 - MARGIN_TOKENS;
	int64_t least = window / 4 < REPLY_TOKENS_MIN ? window / 4 : REPLY_TOKENS_MIN;

	/* A history that has shrunk since the server refused a cap may leave more room. */
	if (model->cap_limit && payload->history.count >= model->cap_limit_count &&
	    (!wanted || wanted > model->cap_limit))
		wanted = model->cap_limit;
	if (room < least)
		room = least;
	return window && room < wanted ? room : wanted;
}

/* Appends the members that close the body, and the closing brace. */
static void add_last_members(struct buf *out, struct sampling *sampling)
{
	const struct encoder *encoder = sampling->model->wire->encoder;
	json_t *members = encoder_last_members(encoder, sampling);
	struct buf text = { 0 };

	if (encoder == &chat_encoder || encoder == &responses_encoder)
		json_object_update(members, sampling->model->extras);
	emit(out, json_object_size(members) ? "," : "");
	json_add_new(&text, members);
	buf_add(out, span_from(buf_span(&text), 1));
	buf_release(&text);
}

/* Appends the end of the messages with its cache markers, and returns where that end starts. After
 * a long turn, a second marker where the request before ended lets the provider find its cache. */
static size_t add_marked_end(struct buf *out, const struct history *history)
{
	const struct body *body = &history->body;
	const struct body *before =
		history->turn_count ? &history->turns[history->turn_count - 1].body : body;
	bool marks_twice = before->marker_at && before->marker_at < body->marker_at &&
			   body->blocks - before->blocks >= LOOK_BACK_BLOCKS;

	if (!body->marker_at)
		return body->text.len;
	const char *marker = body->model->wire->encoder->cache_marker(body->model);
	if (marks_twice) {
		emit(out, marker);
		buf_add(out, (struct span){ body->text.data + before->marker_at,
					    body->marker_at - before->marker_at });
	}
	emit(out, marker);
	buf_add(out, span_from(buf_span(&body->text), body->marker_at));
	return marks_twice ? before->marker_at : body->marker_at;
}

static void update_tail(struct payload *payload, const struct request *request,
			const struct model *model, enum level level,
			const struct llm_options *options)
{
	bool mentions_thinking = model->thinks == THINKS || level != LEVEL_OFF;
	const struct body *body = &payload->history.body;
	struct buf session_id = { 0 }, *tail = &payload->tail;

	scan_add_string(&session_id, request->session_id);
	buf_set_len(&session_id, utf8_head(buf_span(&session_id), SESSION_ID_MAX).len);
	struct sampling sampling = {
		.model = model,
		.level = level,
		.effort = mentions_thinking ? model->levels[level] : NULL,
		.max_tokens = reply_cap(payload, model, options->max_tokens),
		.temperature = model_has(model, NO_TEMPERATURE) ? -1 : options->temperature,
		.session_id = model_has(model, CACHE_KEY) && model->retention != RETAIN_NONE &&
					      session_id.len
				      ? session_id.data
				      : NULL,
		.has_tools = payload->has_tools,
		.has_calls = body->has_calls,
	};
	buf_clear(tail);
	buf_add_char(tail, ' '); /* so that the marker's comma has something to follow */
	size_t split = add_marked_end(tail, &payload->history);
	emit(tail, "]");
	payload->cap = sampling.max_tokens;
	add_last_members(tail, &sampling);
	payload->beta = sampling.beta;
	payload->parts[0] = buf_span(&payload->head);
	payload->parts[1] = (struct span){ body->text.data, split };
	payload->parts[2] = span_from(buf_span(tail), 1);
	buf_release(&payload->session_id);
	payload->session_id = session_id;
}

bool payload_build(struct payload *payload, const struct request *request,
		   const struct model *model, enum level level, const struct llm_options *options,
		   struct buf *error)
{
	history_complete(&payload->history);
	if (!payload->history.body.text.len) {
		buf_add_text(error,
			     "the request has nothing to send; \"messages\" must be an array "
			     "such as [{\"role\":\"user\",\"content\":\"hi\"}]");
		return false;
	}
	update_head(payload, request, model);
	update_tail(payload, request, model, level, options);
	return true;
}

void payload_release(struct payload *payload)
{
	history_release(&payload->history);
	images_release(&payload->images);
	json_decref(payload->renamed);
	buf_release(&payload->head);
	buf_release(&payload->head_source);
	buf_release(&payload->tail);
	buf_release(&payload->session_id);
	*payload = (struct payload){ 0 };
}
