#include "reply.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "judge.h"
#include "programs.h"
#include "question.h"

#define FILE_CHANGED "The file changed while the user was being asked. Read it again."
#define PLAIN_WORD "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum { OFFERS_TRIED = 8 };

/* Returns why the request can't be judged, or NULL. */
static const char *read_call(const json_t *request, struct proposed_call *call)
{
	const char *tool = json_get_string(json_object_get(request, "toolCall"), "name", "");
	const json_t *arguments = json_object_get(request, "args");
	const json_t *path = json_object_get(arguments, "path");

	*call = (struct proposed_call){ .tool = tool, .arguments = arguments };
	if (!*tool || !json_is_object(arguments))
		return "the request needs a toolCall with a name, and args";
	if (!strcmp(tool, "bash")) {
		call->command = json_span(json_object_get(arguments, "command"));
		return call->command.data ? NULL : "its command is not a string";
	}
	if (!json_is_string(path) && !is_one_of(tool, FILE_TOOLS))
		return NULL;
	call->path = path_from_model(json_get_string(arguments, "path", ""));
	call->real = path_resolve(call->path, NULL);
	return call->real ? NULL : strerror(errno);
}

/* With more rules after the user's own, which therefore outweigh them. */
static struct ruling judge(struct gate *gate, const struct proposed_call *call, struct span more)
{
	size_t count = gate->rules.count;
	struct buf ignored = { 0 };

	if (!rules_parse(&gate->rules, "an answer", more, &ignored))
		rules_truncate(&gate->rules, count);
	struct ruling ruling = call->command.data
				       ? judge_command(gate, call->command)
				       : judge_tool(gate, call->tool, call->arguments, call->path);
	rules_truncate(&gate->rules, count);
	buf_release(&ignored);
	return ruling;
}

static bool would_allow(struct gate *gate, const struct proposed_call *call, const char *taken,
			const char *offered)
{
	char *more = xformat("%s%s", taken, offered);
	struct ruling ruling = judge(gate, call, span_of(more));

	free(ruling.reason);
	free(more);
	return ruling.verdict == ALLOW;
}

static bool is_plain_word(const struct simple_command *command, size_t index)
{
	const char *word = index < command->words.count ? command->words.all[index].text : "";

	return *word && *word != '-' && !word[strspn(word, PLAIN_WORD)];
}

/* A program and its subcommand, if it seems to have one. */
static struct offer offer_prefix(const struct simple_command *command)
{
	const struct word *program = &command->words.all[command->program];
	bool has_subcommand = is_plain_word(command, command->program + 1);
	char *prefix = xformat("%s%s%s", program->text, has_subcommand ? " " : "",
			       has_subcommand ? program[1].text : "");
	struct offer offer = { xformat("[p]refix \"%s\"", prefix),
			       xformat("allow bash %s\nallow bash %s *\n", prefix, prefix) };

	free(prefix);
	return offer;
}

/* Only what would have allowed this call is offered. `taken` has the rules of earlier offers. */
static struct offer make_offer(struct gate *gate, const struct proposed_call *call,
			       const char *taken)
{
	static const char edits[] =
		"ask write ./**/.git/\nask edit ./**/.git/\nallow write ./\nallow edit ./\n";
	struct offer offer = { 0 };

	if (is_one_of(call->tool, "write|edit") && would_allow(gate, call, taken, edits))
		return (struct offer){ xstrdup("[e]dits in the project"), xstrdup(edits) };
	if (!call->command.data)
		return offer;
	struct script script = programs_read_line(call->command, gate->rules.folder);
	for (size_t i = 0; i < script.count && i < OFFERS_TRIED && !offer.label; i++) {
		if (!is_plain_word(&script.commands[i], script.commands[i].program))
			continue;
		offer = offer_prefix(&script.commands[i]);
		if (!would_allow(gate, call, taken, offer.rules)) {
			free(offer.label);
			free(offer.rules);
			offer = (struct offer){ 0 };
		}
	}
	script_release(&script);
	return offer;
}

/* `how` is "block" or "defer". Steals reason. */
static json_t *stop_call(const char *how, json_t *reason)
{
	return json_pack("{s:b, s:o}", how, true, "reason", reason);
}

