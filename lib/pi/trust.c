#include "pi/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/dirs.h"
#include "base/file.h"
#include "json/json.h"

/* A new object, empty if there is no file; NULL if the file is broken. */
static json_t *read_decisions(const char *path, struct buf *error)
{
	json_t *decisions = json_parse_object_file(path, error), *decision;
	const char *folder;

	json_object_foreach (decisions, folder, decision) {
		if (json_is_boolean(decision) || json_is_null(decision))
			continue;
		buf_printf(error, "%s: \"%s\" must be true, false or null", path, folder);
		json_decref(decisions);
		return NULL;
	}
	return decisions;
}

enum trust pi_trust_of(const char *folder, struct buf *error)
{
	const char *only = getenv(PI_TRUST_VARIABLE);

	if (only)
		return strcmp(only, folder) ? TRUST_NO : TRUST_YES;

	char *path = dirs_pi("trust.json");
	json_t *decisions = read_decisions(path, error);
	enum trust trust = decisions ? TRUST_UNDECIDED : TRUST_NO;

	for (struct span at = span_of(folder); at.len && !trust; at = dirs_parent(at)) {
		const json_t *decision = json_object_getn(decisions, at.data, at.len);

		if (json_is_boolean(decision))
			trust = json_is_true(decision) ? TRUST_YES : TRUST_NO;
	}
	json_decref(decisions);
	free(path);
	return trust;
}

/* Where trust.json is a link, as among dotfiles, its target is replaced. */
static bool write_decisions(const char *path, const json_t *decisions)
{
	char *target = realpath(path, NULL), *text = json_dumps(decisions, JSON_INDENT(2));
	const char *place = target ? target : path, *name = strrchr(place, '/') + 1;
	char *folder = span_copy((struct span){ place, (size_t)(name - place) });
	char *content = xformat("%s\n", text);
	int fd = file_make_dirs(folder, 0700) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
	bool written = fd >= 0 && file_replace_at(fd, name, span_of(content), true) == 0;

	file_close(&fd);
	free(content);
	free(folder);
	free(text);
	free(target);
	return written;
}

bool pi_trust_store(const char *folder, bool trusted, struct buf *error)
{
	char *path = dirs_pi("trust.json");
	json_t *decisions = path ? read_decisions(path, error) : NULL;
	bool stored = false;

	if (!path)
		buf_add_text(error, "there is nowhere to keep trust.json; set HOME");
	else if (decisions && json_object_set_new(decisions, folder, json_boolean(trusted)) < 0)
		buf_printf(error, "%s is not UTF-8, so trust.json cannot name it", folder);
	else if (decisions && !(stored = write_decisions(path, decisions)))
		buf_printf(error, "cannot write %s: %s", path, strerror(errno));
	json_decref(decisions);
	free(path);
	return stored;
}
