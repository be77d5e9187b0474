#include "model/context.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "message/message.h"
#include "proc/record.h"
#include "json/scan.h"

int context_open(struct context *context, struct stage_host *host, const struct settings *settings,
		 struct buf *error)
{
	const char *converter = settings_text(settings, SET_CONVERT_TO_LLM);

	chain_add_setting(&context->filters, host, "transform-context filter", settings,
			  SET_TRANSFORM_CONTEXT);
	context->converts = converter != NULL;
	if (converter)
		stage_init(chain_add(&context->filters), host, "convert-to-llm filter", converter);
	if (context->filters.count)
		context->outputs = xcalloc(context->filters.count, sizeof(*context->outputs));
	for (size_t i = 0; i < context->filters.count; i++) {
		if (!context->filters.stages[i].resident)
			continue;
		buf_add_text(error, "a context filter ends at end of input, so it cannot be "
				    "resident; remove 'resident:'");
		return -1;
	}
	return 0;
}

void context_dismiss(struct context *context)
{
	for (size_t i = 0; context->outputs && i < context->filters.count; i++)
		filter_output_release(&context->outputs[i]);
	free(context->outputs);
	context->outputs = NULL;
	chain_dismiss(&context->filters);
}

/* The default convert-to-llm. The model's own roles pass as bytes. */
static bool add_converted(struct buf *out, struct span text, bool known_to_pass)
{
	struct span role = known_to_pass ? NO_SPAN : scan_member(text, "role");

	if (known_to_pass || (scan_string_is(role, "user") && !scan_member(text, "from").data) ||
	    scan_string_is(role, "assistant") || scan_string_is(role, "toolResult")) {
		buf_add(out, text);
		return true;
	}
	json_t *message = json_parse(text, NULL);
	json_t *converted = message_for_model(message);
	json_decref(message);
	if (converted)
		json_add_new(out, converted);
	return converted != NULL;
}

static int read_message(const void *source, size_t position, struct buf *out, struct buf *error)
{
	const struct session *session = source;

	if (session_read_message(session, session_at(session, position), out) == 0)
		return 0;
	buf_printf(error, "cannot read the session %s: %s", session->path, strerror(errno));
	return -1;
}

/* Makes *input, which is the session's, the last filter's output if there is one. */
static int run_filters(const struct context *context, struct filter_input *input, struct buf *error)
{
	for (size_t i = 0; i < context->filters.count; i++) {
		if (filter_run(&context->filters.stages[i], *input, &context->outputs[i], error) <
		    0)
			return -1;
		*input = filter_input_of(&context->outputs[i]);
	}
	return 0;
}

static bool is_known_to_pass(const struct context *context, size_t position)
{
	if (context->filters.count)
		return context->converts;
	const struct entry *entry = session_at(context->session, position);
	return entry->role != ROLE_OTHER && !entry->has_sender;
}

/* Appends a JSON array, and returns how many messages it has, or -1. */
static long add_array(const struct context *context, struct filter_input input, struct buf *out,
		      struct buf *error)
{
	struct buf message = { 0 };
	long count = 0;

	buf_add_char(out, '[');
	for (size_t at = input.from; at < input.to && count >= 0; at++) {
		buf_set_len(&message, 0);
		if (input.read(input.source, at, &message, error) < 0) {
			count = -1;
		} else if (add_converted(out, buf_span(&message), is_known_to_pass(context, at))) {
			buf_add_char(out, ',');
			count++;
		}
	}
	buf_set_len(out, out->len - (count > 0));
	buf_add_char(out, ']');
	buf_release(&message);
	return count;
}

long context_add_messages(const struct context *context, size_t from, size_t to, struct buf *out,
			  struct buf *error)
{
	struct filter_input input = { read_message, context->session, from, to };
	long count = run_filters(context, &input, error) < 0
			     ? -1
			     : add_array(context, input, out, error);

	/* No stage holds these, so the next request must not find them unchanged. */
	for (size_t i = 0; i < context->filters.count; i++)
		filter_output_release(&context->outputs[i]);
	return count;
}

/* Goes back to an assistant's message that the filters left as it was, with all before it: pi-llm
 * can take up a request from there. */
static void hold_less(const struct context *context, const struct filter_output *output,
		      struct held *held)
{
	struct buf converted = { 0 };
	size_t count = 0;

	*held = (struct held){ 0 };
	for (size_t at = 0; at < output->unchanged; at++) {
		struct span message = buf_span(&output->messages[at]);

		if (scan_string_is(scan_member(message, "role"), "assistant"))
			*held = (struct held){ at, count };
		buf_set_len(&converted, 0);
		count += add_converted(&converted, message, context->converts);
	}
	buf_release(&converted);
}

int context_add_news(const struct context *context, struct held *held, struct buf *out,
		     struct buf *error)
{
	struct filter_input input = { read_message, context->session, 0, context->session->length };
	size_t filter_count = context->filters.count;

	if (run_filters(context, &input, error) < 0)
		return -1;
	if (filter_count && context->outputs[filter_count - 1].unchanged < held->position)
		hold_less(context, &context->outputs[filter_count - 1], held);
	if (held->count)
		buf_printf(out, "\"keep\":%zu,", held->count);
	buf_add_text(out, "\"messages\":");
	input.from = held->position;
	long added = add_array(context, input, out, error);
	*held = (struct held){ input.to, held->count + (size_t)added };
	return added < 0 ? -1 : 0;
}

bool context_fits(const struct buf *text, struct buf *error)
{
	if (text->len > RECORD_SIZE_MAX)
		buf_printf(error,
			   "the context is over %d MiB, which no request can hold; shorten it with "
			   "'pi-ctl messages --replace', or start again with 'pi-ctl reset'",
			   RECORD_SIZE_MAX >> 20);
	return text->len <= RECORD_SIZE_MAX;
}
