#include "files.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "programs.h"

#define PROTECTED_DOUBT "No rule can allow a change to the agent's own rules, profile or session."
#define NO_FILES "/dev/null|/dev/stdin|/dev/stdout|/dev/stderr"
#define FORMATTERS                                                                                 \
	"biome|black|clang-format|eslint|gofmt|gofumpt|goimports|isort|prettier|rubocop|ruff|"     \
	"rustfmt|shfmt|autopep8|yapf|stylelint|ktlint|swiftformat|stylua|phpcbf|pint"

enum { CHOICES_MAX = 1000 };

/* One file, in each form that a rule may match. */
struct file {
	char *real, *as_folder, *written;
	struct stat status;
	bool exists;
};

/* A command whose files are being judged. */
struct inquiry {
	const struct gate *gate;
	const struct rule *decider;
	const char *folder;
	int choices_left;   /* braces multiply words */
	bool reads_folders; /* it shows or copies every file below a folder */
	struct ruling ruling;
};

static struct file look_at(const char *path)
{
	struct file file = { .real = path_resolve(path, NULL), .written = path_tidy(path) };

	file.written = file.written ? file.written : xstrdup(path);
	file.real = file.real ? file.real : xstrdup(file.written);
	file.exists = stat(file.real, &file.status) == 0;
	file.as_folder =
		xformat("%s%s", file.real, !file.exists || S_ISDIR(file.status.st_mode) ? "/" : "");
	return file;
}

static void file_release(struct file *file)
{
	free(file->real);
	free(file->as_folder);
	free(file->written);
}

/* A rule that restricts also matches the path before its links are followed. */
static bool matches(const struct rule *rule, const struct file *file)
{
	const char *glob = rule->path_glob;

	return glob &&
	       (path_matches(glob, file->real) ||
		((file->exists || rule->verdict != ALLOW) && path_matches(glob, file->as_folder)) ||
		(rule->verdict != ALLOW && path_matches(glob, file->written)));
}

/* The first rule before `end` that restricts the file by a pattern, unless an allow comes first. */
static const struct rule *find_restriction(const struct rules *rules, const struct rule *end,
					   const char *tool, const struct file *file)
{
	for (const struct rule *rule = rules->all;
	     rule != end && rule && rule < rules->all + rules->count; rule++)
		if ((rule->pattern ? matches(rule, file) : rule->verdict == ALLOW) &&
		    rule_is_for(rule, tool))
			return rule->verdict == ALLOW ? NULL : rule;
	return NULL;
}

/* A model that may change these files could give itself any permission. */
static bool is_protected(const struct gate *gate, const struct file *file)
{
	bool is = false;

	for (size_t i = 0; i < gate->protected.count && !is; i++) {
		struct file own = look_at(gate->protected.items[i]);
		bool is_same = own.exists && file->exists &&
			       own.status.st_dev == file->status.st_dev &&
			       own.status.st_ino == file->status.st_ino;

		is = is_same || path_is_within(file->real, own.real);
		file_release(&own);
	}
	return is;
}

/* `fallback` (optional) decides if no rule for the tool does. */
static struct ruling judge_file(const struct gate *gate, const char *tool, const struct file *file,
				const struct rule *fallback)
{
	const struct rule *found = fallback;

	for (size_t i = 0; i < gate->rules.count; i++) {
		const struct rule *rule = &gate->rules.all[i];
		bool is_later_default =
			fallback && rule > fallback && !rule->pattern && rule->is_for_commands;

		if (!is_later_default && (!rule->pattern || matches(rule, file)) &&
		    rule_is_for(rule, tool)) {
			found = rule;
			break;
		}
	}
	if (!fallback && (!found || found->verdict == ALLOW) && is_one_of(tool, "write|edit") &&
	    is_protected(gate, file))
		return (struct ruling){ ASK, xstrdup(PROTECTED_DOUBT) };
	char *subject = xformat("%s %s", tool, file->real);
	struct ruling ruling = rule_on(found, subject);
	free(subject);
	return ruling;
}

static void note_restriction(struct ruling *ruling, const struct rule *rule)
{
	if (rule)
		ruling_keep_stricter(ruling, rule_on(rule, ""));
}

struct ruling files_judge_path(const struct gate *gate, const char *tool, const char *path)
{
	struct file file = look_at(path);
	struct ruling ruling = judge_file(gate, tool, &file, NULL);

