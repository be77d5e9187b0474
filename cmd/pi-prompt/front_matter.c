#include "front_matter.h"

#include <yaml.h>

#include "base/buf.h"

/* libyaml slows down with the square of the depth. */
enum { DEPTH_MAX = 64 };

struct reading {
	json_t *members;
	int depth;
	bool in_mapping; /* the document is one */
	bool has_key;    /* the next item at the top is the value of `key` */
	struct buf key;
};

static struct span scalar_of(const yaml_event_t *event)
{
	if (event->type != YAML_SCALAR_EVENT)
		return NO_SPAN;
	return (struct span){ (const char *)event->data.scalar.value, event->data.scalar.length };
}

/* A new value; NULL for a null, an alias or a collection. */
static json_t *value_of(const yaml_event_t *event)
{
	struct span text = scalar_of(event);

	if (!text.len)
		return NULL;
	if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return json_text(text);
	if (is_one_of(text.data, "true|True|TRUE|false|False|FALSE"))
		return json_boolean(strchr("tT", text.data[0]));
	return is_one_of(text.data, "~|null|Null|NULL") ? NULL : json_text(text);
}

static void take_item(struct reading *reading, const yaml_event_t *event)
{
	if (!reading->depth)
		reading->in_mapping = event->type == YAML_MAPPING_START_EVENT;
	if (reading->depth != 1 || !reading->in_mapping)
		return;
	if (reading->has_key)
		json_object_set_new(reading->members, buf_text(&reading->key), value_of(event));
	buf_clear(&reading->key);
	buf_add(&reading->key, scalar_of(event));
	reading->has_key = !reading->has_key;
}

/* Returns whether there is more. */
static bool take_event(struct reading *reading, const yaml_event_t *event)
{
	yaml_event_type_t type = event->type;
	bool opens = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;

	if (opens || type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT)
		take_item(reading, event);
	reading->depth +=
		opens - (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
	return type != YAML_STREAM_END_EVENT && reading->depth <= DEPTH_MAX;
}

static json_t *parse_yaml(struct span yaml, size_t first_line, struct buf *error)
{
	struct reading reading = { .members = json_object() };
	yaml_parser_t parser;
	yaml_event_t event;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, (const unsigned char *)yaml.data, yaml.len);
	for (bool more = true; more && yaml_parser_parse(&parser, &event);) {
		more = take_event(&reading, &event);
		yaml_event_delete(&event);
	}
	if (parser.error || reading.depth) {
		const yaml_mark_t *at = parser.error ? &parser.problem_mark : &parser.mark;

		buf_printf(error, "line %zu: %s", first_line + at->line,
			   parser.problem ? parser.problem : "nested too deeply");
		json_decref(reading.members);
		reading.members = NULL;
	}
	yaml_parser_delete(&parser);
	buf_release(&reading.key);
	return reading.members;
}

static bool is_fence(struct span line)
{
	return span_starts_with(line, "---") && span_is(span_trim(line), "---");
}

json_t *front_matter_parse(struct span text, struct span *body, struct buf *error)
{
	struct span line = NO_SPAN;
	size_t next_line = 2;

	*body = text;
	while (span_next_line(&text, &line) && !span_trim(line).len)
		next_line++;
	if (!is_fence(line))
		return json_object();
	for (const char *start = text.data; span_next_line(&text, &line);) {
		if (is_fence(line)) {
			*body = span_trim(text);
			return parse_yaml((struct span){ start, (size_t)(line.data - start) },
					  next_line, error);
		}
	}
	return json_object();
}
