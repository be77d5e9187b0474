#include "serve/front_end.h"

#include <unistd.h>

static void set_flag(struct settings *flags, enum setting_id id, const char *value)
{
	struct buf error = { 0 };

	if (!value)
		settings_put(flags, id, NULL, ORIGIN_FLAG);
	else if (!settings_parse(flags, id, value, ORIGIN_FLAG, NULL, &error))
		complain("standard input: %s", error.data);
	buf_release(&error);
}

static void abort_all(struct front_end *front_end, int signal_number)
{
	for (size_t i = 0; i < json_array_size(front_end->requests); i++)
		json_object_set_new(json_array_get(front_end->requests, i), "aborted", json_true());
	if (front_end->is_busy)
		halt_interrupt(front_end->halt, signal_number);
}

static void accept_request(struct front_end *front_end, json_t *request)
{
	enum setting_id id;

	if (json_member_is(request, "type", "abort"))
		abort_all(front_end, (int)json_get_integer(request, "signal", SIGINT) & 31);
	else if (json_member_is(request, "type", "set") &&
		 setting_find(json_get_string(request, "key", ""), &id) &&
		 setting_has(id, SETTING_LIVE))
		set_flag(front_end->flags, id, json_get_string(request, "value", NULL));
	else if (is_one_of(json_get_string(request, "type", ""), "prompt|compact|wake"))
		json_array_append(front_end->requests, request);
	else
		complain("standard input: a request is prompt, compact, wake, abort or set; see "
			 "pi-stages(7)");
}

static bool read_requests(struct watch *reader)
{
	struct front_end *front_end = CONTAINER_OF(reader, struct front_end, reader);
	enum record_status status;
	bool took = false;

	for (struct span text; (status = source_next(&front_end->input, &text)) == RECORD_READY;
	     took = true) {
		json_t *request = json_parse(text, NULL);

		accept_request(front_end, request);
		json_decref(request);
	}
	if (status == RECORD_WAIT)
		return took;
	if (status == RECORD_BAD)
		complain("standard input, %s", front_end->input.reader.error);
	reactor_remove(reader);
	halt_abort(front_end->halt, status == RECORD_BAD ? EXIT_USAGE
				    : front_end->is_busy ? EXIT_SIGNAL_BASE + SIGHUP
							 : EXIT_OK);
	front_end->halt->ends_process = true;
	return true;
}

void front_end_open(struct front_end *front_end)
{
	front_end->requests = json_array();
	front_end->reader = (struct watch){ .paused = true, .flush = read_requests };
	source_open(&front_end->input, STDIN_FILENO);
	reactor_add(&front_end->reader);
}

json_t *front_end_take(struct front_end *front_end)
{
	json_t *request = json_incref(json_array_get(front_end->requests, 0));

	json_array_remove(front_end->requests, 0);
	return request;
}

static void tell_new(const struct front_end *front_end, json_t *record)
{
	struct buf line = { 0 };

	json_add_new(&line, record);
	buf_add_char(&line, '\n');
	if (front_end->requests)
		output_add(front_end->output, buf_span(&line));
	buf_release(&line);
}

void front_end_tell_busy(struct front_end *front_end, bool requested)
{
	front_end->is_busy = true;
	tell_new(front_end, json_pack("{s:s, s:b}", "type", "serve_busy", "requested", requested));
}

void front_end_tell_idle(struct front_end *front_end, const struct outcome *outcome)
{
	json_t *message = outcome->message.len ? json_text(buf_span(&outcome->message)) : NULL;

	tell_new(front_end, json_pack("{s:s, s:i, s:o*, s:o*}", "type", "serve_idle", "status",
				      outcome->status, "errorMessage", message, "inEvents",
				      outcome->was_rendered ? json_true() : NULL));
	front_end->is_busy = false;
}

void front_end_close(struct front_end *front_end)
{
	if (!front_end->requests)
		return;
	reactor_remove(&front_end->reader);
	source_close(&front_end->input);
	json_decref(front_end->requests);
}
