#include "agent/next_model.h"

#include <stdlib.h>

#include "session/session.h"

void next_model_fill(struct settings *settings, const char *path)
{
	const char *model = getenv("PI_MODEL");
	struct buf ignored = { 0 };
	struct session session;

	session_load(&session, path, SESSION_WHOLE, &ignored);
	if (!model || !*model)
		model = buf_text(&session.model);
	if (!settings_count(settings, SET_MODEL) && *model)
		settings_put(settings, SET_MODEL, model, "the session");
	if (!settings_count(settings, SET_THINKING))
		settings_put(settings, SET_THINKING, session_thinking_level(&session),
			     "the session");
	session_close(&session);
	buf_release(&ignored);
}
