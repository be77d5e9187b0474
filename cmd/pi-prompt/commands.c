#include "commands.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/utf8.h"
#include "files.h"
#include "front_matter.h"
#include "proc/record.h"
#include "session/told.h"
#include "template.h"

enum { SKILL_NAME_MAX = 64, SKILL_DESCRIPTION_MAX = 1024, FIRST_LINE_MAX = 60 };

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static bool is_portable_name(const char *name)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

	return len && len <= SKILL_NAME_MAX && !name[len] && name[0] != '-' &&
	       name[len - 1] != '-' && !strstr(name, "--");
}

static json_t *new_skill(const char *path, const json_t *head)
{
	const char *description = json_get_string(head, "description", "");
	json_t *hidden = json_object_get(head, "disable-model-invocation");

	if (!span_trim(span_of(description)).len) {
		if (!strcmp(strrchr(path, '/'), "/SKILL.md"))
			complain_once("left out %s: it must start with a line ---, then "
				      "'description: ...', then ---",
				      path);
		return NULL;
	}
	char *copy = xstrdup(path);
	const char *name = json_get_string(head, "name", basename(dirname(copy)));

	if (!is_portable_name(name))
		complain_once(
			"%s: the name '%s' should be at most %d lower-case letters, digits and "
			"single inner hyphens",
			path, name, SKILL_NAME_MAX);
	if (count_characters(description) > SKILL_DESCRIPTION_MAX)
		complain_once("%s: the description should be at most %d characters", path,
			      SKILL_DESCRIPTION_MAX);
	if (json_is_string(hidden))
		complain_once("%s: ignored disable-model-invocation: it must be true or false",
			      path);
	json_t *skill =
		json_pack("{s:o, s:s, s:s, s:O*}", "name", json_textf(SKILL_PREFIX "%s", name),
			  "description", description, "source", "skill", "disableModelInvocation",
			  json_is_true(hidden) ? hidden : NULL);
	free(copy);
	return skill;
}

static json_t *new_first_line(struct span body)
{
	struct span rest = span_trim(body), line = rest;

	span_next_line(&rest, &line);
	struct span start = utf8_head(line, FIRST_LINE_MAX);
	return json_textf("%.*s%s", (int)start.len, start.data, start.len < line.len ? "..." : "");
}

static json_t *new_template(const char *path, const json_t *head, struct span body)
{
	const char *description = json_get_string(head, "description", NULL);
	const char *name = strrchr(path, '/') + 1, *suffix = strrchr(name, '.');

	return json_pack(
		"{s:o, s:o, s:s*, s:s}", "name",
		json_text((struct span){ name, suffix ? (size_t)(suffix - name) : strlen(name) }),
		"description", description ? json_string(description) : new_first_line(body),
		"argumentHint", json_get_string(head, "argument-hint", NULL), "source", "prompt");
}

/* A new command without its sourceInfo, or NULL. */
static json_t *read_command(const char *path, enum command_kind kind)
{
	struct buf text = { 0 }, error = { 0 };
	json_t *head = NULL, *command = NULL;
	struct span body;

	if (files_read(path, &text) != FILE_READ)
		return NULL;
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '\r')
			text.data[i] = '\n';
	if (!(head = front_matter_parse(buf_span(&text), &body, &error)))
		complain_once(
			"left out %s, %s; in YAML, a value with ': ' or brackets needs quotes",
			path, error.data);
	else
		command = kind == SKILL ? new_skill(path, head) : new_template(path, head, body);
	json_object_set_new(command, "body", json_text(body));
	json_decref(head);
	buf_release(&text);
	buf_release(&error);
	return command;
}

void commands_load(json_t *commands, enum command_kind kind)
{
	json_t *sources = places_find(kind), *source;
	size_t index;

	json_array_foreach (sources, index, source) {
		const char *path = json_get_string(source, "path", "");
		json_t *command = read_command(path, kind);
		const char *name = json_get_string(command, "name", "");
		const json_t *earlier = json_object_get(commands, name);

		json_object_set(command, "sourceInfo", source);
		if (!earlier)
			json_object_set(commands, name, command);
		else if (command && !file_is_same(path, command_path(earlier)))
			complain_once("left out %s: %s is /%s already", path, command_path(earlier),
				      name);
		json_decref(command);
	}
	json_decref(sources);
}

static void expand_skill(struct buf *out, const json_t *skill, struct span rest)
{
	const char *path = command_path(skill);

	buf_printf(out, "<skill name=\"%s\" location=\"%s\">\nIts paths start at %.*s.\n\n",
		   json_get_string(skill, "name", SKILL_PREFIX) + strlen(SKILL_PREFIX), path,
		   (int)(strrchr(path, '/') - path), path);
	buf_add(out, span_trim(json_span(json_object_get(skill, "body"))));
	buf_add_text(out, rest.len ? "\n</skill>\n\n" : "\n</skill>");
	buf_add(out, rest);
}

void commands_expand(struct buf *out, const json_t *commands, struct span prompt)
{
	size_t end = 0;

	while (end < prompt.len && !isspace((unsigned char)prompt.data[end]))
		end++;
	const json_t *command = span_starts_with(prompt, "/")
					? json_object_getn(commands, prompt.data + 1, end - 1)
					: NULL;
	struct span rest = span_trim(span_from(prompt, end));

	if (json_member_is(command, "source", "skill"))
		expand_skill(out, command, rest);
	else if (command)
		template_expand(out, json_get_string(command, "body", ""), rest, RECORD_SIZE_MAX);
	if (span_trim(buf_span(out)).len)
		return;
	if (command)
		complain("%s expands to nothing, so the prompt stays as typed",
			 command_path(command));
	buf_clear(out);
	buf_add(out, prompt);
}
