/* pi-ctl list: running agents, then stored sessions, newest first. */
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "base/output.h"
#include "base/utf8.h"
#include "ctl.h"
#include "proc/record.h"
#include "session/spool.h"
#include "survey.h"

/* Its name, else the start of its first prompt. False for a session that has neither. */
static bool add_title(json_t *row, const struct session_dir *dir, const json_t *summary)
{
	struct buf ignored = { 0 };
	json_t *settings = json_get_flag(summary, "wasRenamed")
				   ? NULL
				   : session_dir_settings(dir->session_path, &ignored);
	const char *name = json_get_string(settings, "name", json_get_string(summary, "name", ""));
	const char *title = *name ? name : json_get_string(summary, "title", NULL);

	json_object_set_new(row, "title", json_string(title));
	json_object_set(row, "messageCount", json_object_get(summary, "messageCount"));
	json_decref(settings);
	buf_release(&ignored);
	return title != NULL;
}

/* A new row, or NULL for a session that is not to be shown. `agent` is from the survey's paths. */
static json_t *row_of(const struct session_dir *dir, const json_t *summary, const json_t *agent,
		      const char *only_in)
{
	bool has_agent = json_is_object(agent);
	const json_t *place = has_agent ? agent : summary;

	if (!summary || (only_in && !json_member_is(place, "cwd", only_in)))
		return NULL;
	long queued = spool_count_messages(dir);
	if (!has_agent && !queued && !json_object_get(summary, "modified"))
		return NULL;
	json_t *row =
		json_pack("{s:o, s:O?, s:O?, s:b, s:O*, s:o?, s:I, s:O?}", "sessionFile",
			  json_text(span_of(dir->session_path)), "sessionId",
			  json_object_get(summary, "id"), "cwd", json_object_get(place, "cwd"),
			  "running", has_agent, "pid", json_object_get(agent, "pid"),
			  "pendingMessageCount", queued < 0 ? NULL : json_integer(queued),
			  "modified", json_get_integer(summary, "modified", clock_wall_ms()),
			  "cost", json_object_get(summary, "cost"));

	json_object_update_new(row, survey_outcome(dir, summary));
	if (presence_is_served(dir) && !presence_is_running(dir, NULL))
		json_object_set_new(row, "serving", json_true());
	if (json_member_is(row, "outcome", "waiting"))
		json_object_set_new(row, "waiting", json_true());
	if (!only_in || add_title(row, dir, summary))
		return row;
	json_decref(row);
	return NULL;
}

static json_t *read_row(struct ctl *ctl, struct survey *survey, const char *path,
			const json_t *agent, const char *only_in)
{
	struct session_dir dir;

	if (!session_dir_look(&dir, path, &ctl->error)) {
		complain("left out: %s", ctl->error.data);
		buf_release(&ctl->error);
		return NULL;
	}
	json_t *summary = survey_summary(survey, &dir),
	       *row = row_of(&dir, summary, agent, only_in);
	json_decref(summary);
	session_dir_close(&dir);
	return row;
}

/* From --outcome's "a,b" to a new "a|b". */
static char *chosen_outcomes(const char *list)
{
	char *words = xstrdup(list), *rest = NULL;
	struct buf chosen = { 0 };

	for (const char *word = strtok_r(words, ", ", &rest); word || !chosen.len;
	     word = strtok_r(NULL, ", ", &rest)) {
		if (!word || !is_one_of(word, OUTCOMES))
			die(EXIT_USAGE, "--outcome takes any of %s, with commas between, not '%s'",
			    OUTCOMES, word ? word : list);
		buf_printf(&chosen, "%s%s", chosen.len ? "|" : "", word);
	}
	free(words);
	return buf_detach(&chosen);
}

