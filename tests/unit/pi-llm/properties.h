/* What must hold for any input. The property tests and the fuzzers both ask. */
#ifndef PI_LLM_PROPERTIES_H
#define PI_LLM_PROPERTIES_H

#include <stdio.h>
#include <stdlib.h>

#include "request/payload.h"
#include "stream/outcome.h"
#include "stream/stream.h"
#include "wire/wire.h"

static inline void require(bool holds, const char *what, struct span text)
{
	if (holds)
		return;
	fprintf(stderr, "%s: %.*s\n", what, (int)text.len, text.data);
	abort();
}

enum { WIRE_COUNT = 4, MODEL_COUNT = 10 };

/* One model for each wire format, then some with quirks. No request is ever sent. */
static inline struct model *some_model(unsigned number)
{
	static const char *const names[MODEL_COUNT][2] = {
		{ "deepseek", "deepseek-flash" },
		{ "openai", "gpt-6.2-sol" },
		{ "anthropic", "claude-haiku-4-5" },
		{ "google", "gemini-4-argon" },
		{ "mistral", "mistral-medium-latest" },
		{ "openrouter", "anthropic/claude" },
		{ "google", "gemini-2.5-pro" },
		{ "groq", "openai/gpt-oss-120b" },
		{ "amazon-bedrock", "us.anthropic.claude-opus-5-5" },
		{ "amazon-bedrock", "us.mistral.pixtral-large-2502-v1:0" },
	};
	const char *const *name = names[number % MODEL_COUNT];
	struct buf error = { 0 };
	struct model *model = model_new(name[0], name[1], &(struct llm_options){ 0 }, &error);

	require(model, "no model", buf_span(&error));
	return model;
}

/* Slowly is a few bytes at a time. */
static inline void decode_stream(const struct model *model, struct span bytes, bool slowly,
				 struct buf *events)
{
	struct reply reply;
	struct stream stream;

	reply_init(&reply, model, events);
	reply.timestamp = 0;
	stream = (struct stream){ .reply = &reply };
	reply_start(&reply);
	for (size_t len; bytes.len; bytes = span_from(bytes, len)) {
		len = slowly && bytes.len > 7 ? 7 : bytes.len;
		stream_feed(&stream, (struct span){ bytes.data, len });
	}
	stream_end(&stream, NULL);
	reply_finish(&reply, true);
	reply_release(&reply);
	/* Ids that are made up are random. */
	for (char *id = events->data; (id = strstr(id, "\"id\":\"call_")); id++)
		for (char *at = id + 11; *at && strchr("0123456789abcdef", *at); at++)
			*at = '0';
}

static inline void check_stream(const struct model *model, struct span bytes)
{
	struct buf whole = { 0 }, slow = { 0 };
	struct span line;

	decode_stream(model, bytes, false, &whole);
	decode_stream(model, bytes, true, &slow);
	require(span_equal(buf_span(&whole), buf_span(&slow)), "the events differ", bytes);
	for (struct span rest = buf_span(&whole); span_next_line(&rest, &line);)
		require(scan_is_valid(line), "an event is not JSON", line);
	buf_release(&whole);
	buf_release(&slow);
}

/* Leaves *body empty if there was nothing to send. Returns false if "keep" was refused. */
static inline bool encode_request(struct payload *payload, const struct model *model,
				  const struct request *request, struct buf *body)
{
	struct llm_options options = { .temperature = -1 };
	struct buf error = { 0 };

	buf_clear(body);
	if (!payload_take_messages(payload, request, model))
		return false;
	if (payload_build(payload, request, model, model_level(model, LEVEL_HIGH), &options,
			  &error))
		for (size_t i = 0; i < HTTP_BODY_PARTS; i++)
			buf_add(body, payload->parts[i]);
	require(!body->len || scan_is_valid(buf_span(body)), "the body is not JSON",
		buf_span(body));
	buf_release(&error);
	return true;
}

/* Sent again from any message on, a request has the same body, unless "keep" is refused. */
static inline void check_rewinding(const struct model *model, const struct request *given,
				   struct span whole_body)
{
	struct request whole = *given, rest = *given;
	struct payload payload = { 0 };
	struct buf list = { 0 }, keep = { 0 }, body = { 0 };
	int64_t count = 0;

	whole.keep = NO_SPAN;
	for (struct span message = NO_SPAN; scan_next_element(given->messages, &message);) {
		buf_clear(&list);
		buf_clear(&keep);
		emit(&list, "[%j",
		     span_from(given->messages, (size_t)(message.data - given->messages.data)));
		emit(&keep, "%d", count++);
		rest.messages = buf_span(&list);
		rest.keep = buf_span(&keep);
		encode_request(&payload, model, &whole, &body);
		if (encode_request(&payload, model, &rest, &body))
			require(span_equal(buf_span(&body), whole_body), "a rewound body differs",
				rest.messages);
	}
	payload_release(&payload);
	buf_release(&list);
	buf_release(&keep);
	buf_release(&body);
}

/* Sent a message at a time with "keep", each request has the body that it would have had whole.
 * Leaves the last in *whole_body. */
static inline void check_request(const struct model *model, struct span text,
				 struct buf *whole_body)
{
	struct request given = request_read(text), request = given;
	struct payload kept = { 0 }, fresh = { 0 };
	struct buf all = { 0 }, list = { 0 }, keep = { 0 }, kept_body = { 0 };
	int64_t count = 0;

	for (struct span message = NO_SPAN; scan_next_element(given.messages, &message);) {
		buf_clear(&list);
		buf_clear(&keep);
		emit(&list, "[%j]", message);
		emit(&keep, "%d", count++);
		request.messages = buf_span(&list);
		request.keep = buf_span(&keep);
		require(encode_request(&kept, model, &request, &kept_body), "keep was refused",
			request.keep);

		buf_clear(&list);
		emit(&all, ",%j", message);
		emit(&list, "[%j]", buf_span(&all));
		request.messages = buf_span(&list);
		request.keep = NO_SPAN;
		encode_request(&fresh, model, &request, whole_body);
		require(span_equal(buf_span(&kept_body), buf_span(whole_body)), "the bodies differ",
			request.messages);
	}
	check_rewinding(model, &given, buf_span(whole_body));
	payload_release(&kept);
	payload_release(&fresh);
	buf_release(&all);
	buf_release(&list);
	buf_release(&keep);
	buf_release(&kept_body);
}

/* A seeded number below `limit`. */
static inline unsigned pick(size_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)((state >> 33) % limit);
}

#endif
