#include "search/ripgrep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "command.h"
#include "safe_file.h"

enum {
	LINE_KEPT = 4096,
	UNREADABLE_MAX = 10,
	HELD_MAX = 20000,
	NOTHING_FOUND = 1,
	SOME_FAILED = 2
};

struct ripgrep {
	struct command command;
	struct search *search;
	struct buf path, line;
	bool in_line;

	bool is_sorted; /* by ripgrep; otherwise the finds are held, to be sorted here */
	struct find {
		char *path, *line;
		size_t line_len, place;
	} * held;
	size_t count;
};

/* ripgrep's remark on a binary file is a line with no NUL, so it runs into the next path. */
static const char *skip_remarks(const char *path)
{
	for (const char *end; (end = strstr(path, ")\n./"));)
		path = end + strlen(")\n");
	return path;
}

static bool take_find(struct ripgrep *rg)
{
	struct span path = span_of(skip_remarks(buf_text(&rg->path)));
	size_t start = span_starts_with(path, "./") ? 2 : 0;

	if (!rg->command.cwd && strrchr(path.data, '/'))
		start = (size_t)(strrchr(path.data, '/') - path.data) + 1;
	path = span_from(path, start);
	if (!rg->is_sorted) {
		rg->held = xgrow(rg->held, rg->count, sizeof(*rg->held));
		rg->held[rg->count] =
			(struct find){ span_copy(path), span_copy(buf_span(&rg->line)),
				       rg->line.len, rg->count };
	}
	bool wants_more = rg->is_sorted ? rg->search->take(rg->search, path, buf_span(&rg->line))
					: ++rg->count < HELD_MAX;
	buf_clear(&rg->path);
	buf_clear(&rg->line);
	return wants_more;
}

int ripgrep_order(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	int left = *a == '/' ? 1 : (unsigned char)*a, right = *b == '/' ? 1 : (unsigned char)*b;
	return left - right;
}

static int by_path(const void *left, const void *right)
{
	const struct find *a = left, *b = right;
	int order = ripgrep_order(a->path, b->path);

	return order ? order : (a->place > b->place) - (a->place < b->place);
}

static void take_held(struct ripgrep *rg)
{
	if (rg->count)
		qsort(rg->held, rg->count, sizeof(*rg->held), by_path);
	for (size_t i = 0; i < rg->count; i++)
		if (!rg->search->take(rg->search, span_of(rg->held[i].path),
				      (struct span){ rg->held[i].line, rg->held[i].line_len }))
			return;
}

/* A path ends with NUL, and a line with LF. */
static bool take_output(struct command *command, struct span bytes)
{
	struct ripgrep *rg = CONTAINER_OF(command, struct ripgrep, command);

	while (bytes.len) {
		struct buf *field = rg->in_line ? &rg->line : &rg->path;
		const char *end = memchr(bytes.data, rg->in_line ? '\n' : '\0', bytes.len);
		size_t len = end ? (size_t)(end - bytes.data) : bytes.len;
		size_t room = LINE_KEPT - field->len;

		buf_add(field, (struct span){ bytes.data, len < room ? len : room });
		if (!end)
			break;
		bytes = span_from(bytes, len + 1);
		rg->in_line = !rg->in_line && rg->search->has_lines;
		if (!rg->in_line && !take_find(rg))
			return false;
	}
	return true;
}

/* Whether ripgrep only complains of files that it passed over, and not of the pattern. */
static bool only_skipped_files(const struct command *command)
{
	struct span said = command->stderr_tail;

	return command->exit_code == SOME_FAILED &&
	       (!said.len || span_find(said, span_of("(os error ")) ||
		span_find(said, span_of("loop found")));
}

static void note_unreadable(struct call *call, struct search *search, struct span said)
{
	struct list names = { 0 };

	for (struct span line; span_next_line(&said, &line);) {
		const char *start = span_find(line, span_of("./"));
		const char *end = start ? span_find(span_from(line, (size_t)(start - line.data)),
						    span_of(": "))
					: NULL;
		if (end && span_find(line, span_of("Permission denied")))
			list_add(&names, xformat("%s%.*s", buf_text(&search->prefix),
						 (int)(end - start - 2), start + 2));
	}
	list_sort(&names);
	bool has_more = names.count > UNREADABLE_MAX;
	char *shown = list_join(
		&(struct list){ names.items, has_more ? UNREADABLE_MAX : names.count }, ", ");

	if (names.count)
		call_note(call, "[Not searched, as permission is denied: %s%s]", shown,
			  has_more ? " and more" : "");
	free(shown);
	list_release_with_items(&names);
}

static bool judge(struct call *call, const struct command *command)
{
	if (command->end == COMMAND_NOT_STARTED && command->start_errno == ENOENT)
		return call_fail(call,
				 "%s needs ripgrep, and there is no rg on PATH. Install the "
				 "ripgrep package, or search with bash.",
				 call->name);
	if (command->end == COMMAND_EXITED &&
	    (command->exit_code == NOTHING_FOUND || only_skipped_files(command)))
		return true;
	if (command_succeeded(call, command))
		return true;
	if (command->end == COMMAND_EXITED && command->exit_code == SOME_FAILED)
		call_note(call,
			  "For plain text, set literal. For ripgrep's flags, use rg in bash.");
	return false;
}

