#include "model/system_prompt.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text_file.h"

#define DEFAULT_PROMPT                                                                             \
	"You are a coding agent, working on the user's machine through the tools you are given.\n" \
	"Look before you change anything, keep changes small, and check that they work.\n"         \
	"Messages from the user may arrive while you work; the newest one outranks earlier "       \
	"ones.\n"                                                                                  \
	"Answer briefly, and say plainly what you did not finish or could not check."

static void start_paragraph(struct buf *out)
{
	while (out->len && out->data[out->len - 1] == '\n')
		buf_set_len(out, out->len - 1);
	buf_add_text(out, out->len ? "\n\n" : "");
}

/* Anyone can leave a file in a folder like /tmp, and so instruct every agent below it. */
static bool is_from_a_stranger(const struct stat *file, struct span folder)
{
	char *path = xformat("%.*s/", (int)folder.len, folder.data);
	struct stat status;
	bool is_open_to_all = stat(path, &status) == 0 && (status.st_mode & S_IWOTH);

	free(path);
	return is_open_to_all && file->st_uid != geteuid() && file->st_uid != status.st_uid;
}

/* One that can't be read is reported and left out: it may be far above the user's folders. */
static void add_context_file(struct buf *out, struct span folder)
{
	char *path = xformat("%.*s/AGENTS.md", (int)folder.len, folder.data);
	struct buf text = { 0 }, error = { 0 };
	struct stat status;
	bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (exists && lstat(path, &status) == 0 && is_from_a_stranger(&status, folder))
		complain("left out %s: another user put it in a folder that anyone can write to",
			 path);
	else if (exists && text_file_read(path, &text, &error) < 0)
		complain("left out %s", error.data);
	struct span instructions = span_trim(buf_span(&text));
	if (instructions.len) {
		start_paragraph(out);
		buf_printf(out, "Project instructions from %s:\n\n", path);
		buf_add(out, instructions);
	}
	buf_release(&text);
	buf_release(&error);
	free(path);
}

void system_prompt_build(const struct settings *settings, struct buf *out)
{
	const char *custom = settings_text(settings, "system-prompt");
	bool reads_files = !settings_count(settings, "no-context-files");
	char *cwd = realpath(".", NULL);

	if (custom)
		buf_add_text(out, custom);
	else
		buf_printf(out, DEFAULT_PROMPT "\n\nWorking directory: %s", cwd ? cwd : "unknown");
	for (size_t i = 0; i < settings_count(settings, "append-system-prompt"); i++) {
		start_paragraph(out);
		buf_add_text(out, settings_text_at(settings, "append-system-prompt", i));
	}
	for (size_t len = 0; cwd && reads_files && len <= strlen(cwd); len++)
		if (cwd[len] == '/' || (!cwd[len] && len > 1))
			add_context_file(out, (struct span){ cwd, len });
	free(cwd);
}
