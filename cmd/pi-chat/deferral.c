#include "deferral.h"

#include "agent/approval.h"
#include "base/utf8.h"

static void show(const json_t *call, struct screen *screen)
{
	const json_t *arguments = json_object_get(call, "args");
	struct buf text = { 0 };

	approval_add_preview(&text, json_get_string(call, "toolName", ""), arguments,
			     json_get_string(arguments, "path", NULL));
	utf8_add_printable(&text, json_span(json_object_get(call, "reason")));
	screen_note(screen, NOTE_QUESTION, buf_span(&text));
	buf_release(&text);
}

bool deferral_review(struct deferral *deferral, struct front *front, struct screen *screen)
{
	json_t *call = front_ask_one(front, WORDS("pi-ctl", "pending"), NULL);

	if (call && !(deferral->is_open && json_equal(call, deferral->call)))
		show(call, screen);
	json_decref(deferral->call);
	*deferral = (struct deferral){ call, call != NULL };
	return deferral->is_open;
}

static void decide(struct front *front, struct screen *screen, const json_t *call, const char *line)
{
	const char *id = json_get_string(call, "toolCallId", "");
	struct buf objection = { 0 };
	enum approval answer = approval_understand(line, &objection);

	screen_notef(screen, NOTE_QUESTION, DEFERRAL_QUESTION "%s", line);
	if (answer == APPROVAL_YES)
		front_tell_new(front, WORDS("pi-ctl", "approve", "--", id), NULL,
			       screen_error(screen));
	else if (answer == APPROVAL_NO)
		front_tell_new(front,
			       WORDS("pi-ctl", "deny", "--reason", buf_text(&objection), "--", id),
			       NULL, screen_error(screen));
	buf_release(&objection);
}

bool deferral_answer(struct deferral *deferral, struct front *front, struct screen *screen,
		     const char *line)
{
	if (!span_trim(span_of(line)).len) {
		deferral_postpone(deferral, screen);
		return false;
	}
	/* Another run may have put a different call in its place, even with the same id. */
	json_t *call = front_ask_one(front, WORDS("pi-ctl", "pending"), NULL);
	if (json_equal(call, deferral->call))
		decide(front, screen, call, line);
	else
		screen_notef(screen, NOTE_INFO, "That call was decided elsewhere.");
	json_decref(call);
	return !deferral_review(deferral, front, screen);
}

void deferral_postpone(struct deferral *deferral, struct screen *screen)
{
	deferral->is_open = false;
	screen_notef(screen, NOTE_INFO, "The call waits; Enter asks again, a message refuses it.");
}

void deferral_release(struct deferral *deferral)
{
	json_decref(deferral->call);
	*deferral = (struct deferral){ 0 };
}
