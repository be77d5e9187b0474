#include "rpc.h"

#include "message/message.h"
#include "session/dir.h"
#include "session/lifetime.h"
#include "session/session.h"

void rpc_refresh(struct rpc *rpc, struct buf *error)
{
	const struct resolve_input input = { &rpc->settings, rpc->origin, rpc->session, NULL,
					     true };

	resolved_release(&rpc->setup);
	if (!resolve(&rpc->setup, &input, error))
		resolved_enter(&rpc->setup, error);
}

struct rpc_call rpc_defer(struct rpc_call *call)
{
	call->deferred = true;
	return (struct rpc_call){ .command = json_incref(call->command) };
}

void rpc_respond(struct rpc *rpc, struct rpc_call *call)
{
	if (!call->deferred) {
		json_t *response = json_pack(
			"{sO* ss ss sb}", "id", json_object_get(call->command, "id"), "type",
			"response", "command", json_get_string(call->command, "type", "parse"),
			"success", !call->error.len);

		if (call->error.len)
			json_object_set_new(response, "error", json_text(buf_span(&call->error)));
		else if (call->data)
			json_object_set(response, "data", call->data);
		sink_add_json_new(&rpc->out, response);
	}
	json_decref(call->command);
	json_decref(call->data);
	buf_release(&call->error);
	*call = (struct rpc_call){ 0 };
}

static json_t *parse_lines(struct span text)
{
	json_t *lines = json_array();

	for (struct span line; span_next_line(&text, &line);) {
		json_t *value = json_parse(line, NULL);
		json_array_append_new(lines, value ? value : json_text(line));
	}
	return lines;
}

json_t *rpc_ask(struct rpc *rpc, const struct list *argv, json_t *input, struct buf *error)
{
	struct buf line = { 0 };
	struct buf output = { 0 };
	struct buf complaint = { 0 };

	if (input) {
		json_add_new(&line, input);
		buf_add_char(&line, '\n');
	}
	int status = toolkit_command_run(argv, &rpc->group, buf_span(&line), &output, &complaint);
	json_t *lines = parse_lines(buf_span(&output));
	if (status != EXIT_OK) {
		/* pi-llm gives its reasons as events. */
		const json_t *failure = json_object_get(json_array_get(lines, 0), "error");
		buf_add_text(error, json_get_string(failure, "errorMessage", buf_text(&complaint)));
		json_decref(lines);
		lines = NULL;
	}
	buf_release(&complaint);
	buf_release(&line);
	buf_release(&output);
	return lines;
}

bool rpc_ensure_session(struct rpc *rpc, struct buf *error)
{
	rpc->session_exists = rpc->session_exists || session_ensure(rpc->session, ".", error);
	return rpc->session_exists;
}

json_t *rpc_ask_session(struct rpc *rpc, const char *const *words, json_t *input, struct buf *error)
{
	struct list argv = { 0 };

	if (!rpc_ensure_session(rpc, error)) {
		json_decref(input);
		return NULL;
	}
	list_add_words(&argv, WORDS(words[0], "--session", rpc->session));
	list_add_words(&argv, words + 1);
	json_t *lines = rpc_ask(rpc, &argv, input, error);
	list_release(&argv);
	return lines;
}

bool rpc_tell_session(struct rpc *rpc, const char *const *words, json_t *input, struct buf *error)
{
	json_t *lines = rpc_ask_session(rpc, words, input, error);
	bool succeeded = lines;

	json_decref(lines);
	return succeeded;
}

json_t *rpc_first_new(json_t *lines)
{
	json_t *first = json_array_size(lines) ? json_incref(json_array_get(lines, 0)) : NULL;

	if (lines && !first)
		first = json_object();
	json_decref(lines);
	return first;
}

json_t *rpc_text_of(const json_t *message)
{
	struct buf text = { 0 };

	message_add_text(&text, message);
	json_t *string = span_trim(buf_span(&text)).len ? json_text(buf_span(&text)) : NULL;
	buf_release(&text);
	return string;
}
