#include "auth/setting.h"

#include <ctype.h>
#include <stdlib.h>

#include "models/vendor.h"
#include "request/hooks.h"

/* Appends the variable that *at names, as NAME or {NAME}, and steps over it. */
static bool expand_variable(const char **at, struct buf *out, struct buf *error)
{
	bool braced = **at == '{';
	struct span name = { *at + braced, 0 };

	while (isalnum((unsigned char)name.data[name.len]) || name.data[name.len] == '_')
		name.len++;
	if (!name.len || isdigit((unsigned char)name.data[0]) ||
	    (braced && name.data[name.len] != '}')) {
		buf_add_char(out, '$');
		return true;
	}
	char *variable = span_copy(name);
	const char *value = environment_setting(variable);
	if (value)
		buf_add_text(out, value);
	else
		buf_printf(error, "needs $%s, which is not set", variable);
	free(variable);
	*at = name.data + name.len + braced;
	return value != NULL;
}

static bool expand(const char *at, struct buf *out, struct buf *error)
{
	while (*at) {
		char byte = *at++;

		if (byte != '$')
			buf_add_char(out, byte);
		else if (*at == '$' || *at == '!')
			buf_add_char(out, *at++);
		else if (!expand_variable(&at, out, error))
			return false;
	}
	return true;
}

bool setting_is_whole(const char *setting, struct buf *why)
{
	struct buf ignored = { 0 };
	bool is_whole =
		setting && (*setting == '!' || expand(setting, &ignored, why ? why : &ignored));

	buf_release(&ignored);
	return is_whole;
}

bool setting_evaluate(const char *name, const char *setting, bool commands, struct buf *out,
		      struct buf *error)
{
	struct buf why = { 0 };

	if (commands && *setting == '!')
		return hook_run_setting(name, setting + 1, out, error);
	bool ok = expand(setting, out, &why);
	if (!ok)
		buf_printf(error, "%s %s", name, why.data);
	buf_release(&why);
	return ok;
}
