/* Strings and members of jansson's values. */
#include "json/json.h"

#include "base/utf8.h"

json_t *json_text(struct span text)
{
	json_t *string = json_stringn(text.len ? text.data : "", text.len);

	if (!string) {
		struct buf repaired = { 0 };
		utf8_add_repaired(&repaired, text);
		string = json_stringn_nocheck(repaired.data, repaired.len);
		buf_release(&repaired);
	}
	return string;
}

json_t *json_textf(const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return string;
}

struct span json_span(const json_t *string)
{
	return (struct span){ json_string_value(string), json_string_length(string) };
}

const char *json_get_string(const json_t *object, const char *key, const char *fallback)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : fallback;
}

json_int_t json_get_integer(const json_t *object, const char *key, json_int_t fallback)
{
	const json_t *number = json_object_get(object, key);
	double real = json_real_value(number);

	if (json_is_integer(number))
		return json_integer_value(number);
	return json_is_real(number) && real > -9e18 && real < 9e18 ? (json_int_t)real : fallback;
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool json_member_is(const json_t *object, const char *key, const char *text)
{
	struct span member = json_span(json_object_get(object, key));
	return member.data && span_is(member, text);
}

bool json_lists(const json_t *array, const char *text)
{
	size_t index;
	json_t *element;

	json_array_foreach (array, index, element)
		if (json_is_string(element) && span_is(json_span(element), text))
			return true;
	return false;
}

void json_set_default_new(json_t *object, const char *key, json_t *value)
{
	const json_t *present = json_object_get(object, key);

	if (present && !json_is_null(present))
		json_decref(value);
	else
		json_object_set_new(object, key, value);
}