	if (!strcmp(tool, "grep"))
		note_restriction(&ruling, find_restriction(&gate->rules, NULL, "read", &file));
	file_release(&file);
	return ruling;
}

static bool names_a_file(const char *word, const char *path)
{
	struct stat status;

	if (strlen(word) >= PATH_MAX)
		return false;
	return strchr(word, '/') || strspn(word, ".~") || (*word && lstat(path, &status) == 0);
}

bool files_rule_restricts_text(const struct rule *rule, const char *text)
{
	char *path = path_from_model(text);
	bool does = false;

	if (names_a_file(text, path)) {
		struct file file = look_at(path);

		does = matches(rule, &file);
		file_release(&file);
	}
	free(path);
	return does;
}

char *files_locate(const struct word *word, const char *folder)
{
	const char *text = word->text;
	bool is_home = *text == '~' && !word->certain;
	/* ~NAME is taken for our own home directory, which it often is. */
	char *path = is_home ? dirs_home(text + strcspn(text, "/")) : NULL;

	return path ? path : *text == '/' ? xstrdup(text) : dirs_join(span_of(folder), text);
}

/* Whether a rule keeps from reading a fixed place below this folder, as ~/.npmrc is below ~. */
static bool holds_restricted_file(const struct rules *rules, const struct file *folder)
{
	const char *start = strcmp(folder->real, "/") ? folder->as_folder : "/";

	for (size_t i = 0; i < rules->count && S_ISDIR(folder->status.st_mode); i++)
		if (rules->all[i].verdict != ALLOW && rules->all[i].path_glob &&
		    span_starts_with(span_of(rules->all[i].path_glob), start) &&
		    rule_is_for(&rules->all[i], "read"))
			return true;
	return false;
}

static void judge_named(struct inquiry *inquiry, const char *path, bool is_changed)
{
	const struct rules *rules = &inquiry->gate->rules;
	struct file file = look_at(path);

	for (const char *const *tool = is_changed ? WORDS("bash", "read", "write", "edit")
						  : WORDS("bash", "read");
	     *tool; tool++)
		note_restriction(&inquiry->ruling,
				 find_restriction(rules, inquiry->decider, *tool, &file));
	if (inquiry->reads_folders && !path_is_within(file.real, rules->folder) &&
	    holds_restricted_file(rules, &file))
		ruling_doubt(&inquiry->ruling,
			     "It reads all of a folder that holds files which a rule restricts.");
	file_release(&file);
}

/* A glob that matches no file yet is still asked about if it starts a restricted name. */
static void judge_idle_glob(struct inquiry *inquiry, const char *glob)
{
	const struct rules *rules = &inquiry->gate->rules;

	for (const struct rule *rule = rules->all;
	     rule != inquiry->decider && rule && rule < rules->all + rules->count; rule++) {
		const char *name = rule->path_glob ? programs_base_name(rule->path_glob) : "";

		name += strspn(name, "*");
		if (rule->verdict != ALLOW && *name == *glob && rule_is_for(rule, "read") &&
		    !fnmatch(glob, name, FNM_PERIOD))
			ruling_doubt(&inquiry->ruling, UNCERTAIN_DOUBT);
	}
}

static void judge_word(struct inquiry *inquiry, struct word word, bool is_changed);

/* Judges each word that the first pair of braces gives. */
static void judge_choices(struct inquiry *inquiry, struct word word, const char *open,
			  bool is_changed)
{
	const char *rest = strchr(open, '}') + 1;

	for (const char *at = open + 1; at < rest; at += strcspn(at, ",}") + 1) {
		struct word choice = { .certain = 0, .role = word.role };

		choice.text = xformat("%.*s%.*s%s", (int)(open - word.text), word.text,
				      (int)strcspn(at, ",}"), at, rest);
		if (inquiry->choices_left-- > 0)
			judge_word(inquiry, choice, is_changed);
		else
			ruling_doubt(&inquiry->ruling, UNCERTAIN_DOUBT);
		free(choice.text);
	}
}

