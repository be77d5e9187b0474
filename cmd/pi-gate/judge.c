#include "judge.h"

#include <ctype.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "programs.h"
#include "spelling.h"

enum { FOLDERS_MAX = 16, MENTION_MAX = 500 };

/* A command line that is being judged. */
struct line {
	const struct gate *gate;
	char *text;
	char *doubt;         /* why no pattern can allow it, or NULL */
	bool *matches_whole; /* for each rule */
	/* The working directory, then each folder that a cd so far may have led to. Any cd may fail
	 * or be in a subshell, so a later command may run in any of them. */
	struct list folders;
};

/* The folder that a word leads to if that is the working directory or below it, wherever the line
 * has gone so far; otherwise NULL. It starts with "." and is the caller's to free. */
static char *folder_below(const struct line *line, const struct word *word)
{
	const char *top = line->folders.items[0];
	bool is_below = !strpbrk(word->text, "*?[") && *word->text != '-';
	char *shown = NULL;

	for (size_t i = 0; i < line->folders.count && is_below; i++) {
		char *path = files_locate(word, line->folders.items[i]),
		     *real = path_resolve(path, NULL);

		is_below = real && path_is_within(real, top);
		if (is_below && (!shown || !strcmp(shown, "."))) {
			free(shown);
			shown = xformat(".%s", real + strlen(top));
		}
		free(real);
		free(path);
	}
	if (!is_below)
		free(shown);
	return is_below ? shown : NULL;
}

static bool has_assignment(const struct simple_command *command)
{
	for (size_t i = 0; i < command->program; i++)
		if (command->words.all[i].role == ASSIGNMENT)
			return true;
	return false;
}

/* After `git checkout`, the name of a file would discard that file's changes. */
static bool can_only_be_branch(const struct line *line, const struct word *word)
{
	bool can = word->certain == ALL_CERTAIN && !strpbrk(word->text, "*?[:\\$") &&
		   *word->text != '-';

	for (size_t i = 0; i < line->folders.count && can; i++) {
		char *path = files_locate(word, line->folders.items[i]);

		can = lstat(path, &(struct stat){ 0 }) != 0;
		free(path);
	}
	return can;
}

/* Options that change nothing of note, or only choose a part of the project. */
static const struct plain_options {
	const char *programs, *flags, *before_name, *before_folder;
} plain_options[] = {
	{ "git", "--no-pager|-P", "", "-C" },
	{ "npm|pnpm|yarn|bun", "-s|--silent|-r|--recursive", "-w|--workspace|-F|--filter|workspace",
	  "-C|--prefix|--dir|--cwd" },
	{ "uv", "-q|--frozen|--locked|--offline|--no-sync|--dev|--all-extras",
	  "--extra|--group|--package", "--directory|--project" },
};

/* How many words such an option takes up here, or 0. `rest` words follow it. */
static size_t plain_option_size(const struct line *line, const char *program,
				const struct word *word, size_t rest)
{
	for (size_t i = 0; i < COUNT_OF(plain_options) && rest && *word->text; i++) {
		const struct plain_options *options = &plain_options[i];

		if (!is_one_of(program, options->programs))
			continue;
		if (is_one_of(word->text, options->flags))
			return 1;
		if (is_one_of(word->text, options->before_name))
			return word[1].certain == ALL_CERTAIN && *word[1].text != '-' ? 2 : 0;
		char *folder = is_one_of(word->text, options->before_folder)
				       ? folder_below(line, &word[1])
				       : NULL;
		size_t size = folder ? 2 : 0;

		free(folder);
		return size;
	}
	return 0;
}

static bool is_python3(const char *program)
{
	return !fnmatch("python3.[0-9]", program, 0) || !fnmatch("python3.[0-9][0-9]", program, 0);
}

/* Adds the command as a rule may also see it: without its plain options, cd with its
 * folder as ./PATH, python3.N as python3, and the checkout of a branch as a switch. */
static void add_plain_form(const struct line *line, const struct simple_command *command,
			   struct script *forms)
{
	size_t count = command->words.count - command->program, rest = 1, values = 0;
	const struct word *words = count ? &command->words.all[command->program] : NULL;
	struct simple_command plain = { 0 };

	if (count < 2 || has_assignment(command) ||
	    !(is_one_of(words->text, "cd|git|npm|pnpm|yarn|bun|uv") || is_python3(words->text)))
		return;
	char *folder = !strcmp(words->text, "cd") && count == 2 ? folder_below(line, &words[rest++])
								: NULL;

