/* Opening, listing and closing sessions. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "acp.h"
#include "base/alloc.h"
#include "base/dirs.h"

/* A new object from the protocol's list of {name, value}. */
static json_t *object_of(const json_t *pairs)
{
	json_t *object = json_object(), *pair;
	size_t index;

	json_array_foreach (pairs, index, pair)
		json_object_set(object, json_get_string(pair, "name", ""),
				json_object_get(pair, "value"));
	return object;
}

/* Adds an entry of an mcpServers file, under a name that can be part of a tool's name. */
static bool add_server(json_t *entries, const json_t *server)
{
	bool is_http = json_member_is(server, "type", "http");
	const char *key = is_http ? "url" : "command", *lists = is_http ? "headers" : "env";
	json_t *arguments = is_http ? NULL : json_object_get(server, "args");
	struct buf name = { 0 };

	for (const char *at = json_get_string(server, "name", ""); *at; at++)
		buf_add_char(&name, isalnum((unsigned char)*at) || *at == '-' ? *at : '_');
	bool is_usable = name.len && json_get_string(server, key, NULL);
	while (json_object_get(entries, buf_text(&name)))
		buf_add_char(&name, '2');
	if (is_usable)
		json_object_set_new(entries, name.data,
				    json_pack("{sb sO sO* so}", "literal", true, key,
					      json_object_get(server, key), "args",
					      json_is_array(arguments) ? arguments : NULL, lists,
					      object_of(json_object_get(server, lists))));
	buf_release(&name);
	return is_usable;
}

/* Adds the editor's MCP servers to *entries. */
static bool read_params(struct request *request, json_t *entries)
{
	const char *directory = json_get_string(request->params, "cwd", "");
	const json_t *servers = json_object_get(request->params, "mcpServers");
	bool are_usable = !servers || json_is_null(servers) || json_is_array(servers);

	for (size_t i = 0; are_usable && i < json_array_size(servers); i++)
		are_usable = add_server(entries, json_array_get(servers, i));
	if (*directory != '/' || !file_is_folder(directory))
		buf_add_text(&request->error, "\"cwd\" must be the absolute path of a directory");
	else if (!are_usable)
		buf_add_text(&request->error,
			     "\"mcpServers\" must be a list of servers, each with a name, and with "
			     "a command or the type \"http\" and a url");
	return !request->error.len;
}

/* The entries may hold keys, so they go in a private file and not in an argument or a variable. */
static bool store_servers(struct editor_session *session, json_t *entries, struct buf *error)
{
	if (!json_object_size(entries))
		return true;
	session->mcp_file = dirs_temporary("pi-acp.XXXXXX");
	int fd = mkstemp(session->mcp_file);
	bool stored =
		fd >= 0 && record_write_new(fd, json_pack("{sO}", "mcpServers", entries)) == 0;
	if (stored)
		settings_put(&session->front.flags, SET_MCP_CONFIG, session->mcp_file, ORIGIN_FLAG);
	else
		buf_printf(error, "cannot write %s: %s; set TMPDIR to a writable folder",
			   session->mcp_file, strerror(errno));
	file_close(&fd);
	return stored;
}

/* `stored` is NULL for a new session. */
static bool enter(struct editor_session *session, const char *directory, const char *stored,
		  struct buf *error)
{
	struct acp *acp = session->acp;
	struct front *front = &session->front;

	settings_merge(&front->flags, &acp->flags);
	settings_put(&front->flags, SET_DIRECTORY, directory, ORIGIN_FLAG);
	if (!stored) {
		front->options = acp->options;
		acp->options = (struct session_options){ .no_session = acp->options.no_session };
	}
	front_init(front, &service.helpers);
	front->needs_file = true;
	char *path = stored ? xstrdup(stored) : front_first_path(front, error);
	if (!path)
		return false;
	/* Even an empty session stays, since the editor may ask for it again. */
	front_enter(front, path, session_path_is_temporary(path));
	return front_check_path(path, error) && front_refresh(front, error) &&
	       front_tell_new(front, WORDS("pi-ctl", "stats"), NULL, error);
}

void session_end(struct editor_session *session)
{
	struct editor_session **link = &session->acp->sessions;

	turn_stop_server(session);
	while (*link != session)
		link = &(*link)->next;
	*link = session->next;
	if (session->front.session)
		front_leave(&session->front, NULL);
	if (session->mcp_file)
		unlink(session->mcp_file);
	front_release(&session->front);
	json_decref(session->model);
	json_decref(session->open_calls);
	free(session->mcp_file);
	free(session->id);
	free(session);
}

