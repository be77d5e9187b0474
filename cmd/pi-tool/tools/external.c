/* An executable as a tool. Its output is records for as long as it looks like ours, and text from
 * there on. */
#include "command.h"
#include "message/image.h"
#include "message/message.h"
#include "proc/record.h"

enum { TOOL_RECORD_MAX = 16 * 1024 * 1024 };

struct external {
	struct command command;
	struct call *call;

	struct record_reader reader;
	struct buf undecided; /* what came after the last record */
	bool is_text;
	json_t *result;
};

static bool take_record(struct external *tool, struct span line)
{
	json_t *record = json_parse(line, NULL);
	json_t *partial = json_object_get(record, "partialResult");
	bool is_update = json_member_is(record, "type", "update") && partial;
	bool is_result = json_member_is(record, "type", "result") &&
			 (json_object_get(record, "content") || json_get_flag(record, "terminate"));

	message_tidy_content(is_update ? partial
				       : record); /* a script may write "content":"text" */
	if (is_update)
		call_update_new(tool->call, json_incref(partial), NULL);
	if (is_result && !tool->result)
		tool->result = json_incref(record);
	json_decref(record);
	return is_update || is_result;
}

static void take_records(struct external *tool)
{
	struct record_reader *reader = &tool->reader;
	size_t unread = tool->undecided.len;
	enum record_status status;
	struct span line;

	while ((status = record_next(reader, &line)) == RECORD_READY && take_record(tool, line))
		unread = reader->input.len - reader->start;
	buf_drop_front(&tool->undecided, tool->undecided.len - unread);

	struct span rest = span_trim(buf_span(&tool->undecided));
	if (status == RECORD_WAIT && unread <= TOOL_RECORD_MAX &&
	    (!rest.len || rest.data[0] == '{'))
		return;
	tool->is_text = true;
	capture_add(&tool->command.output, buf_span(&tool->undecided));
}

static bool take_output(struct command *command, struct span bytes)
{
	struct external *tool = CONTAINER_OF(command, struct external, command);

	if (tool->is_text) {
		capture_add(&command->output, bytes);
	} else {
		buf_add(&tool->reader.input, bytes);
		buf_add(&tool->undecided, bytes);
		take_records(tool);
	}
	return true;
}

/* A block that a provider would refuse must not enter the history. */
static bool adopt_block(struct call *call, json_t *block)
{
	struct buf error = { 0 };
	bool is_image = json_member_is(block, "type", "image");
	json_t *checked = NULL;

	if (is_image)
		checked =
			image_block_from_base64(json_span(json_object_get(block, "data")), &error);
	else if (json_member_is(block, "type", "text") && json_get_string(block, "text", NULL))
		checked = json_incref(block);
	if (checked)
		json_array_append_new(call->blocks, checked);
	else
		call_note(call, "The tool's content is unusable: %s",
			  is_image ? error.data : "give a string, or text and image blocks");
	return checked != NULL;
}

static bool adopt_result(struct call *call, const json_t *result)
{
	json_t *content = json_object_get(result, "content");
	json_t *details = json_object_get(result, "details");
	bool usable = true;

	call->usage = json_object_get(result, "usage");
	call->blocks = json_array();
	if (content && !json_is_array(content))
		usable = adopt_block(call, content);
	for (size_t i = 0; i < json_array_size(content); i++)
		usable &= adopt_block(call, json_array_get(content, i));
	if (!usable)
		return false;
	call->terminate = json_get_flag(result, "terminate");
	call->details = details ? details : call->details;
	return !json_get_flag(result, "isError");
}

bool external_run(struct call *call)
{
	struct buf input = { 0 };

	json_add(&input, call->arguments);
	buf_add_char(&input, '\n');
	struct external tool = {
		.command = { .argv = (const char *[]){ call->tool->program, NULL },
			     .input = buf_span(&input),
			     .take_output = take_output },
		.call = call,
	};

	command_run(call, &tool.command);
	tool.reader.ended = true;
	if (!tool.is_text)
		take_records(&tool);
	capture_finish(&tool.command.output, call);
	bool succeeded = command_succeeded(call, &tool.command);
	if (tool.command.end == COMMAND_NOT_STARTED)
		call_note(call, "A script's first line must name its interpreter, such as "
				"#!/bin/sh, and end in LF rather than CRLF.");
	if (tool.result) {
		bool exited_well = succeeded;
		succeeded &= adopt_result(call, tool.result);
		call->terminate &= exited_well;
	} else if (!call->text.len) {
		call_note(call, "(no output)");
	}
	return succeeded;
}