	words_add(&plain.words, is_python3(words->text) ? "python3" : words->text, ALL_CERTAIN,
		  ARGUMENT);
	plain.words.all->may_be_program = true;
	if (folder)
		words_add(&plain.words, folder, ALL_CERTAIN, ARGUMENT);
	if (!strcmp(words->text, "uv") && !strcmp(words[rest].text, "run"))
		words_add(&plain.words, words[rest++].text, ALL_CERTAIN, ARGUMENT);
	/* A second folder would be relative to the first, so only one value is passed. */
	for (size_t size;
	     rest < count &&
	     (size = plain_option_size(line, words->text, &words[rest], count - rest - 1)) &&
	     (values += size - 1) <= 1;)
		rest += size;
	if (!values && !command->has_unknown && rest + 2 == count && !strcmp(words->text, "git") &&
	    !strcmp(words[rest].text, "checkout") && can_only_be_branch(line, &words[rest + 1])) {
		words_add(&plain.words, "switch", ALL_CERTAIN, ARGUMENT);
		rest++;
	}
	for (; rest < count; rest++)
		words_add(&plain.words, words[rest].text, words[rest].certain, ARGUMENT);
	script_add(forms, plain);
	free(folder);
}

/* Adds the command with the names of the files that its globs match now. A bare word such as pus?
 * is left alone: it is more likely to be meant as a subcommand than as a file. */
static void add_expanded_form(const struct line *line, const struct simple_command *command,
			      struct script *forms)
{
	struct simple_command expanded = { .program = command->program };

	for (size_t i = 0; i < command->words.count; i++) {
		const struct word *word = &command->words.all[i];
		bool is_glob = word->certain != ALL_CERTAIN && i > command->program &&
			       line->folders.count == 1 && !command->has_unknown &&
			       strpbrk(word->text, "./") && !strpbrk(word->text, "~{");
		glob_t found = { 0 };

		if (is_glob && glob(word->text, 0, NULL, &found) == 0) {
			for (size_t j = 0; j < found.gl_pathc; j++)
				words_add(&expanded.words, found.gl_pathv[j], ALL_CERTAIN,
					  ARGUMENT);
		} else {
			words_add(&expanded.words, word->text, word->certain, word->role);
			expanded.words.all[expanded.words.count - 1].may_be_program =
				word->may_be_program;
		}
		if (is_glob)
			globfree(&found);
	}
	script_add(forms, expanded);
}

/* A rule that is only an assignment, as in `allow bash CI=*`, allows that before any command. */
static bool allows_assignment(const struct rules *rules, const char *word)
{
	for (const struct rule *rule = rules->all; rule && rule < rules->all + rules->count; rule++)
		if (rule->verdict == ALLOW && rule->is_for_commands && rule->pattern &&
		    word_is_assignment(rule->pattern) && !strchr(rule->pattern, ' ') &&
		    !fnmatch(rule->pattern, word, 0))
			return true;
	return false;
}

static void accept_assignments(const struct rules *rules, struct simple_command *command)
{
	for (size_t i = 0; i < command->program; i++) {
		struct word *word = &command->words.all[i];

		if (word->role == ASSIGNMENT && allows_assignment(rules, word->text))
			word->role = WRAPPER;
	}
}

/* These do nothing that a rule could be meant to allow, or only what a rule allows already. */
static bool needs_no_rule(const struct rules *rules, const struct simple_command *command,
			  const char *plain)
{
	const struct word *words = command->words.all;
	bool shows_status = command->has_status && !strcmp(words->text, "echo");
	bool exports = command->words.count > 1 && !strcmp(words->text, "export");

	for (size_t i = 1; i < command->words.count && exports; i++)
		exports = allows_assignment(rules, words[i].text);
	return shows_status || exports || !strcmp(plain, "cd .");
}

/* The spellings of one command. */
struct forms {
	struct spelling written, expanded, plain;
};

static bool is_allowed(const struct forms *forms, const char *pattern)
{
	/* ./.. would fit a pattern that is meant for the folders below. */
	bool misleads = !strcmp(buf_text(&forms->plain.text), "cd") &&
			strstr(buf_text(&forms->written.text), "cd ./");

	return (!misleads && spelling_is_allowed(&forms->written, pattern)) ||
	       (forms->plain.command->words.count > 1 &&
		spelling_is_allowed(&forms->plain, pattern));
}

