/* pi-subagent: a tool stage whose one tool gives a task to another agent. */
#include <unistd.h>

#include "child.h"
#include "message/message.h"
#include "role.h"
#include "settings/profile.h"

struct server {
	struct settings parent;
	struct source requests;
	struct sink replies;
	struct child *children;
	bool is_ending; /* no more requests are read */
};

/* Steals record. */
static void reply_new(struct server *server, const char *type, const json_t *call, json_t *record)
{
	json_t *reply =
		json_pack("{s:s, s:O?}", "type", type, "toolCallId", json_object_get(call, "id"));

	json_object_update_new(reply, record);
	sink_add_json_new(&server->replies, reply);
}

/* A call that goes on with a session which waited for approval is always waited for. */
static bool is_in_background(const json_t *call)
{
	return json_get_flag(json_object_get(call, "arguments"), "background") &&
	       !json_object_get(call, "waitsFor");
}

static void start_call(struct server *server, json_t *call)
{
	struct buf text = { 0 };
	struct child *child = child_start(call, &server->parent, &text);

	if (!child) {
		reply_new(server, "result", call,
			  json_pack("{s:o, s:b}", "content", message_text_content(buf_span(&text)),
				    "isError", true));
		buf_release(&text);
		return;
	}
	child->next = server->children;
	server->children = child;
	if (is_in_background(call))
		buf_printf(&text, "Started %s. Its answer will come as a message.",
			   json_get_string(call, "id", ""));
	else
		buf_printf(&text, "Working in the session %s", child->session);
	json_t *started =
		json_pack("{s:o, s:{s:o}}", "content", message_text_content(buf_span(&text)),
			  "details", "sessionFile", json_text(span_of(child->session)));
	if (is_in_background(call)) {
		json_object_set_new(started, "continues", json_string("job"));
		reply_new(server, "result", call, started);
	} else {
		reply_new(server, "update", call, json_pack("{s:o}", "partialResult", started));
	}
	buf_release(&text);
}

static void take_request(struct server *server, json_t *request)
{
	if (json_member_is(request, "type", "list")) {
		sink_add_json_new(&server->replies,
				  json_pack("{s:s, s:[o], s:b}", "type", "tools", "tools",
					    role_describe_tool(&server->parent), "canCancel",
					    true));
	} else if (json_member_is(request, "type", "toolCall")) {
		start_call(server, request);
	} else if (json_member_is(request, "type", "cancel")) {
		for (struct child *child = server->children; child; child = child->next)
			if (json_equal(json_object_get(child->call, "id"),
				       json_object_get(request, "toolCallId")))
				child_stop(child);
	} else {
		die(EXIT_USAGE, "a request is list, toolCall or cancel; see pi-stages(7)");
	}
}

/* Returns whether there was one. */
static bool report_an_end(struct server *server)
{
	for (struct child **link = &server->children; *link; link = &(*link)->next) {
		struct child *child = *link;

		if (!child_has_ended(child))
			continue;
		json_t *call = json_incref(child->call);
		*link = child->next;
		reply_new(server, is_in_background(call) ? "ended" : "result", call,
			  child_finish(child));
		json_decref(call);
		return true;
	}
	return false;
}

/* The children are in sessions of their own, where no signal of the parent's reaches them. */
static void on_signal(int signal_number, void *context)
{
	struct server *server = context;
	bool is_job_control = signal_number == SIGTSTP || signal_number == SIGCONT;

	server->is_ending |= !is_job_control;
	for (struct child *child = server->children; child; child = child->next) {
		if (!is_job_control)
			child_stop(child);
		else if (!child->job->exited)
			kill(child->job->pid, signal_number);
	}
}

/* Returns whether there was one. Background work ends with the input, and other calls finish. */
static bool read_a_request(struct server *server)
{
	struct span text;
	enum record_status status = source_next(&server->requests, &text);

	if (status == RECORD_BAD)
		die(EXIT_USAGE, "standard input, %s", server->requests.reader.error);
	if (status == RECORD_READY) {
		json_t *request = json_parse(text, NULL);

		take_request(server, request);
		json_decref(request);
	}
	server->is_ending |= status == RECORD_END;
	for (struct child *child = server->children; server->is_ending && child;
	     child = child->next)
		if (is_in_background(child->call))
			child_stop(child);
	return status != RECORD_WAIT;
}

int main(int argc, char **argv)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT };
	static struct server server;
	const struct command_line line = {
		.usage = "--subagent PROFILE... [options of the parent] <REQUESTS",
		.summary = "Serve the tool subagent, which gives a task to another agent.\n"
			   "pi-loop starts this for --subagent.",
		.sets = (const struct option_set[]){ SETTINGS_ALL_FLAGS(&server.parent), { 0 } },
	};

	program_start("pi-subagent", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	if (operands.count || !settings_count(&server.parent, SET_SUBAGENT))
		die(EXIT_USAGE, "name each role with --subagent; see 'pi-subagent --help'");
	profile_resolve_flag(&server.parent);
	for (size_t i = 0; i < COUNT_OF(caught); i++)
		reactor_catch(caught[i], on_signal, &server);
	source_open(&server.requests, STDIN_FILENO);
	sink_open_stdout(&server.replies);
	while (!server.is_ending || server.children)
		if (!report_an_end(&server) && (server.is_ending || !read_a_request(&server)))
			reactor_wait(NEVER);
	int error = sink_drain(&server.replies);

	sink_close(&server.replies);
	source_close(&server.requests);
	settings_release(&server.parent);
	return error ? EXIT_ERROR : EXIT_OK;
}