static int by_interest(const void *a, const void *b)
{
	const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
	json_int_t newer =
		json_get_integer(right, "modified", 0) - json_get_integer(left, "modified", 0);
	int order = json_get_flag(right, "running") - json_get_flag(left, "running");

	return order   ? order
	       : newer ? (newer > 0) - (newer < 0)
		       : strcmp(json_get_string(left, "sessionFile", ""),
				json_get_string(right, "sessionFile", ""));
}

/* What to give -s: the name, for a session in the state folder. */
static struct span short_name(const json_t *row, const char *named_folder)
{
	struct span path = json_span(json_object_get(row, "sessionFile"));
	size_t prefix = named_folder ? strlen(named_folder) : 0, suffix = strlen(".jsonl");

	if (!named_folder || !span_starts_with(path, named_folder) || path.len <= prefix + suffix ||
	    strchr(path.data + prefix, '/') ||
	    !span_is(span_from(path, path.len - suffix), ".jsonl"))
		return path;
	return (struct span){ path.data + prefix, path.len - prefix - suffix };
}

static void print_table(json_t *const *rows, size_t count, bool titled)
{
	char *named_folder = dirs_state("sessions/");
	struct buf line = { 0 };
	size_t width = strlen("SESSION");

	for (size_t i = 0; i < count; i++)
		if (short_name(rows[i], named_folder).len > width)
			width = short_name(rows[i], named_folder).len;
	buf_printf(&line, "%-8s %6s  %-16s  %-*s  %-8s %8s  %s", "STATE", "QUEUED", "UPDATED",
		   (int)width, "SESSION", "OUTCOME", "COST", titled ? "TITLE" : "DIRECTORY");
	output_line(&line);
	for (size_t i = 0; i < count; i++) {
		time_t modified = (time_t)(json_get_integer(rows[i], "modified", 0) / 1000);
		struct span name = short_name(rows[i], named_folder);
		char when[32];

		strftime(when, sizeof(when), "%Y-%m-%d %H:%M", localtime(&modified));
		buf_printf(&line, "%-8s %6" JSON_INTEGER_FORMAT "  %s  ",
			   json_get_flag(rows[i], "waiting")   ? "waiting"
			   : json_get_flag(rows[i], "serving") ? "serving"
			   : json_get_flag(rows[i], "running") ? "running"
							       : "idle",
			   json_get_integer(rows[i], "pendingMessageCount", 0), when);
		utf8_add_printable(&line, name);
		buf_printf(&line, "%*s  %-8s %8.2f  ", (int)(width - name.len), "",
			   json_get_string(rows[i], "outcome", "-"),
			   json_number_value(json_object_get(rows[i], "cost")));
		utf8_add_printable(&line,
				   json_span(json_object_get(rows[i], titled ? "title" : "cwd")));
		output_line(&line);
	}
	free(named_folder);
}

int ctl_list(struct ctl *ctl)
{
	char *outcomes = ctl->outcome ? chosen_outcomes(ctl->outcome) : NULL;
	char *cwd = ctl->here ? realpath(".", NULL) : NULL;
	struct survey survey;
	size_t count = 0;
	const char *path;
	json_t *agent;

	if (ctl->here && !cwd)
		die(EXIT_ERROR, "the working directory was removed; cd to another");
	survey_open(&survey, cwd);
	json_t **rows = xcalloc(json_object_size(survey.paths), sizeof(*rows));
	json_object_foreach (survey.paths, path, agent) {
		json_t *row = read_row(ctl, &survey, path, agent, cwd);

		if (row &&
		    (!outcomes || is_one_of(json_get_string(row, "outcome", "none"), outcomes)))
			rows[count++] = row;
		else
			json_decref(row);
	}
	survey_close(&survey);
	qsort(rows, count, sizeof(*rows), by_interest);
	if (!ctl->json)
		print_table(rows, count, ctl->here);
	for (size_t i = 0; i < count; i++) {
		if (ctl->json)
			record_print_new(rows[i]);
		else
			json_decref(rows[i]);
	}
	free(rows);
	free(cwd);
	free(outcomes);
	return EXIT_OK;
}