/* The first rule that matches the command, or NULL. */
static const struct rule *find_rule(const struct line *line, const struct forms *forms,
				    bool *may_be_restricted)
{
	const struct rules *rules = &line->gate->rules;

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (!rule->is_for_commands || (*may_be_restricted && rule->verdict == ALLOW))
			continue;
		if (!rule->pattern || line->matches_whole[i])
			return rule;
		if (rule->verdict == ALLOW) {
			if (!line->doubt && is_allowed(forms, rule->pattern))
				return rule;
			continue;
		}
		enum match match = spelling_is_restricted(&forms->written, rule->pattern);
		if (match == MATCH ||
		    (forms->plain.command != forms->written.command &&
		     spelling_is_restricted(&forms->plain, rule->pattern) == MATCH))
			return rule;
		*may_be_restricted |=
			match == MAY_MATCH &&
			spelling_is_restricted(&forms->expanded, rule->pattern) != NO_MATCH;
	}
	return NULL;
}

static struct ruling judge_simple(const struct line *line, struct simple_command *command)
{
	struct script others = { 0 };
	bool may_be_restricted = false;

	accept_assignments(&line->gate->rules, command);
	add_expanded_form(line, command, &others);
	add_plain_form(line, command, &others);
	struct forms forms = { spelling_of(command), spelling_of(&others.commands[0]),
			       spelling_of(others.count > 1 ? &others.commands[1] : command) };
	const struct rule *rule = find_rule(line, &forms, &may_be_restricted);
	bool is_free = command->is_guess ||
		       (!line->doubt && command->words.count &&
			needs_no_rule(&line->gate->rules, command, buf_text(&forms.plain.text)));
	const char *doubt = may_be_restricted && !line->doubt ? UNCERTAIN_DOUBT : line->doubt;
	struct ruling ruling = { ALLOW, NULL };

	if (rule || may_be_restricted || !is_free)
		ruling = rule_on(rule,
				 command->words.count ? buf_text(&forms.written.text) : line->text,
				 doubt);
	ruling_keep_stricter(&ruling,
			     files_judge_command(line->gate, command, &line->folders, rule));
	if (command->is_guess && ruling.verdict == DENY)
		ruling.verdict = ASK;
	spelling_release(&forms.written);
	spelling_release(&forms.expanded);
	spelling_release(&forms.plain);
	script_release(&others);
	return ruling;
}

/* False if the folder is not known, or there would be too many to keep track of. */
static bool follow_cd(struct line *line, const struct simple_command *command)
{
	static const struct word home = { .text = "~" };
	size_t count = line->folders.count;

	if (!is_one_of(programs_name(command), "cd|pushd"))
		return true;
	const struct word *last = &command->words.all[command->words.count - 1];
	if (!strcmp(last->text, "-"))
		return count > 1;
	if (last->certain != ALL_CERTAIN && strpbrk(last->text, "*?[{"))
		return false;
	for (size_t i = 0; i < count && line->folders.count < FOLDERS_MAX; i++) {
		char *path =
			files_locate(command->words.count > command->program + 1 ? last : &home,
				     line->folders.items[i]);
		char *folder = path_tidy(path);

		for (size_t j = 0; folder && j < line->folders.count; j++) {
			if (!strcmp(folder, line->folders.items[j])) {
				free(folder);
				folder = NULL;
			}
		}
		if (folder)
			list_add(&line->folders, folder);
		free(path);
	}
	return line->folders.count < FOLDERS_MAX;
}

/* Whether the pattern matches from the start of some word, within that word's line. */
static bool is_mentioned(const char *text, const char *pattern)
{
	struct span start = { pattern, strcspn(pattern, "*?[\\") };
	char *glob = xformat("%s*", pattern);
	bool is = !start.len && !fnmatch(glob, text, 0);

	for (struct span rest = span_of(text); start.len && !is;) {
		const char *at = span_find(rest, start);

		if (!at)
			break;
		const char *end = memchr(at, '\n', strnlen(at, MENTION_MAX));
		char *spaced = xformat("%.*s ", end ? (int)(end - at) : MENTION_MAX, at);
		is = (at == text || !(isalnum((unsigned char)at[-1]) || strchr("_-", at[-1]))) &&
		     !fnmatch(glob, spaced, 0);
		rest = span_from(rest, (size_t)(at - rest.data) + 1);
		free(spaced);
	}
	free(glob);
	return is;
}

/* In an opaque line, a rule that restricts a command is looked for at the start of every word. */
static struct ruling judge_mentions(const struct line *line)
{
	const struct rules *rules = &line->gate->rules;

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (rule->is_for_commands && !rule->pattern)
			break;
		if (rule->is_for_commands && rule->verdict != ALLOW &&
		    is_mentioned(line->text, rule->pattern))
			return rule_on(NULL, line->text, line->doubt);
	}
	return (struct ruling){ ALLOW, NULL };
}

