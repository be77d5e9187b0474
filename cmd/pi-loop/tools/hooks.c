#include "tools/hooks.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tools/tools.h"

void hooks_open(struct hooks *hooks, const struct settings *settings)
{
	struct stage_host *host = &hooks->halt->host;

	chain_add_setting(&hooks->before_tool, host, "before-tool hook", settings, SET_BEFORE_TOOL);
	chain_add_setting(&hooks->after_tool, host, "after-tool hook", settings, SET_AFTER_TOOL);
	chain_add_setting(&hooks->stop_after_turn, host, "stop-after-turn hook", settings,
			  SET_STOP_AFTER_TURN);
}

/* A verdict such as "block":"yes" must not pass for no. Steals answer. */
static json_t *require_boolean(json_t *answer, const char *key, const struct stage *hook,
			       struct buf *error)
{
	const json_t *value = json_object_get(answer, key);

	if (!value || json_is_boolean(value) || json_is_null(value))
		return answer;
	buf_printf(error, "the %s failed: \"%s\" must be true or false", hook->name, key);
	json_decref(answer);
	return NULL;
}

static bool output_is_piped(void)
{
	struct stat status;
	return fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

static enum ruling ruling_of(const struct hooks *hooks, struct stage *hook, json_t *request,
			     struct buf *reason)
{
	struct buf error = { 0 };
	json_t *answer = stage_ask_new(hook, json_incref(request), &error);
	enum ruling ruling = RULING_BLOCK;

	answer = require_boolean(require_boolean(answer, "block", hook, &error), "defer", hook,
				 &error);
	if (!answer)
		halt_await_interrupt(hooks->halt);
	else if (!json_get_flag(answer, "block"))
		ruling = json_get_flag(answer, "defer") && !json_get_flag(request, "approved")
				 ? RULING_DEFER
				 : RULING_ALLOW;
	if (ruling != RULING_ALLOW) {
		buf_clear(reason);
		buf_add_text(reason, json_get_string(answer, "reason", buf_text(&error)));
	}
	if (ruling == RULING_BLOCK && !reason->len)
		buf_add_text(reason, "The before-tool hook blocked this call.");
	json_decref(answer);
	buf_release(&error);
	return ruling;
}

enum ruling hooks_rule_on_call(struct hooks *hooks, json_t *call, json_t *arguments, json_t *reply,
			       bool approved, struct buf *reason)
{
	enum ruling strictest = RULING_ALLOW;

	if (!hooks->before_tool.count)
		return RULING_ALLOW;
	output_pause(hooks->output);
	/* A pager downstream keeps the terminal until the hook really asks for it. */
	if (!output_is_piped())
		terminal_lend(hooks->terminal);
	json_t *request =
		json_pack("{s:O, s:O, s:O, s:o*}", "toolCall", call, "args", arguments,
			  "assistantMessage", reply, "approved", approved ? json_true() : NULL);
	/* A defer does not end the chain: nobody should approve what a later hook blocks. */
	for (size_t i = 0; strictest != RULING_BLOCK && i < hooks->before_tool.count; i++) {
		enum ruling ruling =
			ruling_of(hooks, &hooks->before_tool.stages[i], request, reason);

		strictest = ruling > strictest ? ruling : strictest;
	}
	json_decref(request);
	terminal_reclaim(hooks->terminal);
	output_resume(hooks->output);
	return strictest;
}

static bool revise(struct stage *hook, json_t *call, json_t *arguments, json_t *result,
		   struct buf *error)
{
	static const char *const revisable[] = { "content", "details", "isError", "terminate" };
	json_t *request = json_pack("{s:O, s:O, s:O, s:b}", "toolCall", call, "args", arguments,
				    "result", result, "isError", json_get_flag(result, "isError"));
	json_t *answer =
		require_boolean(stage_ask_new(hook, request, error), "isError", hook, error);

	if (!answer)
		return false;
	for (size_t i = 0; i < COUNT_OF(revisable); i++)
		if (!json_is_null(json_object_get(answer, revisable[i])))
			json_object_set(result, revisable[i],
					json_object_get(answer, revisable[i]));
	json_decref(answer);
	if (tools_tidy_result(result))
		return true;
	buf_add_text(
		error,
		"the after-tool hook failed: \"content\" must be a string or an array of blocks");
	return false;
}

bool hooks_revise_result(struct hooks *hooks, json_t *call, json_t *arguments, json_t *result,
			 struct buf *error)
{
	for (size_t i = 0; i < hooks->after_tool.count; i++)
		if (!revise(&hooks->after_tool.stages[i], call, arguments, result, error))
			return false;
	return true;
}

static bool user_says_stop(struct hooks *hooks, json_t *reply, json_t *results, long turn)
{
	bool stop = false;

	for (size_t i = 0;
	     !stop && i < hooks->stop_after_turn.count && !halt_is_stopping(hooks->halt); i++) {
		struct stage *hook = &hooks->stop_after_turn.stages[i];
		struct buf error = { 0 };
		json_t *request = json_pack("{s:O, s:O, s:I}", "message", reply, "toolResults",
					    results, "turn", (json_int_t)turn);
		json_t *answer =
			require_boolean(stage_ask_new(hook, request, &error), "stop", hook, &error);

		if (!answer)
			halt_fail(hooks->halt, &error);
		stop = json_get_flag(answer, "stop");
		json_decref(answer);
	}
	return stop;
}

bool hooks_say_stop(struct hooks *hooks, json_t *reply, json_t *results, long turn)
{
	if (hooks->deferred)
		return true;
	hooks->stopped = user_says_stop(hooks, reply, results, turn);
	if (halt_is_stopping(hooks->halt))
		return false;
	bool is_answered = answer_ends_loop(hooks->answer, reply);
	return budget_is_spent(hooks->budget) || is_answered || hooks->stopped;
}

void hooks_dismiss(struct hooks *hooks)
{
	chain_dismiss(&hooks->before_tool);
	chain_dismiss(&hooks->after_tool);
	chain_dismiss(&hooks->stop_after_turn);
}
