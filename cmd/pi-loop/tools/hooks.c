#include "tools/hooks.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/approval.h"
#include "schema/schema.h"
#include "tools/hook_reply.h"

void hooks_open(struct hooks *hooks, const struct settings *settings, const struct gates *gates)
{
	struct stage_host *host = &hooks->halt->host;

	chain_add_setting(&hooks->before_tool, host, "before-tool hook", settings, SET_BEFORE_TOOL);
	gates_add_to(gates, &hooks->before_tool);
	/* Only these ask questions that a front end shows. */
	for (size_t i = 0; i < hooks->before_tool.count; i++)
		env_set(&hooks->before_tool.stages[i].env, QUESTION_RECORDS_VARIABLE,
			getenv(QUESTION_RECORDS_VARIABLE));
	chain_add_setting(&hooks->after_tool, host, "after-tool hook", settings, SET_AFTER_TOOL);
	chain_add_setting(&hooks->stop_after_turn, host, "stop-after-turn hook", settings,
			  SET_STOP_AFTER_TURN);
}

static bool output_is_piped(void)
{
	struct stat status;
	return fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool take_arguments(const struct stage *hook, json_t *given, struct hearing *hearing,
			   struct buf *error)
{
	struct buf why = { 0 };

	if (!given || json_equal(given, hearing->arguments))
		return true;
	json_t *arguments = schema_check_arguments(hearing->parameters, given, &why);

	if (arguments) {
		json_decref(hearing->arguments);
		hearing->arguments = arguments;
		hearing->is_rewritten = true;
	} else {
		stage_add_name(hook, error);
		buf_printf(error, "failed: its \"args\" do not fit the tool. %s", buf_text(&why));
	}
	buf_release(&why);
	return arguments != NULL;
}

static void ask_before_tool(const struct hooks *hooks, struct stage *hook, json_t *request,
			    struct hearing *hearing)
{
	struct buf error = { 0 };
	json_t *answer = hook_ask(hook, HOOK_BEFORE_TOOL, request, &error);
	enum ruling ruling = RULING_ALLOW;

	if (!answer)
		halt_await_interrupt(hooks->halt);
	if (!answer || json_get_flag(answer, "block")) {
		ruling = RULING_BLOCK;
		hearing->terminate = json_get_flag(answer, "terminate");
	} else if (!take_arguments(hook, json_object_get(answer, "args"), hearing, &error)) {
		ruling = RULING_BLOCK;
		json_object_del(answer, "reason");
	} else if (json_get_flag(answer, "defer") && !hearing->approved) {
		ruling = RULING_DEFER;
	}
	/* Other styles of output show the call's result, which has this reason. */
	if (error.len && hooks->output->style == OUTPUT_ANSWER && !halt_is_abort(hooks->halt))
		complain("a call was blocked, as %s", error.data);
	if (ruling != RULING_ALLOW) {
		hearing->ruling = ruling;
		buf_clear(&hearing->reason);
		buf_add_text(&hearing->reason, json_get_string(answer, "reason", buf_text(&error)));
	}
	if (ruling == RULING_BLOCK && !hearing->reason.len)
		buf_add_text(&hearing->reason, "The before-tool hook blocked this call.");
	json_decref(answer);
	buf_release(&error);
}

void hooks_rule_on_call(struct hooks *hooks, json_t *call, json_t *reply, struct hearing *hearing)
{
	hearing->ruling = RULING_ALLOW;
	if (!hooks->before_tool.count)
		return;
	output_pause(hooks->output);
	/* A pager downstream keeps the terminal until the hook really asks for it. */
	if (!output_is_piped())
		terminal_lend(hooks->terminal);
	json_t *request =
		json_pack("{s:O, s:n, s:O, s:o*}", "toolCall", call, "args", "assistantMessage",
			  reply, "approved", hearing->approved ? json_true() : NULL);
	/* A defer does not end the chain: nobody should approve what a later hook blocks. */
	for (size_t i = 0; hearing->ruling != RULING_BLOCK && i < hooks->before_tool.count; i++) {
		json_object_set(request, "args", hearing->arguments);
		ask_before_tool(hooks, &hooks->before_tool.stages[i], request, hearing);
	}
	json_decref(request);
	terminal_reclaim(hooks->terminal);
	output_resume(hooks->output);
}

static bool revise(struct stage *hook, json_t *call, json_t *arguments, json_t *result,
		   struct buf *error)
{
	static const char *const revisable[] = { "content", "details", "isError", "terminate" };
	json_t *request = json_pack("{s:O, s:O, s:O, s:b}", "toolCall", call, "args", arguments,
				    "result", result, "isError", json_get_flag(result, "isError"));
	json_t *answer = hook_ask(hook, HOOK_AFTER_TOOL, request, error);

	for (size_t i = 0; i < COUNT_OF(revisable); i++)
		if (json_object_get(answer, revisable[i]))
			json_object_set(result, revisable[i],
					json_object_get(answer, revisable[i]));
	json_decref(request);
	json_decref(answer);
	return answer != NULL;
}

bool hooks_revise_result(struct hooks *hooks, json_t *call, json_t *arguments, json_t *result,
			 struct buf *error)
{
	/* First, since a tool under Landlock could have changed a hook's script. */
	if (!sandbox_review_call(hooks->sandbox, hooks->halt, json_get_string(call, "name", ""),
				 result, error)) {
		struct buf why = { 0 };

		buf_add(&why, buf_span(error));
		halt_fail(hooks->halt, &why);
		return false;
	}
	for (size_t i = 0; i < hooks->after_tool.count; i++)
		if (!revise(&hooks->after_tool.stages[i], call, arguments, result, error))
			return false;
	return true;
}

void hooks_dismiss(struct hooks *hooks)
{
	chain_dismiss(&hooks->before_tool);
	chain_dismiss(&hooks->after_tool);
	chain_dismiss(&hooks->stop_after_turn);
}
