#include "judge.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/path.h"
#include "programs.h"
#include "spelling.h"

enum { FOLDERS_MAX = 16 };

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

/* Adds the command as a rule that allows may also see it: cd with its folder as ./PATH, and git
 * without the options that change nothing. It stays empty if there is no plainer form. */
static void add_plain_form(const struct line *line, const struct simple_command *command,
			   struct script *forms)
{
	const struct word *words = command->words.all + command->program;
	size_t count = command->words.count - command->program, rest = 1;
	struct simple_command plain = { 0 };
	char *folder = NULL;

	if (count < 2 || command->words.all[0].role == ASSIGNMENT ||
	    !is_one_of(words->text, "cd|git"))
		return;
	words_add(&plain.words, words->text, ALL_CERTAIN, ARGUMENT);
	if (!strcmp(words->text, "cd") && count == 2 &&
	    (folder = folder_below(line, &words[rest++])))
		words_add(&plain.words, folder, ALL_CERTAIN, ARGUMENT);
	while (!strcmp(words->text, "git") && rest + 1 < count) {
		if (is_one_of(words[rest].text, "--no-pager|-P"))
			rest++;
		else if (!folder && !strcmp(words[rest].text, "-C") &&
			 (folder = folder_below(line, &words[rest + 1])))
			rest += 2;
		else
			break;
	}
	for (; rest < count; rest++)
		words_add(&plain.words, words[rest].text, words[rest].certain, ARGUMENT);
	script_add(forms, plain);
	free(folder);
}

/* These do nothing that a rule could be meant to allow. */
static bool needs_no_rule(const struct simple_command *command, const char *plain)
{
	bool shows_status = command->has_status && !strcmp(command->words.all[0].text, "echo");

	return shows_status || !strcmp(plain, "cd .");
}

/* The first rule that matches the command, or NULL. */
static const struct rule *find_rule(const struct line *line, const struct spelling *written,
				    const struct spelling *plain, bool *may_be_restricted)
{
	const struct rules *rules = &line->gate->rules;
	/* ./.. would fit a pattern that is meant for the folders below. */
	bool misleads =
		!strcmp(buf_text(&plain->text), "cd") && strstr(buf_text(&written->text), "cd ./");

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];
		const char *pattern = rule->pattern;

		if (!rule->is_for_commands || (*may_be_restricted && rule->verdict == ALLOW))
			continue;
		if (!pattern || line->matches_whole[i])
			return rule;
		if (rule->verdict != ALLOW) {
			enum match match = spelling_is_restricted(written, pattern);

			*may_be_restricted |= match == MAY_MATCH;
			if (match == MATCH)
				return rule;
		} else if (!line->doubt && ((!misleads && spelling_is_allowed(written, pattern)) ||
					    (plain->command->words.count > 1 &&
					     spelling_is_allowed(plain, pattern)))) {
			return rule;
		}
	}
	return NULL;
}

static struct ruling judge_simple(const struct line *line, const struct simple_command *command)
{
	struct script forms = { 0 };
	bool may_be_restricted = false;

	add_plain_form(line, command, &forms);
	struct spelling written = spelling_of(command);
	struct spelling plain = spelling_of(forms.count ? forms.commands : command);
	const struct rule *rule = find_rule(line, &written, &plain, &may_be_restricted);
	bool is_free = command->is_guess || (!line->doubt && command->words.count &&
					     needs_no_rule(command, buf_text(&plain.text)));
	struct ruling ruling = { ALLOW, NULL };

	if (rule || may_be_restricted || !is_free)
		ruling = rule_on(rule, command->words.count ? buf_text(&written.text) : line->text,
				 line->doubt         ? line->doubt
				 : may_be_restricted ? UNCERTAIN_DOUBT
						     : NULL);
	ruling_keep_stricter(&ruling,
			     files_judge_command(line->gate, command, &line->folders, rule));
	if (command->is_guess && ruling.verdict == DENY)
		ruling.verdict = ASK;
	spelling_release(&plain);
	spelling_release(&written);
	script_release(&forms);
	return ruling;
}

/* False if there would be too many folders to keep track of. */
static bool follow_cd(struct line *line, const struct simple_command *command)
{
	static const struct word home = { .text = "~" };
	size_t count = line->folders.count;

	if (!is_one_of(programs_name(command), "cd|pushd"))
		return true;
	const struct word *last = &command->words.all[command->words.count - 1];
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

/* In an opaque line, a rule that restricts a command is looked for at the start of every word. */
static struct ruling judge_mentions(const struct line *line)
{
	const struct rules *rules = &line->gate->rules;
	char *spaced = xformat(" %s ", line->text);
	bool mentioned = false;

	for (size_t i = 0; i < rules->count && !mentioned; i++) {
		const struct rule *rule = &rules->all[i];

		if (!rule->is_for_commands)
			continue;
		if (!rule->pattern)
			break;
		char *glob = xformat("*[![:alnum:]_-]%s*", rule->pattern);
		mentioned = rule->verdict != ALLOW && !fnmatch(glob, spaced, 0);
		free(glob);
	}
	free(spaced);
	return mentioned ? rule_on(NULL, line->text, line->doubt) : (struct ruling){ ALLOW, NULL };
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
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		line.matches_whole[i] = rule->verdict != ALLOW && rule->pattern &&
					strpbrk(rule->pattern, LINE_CHARACTERS) &&
					!fnmatch(rule->pattern, line.text, 0);
	}
	if (!script.count)
		script_add(&script, (struct simple_command){ 0 });
	for (size_t i = 0; i < script.count; i++) {
		ruling_keep_stricter(&ruling, judge_simple(&line, &script.commands[i]));
		if (!follow_cd(&line, &script.commands[i]) && files_are_restricted(rules))
			ruling_keep_stricter(
				&ruling, rule_on(NULL, "",
						 "It changes directory too often to be followed."));
	}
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

struct ruling judge_tool(const struct gate *gate, const char *name, const json_t *arguments,
			 const char *path)
{
	const char *server = json_get_string(arguments, "server", NULL);
	/* The tools for MCP resources have one name for all servers. */
	char *full = server && strstr(name, "_mcp_resource") ? xformat("mcp__%s__%s", server, name)
							     : xstrdup(name);
	char *tool = rules_spell_tool(name), *alias = rules_spell_tool(full);
	const struct rule *rule = find_tool_rule(&gate->rules, tool, arguments);
	const struct rule *for_server = find_tool_rule(&gate->rules, alias, arguments);

	if (for_server && (!rule || for_server < rule))
		rule = for_server;
	struct ruling ruling =
		path ? files_judge_path(gate, tool, path) : rule_on(rule, name, NULL);
	if (path && rule && rule->pattern && strcmp(rule->pattern, "*") != 0 &&
	    !is_one_of(tool, FILE_TOOLS))
		ruling_keep_stricter(&ruling, rule_on(rule, name, NULL));
	free(alias);
	free(tool);
	free(full);
	return ruling;
}