static bool run_in(struct call *call, struct search *search, const char *path, bool is_directory)
{
	struct list argv = { 0 };
	struct survey *survey = &search->survey;
	char *real = realpath(path, NULL);
	bool knows_links = !is_directory || (real && survey_folder(survey, real));

	list_add_words(&argv, WORDS("rg", "--no-config", "--no-ignore-messages", "--no-mmap",
				    "--hidden", "--glob=!.git", "--color=never", "--null"));
	/* Inside a repository, this would also apply the .gitignore files above its root. */
	if (!real || !dirs_repository(real).len)
		list_add(&argv, "--no-require-git");
	if (knows_links && survey->has_links_to_files)
		list_add_words(&argv, WORDS("--follow", "--ignore-file=/dev/stdin"));
	list_add_all(&argv, &search->arguments);
	size_t order = argv.count;
	list_add_words(&argv, WORDS("--sort=none", "--"));
	list_add(&argv, is_directory ? "." : path);
	struct ripgrep rg = {
		.command = { .argv = argv.items,
			     .cwd = is_directory ? path : NULL,
			     .input = buf_span(&survey->links_to_folders),
			     .take_output = take_output },
		.search = search,
	};

	/* ripgrep sorts on one core, and reads each ignored folder to do it. That only pays when
	 * there are so many finds that it can stop early. */
	struct ripgrep unused = rg;
	command_run(call, &rg.command);
	if (rg.count < HELD_MAX) {
		take_held(&rg);
	} else {
		rg = unused;
		rg.is_sorted = true;
		argv.items[order] = "--sort=path";
		command_run(call, &rg.command);
	}
	if (rg.path.len && !is_directory) /* the remark that a binary file matches */
		listing_add(&search->listing, span_trim(buf_span(&rg.path)), false);
	if (!judge(call, &rg.command))
		return false;
	if (!search->has_lines)
		search->take(search, NO_SPAN, NO_SPAN);
	bool is_empty = !call->text.len;
	listing_finish(&search->listing, search->if_empty);
	if (is_empty && json_array_size(json_object_get(call->arguments, "hide")))
		call_note(call, "[Files that the user's rules protect are never searched.]");
	note_unreadable(call, search, rg.command.stderr_tail);
	if (!knows_links)
		call_note(
			call,
			"[Symbolic links were passed over. Search a smaller folder to see them.]");
	return true;
}

/* Models write globs that start with the directory's absolute name; finds are relative to it. */
static const char *glob_below(const char *path, const char *glob)
{
	char *dir = realpath(path, NULL);
	size_t len = dir ? strlen(dir) : 0;

	if (dir && !strncmp(glob, dir, len) && glob[len] == '/')
		glob += len;
	free(dir);
	return glob;
}

static void set_prefix(struct buf *prefix, const char *path, bool is_directory)
{
	buf_add_text(prefix, path);
	if (is_directory && prefix->data[prefix->len - 1] != '/')
		buf_add_char(prefix, '/');
	while (prefix->len && prefix->data[prefix->len - 1] != '/')
		buf_set_len(prefix, prefix->len - 1);
	if (span_starts_with(buf_span(prefix), "./") && prefix->data[2] != '/')
		buf_drop_front(prefix, 2);
}

/* The first glob that matches decides. One that starts with ! lets a file through. */
static bool list_hides(const json_t *globs, const char *real, const char *written)
{
	for (size_t i = 0; i < json_array_size(globs); i++) {
		const char *glob = json_string_value(json_array_get(globs, i));

		if (glob && *glob == '!' && path_matches(glob + 1, real))
			return false;
		if (glob && *glob != '!' &&
		    (path_matches(glob, real) || path_matches(glob, written)))
			return true;
	}
	return false;
}

bool ripgrep_hides(const struct search *search, struct span path)
{
	const json_t *lists = json_object_get(search->listing.call->arguments, "hide");

	if (!json_array_size(lists))
		return false;
	char *name = xformat("%s%.*s", buf_text(&search->prefix), (int)path.len, path.data);
	char *real = path_resolve(name, NULL), *written = path_tidy(name);
	char *as_folder =
		real && path.len && path.data[path.len - 1] == '/' ? xformat("%s/", real) : NULL;
	bool hides = !real || !written;

	for (size_t i = 0; i < json_array_size(lists) && !hides; i++)
		hides = list_hides(json_array_get(lists, i), as_folder ? as_folder : real, written);
	free(as_folder);
	free(written);
	free(real);
	free(name);
	return hides;
}

bool ripgrep_run(struct call *call, struct search *search)
{
	const char *path = call_path(call);
	struct stat status;

	if (search->glob)
		search->pattern =
			glob_compile(glob_below(path, search->glob), search->glob_ignores_case);
	if (search->glob && !search->pattern)
		return call_fail(call, "Invalid glob %.200s: check its [ ] and { }", search->glob);
	if (stat(path, &status) < 0 || access(path, R_OK) < 0)
		return safe_file_fail(call, "search", path);
	if (!S_ISDIR(status.st_mode) && !(S_ISREG(status.st_mode) && search->has_lines))
		return call_fail(call, "Cannot search %s: it is not a directory%s", path,
				 search->has_lines ? " or a regular file" : "");
	set_prefix(&search->prefix, path, S_ISDIR(status.st_mode));
	return run_in(call, search, path, S_ISDIR(status.st_mode));
}
