#include "auth/mask.h"

#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"

/* A shorter secret is a placeholder, whose masking would garble ordinary words. Each gateway that
 * wraps an error in its own doubles the backslashes. */
enum { SECRET_LEN_MIN = 6, BACKSLASHES_MAX = 15 };

/* How much of text is one way to write the byte, or 0. */
static size_t spelling_len(const char *text, char byte)
{
	static const char *const forms[] = { "\\u%04x", "\\x%02x", "\\%c",  "%%25%02x",
					     "%%%02x",  "&#x%x;",  "&#%d;", "&#%03d;" };
	static const char *const names[128] = {
		['&'] = "&amp;", ['"'] = "&quot;", ['<'] = "&lt;", ['>'] = "&gt;", [' '] = "+"
	};
	const char *name = names[byte & 0x7f];
	size_t extra = 0;
	char form[8];

	while (byte != '\\' && extra < BACKSLASHES_MAX && !strncmp(text + extra, "\\\\", 2))
		extra++;
	for (size_t i = 0; strchr("\\%&", *text) && i < COUNT_OF(forms); i++) {
		size_t len = (size_t)snprintf(form, sizeof(form), forms[i], (unsigned char)byte);
		if (!strncasecmp(text + extra, form, len))
			return extra + len;
	}
	return name && !strncmp(text, name, strlen(name)) ? strlen(name) : *text == byte;
}

/* How much of text is the secret, or 0. */
static size_t secret_len(const char *text, const char *secret)
{
	size_t len = 0, step = 1;

	if (!strncmp(text, secret, strlen(secret)))
		return strlen(secret);
	for (; *secret && step; secret++)
		len += step = spelling_len(text + len, *secret);
	return step ? len : 0;
}

void mask_secret(struct buf *text, const char *secret)
{
	struct buf masked = { 0 };

	if (strlen(secret) < SECRET_LEN_MIN)
		return;
	for (size_t at = 0, len; at < text->len; at += len ? len : 1) {
		len = secret_len(text->data + at, secret);
		buf_add(&masked, len ? span_of("***") : (struct span){ text->data + at, 1 });
	}
	buf_release(text);
	*text = masked;
}
