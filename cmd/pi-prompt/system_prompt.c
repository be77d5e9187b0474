#include "system_prompt.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/path.h"
#include "commands.h"
#include "files.h"
#include "session/session.h"
#include "session/told.h"

#define DEFAULT_TEXT                                                                               \
	"You are a coding agent, working on the user's machine through the tools you are given.\n" \
	"Look before you change anything, keep changes small, and check that they work.\n"         \
	"Each command starts afresh in the working directory: a cd or a variable does not carry "  \
	"over to the next call.\n"                                                                 \
	"Messages from the user may arrive while you work; the newest one outranks earlier "       \
	"ones.\n"                                                                                  \
	"Answer briefly, and say plainly what you did not finish or could not check."

#define SKILLS_TEXT                                                                                \
	"A skill holds instructions for one kind of task. When a task fits a description below, "  \
	"read that skill's file first. Paths in a skill start at the folder of its file."

/* Not today's date, which would change the prompt, and lose the provider's cache, overnight. */
static int64_t session_start_ms(void)
{
	const char *path = getenv("PI_SESSION_FILE");
	struct buf ignored = { 0 };
	json_t *header = NULL;

	if (path)
		session_peek(path, &header, &ignored);
	int64_t start = clock_parse_iso(json_get_string(header, "timestamp", ""));
	json_decref(header);
	buf_release(&ignored);
	return start > 0 ? start : clock_wall_ms();
}

static void add_surroundings(struct buf *out)
{
	char *cwd = realpath(".", NULL), start[CLOCK_ISO_SIZE];
	struct utsname system = { 0 };

	uname(&system);
	buf_add_paragraph(out, span_of("This session began on "));
	buf_printf(out, "%.10s (UTC).\nSystem: %s %s\nWorking directory: %s",
		   clock_format_iso(start, session_start_ms()), system.sysname, system.machine,
		   cwd ? cwd : "unknown");
	free(cwd);
}

/* The project's file of this name, else the user's. */
static void add_own_file(struct buf *out, const char *name)
{
	char *projects = pi_setup_project_path(name), *users = dirs_pi(name);
	struct buf text = { 0 };

	if (files_read(projects, &text) == FILE_ABSENT)
		files_read(users, &text);
	buf_add_paragraph(out, span_trim(buf_span(&text)));
	buf_release(&text);
	free(projects);
	free(users);
}

/* A project's file needs no trust, so it must not link out of its folder, say to a key. */
static bool leads_out(const char *path, struct span folder)
{
	char *real = access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;
	char *tree = span_copy(folder);
	bool is_out = real && !path_is_within(real, tree);

	if (is_out)
		complain_once("left out %s: it links out of its folder; to use it, name it with "
			      "--append-system-prompt",
			      path);
	free(tree);
	free(real);
	return is_out;
}

/* `headings` has a heading for each text. A text that is there already moves to the end: a git
 * worktree inside its main checkout has the same file twice. */
static void add_context_file(json_t *headings, struct span folder, bool is_project)
{
	const char *const *names =
		WORDS("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD");
	struct buf text = { 0 };
	char *path = NULL;

	do {
		free(path);
		path = dirs_join(folder, *names);
	} while (
		((is_project && leads_out(path, folder)) || files_read(path, &text) != FILE_READ) &&
		*++names);
	struct span instructions = span_trim(buf_span(&text));
	if (instructions.len) {
		json_object_deln(headings, instructions.data, instructions.len);
		json_object_setn_new(headings, instructions.data, instructions.len,
				     json_textf("%s instructions from %s:",
						is_project ? "Project" : "The user's", path));
	}
	buf_release(&text);
	free(path);
}

/* From the root down to `folder`, but for pi's own, which came first. */
static void add_project_context(json_t *headings, struct span folder, const char *pi_dir)
{
	if (!folder.len)
		return;
	add_project_context(headings, dirs_parent(folder), pi_dir);
	if (!pi_dir || !span_is(folder, pi_dir))
		add_context_file(headings, folder, true);
}

static void add_context_files(struct buf *out, const char *cwd)
{
	char *pi_dir = dirs_pi(""), *real_pi_dir = pi_dir ? realpath(pi_dir, NULL) : NULL;
	json_t *headings = json_object(), *heading;
	const char *text;

	if (real_pi_dir)
		add_context_file(headings, span_of(pi_dir), false);
	add_project_context(headings, span_of(cwd ? cwd : ""), real_pi_dir);
	json_object_foreach (headings, text, heading) {
		buf_add_paragraph(out, json_span(heading));
		buf_add_paragraph(out, span_of(text));
	}
	json_decref(headings);
	free(real_pi_dir);
	free(pi_dir);
}

static void add_element(struct buf *out, const char *tag, const char *text)
{
	static const char special[] = "&<>\"'";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&apos;" };

	buf_printf(out, "    <%s>", tag);
	for (; *text; text++) {
		const char *found = strchr(special, *text);
		buf_add(out, found ? span_of(entities[found - special]) : (struct span){ text, 1 });
	}
	buf_printf(out, "</%s>\n", tag);
}

static void add_skills(struct buf *out, json_t *commands)
{
	struct buf list = { 0 };
	const char *name;
	json_t *command;

	json_object_foreach (commands, name, command) {
		if (!json_member_is(command, "source", "skill") ||
		    json_get_flag(command, "disableModelInvocation"))
			continue;
		buf_add_text(&list, "  <skill>\n");
		add_element(&list, "name", name + strlen(SKILL_PREFIX));
		add_element(&list, "description", json_get_string(command, "description", ""));
		add_element(&list, "location", command_path(command));
		buf_add_text(&list, "  </skill>\n");
	}
	if (list.len) {
		buf_add_paragraph(out, span_of(SKILLS_TEXT));
		buf_printf(out, "\n\n<available_skills>\n%s</available_skills>", list.data);
	}
	buf_release(&list);
}

void system_prompt_build(struct buf *out, const struct prompt_parts *parts)
{
	if (parts->base)
		buf_add_text(out, parts->base);
	else if (parts->reads_files)
		add_own_file(out, "SYSTEM.md");
	bool has_system_md = !parts->base && out->len;
	if (!parts->base && !has_system_md) {
		buf_add_text(out, DEFAULT_TEXT);
		add_surroundings(out);
	}
	if (parts->reads_files)
		add_own_file(out, "APPEND_SYSTEM.md");
	for (size_t i = 0; i < json_array_size(parts->appended); i++)
		buf_add_paragraph(out, json_span(json_array_get(parts->appended, i)));
	if (parts->reads_files && parts->context_files)
		add_context_files(out, pi_setup_here()->cwd);
	add_skills(out, parts->commands);
	/* In pi, SYSTEM.md replaces the instructions alone, and these facts come last. */
	if (has_system_md)
		add_surroundings(out);
}
