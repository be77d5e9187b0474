#include "run/prompter.h"

#include "message/attachment.h"
#include "message/message.h"

void prompter_warm_up(struct prompter *prompter)
{
	if (prompter->stage.name)
		return;
	stage_init_toolkit(&prompter->stage, prompter->host, "prompt stage", "pi-prompt", true);
	list_add(&prompter->stage.argv, "--json");
	settings_add_flags(prompter->settings, SETTING_PROMPT, &prompter->stage.argv);
	list_add_all(&prompter->stage.argv, &prompter->sandbox->writable);
	stage_warm_up(&prompter->stage);
}

void prompter_dismiss(struct prompter *prompter)
{
	stage_dismiss(&prompter->stage);
}

/* Each process answers once, so none idles through a run, and the files are read as they are. */
static bool ask_new(struct prompter *prompter, json_t *request, struct buf *out, struct buf *error)
{
	prompter_warm_up(prompter);
	json_t *reply = stage_ask_new(&prompter->stage, request, error);

	prompter_dismiss(prompter);
	if (!reply)
		return false;
	buf_add(out, json_span(json_object_get(reply, "text")));
	json_decref(reply);
	return true;
}

/* A new string with what --prompt-cmd prints, or NULL. */
static json_t *run_command(struct stage_host *host, const char *command, struct buf *error)
{
	enum record_status status = RECORD_WAIT;
	struct buf text = { 0 };
	struct stage stage;
	struct span line;

	stage_init(&stage, host, "prompt command", command);
	stage.resident = false;
	struct job *job = stage_begin(&stage, error);
	if (job)
		stage_send(&stage, job);
	while (job && !host->cancelled && text.len <= RECORD_SIZE_MAX) {
		if ((status = job_next_line(job, &line)) == RECORD_WAIT) {
			reactor_wait(NEVER);
			continue;
		}
		if (status != RECORD_READY)
			break;
		buf_add(&text, line);
		buf_add_char(&text, '\n');
	}
	bool done = status == RECORD_END && !job->exit_code;
	json_t *printed = done ? json_text(span_trim(buf_span(&text))) : NULL;

	if (job && !done)
		stage_describe_failure(&stage, job, status, error);
	if (job)
		stage_finish(&stage, job, done);
	stage_release(&stage);
	buf_release(&text);
	return printed;
}

bool prompter_build_new(struct prompter *prompter, json_t *tools, struct buf *out,
			struct buf *error)
{
	const struct settings *settings = prompter->settings;
	const char *given = settings_text(settings, SET_SYSTEM_PROMPT);
	const char *command = settings_text(settings, SET_PROMPT_CMD);
	json_t *base = given     ? json_text(span_of(given))
		       : command ? run_command(prompter->host, command, error)
				 : NULL;

	if (command && !base) {
		json_decref(tools);
		return false;
	}
	json_t *appended = json_array();
	for (size_t i = 0; i < settings_count(settings, SET_APPEND_SYSTEM_PROMPT); i++)
		json_array_append_new(appended, json_text(span_of(settings_text_at(
							settings, SET_APPEND_SYSTEM_PROMPT, i))));
	return ask_new(prompter,
		       json_pack("{s:o*, s:o, s:o, s:b}", "systemPrompt", base, "append", appended,
				 "tools", tools, "bare", command != NULL),
		       out, error);
}

bool prompter_expand(struct prompter *prompter, struct span typed, struct buf *out,
		     struct buf *error)
{
	if (span_starts_with(typed, "/"))
		return ask_new(prompter, json_pack("{s:o}", "prompt", json_text(typed)), out,
			       error);
	buf_add(out, typed);
	return true;
}

bool prompter_expand_message(struct prompter *prompter, json_t *message, struct buf *error)
{
	json_t *block = json_array_get(json_object_get(message, "content"), 0);
	struct buf text = { 0 };

	if (!json_get_flag(message, MESSAGE_EXPAND))
		return true;
	json_object_del(message, MESSAGE_EXPAND);
	struct span whole = json_span(json_object_get(block, "text"));
	struct span typed = attachments_skip(whole);
	buf_add(&text, (struct span){ whole.data, (size_t)(typed.data - whole.data) });
	bool expanded = prompter_expand(prompter, typed, &text, error);
	if (expanded && span_trim(buf_span(&text)).len)
		json_object_set_new(block, "text", json_text(buf_span(&text)));
	buf_release(&text);
	return expanded;
}
