#include "run/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "pi/mask.h"
#include "pi/secrets.h"

/* One direction of one process. */
struct tracer {
	struct tap tap;
	json_t *fields; /* {stage, command, direction} */
	struct record_reader lines;
	json_t *begun; /* by toolCallId, what mask_update() holds between updates */
};

static int trace_fd = -1;

/* A secret may be split across the updates of a call. A "delta" repeats their text, and is left
 * out. */
static void mask_if_update(const struct tracer *tracer, json_t *record)
{
	const char *id = json_get_string(record, "toolCallId", "");
	struct buf begun = { 0 };

	buf_add(&begun, json_span(json_object_get(tracer->begun, id)));
	json_object_del(tracer->begun, id);
	if (json_member_is(record, "type", "update")) {
		json_object_del(record, "delta");
		mask_update(json_object_get(record, "partialResult"), &begun);
		json_object_set_new(tracer->begun, id,
				    json_stringn_nocheck(buf_text(&begun), begun.len));
	}
	buf_release(&begun);
}

/* A line that is not JSON is written as a string, since that may be the very fault. */
static void write_line(const struct tracer *tracer, struct span line)
{
	json_t *record = record_can_be_wrapped(line) ? json_parse(line, NULL) : NULL;
	json_t *entry = json_pack("{s:I}", "time", (json_int_t)clock_wall_ms());

	json_object_update_new(entry, json_deep_copy(tracer->fields));
	json_object_set_new(entry, "record", record ? record : json_text(line));
	secrets_load();
	mask_if_update(tracer, record);
	mask_json(entry);
	if (record_write_new(trace_fd, entry) == 0)
		return;
	complain("--trace: cannot write: %s; the trace ends here", strerror(errno));
	file_close(&trace_fd);
}

static void take_bytes(struct tap *tap, struct span bytes)
{
	struct tracer *tracer = CONTAINER_OF(tap, struct tracer, tap);
	enum record_status status;
	struct span line;

	buf_add(&tracer->lines.input, bytes);
	tracer->lines.ended = !bytes.data;
	while ((status = record_next_line(&tracer->lines, &line)) != RECORD_WAIT &&
	       status != RECORD_END)
		if (status == RECORD_READY && line.len && trace_fd >= 0)
			write_line(tracer, line);
	if (bytes.data)
		return;
	record_reader_release(&tracer->lines);
	json_decref(tracer->fields);
	json_decref(tracer->begun);
	free(tracer);
}

static struct tap *new_tap(const struct stage *stage, const char *direction)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));

	tracer->tap.take = take_bytes;
	tracer->begun = json_object();
	tracer->fields = json_pack("{s:s, s:o, s:s}", "stage", stage->name, "command",
				   json_text(span_of(stage->command)), "direction", direction);
	return &tracer->tap;
}

static void tap_process(const struct stage *stage, struct job *job)
{
	job->input.tap = new_tap(stage, "to");
	job->output.reader.tap = new_tap(stage, "from");
}

bool trace_open(const char *path, struct stage_host *stages, struct stage_host *observers,
		struct buf *error)
{
	file_close(&trace_fd);
	/* Not blocking in open(), where a named pipe without a reader would keep a signal waiting.
	 */
	if (path)
		trace_fd = open(path,
				O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
				0600);
	stages->on_start = observers->on_start = trace_fd < 0 ? NULL : tap_process;
	if (path && trace_fd < 0)
		buf_printf(error, "--trace %s: %s", path, strerror(errno));
	return !path || trace_fd >= 0;
}