static void judge_word(struct inquiry *inquiry, struct word word, bool is_changed)
{
	const char *uncertain = word.certain == ALL_CERTAIN ? "" : word.text + word.certain;
	const char *brace = strchr(uncertain, '{');

	if (brace && strchr(brace, '}')) {
		judge_choices(inquiry, word, brace, is_changed);
		return;
	}
	char *path = files_locate(&word, inquiry->folder);
	bool is_redirection = word.role == READ_FROM || word.role == WRITTEN_TO;
	glob_t found = { 0 };

	if (strpbrk(uncertain, "*?[")) {
		if (glob(path, GLOB_NOSORT, NULL, &found) != 0)
			judge_idle_glob(inquiry, programs_base_name(word.text));
		for (size_t i = 0; i < found.gl_pathc; i++)
			judge_named(inquiry, found.gl_pathv[i], is_changed);
		globfree(&found);
	}
	if ((is_changed || is_redirection || names_a_file(word.text, path)) &&
	    !is_one_of(path, NO_FILES))
		judge_named(inquiry, path, is_changed);
	free(path);
}

/* A file may also be named within a word: --file=X, -fX, @X or HEAD:X. */
static void judge_word_and_parts(struct inquiry *inquiry, struct word word, bool is_changed)
{
	char *whole = word.text,
	     *marks[] = { strchr(whole, '='), strchr(whole, '@'), strrchr(whole, ':'),
			  whole[0] == '-' && whole[1] && whole[1] != '-' ? whole + 1 : NULL };

	if (*whole != '-' || strchr(whole, '/'))
		judge_word(inquiry, word, is_changed && *whole != '-');
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		if (!marks[i])
			continue;
		word.text = marks[i] + 1;
		word.certain = *word.text == '~' ? 0 : ALL_CERTAIN;
		judge_word(inquiry, word, is_changed && *whole == '-');
	}
}

static bool has_option(const struct simple_command *command, const char *const *globs)
{
	for (; *globs; globs++)
		for (size_t i = command->program; i < command->words.count; i++)
			if (!fnmatch(*globs, command->words.all[i].text, 0))
				return true;
	return false;
}

/* Which words name what the program changes. */
enum changes { CHANGES_NOTHING, CHANGES_ALL, CHANGES_LAST, CHANGES_AFTER_FIRST, CHANGES_OUTPUT };

static const struct {
	const char *programs;
	const char *const *options; /* optional: globs, one of which it must be given */
	enum changes changes;
} changers[] = {
	{ "sed", WORDS("-i*", "-[a-zA-Z]i*", "-[a-zA-Z][a-zA-Z]i*", "--in-place*"),
	  CHANGES_AFTER_FIRST },
	{ "cp|install|ln|rsync", WORDS("-t*", "-[!-]*t", "--target*"), CHANGES_ALL },
	{ "cp|install|ln|rsync", NULL, CHANGES_LAST },
	{ "chgrp|chmod|chown|mkdir|mv|rm|rmdir|shred|tee|touch|truncate|unlink|" FORMATTERS, NULL,
	  CHANGES_ALL },
	{ "uniq|xxd", NULL, CHANGES_AFTER_FIRST },
	{ "c++|cc|clang|clang++|curl|g++|gcc|go|rustc|sort|tree", NULL, CHANGES_OUTPUT },
};

static enum changes changes_of(const struct simple_command *command)
{
	for (size_t i = command->program; i < command->words.count; i++) {
		const struct word *word = &command->words.all[i];

		for (size_t j = 0; word->may_be_program && j < COUNT_OF(changers); j++)
			if (is_one_of(programs_base_name(word->text), changers[j].programs) &&
			    (!changers[j].options || has_option(command, changers[j].options)))
				return changers[j].changes;
	}
	return CHANGES_NOTHING;
}

static bool is_changed(enum changes changes, const struct word *word, size_t operands_before,
		       bool is_last)
{
	bool is_option = *word->text == '-';

	switch (changes) {
	case CHANGES_ALL:
		return !is_option || strpbrk(word->text, "=/");
	case CHANGES_LAST:
		return is_last && !is_option;
	case CHANGES_AFTER_FIRST:
		return !is_option && operands_before && strcmp(word[-1].text, "-e") != 0;
	case CHANGES_OUTPUT:
		return !fnmatch("-o?*", word->text, 0) || !fnmatch("--output=*", word->text, 0) ||
		       !fnmatch("-*o", word[-1].text, 0) || !strcmp(word[-1].text, "--output");
	default:
		return false;
	}
}

