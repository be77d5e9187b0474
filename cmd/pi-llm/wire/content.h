/* A message's content, read in place and cleared of what no provider takes. */
#ifndef PI_LLM_CONTENT_H
#define PI_LLM_CONTENT_H

#include "wire/emit.h"

enum part_kind { PART_TEXT, PART_IMAGE, PART_THINKING, PART_CALL };

enum { CALL_ID_MAX = 64, TOOL_NAME_MAX = 64 };

/* Each span is JSON, borrowed from the message; all but `arguments` are strings. */
struct part {
	enum part_kind kind;
	struct span text;      /* also of thinking. Blank only beside a signature */
	struct span signature; /* absent unless it is set, and this model made it */
	bool redacted;
	struct span mime_type, data; /* of an image, or of the note in its place */
	struct span id, arguments;   /* the id as stored */
	char name[TOOL_NAME_MAX + 1];
	char wire_id[CALL_ID_MAX + 1]; /* history gives it */
	struct span item_id;           /* what followed "|" in this model's own id; not in quotes */
};

/* Starts as { 0 }. */
struct content {
	struct part *items;
	size_t count;
};

#define FOR_EACH_PART(part, parts)                                                                 \
	for (const struct part *(part) = (parts)->items;                                           \
	     (part) && (part) < (parts)->items + (parts)->count; (part)++)

/* What to read, beside text. An image that is not wanted leaves a note. */
enum { READ_IMAGES = 1, READ_CALLS = 2, READ_THINKING = 4 };

void content_read(struct content *parts, struct span content, unsigned wanted);
void content_add(struct content *parts, const struct part *part);
/* `text` is a JSON string, borrowed. */
void content_add_text(struct content *parts, const char *text);
size_t content_count(const struct content *parts, enum part_kind kind);
/* Whether a part of this kind has more than white space. */
bool content_has_text(const struct content *parts, enum part_kind kind);
/* Appends one JSON string: the text of all parts of a kind, with the escaped separator between. */
void content_join(struct buf *out, const struct content *parts, enum part_kind kind,
		  const char *separator);
void content_release(struct content *parts);

/* The name under which every provider takes a tool. */
void tool_name_fit(char fitted[TOOL_NAME_MAX + 1], struct span name);

/* Whether a value is anything but a string with more than white space in it. */
bool string_is_blank(struct span value);

#endif
