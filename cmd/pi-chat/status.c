#include "status.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "front/catalog.h"
#include "repository.h"

static bool is_stage(const struct status *status)
{
	return json_member_is(status->model, "api", CATALOG_STAGE_API);
}

static void add_location(struct buf *out, struct front *front)
{
	const char *directory = front->setup.directory, *home = getenv("HOME");
	struct buf branch = { 0 };

	if (home && strlen(home) > 1 && path_is_within(directory, home))
		buf_printf(out, "~%s", directory + strlen(home));
	else
		buf_add_text(out, directory);
	repository_add_branch(front, &branch);
	if (branch.len)
		buf_printf(out, " (%s)", branch.data);
	buf_release(&branch);
}

void status_refresh(struct status *status, struct screen *screen)
{
	struct front *front = status->front;

	front_refresh(front, screen ? screen_error(screen) : NULL);
	/* The paths that the user types are relative to the agent's directory. */
	if (chdir(front->setup.directory) < 0 && screen)
		screen_notef(screen, NOTE_ERROR, "cannot enter %s", front->setup.directory);
	status_release(status);
	status->model = screen ? catalog_probe_model(front, NULL, screen_error(screen))
			       : catalog_describe_model(front, NULL, NULL);
	if (screen)
		buf_add_text(screen_error(screen), json_get_string(status->model, "warning", ""));
	json_decref(meter_read(&status->meter, front, status->model, NULL));
	if (!is_stage(status) || repository_is_here(front))
		add_location(&status->location, front);
}

const char *status_model_name(const struct status *status, const char *for_stage)
{
	return is_stage(status) && !settings_count(&status->front->setup.settings, SET_MODEL)
		       ? for_stage
		       : json_get_string(status->model, "model", "");
}

void status_describe(const struct status *status, struct buf *out)
{
	const char *name = status_model_name(status, "");
	const char *level = json_get_string(status->model, "thinkingLevel", "off");
	const struct settings *settings = &status->front->setup.settings;
	const struct meter *meter = &status->meter;
	double budget = settings_real(settings, SET_MAX_COST);
	struct buf parts = { 0 };

	if (*name)
		buf_printf(&parts, SEPARATOR "%s",
			   is_stage(status) ? name : json_get_string(status->model, "id", name));
	if (strcmp(level, "off") != 0)
		buf_printf(&parts, SEPARATOR "%s", level);
	size_t naming = parts.len;
	if (meter->window > 0)
		buf_printf(&parts, SEPARATOR "%.0f%% of ", 100 * meter->tokens / meter->window);
	if (meter->window >= 1e6)
		buf_printf(&parts, "%.2gM", meter->window / 1e6);
	else if (meter->window > 0)
		buf_printf(&parts, "%.0fk", meter->window / 1e3);
	if (meter->cost > 0 || budget > 0)
		buf_printf(&parts, SEPARATOR "$%.*f", meter->cost > 0 && meter->cost < 0.1 ? 3 : 2,
			   meter->cost);
	if (budget > 0)
		buf_printf(&parts, " of $%.2f", budget);
	buf_add_text(&parts, settings_count(settings, SET_GATE) ? SEPARATOR "gate" : "");
	buf_add_text(&parts, settings_count(settings, SET_SANDBOX) ? SEPARATOR "sandbox" : "");
	/* What an --llm-cmd makes of a name is unknown, so that alone is not worth a row. */
	if (parts.len == naming && is_stage(status))
		buf_clear(&parts);
	buf_add_text(out, buf_text(&status->location));
	buf_add_text(out, buf_text(&parts) +
				  (parts.len && !status->location.len ? strlen(SEPARATOR) : 0));
	buf_release(&parts);
}

void status_release(struct status *status)
{
	json_decref(status->model);
	buf_release(&status->location);
}
