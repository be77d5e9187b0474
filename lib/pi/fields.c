#include "pi/fields.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const char *const kind_wording[] = {
	[FIELD_TEXT] = "a string",
	[FIELD_NAME] = "a string that is not empty",
	[FIELD_LABEL] = "a string or null",
	[FIELD_URL] = "a URL that starts with http:// or https://",
	[FIELD_CHOICE] = "one of ",
	[FIELD_FLAG] = "true or false, without quotes",
	[FIELD_AMOUNT] = "a number, 0 or more",
	[FIELD_SIZE] = "a number above 0",
	[FIELD_TIMEOUT] = "a number or \"disabled\"",
	[FIELD_LIST] = "a list",
	[FIELD_TEXTS] = "a list of strings",
	[FIELD_OBJECT] = "an object",
	[FIELD_OBJECTS] = "an array of objects",
};

static bool is_of_kind(const json_t *value, enum field_kind kind, const char *choices)
{
	const char *text = json_string_value(value);
	double number = json_is_number(value) ? json_number_value(value) : -1;
	enum field_kind element_kind = kind == FIELD_TEXTS ? FIELD_TEXT : FIELD_OBJECT;

	if (text && strlen(text) != json_string_length(value))
		return false;
	switch (kind) {
	case FIELD_TEXT:
	case FIELD_CHOICE:
		return text && (!choices || is_one_of(text, choices));
	case FIELD_NAME:
		return text && *text;
	case FIELD_LABEL:
		return text || json_is_null(value);
	case FIELD_URL:
		return text &&
		       (!strncasecmp(text, "http://", 7) || !strncasecmp(text, "https://", 8));
	case FIELD_FLAG:
		return json_is_boolean(value);
	case FIELD_AMOUNT:
	case FIELD_SIZE:
		return number >= (kind == FIELD_SIZE) && number < 1e15;
	case FIELD_TIMEOUT:
		return text ? !strcmp(text, "disabled") : is_of_kind(value, FIELD_AMOUNT, NULL);
	case FIELD_OBJECT:
		return json_is_object(value);
	default:
		for (size_t i = 0; kind != FIELD_LIST && i < json_array_size(value); i++)
			if (!is_of_kind(json_array_get(value, i), element_kind, choices))
				return false;
		return json_is_array(value);
	}
}

/* Whether two names differ only as baseUrl, baseURL and base_url do. */
static bool look_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "_- ");
		b += strspn(b, "_- ");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return *a == *b;
	}
}

/* Frees `why`. */
static bool report(struct field_fault fault, char *why, const struct field_check *check)
{
	fault.why = why;
	bool goes_on = check->on_fault && check->on_fault(&fault, check->context);
	if (goes_on)
		json_object_del(fault.holder, fault.key);
	free(why);
	return goes_on;
}

static char *describe_wanted(const struct field *field, const char *lead)
{
	if (field->wanted)
		return xformat("%smust be %s", lead, field->wanted);
	return xformat("%smust be %s%s", lead, kind_wording[field->kind],
		       field->kind == FIELD_CHOICE ? field->choices : "");
}

static bool check_object(json_t *object, const char *path, const struct field *fields,
			 const struct field_check *check);

static bool check_member(struct field_fault at, const struct field *field,
			 const struct field_check *check)
{
	json_t *value = json_object_get(at.holder, at.key);
	bool goes_on = true;

	if (json_is_null(value) && !check->is_strict && field->kind != FIELD_LABEL)
		return json_object_del(at.holder, at.key) == 0;
	if (!is_of_kind(value, field->kind, field->choices))
		return report(at, describe_wanted(field, value ? "" : "is missing; it "), check);
	if (field->kind == FIELD_OBJECT)
		return check_object(value, at.path, field->members, check);
	for (size_t i = 0; goes_on && field->members && i < json_array_size(value); i++) {
		char *path = xformat("%s[%zu]", at.path, i);

		goes_on = check_object(json_array_get(value, i), path, field->members, check);
		free(path);
	}
	return goes_on;
}

/* Checks the member `key` if the field is about it, in any spelling. */
static bool check_key(json_t *object, const char *path, const char *key, const struct field *field,
		      const struct field_check *check)
{
	bool is_meant =
		*field->name == '*' ? strcmp(key, "$schema") != 0 : !strcmp(key, field->name);
	bool is_misspelled = !is_meant && check->is_strict && look_alike(key, field->name) &&
			     !json_object_get(object, field->name);

	if (!is_meant && !is_misspelled)
		return true;
	char *own_path = xformat("%s%s%s", path, *path ? "." : "", key);
	struct field_fault at = { object, key, own_path, NULL };
	bool goes_on = is_meant ? check_member(at, field, check)
				: report(at, xformat("must be spelled %s", field->name), check);
	free(own_path);
	return goes_on;
}

static bool check_object(json_t *object, const char *path, const struct field *fields,
			 const struct field_check *check)
{
	const char *key;
	json_t *value;
	void *next;

	for (const struct field *field = fields; field && field->name; field++) {
		json_object_foreach_safe (object, next, key, value)
			if (!check_key(object, path, key, field, check))
				return false;
		if (field->required && !json_object_get(object, field->name) &&
		    !check_key(object, path, field->name, field, check))
			return false;
	}
	return true;
}

bool fields_check(json_t *object, const struct field *fields, const struct field_check *check)
{
	return check_object(object, "", fields, check);
}
