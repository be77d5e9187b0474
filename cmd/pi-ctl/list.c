/* pi-ctl list: running agents, then stored sessions, newest first. */
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/utf8.h"
#include "ctl.h"
#include "proc/record.h"
#include "session/path.h"
#include "survey.h"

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

static struct span short_name(const json_t *row)
{
	return session_path_short(json_get_string(row, "sessionFile", ""));
}

static void print_table(json_t *const *rows, size_t count, bool titled)
{
	struct buf line = { 0 };
	size_t width = strlen("SESSION");

	tzset();
	for (size_t i = 0; i < count; i++)
		if (short_name(rows[i]).len > width)
			width = short_name(rows[i]).len;
	buf_printf(&line, "%-8s %6s  %-16s  %-*s  %-8s %8s  %s", "STATE", "QUEUED", "UPDATED",
		   (int)width, "SESSION", "OUTCOME", "COST", titled ? "TITLE" : "DIRECTORY");
	output_line(&line);
	for (size_t i = 0; i < count; i++) {
		time_t modified = (time_t)(json_get_integer(rows[i], "modified", 0) / 1000);
		struct span name = short_name(rows[i]);
		char when[32];

		strftime(when, sizeof(when), "%Y-%m-%d %H:%M",
			 localtime_r(&modified, &(struct tm){ 0 }));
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
}

int ctl_list(struct ctl *ctl)
{
	char *outcomes = ctl->outcome ? chosen_outcomes(ctl->outcome) : NULL;
	char *cwd = ctl->here ? realpath(".", NULL) : NULL;
	struct survey survey;
	size_t count = 0;

	if (ctl->here && !cwd)
		die(EXIT_ERROR, "the working directory was removed; cd to another");
	survey_open(&survey, cwd);
	json_t **rows = xcalloc(survey.count, sizeof(*rows));
	for (size_t i = 0; i < survey.count; i++) {
		json_t *row = survey.sessions[i].row;

		if (row &&
		    (!outcomes || is_one_of(json_get_string(row, "outcome", "none"), outcomes)))
			rows[count++] = row;
	}
	qsort(rows, count, sizeof(*rows), by_interest);
	for (size_t i = 0; ctl->json && i < count; i++)
		record_print_new(json_incref(rows[i]));
	if (!ctl->json)
		print_table(rows, count, ctl->here);
	survey_close(&survey);
	free(rows);
	free(cwd);
	free(outcomes);
	return EXIT_OK;
}
