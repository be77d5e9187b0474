/* jansson's tree of valid text. Each function takes one value off the front of builder->at. */
#include <stdlib.h>

#include "json/scan_token.h"

struct builder {
	const char *at, *end;
	struct buf decoded;
};

/* Good until the next string is taken. */
static struct span take_string(struct builder *builder)
{
	struct span token = value_at(builder->at, builder->end);
	struct span raw = { token.data + 1, token.len - 2 };

	builder->at += token.len;
	if (!memchr(raw.data, '\\', raw.len))
		return raw;
	buf_set_len(&builder->decoded, 0);
	buf_reserve(&builder->decoded, raw.len);
	scan_add_string(&builder->decoded, token);
	return buf_span(&builder->decoded);
}

static json_t *take_value(struct builder *builder);

/* Steps over the bracket or comma before an item; or over the closing bracket, and is false. */
static bool reach_item(struct builder *builder)
{
	const char *at = skip_space(builder->at, builder->end);

	if (*at != '}' && *at != ']')
		at = skip_space(at + 1, builder->end);
	bool closes = *at == '}' || *at == ']';
	builder->at = at + closes;
	return !closes;
}

static json_t *take_object(struct builder *builder)
{
	json_t *object = json_object();

	while (reach_item(builder)) {
		char *key = span_copy(take_string(builder));

		builder->at = skip_space(builder->at, builder->end) + 1;
		json_object_set_new_nocheck(object, key, take_value(builder));
		free(key);
	}
	return object;
}

static json_t *take_value(struct builder *builder)
{
	builder->at = skip_space(builder->at, builder->end);
	if (*builder->at == '{')
		return take_object(builder);
	if (*builder->at == '[') {
		json_t *array = json_array();
		while (reach_item(builder))
			json_array_append_new(array, take_value(builder));
		return array;
	}
	if (*builder->at == '"') {
		struct span text = take_string(builder);
		return json_stringn_nocheck(text.data, text.len);
	}
	struct span token = value_at(builder->at, builder->end);
	int64_t whole = scan_integer(token, INT64_MIN);

	builder->at += token.len;
	return whole != INT64_MIN ? json_integer(whole)
				  : json_loadb(token.data, token.len, JSON_DECODE_ANY, NULL);
}

json_t *scan_tree(struct span text)
{
	struct builder builder = { .at = text.data, .end = text.data + text.len };
	json_t *tree = take_value(&builder);

	buf_release(&builder.decoded);
	return tree;
}
