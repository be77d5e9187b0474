#include "request/concession.h"

#include "base/alloc.h"
#include "stream/wordings.h"

static const struct {
	enum wording wording;
	unsigned gained, lost;
} remedies[] = {
	{ ROLE_ORDER, ALTERNATING_ROLES, 0 },
	{ ROLE_ORDER, NO_SYSTEM_ROLE, 0 }, /* a template may count it as a turn */
	{ SYSTEM_ROLE, NO_SYSTEM_ROLE, 0 },
	{ UNKNOWN_DEVELOPER, 0, DEVELOPER_ROLE },
	{ CALL_ID_FORM, NINE_CHARACTER_IDS, 0 },
	{ STALE_THINKING, NO_THINKING_REPLAY, 0 },
	{ MISSING_THINKING, REASONING_CONTENT, 0 },
	{ UNKNOWN_STREAM_OPTIONS, NO_STREAM_OPTIONS, 0 },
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

bool concede(const struct failure *failure, struct model *model, struct images *images)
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
	return concede_images(failure, model, images);
}
