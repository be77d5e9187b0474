/* Checks the members of a configuration file against a table. */
#ifndef PI_FIELDS_H
#define PI_FIELDS_H

#include "json/json.h"

enum field_kind {
	FIELD_TEXT,
	FIELD_NAME,  /* a string that is not empty */
	FIELD_LABEL, /* a string or null */
	FIELD_URL,
	FIELD_CHOICE,
	FIELD_FLAG,
	FIELD_AMOUNT,  /* 0 or more */
	FIELD_SIZE,    /* 1 or more */
	FIELD_TIMEOUT, /* an amount, or "disabled" */
	FIELD_LIST,
	FIELD_TEXTS,
	FIELD_OBJECT,
	FIELD_OBJECTS,
};

/* A table ends with { 0 }. A member that is in no table is pi's own, and is left alone. */
struct field {
	const char *name; /* "*" stands for every member */
	enum field_kind kind;
	const struct field *members; /* optional: of the object, or of each one in the array */
	const char *choices;         /* "a|b", for a choice; optional for each of some texts */
	const char *wanted;          /* optional: what it must be, in place of the kind's words */
	bool required;
};

struct field_fault {
	json_t *holder;
	const char *key;
	const char *path; /* as in "providers.mine.models[0].id" */
	const char *why;  /* as in "must be a string" */
};

struct field_check {
	/* Then "baseURL" for "baseUrl" is a fault, and so is a null, which is else deleted. */
	bool is_strict;
	/* Returns true to delete the member and go on, false to stop. NULL stops. */
	bool (*on_fault)(const struct field_fault *fault, void *context);
	void *context;
};

/* Returns false if on_fault stopped the check. */
bool fields_check(json_t *object, const struct field *fields, const struct field_check *check);

/* The tables are easier to read without a name for each of the first three members. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#endif
