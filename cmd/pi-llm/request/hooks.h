/* The user's commands that pi-llm runs. They share a process group that dies with pi-llm. */
#ifndef PI_LLM_HOOKS_H
#define PI_LLM_HOOKS_H

#include "models/model.h"
#include "net/http.h"
#include "proc/stage.h"

struct hooks {
	struct stage api_key, on_payload, on_response;
};

/* Borrows options. */
void hooks_init(struct hooks *hooks, const struct llm_options *options);
void hooks_release(struct hooks *hooks);

/* Each returns false after appending the reason to *error. */

/* Appends the first line that the stage prints, given `request`. */
bool hook_read_line(struct stage *stage, struct span request, struct buf *line, struct buf *error);
/* Appends the value of a key or header as users write it: literal, with $NAME in it, or
 * "!command". `name` is for *error. */
bool hook_evaluate(const char *name, const char *setting, struct buf *value, struct buf *error);
/* Appends all that a command such as aws or gcloud prints. It runs with the "env" of the
 * provider's entry in auth.json: without that, the command would speak for another account. */
bool hook_run_cloud_command(const char *name, const char *command, const char *provider,
			    struct buf *out, struct buf *error);
bool hook_filter_payload(struct hooks *hooks, struct buf *payload, struct buf *error);
bool hook_report_response(struct hooks *hooks, const struct http_transfer *transfer,
			  struct buf *error);

#endif
