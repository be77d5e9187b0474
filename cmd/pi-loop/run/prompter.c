#include "run/prompter.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text_file.h"
#include "message/attachment.h"
#include "message/message.h"

/* A --prompt-cmd that is not resident prints the system prompt as plain text. */
static bool has_plain_command(const struct settings *settings)
{
	const char *command = settings_text(settings, SET_PROMPT_CMD);
	return command && !span_starts_with(span_of(command), STAGE_RESIDENT);
}

static bool has_resident_command(const struct settings *settings)
{
	return settings_count(settings, SET_PROMPT_CMD) && !has_plain_command(settings);
}

/* Whether the system prompt is given in full, so that the prompt stage has nothing to add. */
static bool is_given(const struct settings *settings)
{
	return has_plain_command(settings) ||
	       (!has_resident_command(settings) && settings_count(settings, SET_BARE) &&
		settings_count(settings, SET_SYSTEM_PROMPT));
}

/* Whichever command makes the prompt is told pi-prompt's options, as it may run pi-prompt. */
static void init_stage(const struct prompter *prompter, struct stage *stage, bool is_replaced)
{
	struct list options = { 0 };
	struct buf text = { 0 };
	json_t *words = json_array();

	if (is_replaced) {
		stage_init(stage, prompter->host, "prompt command",
			   settings_text(prompter->settings, SET_PROMPT_CMD));
	} else {
		stage_init_toolkit(stage, prompter->host, "prompt stage", "pi-prompt", true);
		list_add(&stage->argv, "--json");
	}
	settings_add_flags(prompter->settings, SETTING_PROMPT, &options);
	list_add_all(&options, &prompter->sandbox->writable);
	for (size_t i = 0; i < options.count; i++)
		json_array_append_new(words, json_text(span_of(options.items[i])));
	json_add_new(&text, words);
	env_set(&stage->env, "PI_PROMPT_OPTIONS", text.data);
	list_release(&options);
	buf_release(&text);
}

void prompter_warm_up(struct prompter *prompter)
{
	if (is_given(prompter->settings))
		return;
	init_stage(prompter, &prompter->stage, has_resident_command(prompter->settings));
	stage_warm_up(&prompter->stage);
}

void prompter_dismiss(struct prompter *prompter)
{
	stage_dismiss(&prompter->stage);
}

/* Each process answers once, so none idles through a run, and the files are read as they are. */
static bool ask_new(struct prompter *prompter, json_t *request, struct buf *out, struct buf *error)
{
	if (!prompter->stage.name)
		init_stage(prompter, &prompter->stage, has_resident_command(prompter->settings));
	json_t *reply = stage_ask_new(&prompter->stage, request, error);
	const json_t *text = json_object_get(reply, "text");
	bool answered = json_is_string(text);

	if (reply && !answered)
		buf_printf(error, "the prompt stage (%s) must answer with {\"text\":...}",
			   prompter->stage.command);
	prompter_dismiss(prompter);
	buf_add(out, json_span(text));
	json_decref(reply);
	return answered;
}

static bool run_plain_command(const struct prompter *prompter, struct buf *out, struct buf *error)
{
	struct buf text = { 0 };
	struct stage stage;

	init_stage(prompter, &stage, true);
	bool ran = stage_collect(&stage, NO_SPAN, &text, error) &&
		   text_file_decode("the prompt command's output", span_trim(buf_span(&text)), out,
				    error);
	stage_release(&stage);
	buf_release(&text);
	return ran;
}

bool prompter_build_new(struct prompter *prompter, json_t *tools, struct buf *out,
			struct buf *error)
{
	const struct settings *settings = prompter->settings;
	const char *base = settings_text(settings, SET_SYSTEM_PROMPT);
	json_t *appended = json_array();

	for (size_t i = 0; i < settings_count(settings, SET_APPEND_SYSTEM_PROMPT); i++)
		json_array_append_new(appended, json_text(span_of(settings_text_at(
							settings, SET_APPEND_SYSTEM_PROMPT, i))));
	if (prompter->sandbox->description.len)
		json_array_append_new(appended,
				      json_text(buf_span(&prompter->sandbox->description)));
	if (!is_given(settings))
		return ask_new(prompter,
			       json_pack("{s:o*, s:o, s:o}", "systemPrompt",
					 base ? json_text(span_of(base)) : NULL, "append", appended,
					 "tools", tools),
			       out, error);

	buf_add_text(out, base ? base : "");
	bool built = base || run_plain_command(prompter, out, error);
	for (size_t i = 0; i < json_array_size(appended); i++)
		buf_add_paragraph(out, json_span(json_array_get(appended, i)));
	json_decref(appended);
	json_decref(tools);
	return built;
}

/* Whoever replaces the system prompt need not install pi-prompt, and then has no templates. */
static bool has_templates(const struct settings *settings)
{
	char *own = program_toolkit_path("pi-prompt"), *found = path_find_program(own);
	bool has = !settings_count(settings, SET_BARE) && (found || !has_plain_command(settings));

	free(own);
	free(found);
	return has || has_resident_command(settings);
}

bool prompter_expand(struct prompter *prompter, struct span typed, struct buf *out,
		     struct buf *error)
{
	if (span_starts_with(typed, "/") && has_templates(prompter->settings))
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
