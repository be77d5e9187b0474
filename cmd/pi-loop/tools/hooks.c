#include "tools/hooks.h"

#include <sys/stat.h>
#include <unistd.h>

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

bool hook_allows_call(struct agent *agent, json_t *call, json_t *arguments, json_t *reply,
		      struct buf *reason)
{
	struct stage *hook = &agent->hooks.before_tool;

	if (!hook->name)
		return true;
	events_pause_rendering(&agent->events);
	/* A pager downstream keeps the terminal until the hook really asks for it. */
	if (!output_is_piped())
		terminal_lend(&agent->terminal);
	json_t *request = json_pack("{s:O, s:O, s:O}", "toolCall", call, "args", arguments,
				    "assistantMessage", reply);
	json_t *answer =
		require_boolean(stage_ask_new(hook, request, reason), "block", hook, reason);
	if (!answer)
		terminal_await_interrupt(&agent->terminal);
	terminal_reclaim(&agent->terminal);
	events_resume_rendering(&agent->events);

	bool allowed = answer && !json_get_flag(answer, "block");
	const char *given = json_get_string(answer, "reason", "");
	if (answer && !allowed)
		buf_add_text(reason, *given ? given : "The before-tool hook blocked this call.");
	json_decref(answer);
	return allowed;
}

bool hook_revise_result(struct agent *agent, json_t *call, json_t *arguments, json_t *result,
			struct buf *error)
{
	static const char *const revisable[] = { "content", "details", "isError", "terminate" };
	struct stage *hook = &agent->hooks.after_tool;

	if (!hook->name)
		return true;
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

bool hook_says_stop(struct agent *agent, json_t *reply, json_t *results)
{
	struct stage *hook = &agent->hooks.stop_after_turn;
	struct buf error = { 0 };

	if (!hook->name || agent_halted(agent))
		return false;
	json_t *request = json_pack("{s:O, s:O, s:I}", "message", reply, "toolResults", results,
				    "turn", (json_int_t)agent->turn);
	json_t *answer =
		require_boolean(stage_ask_new(hook, request, &error), "stop", hook, &error);
	bool stop = json_get_flag(answer, "stop");
	if (!answer)
		agent_fail(agent, &error);
	json_decref(answer);
	return stop;
}
