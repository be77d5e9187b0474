#include "base/dirs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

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

char *dirs_pi(const char *rest)
{
	const char *chosen = getenv("PI_CODING_AGENT_DIR");
	char *path = xformat("%s/%s", chosen && *chosen ? chosen : "~/.pi/agent", rest);
	char *expanded = dirs_expand(path);

	free(path);
	return expanded;
}

char *dirs_expand(const char *path)
{
	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return xstrdup(path);
	return dirs_home(path[1] ? path + 2 : "");
}

char *dirs_join(struct span folder, const char *rest)
{
	folder.len -= folder.len && folder.data[folder.len - 1] == '/';
	return xformat("%.*s/%s", (int)folder.len, folder.data, rest);
}

char *dirs_absolute_in(const char *folder, const char *path)
{
	char *cwd = *path == '/' ? NULL : folder ? xstrdup(folder) : realpath(".", NULL);
	char *absolute = *path == '~' ? dirs_expand(path) : NULL;

	if (!absolute || *absolute != '/') {
		free(absolute);
		path += span_starts_with(span_of(path), "./") && cwd ? 2 : 0;
		absolute = cwd ? dirs_join(span_of(cwd), path) : xstrdup(path);
	}
	free(cwd);
	return absolute;
}

char *dirs_absolute(const char *path)
{
	return dirs_absolute_in(NULL, path);
}

struct span dirs_parent(struct span path)
{
	size_t len = path.len - 1;

	while (len && path.data[len] != '/')
		len--;
	return (struct span){ path.data, len ? len : path.len > 1 && path.data[0] == '/' };
}

struct span dirs_repository(const char *path)
{
	for (struct span top = span_of(path); top.len; top = dirs_parent(top)) {
		char *marker = dirs_join(top, ".git");
		bool found = access(marker, F_OK) == 0;

		free(marker);
		if (found)
			return top;
	}
	return NO_SPAN;
}

struct list dirs_list(const char *folder)
{
	DIR *dir = folder ? opendir(folder) : NULL;
	int failure = folder && !dir ? errno : 0;
	struct list names = { 0 };

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (!is_one_of(entry->d_name, ".|.."))
			list_add(&names, xstrdup(entry->d_name));
	if (dir)
		closedir(dir);
	errno = failure;
	return names;
}

bool dirs_has_visible_names(const char *folder)
{
	struct list names = dirs_list(folder);
	bool has_some = false;

	for (size_t i = 0; i < names.count; i++)
		has_some |= names.items[i][0] != '.';
	list_release_with_items(&names);
	return has_some;
}
