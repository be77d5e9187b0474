#include "request/concession.h"

#include <stdlib.h>

#include "stream/wordings.h"

/* A lower cap is not worth asking with. A server that refuses thinking so often takes none. */
enum { CAP_MIN = 1024, STALE_REFUSALS_MAX = 3 };

static const struct {
	enum wording wording;
	unsigned gained, lost;
} remedies[] = {
	{ ROLE_ORDER, ALTERNATING_ROLES, 0 },
	{ ROLE_ORDER, NO_SYSTEM_ROLE, 0 }, /* a template may count it as a turn */
	{ SYSTEM_ROLE, NO_SYSTEM_ROLE, 0 },
	{ UNKNOWN_DEVELOPER, 0, DEVELOPER_ROLE },
	{ CALL_ID_FORM, NINE_CHARACTER_IDS, 0 },
	{ ANY_THINKING, NO_THINKING_REPLAY, 0 },
	{ MISSING_THINKING, REASONING_CONTENT, 0 },
	{ UNKNOWN_STREAM_OPTIONS, NO_STREAM_OPTIONS, 0 },
	{ UNVERIFIED_SUMMARY, NO_SUMMARY, 0 },
	{ UNKNOWN_RETENTION, NO_LONG_CACHE, CACHE_OPTIONS },
	{ UNKNOWN_CACHE_KEY, 0, CACHE_KEY },
	{ OLD_CAP_NAME, MAX_COMPLETION_TOKENS, 0 },
};

static bool concede_images(const struct failure *failure, struct model *model,
			   struct images *images)
{
	const char *text = buf_text(&failure->message);

	if (model_has(model, TEXT_ONLY) || images->first_sent == images->count)
		return false;
	if (says(text, ANY_IMAGE)) {
		complain("%s takes no images, so it gets a note in place of each", model->name);
		model->quirks |= TEXT_ONLY;
		return true;
	}
	/* Statuses 401 to 404 are about the key or the model, whose name may hold "image". */
	bool blames_an_image = failure->kind != FAILURE_TRANSIENT &&
			       (failure->status < 401 || failure->status > 404) &&
			       says(text, SOME_IMAGE);
	if (failure->status != 413 && !blames_an_image)
		return false;
	images_halve(images);
	complain("%s refused the images, so it gets notes in place of the oldest %zu", model->name,
		 images->first_sent);
	return true;
}

/* Thinking that is signed together with its history goes stale when that changes, as after a
 * compaction. What the model thinks from then on is good again. */
static bool concede_thinking(const struct failure *failure, struct model *model,
			     const struct history *history)
{
	if (!history->replays_thinking || !says(buf_text(&failure->message), STALE_THINKING))
		return false;
	model->stale_count = history->count;
	if (++model->stale_refusals == STALE_REFUSALS_MAX)
		model->quirks |= NO_THINKING_REPLAY;
	complain("%s refused its earlier thinking, so %s", model->name,
		 model_has(model, NO_THINKING_REPLAY) ? "none is sent back any more"
						      : "that is left out");
	return true;
}

/* The highest number in the text that is at most `limit`, or 0. */
static int64_t highest_number(const char *text, int64_t limit)
{
	int64_t highest = 0;

	for (char *end; *(text += strcspn(text, "0123456789")); text = end) {
		int64_t number = strtoll(text, &end, 10);

		while (*end == ',' && strspn(end + 1, "0123456789") == 3 && number < INT32_MAX)
			number = number * 1000 + strtoll(end + 1, &end, 10);
		highest = number <= limit && number > highest ? number : highest;
	}
	return highest;
}

/* The cap that the refusal allows, or 0 if the cap is not to blame. */
static int64_t allowed_cap(const struct failure *failure, const struct model *model, int64_t cap)
{
	const char *text = buf_text(&failure->message);
	int64_t affordable = says_affordable(text), excess = says_excess(text);

	/* The prompt grows, so a little room is left for that. */
	if (affordable || excess)
		return (affordable ? affordable : cap - excess) / 10 * 9;
	/* The server counts more tokens in the prompt than we guessed. */
	if (failure->kind == FAILURE_OVERFLOW) {
		bool is_to_blame = highest_number(text, cap) == cap ||
				   (model->context_window && cap > model->context_window / 2);

		/* A window that is hardly larger than the cap needs a small cap, however short the
		 * prompt is. */
		int64_t highest = highest_number(text, INT32_MAX);
		int64_t least = highest >= cap && highest <= 2 * cap ? CAP_MIN : REPLY_TOKENS_MIN;

		return !cap || !is_to_blame ? 0 : cap / 4 > least ? cap / 4 : least;
	}
	bool is_bad_request = failure->status == 400 || failure->status == 422;
	return is_bad_request && says(text, NAMES_CAP) ? highest_number(text, cap - 1) : 0;
}

bool concede_cap(const struct failure *failure, struct model *model, const struct payload *payload)
{
	int64_t cap = failure->kind && failure->kind != FAILURE_TRANSIENT
			      ? allowed_cap(failure, model, payload->cap)
			      : 0;

	if (cap < CAP_MIN || (payload->cap && cap >= payload->cap))
		return false;
	model->cap_limit = cap;
	model->cap_limit_count = payload->history.count;
	return true;
}

bool concede(const struct failure *failure, struct model *model, struct payload *payload)
{
	if (!failure->kind || failure->status == 429)
		return false;
	for (size_t i = 0; i < COUNT_OF(remedies); i++) {
		unsigned quirks = (model->quirks | remedies[i].gained) & ~remedies[i].lost;

		if (quirks != model->quirks &&
		    says(buf_text(&failure->message), remedies[i].wording)) {
			model->quirks = quirks;
			return true;
		}
	}
	return concede_thinking(failure, model, &payload->history) ||
	       concede_images(failure, model, &payload->images);
}
