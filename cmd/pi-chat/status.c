#include "status.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "front/catalog.h"
#include "repository.h"

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool is_stage(const struct status *status)
{
	return json_member_is(status->model, "api", CATALOG_STAGE_API);
}

static uint64_t stamp_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? file_stamp(&status) : 0;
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

void status_refresh(struct status *status, struct front *front, struct screen *screen)
{
	uint64_t stamp = stamp_of(front->session);
	json_t *stats = front_ask_one(front, WORDS("pi-ctl", "stats"), NULL);
	const struct settings *settings = &front->setup.settings;

	front_refresh(front, screen ? screen_error(screen) : NULL);
	/* The paths that the user types are relative to the agent's directory. */
	if (chdir(front->setup.directory) < 0 && screen)
		screen_notef(screen, NOTE_ERROR, "cannot enter %s", front->setup.directory);
	status_release(status);
	*status = (struct status){
		.model = catalog_describe_model(front, NULL, screen ? screen_error(screen) : NULL),
		.stamp = stamp,
		.stats = stats,
		.tokens = number(stats, "contextTokens"),
		.window = settings_real(settings, SET_CONTEXT_WINDOW),
		.cost = number(stats, "cost"),
		.budget = settings_real(settings, SET_MAX_COST),
		.names_model = settings_count(settings, SET_MODEL),
		.has_gate = settings_count(settings, SET_GATE),
		.has_sandbox = settings_count(settings, SET_SANDBOX),
	};
	if (status->window <= 0)
		status->window = number(status->model, "contextWindow");
	if (!is_stage(status) || repository_is_here(front))
		add_location(&status->location, front);
}

bool status_is_stale(const struct status *status, struct front *front)
{
	if (stamp_of(front->session) == status->stamp)
		return false;
	json_t *stats = front_ask_one(front, WORDS("pi-ctl", "stats"), NULL);
	bool differs = number(stats, "totalMessages") != number(status->stats, "totalMessages") ||
		       number(stats, "contextTokens") != number(status->stats, "contextTokens");
	json_decref(stats);
	return differs;
}

void status_count(struct status *status, struct span usage, bool is_reply)
{
	json_t *used = json_parse(usage, NULL);
	double tokens = number(used, "input") + number(used, "cacheRead") +
			number(used, "cacheWrite") + number(used, "output");

	if (is_reply && tokens > 0)
		status->tokens = tokens;
	status->cost += number(json_object_get(used, "cost"), "total");
	json_decref(used);
}

const char *status_model_name(const struct status *status, const char *for_stage)
{
	return is_stage(status) && !status->names_model
		       ? for_stage
		       : json_get_string(status->model, "model", "");
}

void status_describe(const struct status *status, struct buf *out)
{
	const char *name = status_model_name(status, "");
	const char *level = json_get_string(status->model, "thinkingLevel", "off");
	struct buf parts = { 0 };

	if (*name)
		buf_printf(&parts, SEPARATOR "%s",
			   is_stage(status) ? name : json_get_string(status->model, "id", name));
	if (strcmp(level, "off") != 0)
		buf_printf(&parts, SEPARATOR "%s", level);
	size_t naming = parts.len;
	if (status->window > 0)
		buf_printf(&parts, SEPARATOR "%.0f%% of ", 100 * status->tokens / status->window);
	if (status->window >= 1e6)
		buf_printf(&parts, "%.2gM", status->window / 1e6);
	else if (status->window > 0)
		buf_printf(&parts, "%.0fk", status->window / 1e3);
	if (status->cost > 0 || status->budget > 0)
		buf_printf(&parts, SEPARATOR "$%.*f",
			   status->cost > 0 && status->cost < 0.1 ? 3 : 2, status->cost);
	if (status->budget > 0)
		buf_printf(&parts, " of $%.2f", status->budget);
	buf_add_text(&parts, status->has_gate ? SEPARATOR "gate" : "");
	buf_add_text(&parts, status->has_sandbox ? SEPARATOR "sandbox" : "");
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
	json_decref(status->stats);
	buf_release(&status->location);
}
