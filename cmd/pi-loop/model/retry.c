#include "model/retry.h"

#include "base/platform.h"
#include "pi/setup.h"

enum { DELAY_MAX_MS = 60 * 1000 };
enum { HTTP_TOO_MANY_REQUESTS = 429, HTTP_UNAVAILABLE = 503, HTTP_OVERLOADED = 529 };

struct llm_error llm_error_of(const json_t *record)
{
	return (struct llm_error){
		.kind = json_member_is(record, "errorKind", "transient")  ? ERROR_TRANSIENT
			: json_member_is(record, "errorKind", "overflow") ? ERROR_OVERFLOW
			: json_get_flag(record, "quotaSpent")             ? ERROR_QUOTA
									  : ERROR_FINAL,
		.retry_after_ms = json_get_integer(record, "retryAfterMs", -1),
		.status = (int)json_get_integer(record, "status", 0),
	};
}

static bool is_rate_limit(struct llm_error llm_error)
{
	return llm_error.status ? llm_error.status == HTTP_TOO_MANY_REQUESTS
				: llm_error.retry_after_ms > 0;
}

/* A server error may be about this one request, and is no reason for other agents to wait. */
static bool concerns_everyone(struct llm_error llm_error)
{
	return !llm_error.status || llm_error.retry_after_ms > 0 || is_rate_limit(llm_error) ||
	       llm_error.status == HTTP_UNAVAILABLE || llm_error.status == HTTP_OVERLOADED;
}

static double count_replies(const struct retry *retry)
{
	return spending_count_replies(retry->spending, model_name(retry->model));
}

/* While a rate limit lets the other agents of a pool through, this one is only waiting its turn,
 * and its retries count afresh. */
static int next_attempt(const struct retry *retry, struct llm_error llm_error)
{
	bool others_got_through = count_replies(retry) > retry->replies_known;
	return is_rate_limit(llm_error) && others_got_through ? 1 : retry->count + 1;
}

static int64_t longest_back_off_ms(void)
{
	return pi_setup_integer("retry.maxAgentDelayMs", DELAY_MAX_MS);
}

static int64_t longest_asked_wait_ms(void)
{
	return longest_back_off_ms() > DELAY_MAX_MS ? longest_back_off_ms() : DELAY_MAX_MS;
}

enum remedy retry_choose_remedy(const struct retry *retry, struct llm_error llm_error)
{
	const struct settings *settings = retry->settings;
	bool has_retries =
		!settings_is(settings, SET_AUTO_RETRY, "off") &&
		next_attempt(retry, llm_error) <= settings_integer(settings, SET_MAX_RETRIES);

	if (halt_is_stopping(retry->halt) ||
	    (llm_error.kind != ERROR_TRANSIENT && llm_error.kind != ERROR_QUOTA))
		return REMEDY_NONE;
	if (llm_error.kind == ERROR_TRANSIENT && has_retries &&
	    llm_error.retry_after_ms <= longest_asked_wait_ms())
		return REMEDY_WAIT;
	return model_has_fallback(retry->model) ? REMEDY_FALL_BACK : REMEDY_NONE;
}

static int64_t random_up_to(int64_t most)
{
	uint64_t bits;

	platform_random(&bits, sizeof(bits));
	return (int64_t)(bits % ((uint64_t)most + 1));
}

static void sleep_for(const struct retry *retry, int64_t duration_ms)
{
	for (int64_t end = clock_monotonic_ms() + duration_ms;
	     !halt_is_abort(retry->halt) && clock_monotonic_ms() < end;)
		events_wait(retry->events, end);
}

/* Jitter adds up to half to a wait, so that agents which failed together do not return together. */
static int64_t spread_of(int64_t wait_ms)
{
	return wait_ms / 10 * 5;
}

/* Doubles with each attempt, and leaves room for the jitter under the longest wait. */
static int64_t back_off_ms(const struct retry *retry)
{
	int64_t wait_ms = settings_integer(retry->settings, SET_RETRY_DELAY);
	int64_t longest_ms = longest_back_off_ms();

	for (int attempt = 1; attempt < retry->count && wait_ms && wait_ms < longest_ms; attempt++)
		wait_ms *= 2;
	return clock_earlier(wait_ms, longest_ms - spread_of(longest_ms) * 2 / 3);
}

void retry_back_off(struct retry *retry, struct llm_error llm_error, const char *why)
{
	retry->count = next_attempt(retry, llm_error);
	retry->replies_known = count_replies(retry);
	int64_t wait_ms =
		llm_error.retry_after_ms >= 0 ? llm_error.retry_after_ms : back_off_ms(retry);
	int64_t delay_ms =
		clock_earlier(wait_ms + random_up_to(spread_of(wait_ms)), longest_asked_wait_ms());

	if (concerns_everyone(llm_error))
		spending_share_wait(retry->spending, wait_ms);
	events_emit_new(retry->events,
			json_pack("{s:s, s:i, s:I, s:I, s:s}", "type", retry->start_event,
				  "attempt", retry->count, "maxAttempts",
				  (json_int_t)settings_integer(retry->settings, SET_MAX_RETRIES),
				  "delayMs", (json_int_t)delay_ms, "errorMessage", why));
	sleep_for(retry, delay_ms);
}

bool retry_fall_back(struct retry *retry, const char *why)
{
	json_t *from = json_string(model_name(retry->model));
	bool is_usable = model_fall_back(retry->model);
	const char *to = model_name(retry->model);

	if (is_usable) {
		complain("going on with %s, as %s failed: %s", to,
			 json_string_length(from) ? json_string_value(from) : "the model", why);
		events_emit_new(retry->events,
				json_pack("{s:s, s:O, s:s, s:s}", "type", "model_fallback", "from",
					  from, "to", to, "errorMessage", why));
	}
	retry->count = 0;
	json_decref(from);
	return is_usable;
}

void retry_end(struct retry *retry, const char *final_error)
{
	if (retry->count)
		events_emit_new(retry->events,
				json_pack("{s:s, s:b, s:i, s:s*}", "type", "auto_retry_end",
					  "success", !final_error, "attempt", retry->count,
					  "finalError", final_error));
	retry->count = 0;
}

void retry_await_turn(const struct retry *retry)
{
	const struct ledger *waiting;

	while (!halt_is_stopping(retry->halt) && (waiting = spending_find_wait(retry->spending)) &&
	       !budget_is_spent(retry->budget)) {
		int64_t left_ms =
			clock_earlier(waiting->wait_end_ms - clock_wall_ms(), waiting->wait_ms);
		int64_t delay_ms = left_ms + random_up_to(waiting->wait_ms);

		events_emit_new(retry->events, json_pack("{s:s, s:I}", "type", "shared_wait",
							 "delayMs", (json_int_t)delay_ms));
		sleep_for(retry, delay_ms);
	}
	budget_abort_if_spent(retry->budget);
}
