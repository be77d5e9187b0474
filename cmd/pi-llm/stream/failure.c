#include "stream/failure.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "pi/setup.h"
#include "stream/wordings.h"
#include "json/json.h"
#include "json/scan.h"

enum { WORDING_MAX = 16 * 1024, RETRY_DELAY_MAX_MS = 60 * 1000 };

/* By status first, and by wording only where the status leaves it open. */
static enum failure_kind classify(int64_t status, const char *text, bool has_delay)
{
	bool throttled = status == 429 || says(text, THROTTLED);

	if (status >= 401 && status <= 404)
		return FAILURE_FINAL;
	if (throttled ? says_excess(text) > 0
		      : status == 413 || (says(text, OVERFLOW) && !says(text, REPLY_CAP)))
		return FAILURE_OVERFLOW;
	if (!has_delay && says(text, SPENT))
		return FAILURE_FINAL;
	if (status)
		return status == 408 || status == 409 || status == 429 || status >= 500 ||
				       (throttled && status == 413) ||
				       (status == 424 && says(text, PASSING))
			       ? FAILURE_TRANSIENT
			       : FAILURE_FINAL;
	return throttled || says(text, PASSING) ? FAILURE_TRANSIENT : FAILURE_FINAL;
}

bool failure_is_told(struct span error)
{
	return scan_type(error) == '{' || (scan_type(error) == '"' && error.len > 2);
}

void failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
{
	va_list args;

	if (failure->kind)
		return;
	failure->kind = kind;
	va_start(args, format);
	buf_vprintf(&failure->message, format, args);
	va_end(args);
}

static int64_t milliseconds(double count, double unit_ms)
{
	return count > 0 ? (int64_t)(count < 1e9 ? count * unit_ms : 1e9 * unit_ms) : 0;
}

/* Gemini puts the wait in the body. -1 if there is none. */
static int64_t retry_delay(const json_t *error)
{
	size_t index;
	json_t *detail;

	json_array_foreach (json_object_get(error, "details"), index, detail)
		if (json_object_get(detail, "retryDelay"))
			return milliseconds(strtod(json_get_string(detail, "retryDelay", ""), NULL),
					    1000);
	return -1;
}

/* The object that holds the message: the body itself, or its "error". */
static const json_t *innermost_error(const json_t *body)
{
	if (json_is_array(body))
		body = json_array_get(body, 0);
	return json_is_object(json_object_get(body, "error")) ? json_object_get(body, "error")
							      : body;
}

static void add_message(struct buf *out, const json_t *error, struct span body)
{
	const char *message = json_get_string(
		error, "message",
		json_get_string(error, "error", json_get_string(error, "detail", "")));
	const char *code = json_get_string(
		error, "code",
		json_get_string(error, "status", json_get_string(error, "type", "")));
	const char *upstream = json_get_string(json_object_get(error, "metadata"), "raw", "");

	buf_add(out, span_trim(*message ? span_of(message) : body));
	if (*message && *code && strcmp(code, "error") != 0)
		buf_printf(out, " (%s)", code);
	if (*message && *upstream)
		buf_printf(out, ": %s", upstream);
}

/* The agent is willing to wait a minute, or as long as pi's settings allow. */
static void refuse_long_wait(struct failure *failure)
{
	if (failure->kind != FAILURE_TRANSIENT || failure->retry_after_ms <= RETRY_DELAY_MAX_MS ||
	    failure->retry_after_ms <= pi_setup_integer("retry.maxAgentDelayMs", 0))
		return;
	failure->kind = FAILURE_FINAL;
	failure->is_spent = true;
	buf_printf(&failure->message, "; the provider asks to wait %.0f s",
		   (double)failure->retry_after_ms / 1000);
}

/* The status that an error inside a stream names, as a number or a string; or 0. */
static int status_named(const json_t *error)
{
	static const char *const names[] = { "code", "status_code", "status" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		int64_t code = json_get_integer(
			error, names[i], strtol(json_get_string(error, names[i], ""), NULL, 10));
		if (code >= 400 && code <= 599)
			return (int)code;
	}
	return 0;
}

