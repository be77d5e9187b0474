#include "repository.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"

enum { FOUND_MAX = 1000 };

/* How well a path fits a word, the best first. */
enum fit { STARTS_NAME, IN_NAME, IN_PATH, SCATTERED, NO_FIT };

bool repository_is_here(const struct front *front)
{
	return dirs_repository(front->setup.directory).len;
}

char *repository_find_program(const struct front *front, const char *name)
{
	bool is_sandboxed = settings_count(&front->setup.settings, SET_SANDBOX);

	return path_find_program_outside(name, WORDS(is_sandboxed ? front->setup.directory : NULL));
}

/* A repository's own configuration could name a command as its file monitor. */
static void ask_git(struct front *front, const char *const command[], struct buf *output)
{
	struct list words = { 0 };
	char *git = repository_is_here(front) ? repository_find_program(front, "git") : NULL;

	if (!git)
		return;
	list_add_words(&words, WORDS(git, "-c", "core.fsmonitor=false"));
	list_add_words(&words, command);
	front_run(front, words.items, (struct front_io){ .output = output }, NULL);
	list_release(&words);
	free(git);
}

void repository_add_branch(struct front *front, struct buf *out)
{
	struct buf name = { 0 };

	ask_git(front, WORDS("branch", "--show-current"), &name);
	buf_add(out, span_trim(buf_span(&name)));
	buf_release(&name);
}

/* Both are in lower case. */
static enum fit fit_of(const char *path, const char *word)
{
	const char *rest = word, *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (const char *at = path; *at && *rest; at++)
		rest += *at == *rest;
	if (*rest)
		return NO_FIT;
	const char *in_name = strstr(name, word);
	return in_name == name      ? STARTS_NAME
	       : in_name            ? IN_NAME
	       : strstr(path, word) ? IN_PATH
				    : SCATTERED;
}

json_t *repository_find(struct front *front, const char *word)
{
	struct list fitting[NO_FIT] = { 0 };
	struct buf listing = { 0 }, lowered = { 0 };
	char *wanted = lower_case(xstrdup(word));
	json_t *files = json_array();

	ask_git(front, WORDS("ls-files", "-z", "--cached", "--others", "--exclude-standard", ":/"),
		&listing);
	for (size_t at = 0; at < listing.len; at += lowered.len + 1) {
		buf_clear(&lowered);
		buf_add_text(&lowered, listing.data + at);
		enum fit fit = lowered.len ? fit_of(lower_case(lowered.data), wanted) : NO_FIT;
		if (fit != NO_FIT)
			list_add(&fitting[fit], listing.data + at);
	}
	for (enum fit fit = 0; fit < NO_FIT; fit++) {
		/* Scattered letters fit too many paths to be offered beside better ones. */
		bool is_offered = fit != SCATTERED || !json_array_size(files);

		for (size_t i = 0; is_offered && i < fitting[fit].count; i++)
			if (json_array_size(files) < FOUND_MAX)
				json_array_append_new(
					files, json_pack("{s:s}", "label", fitting[fit].items[i]));
		list_release(&fitting[fit]);
	}
	buf_release(&listing);
	buf_release(&lowered);
	free(wanted);
	return files;
}
