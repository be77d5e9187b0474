#include "session.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "front/catalog.h"

struct editor_session *session_find(const struct acp *acp, const char *id)
{
	struct editor_session *session = acp->sessions;

	while (session && strcmp(session->id, id) != 0)
		session = session->next;
	return session;
}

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
	const char *command = json_get_string(server, "command", NULL);
	const char *url = json_member_is(server, "type", "http")
				  ? json_get_string(server, "url", NULL)
				  : NULL;
	json_t *arguments = json_object_get(server, "args");
	struct buf name = { 0 };

	for (const char *at = json_get_string(server, "name", ""); *at; at++)
		buf_add_char(&name, isalnum((unsigned char)*at) || *at == '-' ? *at : '_');
	bool is_usable = name.len && (url || command);
	while (json_object_get(entries, buf_text(&name)))
		buf_add_char(&name, '2');
	if (is_usable)
		json_object_set_new(
			entries, name.data,
			url ? json_pack("{sb ss so}", "literal", true, "url", url, "headers",
					object_of(json_object_get(server, "headers")))
			    : json_pack("{sb ss sO* so}", "literal", true, "command", command,
					"args", json_is_array(arguments) ? arguments : NULL, "env",
					object_of(json_object_get(server, "env"))));
	buf_release(&name);
	return is_usable;
}

/* The entries may hold keys, so they go in a private file and not in an argument or a variable. */
static bool store_servers(struct editor_session *session, json_t *entries, struct buf *error)
{
	struct buf text = { 0 };

	if (!json_object_size(entries))
		return true;
	session->mcp_file = dirs_temporary("pi-acp.XXXXXX");
	int fd = mkstemp(session->mcp_file);
	json_add_new(&text, json_pack("{sO}", "mcpServers", entries));
	bool stored = fd >= 0 && file_write_all(fd, buf_span(&text)) == 0;
	if (stored)
		settings_put(&session->front.flags, SET_MCP_CONFIG, session->mcp_file, ORIGIN_FLAG);
	else
		buf_printf(error, "cannot write %s: %s; set TMPDIR to a writable folder",
			   session->mcp_file, strerror(errno));
	file_close(&fd);
	buf_release(&text);
	return stored;
}

