/* The input is the last lines of an llm stage's replies. They make a whole message, or an error. */
#include "model/reply.h"

#include <stdlib.h>

#include "proc/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct record_reader reader = { .ended = true };
	const struct partial none = { 0 };
	struct buf error = { 0 };
	json_t *last = NULL;

	buf_add(&reader.input, (struct span){ (const char *)data, size });
	for (struct span line; record_next(&reader, &line) == RECORD_READY;)
		last = last ? reply_merge_lines_new(last, json_parse(line, NULL))
			    : json_parse(line, NULL);
	json_t *reply = last ? reply_from_record(last, &none, &error) : NULL;
	bool is_whole = json_is_array(json_object_get(reply, "content")) &&
			json_is_string(json_object_get(reply, "stopReason")) &&
			json_is_object(json_object_get(reply, "usage"));

	if (last && is_whole == (error.len > 0))
		abort();
	if (reply)
		reply_fail_if_empty(reply);
	json_decref(reply);
	json_decref(last);
	buf_release(&error);
	record_reader_release(&reader);
	return 0;
}
