#include "judge.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/path.h"
#include "plain.h"
#include "programs.h"
#include "spelling.h"

enum { FOLDERS_MAX = 16, MENTION_MAX = 500 };

/* A command line that is being judged. */
struct line {
	const struct gate *gate;
	char *text;
	const struct rule *whole; /* the first rule that matches all of the text, or NULL */
	char *doubt;              /* why no pattern can allow it, or NULL */
	/* The working directory, then each folder that a cd so far may have led to. Any cd may fail
	 * or be in a subshell, so a later command may run in any of them. */
	struct list folders;
};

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
	struct plain plain_form;
	struct spelling written, plain;
	bool differ;
};

static bool is_allowed(const struct forms *forms, const char *pattern)
{
	return !forms->plain_form.leaves_project &&
	       (spelling_is_allowed(&forms->written, pattern) ||
		(forms->differ && spelling_is_allowed(&forms->plain, pattern)));
}

static enum match is_restricted(const struct forms *forms, const char *pattern)
{
	enum match written = spelling_is_restricted(&forms->written, pattern);
	enum match plain = forms->differ ? spelling_is_restricted(&forms->plain, pattern) : written;
	bool doubt_is_settled = written == MAY_MATCH && forms->plain_form.is_expanded;

	return plain > written || doubt_is_settled ? plain : written;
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
		if (!rule->pattern || rule == line->whole)
			return rule;
		if (rule->verdict == ALLOW) {
			if (!line->doubt && is_allowed(forms, rule->pattern))
				return rule;
			continue;
		}
		enum match match = is_restricted(forms, rule->pattern);
		if (match == MATCH)
			return rule;
		*may_be_restricted |= match == MAY_MATCH;
	}
	return NULL;
}

static struct ruling judge_simple(const struct line *line, struct simple_command *command)
{
	bool may_be_restricted = false;

	for (size_t i = 0; i < command->program; i++) {
		struct word *word = &command->words.all[i];

		if (word->role == ASSIGNMENT && allows_assignment(&line->gate->rules, word->text))
			word->role = WRAPPER;
	}
	struct forms forms = { plain_form(command, &line->folders),
			       .written = spelling_of(command) };

	forms.plain = spelling_of(&forms.plain_form.command);
	forms.differ = !span_equal(buf_span(&forms.plain.text), buf_span(&forms.written.text));
	const struct rule *rule = find_rule(line, &forms, &may_be_restricted);
	bool is_free = command->is_guess ||
		       (!line->doubt && command->words.count &&
			needs_no_rule(&line->gate->rules, command, buf_text(&forms.plain.text)));
	struct ruling ruling = { ALLOW, NULL };

	if (!rule && (may_be_restricted || (line->doubt && !is_free)))
		ruling_doubt(&ruling, line->doubt ? line->doubt : UNCERTAIN_DOUBT);
	else if (rule || !is_free)
		ruling = rule_on(rule,
				 command->words.count ? buf_text(&forms.written.text) : line->text);
	ruling_keep_stricter(&ruling,
			     files_judge_command(line->gate, command, &line->folders, rule));
	if (command->is_guess && ruling.verdict == DENY)
		ruling.verdict = ASK;
	spelling_release(&forms.written);
	spelling_release(&forms.plain);
	words_release(&forms.plain_form.command.words);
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

		if (!folder || list_has(&line->folders, folder))
			free(folder);
		else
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
static bool mentions_restricted(const struct rules *rules, const char *text)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (rule->is_for_commands && !rule->pattern)
			break;
		if (rule->is_for_commands && rule->verdict != ALLOW &&
		    is_mentioned(text, rule->pattern))
			return true;
	}
	return false;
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
	struct line line = { .gate = gate, .text = span_copy(text) };
	struct ruling ruling = { ALLOW, NULL };
	char *here = path_tidy(".");

	list_add(&line.folders, here ? here : xstrdup(rules->folder));
	struct script script = programs_read_line(text, line.folders.items[0]);
	if (script.opaque)
		line.doubt = xformat("No pattern can allow a line with %s.", script.opaque);
	for (size_t i = rules->count; i-- > 0;)
		if (rules->all[i].is_for_lines && rules->all[i].is_for_commands &&
		    !fnmatch(rules->all[i].pattern, line.text, 0))
			line.whole = &rules->all[i];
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
		ruling_doubt(&ruling, "The gate can't tell where a cd in it leads.");
	if (line.doubt && mentions_restricted(rules, line.text))
		ruling_doubt(&ruling, line.doubt);
	list_release_with_items(&line.folders);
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
	struct ruling ruling = path ? files_judge_path(gate, tool, path) : rule_on(rule, name);

	/* Another tool's path is not all that a pattern may restrict. */
	if (path && rule && rule->pattern && strcmp(rule->pattern, "*") != 0)
		ruling_keep_stricter(&ruling, rule_on(rule, name));
	free(tool);
	return ruling;
}