/* Whether any verdict can depend on what a line says. */
static bool has_patterns(const struct rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		if (rules->all[i].pattern)
			return true;
	return false;
}

struct ruling judge_command(const struct gate *gate, struct span text)
{
	const struct rules *rules = &gate->rules;
	struct line line = { .gate = gate,
			     .text = span_copy(text),
			     .matches_whole = xcalloc(rules->count + 1, sizeof(bool)) };
	struct ruling ruling = { ALLOW, NULL };
	char *here = path_tidy(".");

	list_add(&line.folders, here ? here : xstrdup(rules->folder));
	struct script script = programs_read_line(text, line.folders.items[0]);
	if (script.opaque)
		line.doubt = xformat("No pattern can allow a line with %s.", script.opaque);
	for (size_t i = 0; i < rules->count; i++)
		line.matches_whole[i] =
			rules->all[i].is_for_lines && !fnmatch(rules->all[i].pattern, line.text, 0);
	if (!script.count)
		script_add(&script, (struct simple_command){ 0 });
	bool is_too_long = script.word_count > SCRIPT_WORDS_MAX && has_patterns(rules),
	     is_followed = true;
	if (is_too_long)
		ruling = (struct ruling){
			DENY, xformat("The gate judges at most %d words; split the command.",
				      SCRIPT_WORDS_MAX)
		};
	for (size_t i = 0; i < script.count && !is_too_long; i++) {
		ruling_keep_stricter(&ruling, judge_simple(&line, &script.commands[i]));
		is_followed &= follow_cd(&line, &script.commands[i]);
	}
	if (!is_followed && has_patterns(rules))
		ruling_keep_stricter(
			&ruling, rule_on(NULL, "", "The gate can't tell where a cd in it leads."));
	if (line.doubt)
		ruling_keep_stricter(&ruling, judge_mentions(&line));
	list_release_with_items(&line.folders);
	free(line.matches_whole);
	free(line.doubt);
	free(line.text);
	script_release(&script);
	return ruling;
}

static bool restricts_a_string(const struct rule *rule, const json_t *value)
{
	const char *key;
	json_t *member;
	size_t index;

	json_array_foreach (value, index, member)
		if (restricts_a_string(rule, member))
			return true;
	json_object_foreach ((json_t *)value, key, member)
		if (restricts_a_string(rule, member))
			return true;
	if (!json_is_string(value))
		return false;
	char *text = rules_with_single_spaces(span_trim(json_span(value)));
	bool does = !fnmatch(rule->pattern, text, 0) ||
		    files_rule_restricts_text(rule, json_string_value(value));
	free(text);
	return does;
}

/* The first rule that has no pattern, or whose pattern restricts one of the strings. */
static const struct rule *find_tool_rule(const struct rules *rules, const char *tool,
					 const json_t *arguments)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (rule_is_for(rule, tool) &&
		    (!rule->pattern || !strcmp(rule->pattern, "*") ||
		     (rule->verdict != ALLOW && restricts_a_string(rule, arguments))))
			return rule;
	}
	return NULL;
}

/* The tools for MCP resources have one name for all servers, so a server's rules are tried too. */
static const struct rule *find_rule_or_servers(const struct rules *rules, const char *tool,
					       const json_t *arguments)
{
	const char *server = json_get_string(arguments, "server", NULL);
	const struct rule *rule = find_tool_rule(rules, tool, arguments);

	if (!server || !strstr(tool, "_mcp_resource"))
		return rule;
	char *full = xformat("mcp__%s__%s", server, tool), *alias = rules_spell_tool(full);
	const struct rule *for_server = find_tool_rule(rules, alias, arguments);
	free(alias);
	free(full);
	return for_server && (!rule || for_server < rule) ? for_server : rule;
}

struct ruling judge_tool(const struct gate *gate, const char *name, const json_t *arguments,
			 const char *path)
{
	char *tool = rules_spell_tool(name);
	const struct rule *rule = path && is_one_of(tool, FILE_TOOLS)
					  ? NULL
					  : find_rule_or_servers(&gate->rules, tool, arguments);
	struct ruling ruling =
		path ? files_judge_path(gate, tool, path) : rule_on(rule, name, NULL);

	/* Another tool's path is not all that a pattern may restrict. */
	if (path && rule && rule->pattern && strcmp(rule->pattern, "*") != 0)
		ruling_keep_stricter(&ruling, rule_on(rule, name, NULL));
	free(tool);
	return ruling;
}