/* Opens the `stored` session, or with NULL a new one. NULL if the request is refused. */
static struct editor_session *open_session(struct request *request, const char *stored)
{
	struct editor_session *session = xmalloc(sizeof(*session));
	json_t *servers = json_object();

	*session = (struct editor_session){ request->acp, .open_calls = json_array(),
					    .next = request->acp->sessions };
	request->acp->sessions = session;
	bool is_valid = read_params(request, servers);
	bool is_open = is_valid &&
		       enter(session, json_get_string(request->params, "cwd", ""), stored,
			     &request->error) &&
		       store_servers(session, servers, &request->error);
	json_decref(servers);
	if (is_open)
		return session;
	request->code = is_valid ? WIRE_FAILED : WIRE_BAD_PARAMS;
	session_end(session);
	return NULL;
}

/* No update may come before the answer, since editors drop it or hang. */
void do_new(struct request *request)
{
	struct editor_session *session = open_session(request, NULL);

	if (!session)
		return;
	session->id = front_name_of(session->front.session);
	wire_answer_new(request->id,
			json_pack("{so so}", "sessionId", json_text(span_of(session->id)),
				  "configOptions", choices_describe(session)));
	choices_send_commands(session);
	updates_warn(session, json_get_string(session->model, "warning", NULL), NULL);
}

static void reopen(struct request *request, bool replays)
{
	const char *id = json_get_string(request->params, "sessionId", "");
	char *path = session_path_of(id, &request->error);
	bool exists = path && access(path, F_OK) == 0;

	request->code = WIRE_NOT_FOUND;
	if (path && !exists)
		buf_printf(&request->error, "there is no session %.200s", id);
	struct editor_session *session = exists ? open_session(request, path) : NULL;
	free(path);
	if (!session)
		return;
	session->id = xstrdup(id);
	if (request->session) {
		request->session->front.chose_name = false; /* or a temporary one is removed */
		session_end(request->session);
	}

	json_t *history = replays ? front_history(&session->front, NULL) : NULL;
	json_t *options = choices_describe(session);
	for (size_t i = 0; i < json_array_size(history); i++)
		updates_replay(session, json_array_get(history, i));
	calls_fail_open(session);
	if (replays)
		updates_measure(session);
	wire_answer_new(request->id, json_pack("{so}", "configOptions", options));
	choices_send_commands(session);
	updates_warn(session, json_get_string(session->model, "warning", NULL), NULL);
	json_decref(history);
}

void do_load(struct request *request)
{
	reopen(request, true);
}

void do_resume(struct request *request)
{
	reopen(request, false);
}

void do_close(struct request *request)
{
	session_end(request->session);
	wire_answer_new(request->id, json_object());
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

/* Only in a directory does `pi-ctl list` give every session, with its title. */
static void add_directory(json_t *listed, const char *directory)
{
	struct front there = { .helpers = &service.helpers, .setup.directory = (char *)directory };
	json_t *rows =
		access(directory, X_OK) == 0
			? front_ask(&there, WORDS("pi-ctl", "list", "--json", "--here"), NULL)
			: NULL;
	json_t *row;
	size_t index;

	json_array_foreach (rows, index, row)
		add_listed(listed, json_get_string(row, "sessionFile", "/"), directory, row);
	json_decref(rows);
}

/* Of the sessions in which nothing was said, only the open ones are listed. */
void do_list(struct request *request)
{
	const char *wanted = json_get_string(request->params, "cwd", NULL), *key;
	struct front anywhere = { .helpers = &service.helpers };

	if (json_get_string(request->params, "cursor", NULL) || (wanted && *wanted != '/')) {
		buf_add_text(&request->error,
			     "the list is whole, so there is no cursor; \"cwd\" must be absolute");
		return;
	}
	json_t *rows = wanted ? json_pack("[{ss}]", "cwd", wanted)
			      : front_ask(&anywhere, WORDS("pi-ctl", "list", "--json"), NULL);
	json_t *directories = json_object(), *listed = json_object(), *sessions = json_array();
	json_t *each;
	size_t index;

	json_array_foreach (rows, index, each)
		json_object_set(directories, json_get_string(each, "cwd", ""), json_true());
	json_object_foreach (directories, key, each)
		add_directory(listed, key);
	for (struct editor_session *open = request->acp->sessions; open; open = open->next) {
		const char *directory = settings_text(&open->front.flags, SET_DIRECTORY);

		if (!wanted || !strcmp(wanted, directory))
			add_listed(listed, open->front.session, directory, NULL);
	}
	json_object_foreach (listed, key, each)
		json_array_append(sessions, each);
	wire_answer_new(request->id, json_pack("{so}", "sessions", sessions));
	json_decref(listed);
	json_decref(directories);
	json_decref(rows);
}