/* Of the file that a write or an edit would change; otherwise 0. */
static uint64_t stamp_of(const struct proposed_call *call)
{
	struct stat status;

	return call->real && is_one_of(call->tool, "write|edit") && stat(call->real, &status) == 0
		       ? file_stamp(&status)
		       : 0;
}

static json_t *ask(struct gate *gate, const struct proposed_call *call, const char *why,
		   const char *taken)
{
	struct offer offer = make_offer(gate, call, taken);
	struct buf objection = { 0 };
	uint64_t shown = stamp_of(call);
	enum approval answer = question_ask(call, why, &offer, &objection);
	json_t *reply;

	if (answer == APPROVAL_NONE)
		reply = stop_call("defer", json_text(span_of(why)));
	else if (answer == APPROVAL_NO)
		reply = stop_call("block",
				  json_textf("The user refused this call%s%s",
					     objection.len ? ": " : ".", buf_text(&objection)));
	else if (stamp_of(call) != shown)
		reply = stop_call("block", json_string(FILE_CHANGED));
	else
		reply = json_object();
	buf_release(&objection);
	free(offer.label);
	free(offer.rules);
	return reply;
}

static json_t *ask_unless_answered(struct gate *gate, const struct proposed_call *call,
				   const char *why)
{
	struct buf taken = { 0 };
	bool is_allowed = question_recall(call, &taken) ||
			  (taken.len && would_allow(gate, call, taken.data, ""));
	char *reason = gate->name ? xformat("%s Every gate must allow a call; this is the gate %s.",
					    why, gate->name)
				  : xstrdup(why);
	json_t *reply = is_allowed ? json_object() : ask(gate, call, reason, buf_text(&taken));

	free(reason);
	buf_release(&taken);
	return reply;
}

/* The tool is told what to leave out in its arguments, which reach it inside a sandbox too. */
static void hide_files(const struct gate *gate, const struct proposed_call *call, json_t *reply)
{
	json_t *hidden = files_to_hide(gate, call->tool, call->path);

	if (json_array_size(hidden)) {
		json_t *arguments = json_copy((json_t *)call->arguments);

		json_array_extend(hidden, json_object_get(arguments, "hide"));
		json_object_set(arguments, "hide", hidden);
		json_object_set_new(reply, "args", arguments);
	}
	json_decref(hidden);
}

json_t *reply_to_fault(const char *fault)
{
	return stop_call("block", json_textf("The gate can't judge this call: %s.", fault));
}

json_t *reply_to(struct gate *gate, const json_t *request)
{
	struct proposed_call call;
	const char *fault = read_call(request, &call);
	struct ruling ruling = fault ? (struct ruling){ DENY, NULL } : judge(gate, &call, NO_SPAN);
	json_t *reply;

	if (fault)
		reply = reply_to_fault(fault);
	else if (ruling.verdict == DENY)
		reply = stop_call("block", json_text(span_of(ruling.reason)));
	else if (ruling.verdict == ASK && !json_get_flag(request, "approved"))
		reply = ask_unless_answered(gate, &call, ruling.reason);
	else
		reply = json_object();
	if (call.path && is_one_of(call.tool, "grep|find") && !json_get_flag(reply, "block"))
		hide_files(gate, &call, reply);
	free(ruling.reason);
	free(call.path);
	free(call.real);
	return reply;
}

json_t *reply_offer(struct gate *gate, const json_t *request)
{
	struct proposed_call call;
	struct buf taken = { 0 };
	struct offer offer = { 0 };

	if (!read_call(request, &call) && !question_recall(&call, &taken) &&
	    !would_allow(gate, &call, buf_text(&taken), ""))
		offer = make_offer(gate, &call, buf_text(&taken));
	json_t *reply = json_pack("{s:s*, s:s*}", "label", offer.label, "rules", offer.rules);

	buf_release(&taken);
	free(offer.label);
	free(offer.rules);
	free(call.path);
	free(call.real);
	return reply;
}

bool reply_remember(const json_t *request, struct buf *error)
{
	struct proposed_call call;
	const char *fault = read_call(request, &call);

	if (fault)
		buf_add_text(error, fault);
	else
		question_remember(&call, json_get_string(request, "rules", NULL));
	free(call.path);
	free(call.real);
	return !fault;
}
