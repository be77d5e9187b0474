#include "schema/ref.h"

#include <ctype.h>
#include <stdlib.h>

/* Decodes one step of a JSON pointer in a URI fragment. Returns where the next one starts. */
static const char *decode_step(const char *at, struct buf *name)
{
	for (; *at && *at != '/'; at++) {
		if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
			buf_add_char(name, *++at == '0' ? '~' : '/');
		} else if (at[0] == '%' && isxdigit((unsigned char)at[1]) &&
			   isxdigit((unsigned char)at[2])) {
			buf_add_char(name, (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16));
			at += 2;
		} else {
			buf_add_char(name, *at);
		}
	}
	return at;
}

const json_t *schema_follow_ref(const json_t *root, const json_t *schema)
{
	const char *at = json_get_string(schema, "$ref", "");
	struct buf name = { 0 };

	if (*at++ != '#')
		return NULL;
	while (*at == '/') {
		buf_clear(&name);
		at = decode_step(at + 1, &name);
		root = json_is_array(root)
			       ? json_array_get(root, strtoul(buf_text(&name), NULL, 10))
			       : json_object_get(root, buf_text(&name));
	}
	buf_release(&name);
	return *at ? NULL : root;
}