static void judge_words(struct inquiry *inquiry, const struct simple_command *command)
{
	enum changes changes = changes_of(command);
	size_t operands = 0;

	inquiry->reads_folders =
		is_one_of(programs_name(command), "ag|rg") ||
		(is_one_of(programs_name(command), "cp|diff|egrep|fgrep|grep") &&
		 has_option(command, WORDS("-[rRa]*", "-[!-]*[rR]*", "--*recursive")));
	for (size_t i = 0; i < command->words.count; i++) {
		const struct word *word = &command->words.all[i];
		bool is_argument = i > command->program;
		bool changed = is_argument &&
			       is_changed(changes, word, operands, i + 1 == command->words.count);

		operands += is_argument && *word->text != '-';
		if (changed && command->has_unknown && word->certain != ALL_CERTAIN)
			judge_named(inquiry, "/" UNKNOWN_WORD, true); /* it may be anywhere */
		judge_word_and_parts(inquiry, *word, changed);
		/* find's -name is a file's name, though the file may lie in any folder. */
		if (is_argument && is_one_of(word[-1].text, "-name|-iname"))
			judge_word(inquiry,
				   (struct word){ word->text, ALL_CERTAIN, .role = READ_FROM },
				   false);
	}
}

static void judge_redirection(struct inquiry *inquiry, const struct word *word)
{
	const struct rule *decider = inquiry->decider;
	const struct rule *fallback = decider && !decider->pattern ? decider : NULL;
	char *path = files_locate(word, inquiry->folder);
	struct file file = look_at(path);
	bool is_glob = word->certain != ALL_CERTAIN && strpbrk(word->text + word->certain, "*?[");
	bool is_network = !fnmatch("/dev/[tu][cd]p/*", path, 0);

	if (!fallback && (is_glob || is_network))
		ruling_doubt(&inquiry->ruling,
			     "No pattern can allow a line with an unusual redirection.");
	if (!is_one_of(path, NO_FILES))
		ruling_keep_stricter(&inquiry->ruling,
				     judge_file(inquiry->gate,
						word->role == READ_FROM ? "read" : "write", &file,
						fallback));
	judge_word(inquiry, *word, word->role == WRITTEN_TO);
	file_release(&file);
	free(path);
}

static bool files_are_restricted(const struct rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		if (rules->all[i].verdict != ALLOW && rules->all[i].path_glob)
			return true;
	return false;
}

struct ruling files_judge_command(const struct gate *gate, const struct simple_command *command,
				  const struct list *folders, const struct rule *decider)
{
	struct inquiry inquiry = { .gate = gate, .decider = decider, .choices_left = CHOICES_MAX };

	for (size_t i = 0; i < folders->count; i++) {
		inquiry.folder = folders->items[i];
		if (files_are_restricted(&gate->rules))
			judge_words(&inquiry, command);
		for (size_t j = 0; j < command->redirections.count; j++)
			if (command->is_guess)
				judge_word(&inquiry, command->redirections.all[j],
					   command->redirections.all[j].role == WRITTEN_TO);
			else
				judge_redirection(&inquiry, &command->redirections.all[j]);
	}
	return inquiry.ruling;
}

/* The globs of the rules for one tool, up to the last that restricts. The user has agreed to an ask
 * that matches the searched path itself. */
static json_t *globs_for(const struct rules *rules, const char *tool, const struct file *searched)
{
	json_t *globs = json_array();
	size_t needed = 0;

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (!rule_is_for(rule, tool))
			continue;
		if (!rule->pattern && rule->verdict == ALLOW)
			break;
		if (!rule->path_glob || (rule->verdict == ASK && matches(rule, searched)))
			continue;
		json_array_append_new(globs, json_textf("%s%s", rule->verdict == ALLOW ? "!" : "",
							rule->path_glob));
		needed = rule->verdict == ALLOW ? needed : json_array_size(globs);
	}
	while (json_array_size(globs) > needed)
		json_array_remove(globs, needed);
	return globs;
}

json_t *files_to_hide(const struct gate *gate, const char *tool, const char *path)
{
	struct file searched = look_at(path);
	json_t *lists = json_array();

	for (const char *const *name = WORDS(tool, "read"); *name; name++) {
		json_t *globs = globs_for(&gate->rules, *name, &searched);

		if (json_array_size(globs) && !json_equal(globs, json_array_get(lists, 0)))
			json_array_append(lists, globs);
		json_decref(globs);
	}
	file_release(&searched);
	return lists;
}
