#include "base/dirs.h"

#include <stdlib.h>

#include "base/buf.h"

static char *under(const char *variable, const char *middle, const char *rest)
{
	const char *base = getenv(variable);
	return base && base[0] == '/' ? xformat("%s/%s%s", base, middle, rest) : NULL;
}

char *dirs_home(const char *rest)
{
	return under("HOME", "", rest);
}

char *dirs_state(const char *rest)
{
	char *path = under("XDG_STATE_HOME", "pi-toolkit/", rest);
	return path ? path : under("HOME", ".local/state/pi-toolkit/", rest);
}

char *dirs_config(const char *rest)
{
	char *path = under("XDG_CONFIG_HOME", "pi-toolkit/", rest);
	return path ? path : under("HOME", ".config/pi-toolkit/", rest);
}

char *dirs_temporary(const char *rest)
{
	char *path = under("TMPDIR", "", rest);
	return path ? path : xformat("/tmp/%s", rest);
}
