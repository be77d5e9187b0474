/* Each line is taken as a message from the editor, as an event of the agent, and as a stored
 * message, for a session "s" that is open. The last line is also what any program that is asked
 * says. The output must be JSON-RPC, with one answer to each request. */
#include <assert.h>
#include <stdlib.h>

#include "acp.h"
#include "base/alloc.h"
#include "tests/support/canned_programs.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void open_session(struct acp *acp)
{
	struct editor_session *session = acp->sessions = xmalloc(sizeof(*session));

	*session = (struct editor_session){ acp, xstrdup("s"), .open_calls = json_array(),
					    .front = { .session = xstrdup("/nonexistent/s.jsonl"),
						       .origin = xstrdup("") } };
	settings_put(&session->front.flags, SET_DIRECTORY, "/nonexistent", ORIGIN_FLAG);
}

/* A path would have pi-acp look at whatever file that names. */
static bool may_name_a_file(const json_t *message)
{
	struct buf text = { 0 };

	json_add(&text, message);
	bool may = strchr(buf_text(&text), '~') || strstr(buf_text(&text), "..") ||
		   strstr(buf_text(&text), "\"/") || strstr(buf_text(&text), "@/") ||
		   strstr(buf_text(&text), "file:");
	buf_release(&text);
	return may;
}

static void check_output(const json_t *message)
{
	const json_t *id = json_object_get(message, "id");
	struct span rest = buf_span(&service.out.pending), line;
	int answers = 0;

	while (span_next_line(&rest, &line)) {
		assert(scan_is_valid(line) && scan_string_is(scan_member(line, "jsonrpc"), "2.0"));
		answers += !scan_member(line, "method").data;
	}
	assert(answers <= 1 && (answers || !id || !json_object_get(message, "method")));
	buf_release(&service.out.pending);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, size }, line = NO_SPAN;
	struct acp acp = { .shows_notices = true };

	for (struct span rest = input; span_next_line(&rest, &line);)
		continue;
	json_t *answer = json_parse(line, NULL);
	canned_answer = may_name_a_file(answer) ? NO_SPAN : line;
	json_decref(answer);
	open_session(&acp);
	while (acp.sessions && span_next_line(&input, &line)) {
		json_t *message = json_parse(line, NULL);

		if (!may_name_a_file(message)) {
			updates_take_event(acp.sessions, message);
			updates_replay(acp.sessions, message);
			if (json_get_flag(message, "waits") &&
			    front_find_waiting(&acp.sessions->front)) {
				acp.sessions->front.waiting_id = 1;
				json_decref(calls_show_waiting(acp.sessions));
			}
			methods_take(&acp, message, message ? NULL : "not JSON");
			check_output(message);
		}
		json_decref(message);
	}
	if (acp.sessions)
		session_end(acp.sessions);
	buf_release(&service.out.pending);
	return 0;
}
