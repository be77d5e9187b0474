#include "methods.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "turn.h"

enum { PROTOCOL_VERSION = 1 };

static void initialize(struct acp *acp, const struct request *request)
{
	json_object_update(acp->capabilities,
			   json_object_get(request->params, "clientCapabilities"));
	wire_answer_new(request->id,
			json_pack("{si s{ss ss} s[] s{sb s{sb sb sb} s{sb sb} s{s{} s{} s{}}}}",
				  "protocolVersion", PROTOCOL_VERSION, "agentInfo", "name",
				  "pi-acp", "version", PI_VERSION, "authMethods",
				  "agentCapabilities", "loadSession", true, "promptCapabilities",
				  "image", true, "audio", false, "embeddedContext", true,
				  "mcpCapabilities", "http", true, "sse", false,
				  "sessionCapabilities", "list", "resume", "close"));
}

/* No update may come before the answer, since editors drop it or hang. */
static void new_session(struct acp *acp, const struct request *request)
{
	struct editor_session *session = session_open(acp, request, NULL);

	if (!session)
		return;
	wire_answer_new(request->id,
			json_pack("{so so}", "sessionId", json_text(span_of(session->id)),
				  "configOptions", session_describe_options(session)));
	session_send_commands(session);
}

static void close_session(struct acp *acp, struct editor_session *session)
{
	turn_stop_server(session);
	session_free(acp, session);
}

/* NULL after refusing the request. */
static struct editor_session *named_session(const struct acp *acp, const struct request *request)
{
	const char *id = json_get_string(request->params, "sessionId", NULL);
	struct editor_session *session = id ? session_find(acp, id) : NULL;

	if (!id)
		wire_refuse(request->id, WIRE_BAD_PARAMS, "\"sessionId\" must be a string");
	else if (!session)
		wire_refuse(request->id, WIRE_NOT_FOUND, "no session %.200s is open", id);
	return session;
}

static void close_named(struct acp *acp, const struct request *request)
{
	struct editor_session *session = named_session(acp, request);

	if (!session)
		return;
	close_session(acp, session);
	wire_answer_new(request->id, json_object());
}

static void reopen(struct acp *acp, const struct request *request, bool replays)
{
	const char *id = json_get_string(request->params, "sessionId", "");
	struct editor_session *earlier = session_find(acp, id), *session = NULL;
	struct buf error = { 0 };
	char *path = session_path_of(id, &error);

	if (!*id)
		wire_refuse(request->id, WIRE_BAD_PARAMS, "\"sessionId\" must be a string");
	else if (!path || access(path, F_OK) < 0)
		wire_refuse(request->id, WIRE_NOT_FOUND, "there is no session %.200s", id);
	else
		session = session_open(acp, request, xstrdup(path));
	free(path);
	buf_release(&error);
	if (!session)
		return;
	if (earlier) {
		earlier->front.chose_name = false; /* or a temporary session would be removed */
		close_session(acp, earlier);
	}
	/* The editor goes on using the id that it gave. */
	free(session->id);
	session->updates.session_id = session->id = xstrdup(id);

	/* Even with no replay the calls are counted, so that no later one gets an old id. */
	json_t *history = front_history(&session->front, NULL),
	       *options = session_describe_options(session);
	session->updates.is_muted = !replays;
	for (size_t i = 0; i < json_array_size(history); i++)
		updates_replay(&session->updates, json_array_get(history, i));
	updates_end_calls(&session->updates);
	session_send_usage(session);
	session->updates.is_muted = false;
	wire_answer_new(request->id, json_pack("{so}", "configOptions", options));
	session_send_commands(session);
	json_decref(history);
}

static void load_session(struct acp *acp, const struct request *request)
{
	reopen(acp, request, true);
}

static void resume_session(struct acp *acp, const struct request *request)
{
	reopen(acp, request, false);
}

/* A new array of the rows of `pi-ctl list`: those of a directory, with titles, or with NULL all. */
static json_t *list_rows(struct acp *acp, const char *directory)
{
	struct front front = { .helpers = &acp->helpers, .setup.directory = (char *)directory };

	if (directory && access(directory, X_OK) < 0)
		return NULL;
	return front_query_new(&front,
			       WORDS("pi-ctl", "list", "--json", directory ? "--here" : NULL), 0,
			       NULL, NULL);
}

/* Keys the session by its id. */
static void add_listed(json_t *listed, const char *path, const char *directory, const json_t *row)
{
	char *id = front_name_of(path), updated[CLOCK_ISO_SIZE];

	clock_format_iso(updated, json_get_integer(row, "modified", clock_wall_ms()));
	json_set_default_new(listed, id,
			     json_pack("{so ss ss* ss}", "sessionId", json_text(span_of(id)), "cwd",
				       directory, "title", json_get_string(row, "title", NULL),
				       "updatedAt", updated));
	free(id);
}

