#include "oauth/renewal.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "oauth/account.h"
#include "oauth/token_file.h"
#include "proc/toolkit_command.h"

static bool is_stopping;

void renewal_stop_waiting(void)
{
	is_stopping = true;
}

json_t *renewal_run(const struct config *config, const char *rejected, struct buf *error)
{
	const struct list command = { (const char *[]){ "pi-mcp", "--renew", NULL }, 2 };
	struct job *job =
		is_stopping ? NULL
			    : toolkit_command_start(&command, (struct spawn){ .new_session = true },
						    error);
	struct buf input = { 0 }, output = { 0 };

	if (!job)
		return NULL;
	json_add_new(&input, json_pack("{ss ss sO ss*}", "name", config->name, "url", config->url,
				       "values", config->values, "rejected", rejected));
	bool has_ended = job_collect(job, buf_span(&input), &output, &is_stopping) == RECORD_END;
	json_t *reply = has_ended ? json_parse(buf_span(&output), NULL) : NULL;
	json_t *record = json_incref(json_object_get(reply, "record"));

	if (!record)
		buf_add_text(error,
			     json_get_string(reply, "error", "the token could not be renewed"));
	if (has_ended)
		job_free(job);
	else
		job_abandon(job);
	json_decref(reply);
	buf_release(&input);
	buf_release(&output);
	return record;
}

int renewal_serve(void)
{
	struct buf input = { 0 }, error = { 0 };
	json_t *request = file_read_all(STDIN_FILENO, &input, RECORD_SIZE_MAX) == 0
				  ? json_parse(buf_span(&input), NULL)
				  : NULL;
	struct config config = { .url = xstrdup(json_get_string(request, "url", "")),
				 .values = json_incref(json_object_get(request, "values")) };

	if (!*config.url)
		die(EXIT_USAGE, "--renew is for pi-mcp's own use; to sign in, use --login");
	config_set_name(&config, json_get_string(request, "name", ""));
	char *key = account_key(&config);
	json_t *record = token_file_fresh(key, json_get_string(request, "rejected", NULL),
					  account_renew, &config, &error);

	record_print_new(
		json_pack("{so* so}", "record", record, "error", json_text(buf_span(&error))));
	free(key);
	config_release(&config);
	json_decref(request);
	buf_release(&error);
	buf_release(&input);
	return EXIT_OK;
}
