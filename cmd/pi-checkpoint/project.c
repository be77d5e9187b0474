#include "project.h"

#include <stdlib.h>

#include "base/dirs.h"
#include "base/path.h"
#include "look.h"

/* If /a/x/s.jsonl has become /b/x/s.jsonl, then /a/project has become /b/project. NULL if the
 * directory did not lie beside the session. */
static char *follow_session(const char *directory, const char *then, const char *now)
{
	struct span old = dirs_parent(span_of(then)), new = dirs_parent(span_of(now));

	for (;;) {
		struct span old_up = dirs_parent(old), new_up = dirs_parent(new);

		if (!old_up.len || !new_up.len ||
		    !span_equal(span_from(old, old_up.len), span_from(new, new_up.len)))
			break;
		old = old_up;
		new = new_up;
	}
	return path_is_within(directory, span_copy(old))
		       ? xformat("%.*s%s", (int)new.len, new.data, directory + old.len)
		       : NULL;
}

static bool are_related(const char *a, const char *b)
{
	return path_is_within(a, b) || path_is_within(b, a);
}

/* NULL if the user has to choose. */
static const char *choose(const struct store *store, const json_t *run, const char *session,
			  const char *here)
{
	const char *directory = store->directory, *then = json_get_string(run, "sessionFile", NULL);
	uint64_t identity = strtoull(json_get_string(run, "identity", "0"), NULL, 16);

	/* The project was renamed, and the user is in it. */
	for (struct span up = span_of(here); up.len && (identity & IDENTITY_IS_UNIQUE);
	     up = dirs_parent(up)) {
		char *folder = span_copy(up);

		if (look_at(store, folder, NULL).identity == identity)
			return folder;
	}
	/* A run of the first format does not say where its session was. */
	if (!then)
		return are_related(here, directory) || !path_is_within(session, here) ? directory
										      : NULL;
	char *moved = follow_session(directory, then, session);
	if (!moved || !strcmp(moved, directory) || path_is_within(here, directory))
		return directory;
	return path_is_within(here, moved) ? moved : NULL;
}

void project_enter(struct store *store, const json_t *run, const char *session_path)
{
	char *here = realpath(".", NULL);
	const char *chosen = choose(store, run, session_path, here ? here : "/");

	if (!chosen)
		die(EXIT_ERROR,
		    "nothing was changed: the run was in %s, and its session has been moved or "
		    "copied since; go into the project's folder that you mean, and try again",
		    store->directory);
	store_enter(store, chosen);
	if (store->directory_fd < 0)
		die(EXIT_ERROR,
		    "nothing was changed: the run was in %s, which is gone; if you moved that "
		    "folder, go into it and try again",
		    store->directory);
}