static void add_directory(struct acp *acp, json_t *listed, const char *directory)
{
	json_t *rows = list_rows(acp, directory), *row;
	size_t index;

	json_array_foreach (rows, index, row)
		add_listed(listed, json_get_string(row, "sessionFile", "/"), directory, row);
	json_decref(rows);
}

/* Of the sessions in which nothing was said, only the open ones are listed. */
static void list_sessions(struct acp *acp, const struct request *request)
{
	const char *wanted = json_get_string(request->params, "cwd", NULL), *key;

	if (json_get_string(request->params, "cursor", NULL) || (wanted && *wanted != '/')) {
		wire_refuse(request->id, WIRE_BAD_PARAMS,
			    "the list is whole, so there is no cursor; \"cwd\" must be absolute");
		return;
	}
	json_t *rows = wanted ? json_pack("[{ss}]", "cwd", wanted) : list_rows(acp, NULL);
	json_t *directories = json_object(), *listed = json_object(), *sessions = json_array(),
	       *each;
	size_t index;

	json_array_foreach (rows, index, each)
		if (*json_get_string(each, "cwd", ""))
			json_object_set(directories, json_get_string(each, "cwd", ""), json_true());
	json_object_foreach (directories, key, each)
		add_directory(acp, listed, key);
	for (const struct editor_session *open = acp->sessions; open; open = open->next)
		if (!wanted || !strcmp(wanted, open->directory))
			add_listed(listed, open->front.session, open->directory, NULL);
	json_object_foreach (listed, key, each)
		json_array_append(sessions, each);
	wire_answer_new(request->id, json_pack("{so}", "sessions", sessions));
	json_decref(listed);
	json_decref(directories);
	json_decref(rows);
}

/* A method has one of the two handlers. The second is given the open session that it names. */
static const struct method {
	const char *name;
	void (*run)(struct acp *acp, const struct request *request);
	void (*run_on)(struct editor_session *session, const struct request *request);
} methods[] = {
	{ "initialize", initialize, NULL },
	{ "session/new", new_session, NULL },
	{ "session/load", load_session, NULL },
	{ "session/resume", resume_session, NULL },
	{ "session/list", list_sessions, NULL },
	{ "session/close", close_named, NULL },
	{ "session/prompt", NULL, turn_begin },
	{ "session/cancel", NULL, turn_cancel },
	{ "session/set_config_option", NULL, session_set_option },
};

static void call(struct acp *acp, const char *name, const struct request *request)
{
	const struct method *method = methods;
	struct editor_session *session;

	while (method < methods + COUNT_OF(methods) && strcmp(method->name, name) != 0)
		method++;
	if (method == methods + COUNT_OF(methods))
		wire_refuse(request->id, WIRE_NO_METHOD, "there is no method %.200s", name);
	else if (request->params && !json_is_object(request->params) &&
		 !json_is_null(request->params))
		wire_refuse(request->id, WIRE_BAD_PARAMS, "\"params\" must be an object");
	else if (method->run && request->id)
		method->run(acp, request);
	else if (method->run_on && (session = named_session(acp, request)))
		method->run_on(session, request);
}

static void take_response(struct acp *acp, const json_t *response)
{
	for (struct editor_session *session = acp->sessions; session; session = session->next)
		if (session->turn.question &&
		    session->turn.question_id == json_get_integer(response, "id", 0))
			turn_take_permission(session, response);
}

void methods_take(struct acp *acp, struct span line)
{
	json_error_t why;

	if (!span_trim(line).len)
		return;
	json_t *message = json_parse(line, &why), *id = json_object_get(message, "id");
	const char *method = json_get_string(message, "method", NULL);
	bool has_good_id = json_is_string(id) || json_is_number(id) || json_is_null(id);
	bool is_response =
		!json_object_get(message, "method") &&
		(json_object_get(message, "result") || json_object_get(message, "error"));

	if (!message)
		wire_refuse(json_null(), WIRE_NOT_JSON, "not JSON: %s", why.text);
	else if (is_response)
		take_response(acp, message);
	else if (!method || !json_member_is(message, "jsonrpc", "2.0") || (id && !has_good_id))
		wire_refuse(has_good_id ? id : json_null(), WIRE_NOT_A_REQUEST,
			    "expected an object with \"jsonrpc\":\"2.0\" and a \"method\"");
	else
		call(acp, method, &(struct request){ id, json_object_get(message, "params") });
	json_decref(message);
}
