#include "request/prompt.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "message/image.h"
#include "message/message.h"
#include "proc/record.h"

static void read_file(const char *path, struct buf *content)
{
	bool is_stdin = !strcmp(path, "-");

	if ((is_stdin ? file_read_all(STDIN_FILENO, content, RECORD_SIZE_MAX)
		      : file_read(path, content, RECORD_SIZE_MAX)) < 0)
		die(EXIT_USAGE, "cannot read %s: %s", is_stdin ? "standard input" : path,
		    strerror(errno));
}

static json_t *read_image(const char *path)
{
	struct buf content = { 0 }, error = { 0 };

	read_file(path, &content);
	if (!image_type(buf_span(&content)))
		die(EXIT_USAGE, "%s is not a PNG, JPEG, GIF, WebP or BMP image", path);
	json_t *block = image_block(buf_span(&content), &error);
	if (!block)
		die(EXIT_USAGE, "%s: %s", path, buf_text(&error));
	buf_release(&content);
	return block;
}

static json_t *read_content(const struct list *words, const struct list *images)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < words->count; i++) {
		if (text.len && text.data[text.len - 1] != '\n')
			buf_add_char(&text, ' ');
		if (!strcmp(words->items[i], "-"))
			read_file("-", &text);
		else
			buf_add_text(&text, words->items[i]);
	}
	text_file_check_encoding("the prompt", buf_span(&text));
	if (!span_trim(buf_span(&text)).len && !images->count)
		die(EXIT_USAGE, "the prompt is empty");
	json_t *content = message_text_content(utf8_skip_bom(buf_span(&text)));
	for (size_t i = 0; i < images->count; i++)
		json_array_append_new(content, read_image(images->items[i]));
	buf_release(&text);
	return content;
}

/* The file holds a tool a line, or records with a "tools" array. */
static json_t *read_tools(const char *path)
{
	struct record_reader reader = { .ended = true };
	json_t *tools = json_array();
	enum record_status status;
	struct span text;

	read_file(path, &reader.input);
	while ((status = record_next(&reader, &text)) == RECORD_READY) {
		json_t *record = json_parse(text, NULL);

		if (json_is_array(json_object_get(record, "tools")))
			json_array_extend(tools, json_object_get(record, "tools"));
		else if (json_get_string(record, "name", NULL))
			json_array_append(tools, record);
		else
			die(EXIT_USAGE, "%s, line %zu: a tool needs a \"name\"; see pi-tool --list",
			    path, reader.line);
		json_decref(record);
	}
	if (status == RECORD_BAD)
		die(EXIT_USAGE, "%s, %s; --tools takes what pi-tool --list prints", path,
		    reader.error);
	record_reader_release(&reader);
	return tools;
}

static json_t *read_system_prompt(const char *text_or_path)
{
	struct buf text = { 0 }, error = { 0 };

	if (!text_file_or_literal(text_or_path, &text, &error))
		die(EXIT_USAGE, "--system-prompt: %s", error.data);
	json_t *prompt = json_text(buf_span(&text));
	buf_release(&text);
	return prompt;
}

void prompt_add_request(struct buf *out, const struct list *words,
			const struct prompt_options *options)
{
	json_t *tools = options->tools ? read_tools(options->tools) : NULL;
	json_t *system = options->system_prompt ? read_system_prompt(options->system_prompt) : NULL;

	json_add_new(out, json_pack("{s:o*, s:o*, s:[o]}", "systemPrompt", system, "tools", tools,
				    "messages",
				    message_user_new(read_content(words, &options->images))));
}