/* What is wrong with the parameters, or NULL. Adds the MCP servers to *entries. */
static const char *read_params(const json_t *params, json_t *entries)
{
	const char *directory = json_get_string(params, "cwd", "");
	const json_t *servers = json_object_get(params, "mcpServers");
	struct stat status;

	if (*directory != '/' || stat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return "\"cwd\" must be the absolute path of a directory";
	if (servers && !json_is_null(servers) && !json_is_array(servers))
		return "\"mcpServers\" must be a list";
	for (size_t i = 0; i < json_array_size(servers); i++)
		if (!add_server(entries, json_array_get(servers, i)))
			return "an MCP server needs a name, and a command or the type \"http\" and "
			       "a url";
	return NULL;
}

/* Takes the path, which is NULL for a new session. */
static bool enter(struct acp *acp, struct editor_session *session, char *path, struct buf *error)
{
	struct front *front = &session->front;

	if (!path) {
		front->options = acp->options;
		acp->options = (struct session_options){ .no_session = acp->options.no_session };
		path = front_first_path(front, error);
	}
	if (!path)
		return false;
	/* Even an empty session stays, since the editor may ask for it again. */
	front_enter(front, path, session_path_is_temporary(path));
	session->id = front_name_of(path);
	return front_check_path(path, error) && front_refresh(front, error) &&
	       front_tell_new(front, WORDS("pi-ctl", "stats"), NULL, error);
}

struct editor_session *session_open(struct acp *acp, const struct request *request, char *path)
{
	json_t *servers = json_object();
	const char *fault = read_params(request->params, servers);
	struct editor_session *session = fault ? NULL : xcalloc(1, sizeof(*session));
	struct buf error = { 0 };

	if (!session) {
		wire_refuse(request->id, WIRE_BAD_PARAMS, "%s", fault);
		json_decref(servers);
		free(path);
		return NULL;
	}
	session->next = acp->sessions;
	acp->sessions = session;
	session->directory = xstrdup(json_get_string(request->params, "cwd", ""));
	settings_merge(&session->front.flags, &acp->flags);
	settings_put(&session->front.flags, SET_DIRECTORY, session->directory, ORIGIN_FLAG);
	front_init(&session->front, &acp->helpers);
	session->front.needs_file = true;
	if (enter(acp, session, path, &error) && store_servers(session, servers, &error)) {
		session->updates = (struct updates){ .session_id = session->id,
						     .directory = session->directory,
						     .capabilities = acp->capabilities };
	} else {
		wire_refuse(request->id, WIRE_FAILED, "%s", buf_text(&error));
		session_free(acp, session);
		session = NULL;
	}
	json_decref(servers);
	buf_release(&error);
	return session;
}

void session_free(struct acp *acp, struct editor_session *session)
{
	struct editor_session **link = &acp->sessions;
	struct buf notice = { 0 };

	while (*link != session)
		link = &(*link)->next;
	*link = session->next;
	if (session->front.session)
		front_leave(&session->front, &notice);
	if (notice.len)
		complain("%s", notice.data);
	if (session->mcp_file)
		unlink(session->mcp_file);
	front_release(&session->front);
	updates_release(&session->updates);
	buf_release(&notice);
	free(session->mcp_file);
	free(session->directory);
	free(session->id);
	free(session);
}

/* Steals the values. */
static json_t *select_new(const char *id, const char *name, const char *category,
			  const char *current, json_t *values)
{
	json_t *options = json_array();

	if (!json_lists(values, current))
		json_array_insert_new(values, 0, json_string(current));
	for (size_t i = 0; i < json_array_size(values); i++)
		json_array_append_new(options,
				      json_pack("{sO sO}", "value", json_array_get(values, i),
						"name", json_array_get(values, i)));
	json_decref(values);
	return json_pack("{ss ss ss ss ss so}", "id", id, "name", name, "category", category,
			 "type", "select", "currentValue", current, "options", options);
}

json_t *session_describe_options(struct editor_session *session)
{
	struct front *front = &session->front;
	json_t *model = catalog_describe_model(front, NULL, NULL),
	       *listed = catalog_list_models(front, NULL);
	json_t *options = json_array(), *names = json_array(), *levels = json_array();
	double window = settings_real(&front->setup.settings, SET_CONTEXT_WINDOW);

	for (size_t i = 0; i < json_array_size(listed); i++)
		json_array_append(names, json_object_get(json_array_get(listed, i), "model"));
	json_array_extend(levels, json_object_get(model, "thinkingLevels"));
	if (model || json_array_size(names))
		json_array_append_new(options, select_new("model", "Model", "model",
							  json_get_string(model, "model", "none"),
							  json_incref(names)));
	if (model)
		json_array_append_new(options,
				      select_new("thinking", "Thinking", "thought_level",
						 json_get_string(model, "thinkingLevel", "off"),
						 json_incref(levels)));
	session->updates.window =
		window > 0 ? window : json_number_value(json_object_get(model, "contextWindow"));
	json_decref(levels);
	json_decref(names);
	json_decref(listed);
	json_decref(model);
	return options;
}

static bool is_offered(struct editor_session *session, const char *id, const char *value)
{
	json_t *options = session_describe_options(session), *option, *choice;
	bool offered = false;
	size_t index, position;

	json_array_foreach (options, index, option)
		json_array_foreach (json_object_get(option, "options"), position, choice)
			offered |= json_member_is(option, "id", id) &&
				   json_member_is(choice, "value", value);
	json_decref(options);
	return offered;
}

void session_set_option(struct editor_session *session, const struct request *request)
{
	const char *id = json_get_string(request->params, "configId", "");
	const char *value = json_get_string(request->params, "value", "");
	struct buf error = { 0 };

	front_refresh(&session->front, NULL);
	if (!is_offered(session, id, value))
		wire_refuse(request->id, WIRE_BAD_PARAMS,
			    "'%.200s' is not a value that the option '%.200s' offers", value, id);
	else if (!front_set(&session->front, strcmp(id, "model") ? SET_THINKING : SET_MODEL, value,
			    &error))
		wire_refuse(request->id, WIRE_FAILED, "%s", buf_text(&error));
	else
		wire_answer_new(request->id, json_pack("{so}", "configOptions",
						       session_describe_options(session)));
	buf_release(&error);
}

void session_send_commands(struct editor_session *session)
{
	json_t *templates = catalog_list_templates(&session->front, NULL), *commands = json_array(),
	       *each;
	size_t index;

	json_array_foreach (templates, index, each) {
		const char *hint = json_get_string(each, "argumentHint", NULL);

		json_array_append_new(commands,
				      json_pack("{ss ss so*}", "name",
						json_get_string(each, "name", ""), "description",
						json_get_string(each, "description", ""), "input",
						hint ? json_pack("{ss}", "hint", hint) : NULL));
	}
	updates_send_new(&session->updates, "available_commands_update",
			 json_pack("{so}", "availableCommands", commands));
	json_decref(templates);
}

void session_send_usage(struct editor_session *session)
{
	json_t *stats = front_ask_one(&session->front, WORDS("pi-ctl", "stats"), NULL);

	session->updates.cost = json_number_value(json_object_get(stats, "cost"));
	updates_usage(&session->updates,
		      json_number_value(json_object_get(stats, "contextTokens")));
	json_decref(stats);
}
