#include "request/hooks.h"

#include <errno.h>
#include <stdlib.h>

#include "models/config.h"
#include "pi/expand.h"

static struct group group;
static struct stage_host host;

void hooks_init(struct hooks *hooks, const struct llm_options *options)
{
	stage_init(&hooks->api_key, &host, "key command", options->api_key_cmd);
	/* Errors quote the command, whose text could hold the key. */
	hooks->api_key.command = "--api-key-cmd";
	stage_init(&hooks->on_payload, &host, "on-payload hook", options->on_payload);
	stage_init(&hooks->on_response, &host, "on-response hook", options->on_response);
}

void hooks_release(struct hooks *hooks)
{
	stage_release(&hooks->api_key);
	stage_release(&hooks->on_payload);
	stage_release(&hooks->on_response);
	if (host.group)
		group_kill(&group);
}

/* Only when the first hook runs, since a group costs a process and most runs have no hook. */
static bool open_group(struct buf *error)
{
	if (!host.group && group_open(&group, 0, false) < 0) {
		buf_printf(error, "cannot start a hook: %s", strerror(errno));
		return false;
	}
	host.group = &group;
	return true;
}

bool hook_read_line(struct stage *stage, struct span request, struct buf *line, struct buf *error)
{
	if (!open_group(error))
		return false;
	if (stage->resident) {
		stage->prints_text = true;
		json_t *reply = stage_ask(stage, request, error);

		buf_add(line, span_trim(json_span(reply)));
		json_decref(reply);
		return reply != NULL;
	}
	struct buf input = { 0 }, output = { 0 };
	buf_printf(&input, "%.*s\n", (int)request.len, request.len ? request.data : "");
	bool ok = stage_collect(stage, buf_span(&input), &output, error);
	struct span rest = span_trim(buf_span(&output)), first;
	if (span_next_line(&rest, &first))
		buf_add(line, span_trim(first));
	buf_release(&input);
	buf_release(&output);
	return ok;
}

bool hook_run_cloud_command(const char *name, const char *command, const char *provider,
			    struct buf *out, struct buf *error)
{
	struct stage stage;
	const char *variable;
	json_t *value;

	stage_init(&stage, &host, "command", command);
	stage.command = name;
	for (const char *const *key =
		     WORDS("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN");
	     *key && config_names_account(provider); key++)
		env_set(&stage.env, *key, NULL);
	json_object_foreach (config_variables(provider), variable, value)
		if (json_string_length(value))
			env_set(&stage.env, variable, json_string_value(value));
	bool ok = open_group(error) && stage_collect(&stage, NO_SPAN, out, error);
	stage_release(&stage);
	return ok;
}

bool hook_evaluate(const char *name, const char *setting, struct buf *value, struct buf *error)
{
	struct buf unset = { 0 };
	struct stage stage;
	bool ok;

	if (*setting == '!') {
		stage_init(&stage, &host, "command in pi's configuration", setting + 1);
		stage.command = name;
		ok = hook_read_line(&stage, NO_SPAN, value, error);
		stage_release(&stage);
	} else if (!(ok = expand(value, setting, EXPAND_KEY, &unset))) {
		buf_printf(error, "%s needs $%s, which is not set", name, buf_text(&unset));
	}
	buf_release(&unset);
	return ok;
}

bool hook_filter_payload(struct hooks *hooks, struct buf *payload, struct buf *error)
{
	json_t *reply =
		open_group(error) ? stage_ask(&hooks->on_payload, buf_span(payload), error) : NULL;

	if (!reply)
		return false;
	if (json_object_size(reply)) {
		buf_clear(payload);
		json_add(payload, reply);
	}
	json_decref(reply);
	return true;
}

static json_t *response_headers(const struct http_transfer *transfer)
{
	struct span rest = buf_span(&transfer->head);
	struct span line, name, value;
	json_t *headers = json_object();

	while (span_next_line(&rest, &line)) {
		if (!http_split_header(line, &name, &value))
			continue;
		char *key = lower_case(span_copy(name));
		json_object_set_new(headers, key, json_text(value));
		free(key);
	}
	return headers;
}

/* What the hook prints does not matter, so it need not be JSON. */
bool hook_report_response(struct hooks *hooks, const struct http_transfer *transfer,
			  struct buf *error)
{
	struct buf request = { 0 }, ignored = { 0 };

	json_add_new(&request, json_pack("{s:i, s:o}", "status", transfer->status, "headers",
					 response_headers(transfer)));
	bool ok = hook_read_line(&hooks->on_response, buf_span(&request), &ignored, error);
	buf_release(&request);
	buf_release(&ignored);
	return ok;
}