void failure_read(struct failure *failure, int status, struct span body)
{
	if (failure->kind)
		return;
	json_t *parsed = json_parse(body, NULL);
	const json_t *error = innermost_error(parsed);
	int64_t delay_ms = retry_delay(error);

	if (status)
		buf_printf(&failure->message, span_trim(body).len ? "HTTP %d: " : "HTTP %d",
			   status);
	add_message(&failure->message, error, body);
	failure->retry_after_ms = delay_ms > 0 ? delay_ms : 0;
	failure->status = status ? status : status_named(error);

	/* The message has the escapes undone, and the body has every other field. */
	char *wording = xformat("%.*s %.*s", WORDING_MAX, buf_text(&failure->message),
				(int)utf8_head(body, WORDING_MAX).len, body.data);
	failure->kind = classify(failure->status, wording, delay_ms >= 0);
	if (failure->kind == FAILURE_TRANSIENT && delay_ms < 0)
		failure->retry_after_ms = says_wait_ms(wording);
	failure->is_spent =
		failure->kind == FAILURE_FINAL && (failure->status == 402 || says(wording, SPENT));
	if (!failure->status && failure->kind == FAILURE_TRANSIENT && says(wording, THROTTLED))
		failure->status = 429;
	if (says(wording, PROMPT_CUT)) {
		failure->kind = FAILURE_FINAL;
		buf_add_text(&failure->message,
			     "; the server cut the prompt to fit its context window: raise that "
			     "(for Ollama, OLLAMA_CONTEXT_LENGTH)");
	}
	if (!status) /* otherwise a header may yet name another wait */
		refuse_long_wait(failure);
	free(wording);
	json_decref(parsed);
}

void failure_read_stop(struct failure *failure, const char *reason, struct span explanation)
{
	enum failure_kind kind = says(reason, PASSING_STOP) ? FAILURE_TRANSIENT
				 : says(reason, OVERFLOW)   ? FAILURE_OVERFLOW
							    : FAILURE_FINAL;
	struct buf text = { 0 };

	scan_add_string(&text, explanation);
	failure_set(failure, kind, "the model stopped: %s%s%s", reason, text.len ? ": " : "",
		    buf_text(&text));
	buf_release(&text);
}

void failure_read_native_stop(struct failure *failure, struct span reason)
{
	struct buf text = { 0 };

	scan_add_string(&text, reason);
	if (text.len && says(text.data, PASSING_STOP))
		failure_read_stop(failure, text.data, NO_SPAN);
	buf_release(&text);
}

static int64_t retry_header_ms(const struct http_transfer *transfer)
{
	char *precise = span_copy(http_header(transfer, "retry-after-ms"));
	char *plain = span_copy(http_header(transfer, "retry-after")), *end;
	int64_t delay = milliseconds(strtod(precise, NULL), 1);
	double seconds = strtod(plain, &end);

	if (!delay && *end)
		seconds = (double)curl_getdate(plain, NULL) - (double)clock_wall_ms() / 1000;
	free(precise);
	free(plain);
	return delay ? delay : milliseconds(seconds, 1000);
}

void failure_read_response(struct failure *failure, const struct http_transfer *transfer)
{
	struct span should_retry = http_header(transfer, "x-should-retry");
	struct span location = http_header(transfer, "location");

	if (transfer->status / 100 == 3 && location.len)
		failure_set(failure, FAILURE_FINAL,
			    "HTTP %d: redirects are not followed; if you trust %.*s, make it the "
			    "base URL",
			    transfer->status, (int)location.len, location.data);
	if (failure->kind)
		return;
	failure_read(failure, transfer->status, buf_span(&transfer->body));
	if (failure->kind != FAILURE_OVERFLOW && should_retry.len)
		failure->kind = span_is(should_retry, "true") ? FAILURE_TRANSIENT : FAILURE_FINAL;
	if (retry_header_ms(transfer))
		failure->retry_after_ms = retry_header_ms(transfer);
	refuse_long_wait(failure);
}
