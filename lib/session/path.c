#include "session/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/near.h"
#include "base/path.h"
#include "base/platform.h"
#include "pi/setup.h"
#include "session/dir.h"
#include "session/registry.h"
#include "session/session.h"

#define TEMPORARY_NAME "pi-toolkit-temporary.jsonl"
#define SUFFIX ".jsonl"
#define HEX_DIGITS "0123456789abcdef"

enum { SESSION_NAME_MAX = 200, PI_ID_START = 8, PI_ID_GROUP = 4 };

#define AT(field) offsetof(struct session_options, field)

const struct option session_option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session), "NAME|FILE",
	  "use this session, and create it if it is missing" },
	{ "continue", 'c', OPTION_FLAG, AT(continue_latest), NULL,
	  "continue this directory's latest session" },
	{ "no-session", 0, OPTION_FLAG, AT(no_session), NULL, "keep no session after exit" },
	{ 0 },
};

/* Every spelling of a session must lead to one lock. Frees path. */
static char *resolve_or_explain(char *path, struct buf *error)
{
	struct list links = { 0 };
	char *resolved = path ? path_resolve(path, &links) : NULL;

	/* Someone else may have put a link to nothing there, to choose where we create files. */
	for (size_t i = 0; resolved && i < links.count; i++)
		if (access(links.items[i], F_OK) < 0) {
			free(resolved);
			resolved = NULL;
		}
	if (!path)
		buf_add_text(error, "nowhere to keep sessions: set HOME or XDG_STATE_HOME, or use "
				    "-s FILE or --no-session");
	else if (!resolved)
		buf_printf(error, "cannot find %s: %s", path, strerror(errno));
	list_release_with_items(&links);
	free(path);
	return resolved;
}

char *session_path_folder_of_pi(const char *directory)
{
	const char *chosen = getenv("PI_CODING_AGENT_SESSION_DIR");
	char *cwd = realpath(directory, NULL);
	struct buf name = { 0 };

	if (!chosen || !*chosen)
		chosen = json_string_value(pi_setup_get("sessionDir"));
	buf_add_text(&name, "sessions/--");
	for (const char *at = cwd ? cwd + 1 : ""; *at; at++)
		buf_add_char(&name, strchr("/\\:", *at) ? '-' : *at);
	buf_add_text(&name, "--");
	char *folder = chosen ? dirs_expand(chosen) : dirs_pi(name.data);
	buf_release(&name);
	free(cwd);
	return folder;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Replaces *best with any newer session in the folder whose name has `part`, and that was made in
 * `cwd` (optional). Looks `depth` levels of folders further down. */
static void find_newer(const char *folder, int depth, const char *part, const char *cwd,
		       char **best)
{
	struct list names = dirs_list(folder);

	for (size_t i = 0; i < names.count; i++) {
		char *path = xformat("%s/%s", folder, names.items[i]);
		struct stat found, known = { 0 };
		struct buf ignored = { 0 };
		json_t *header = NULL;

		if (depth)
			find_newer(path, depth - 1, part, cwd, best);
		bool is_newer = strstr(names.items[i], part) && stat(path, &found) == 0 &&
				(!*best || stat(*best, &known) < 0 ||
				 is_later(found.st_mtim, known.st_mtim));
		if (is_newer && session_peek(path, &header, &ignored) && header &&
		    (!cwd || json_member_is(header, "cwd", cwd))) {
			free(*best);
			*best = realpath(path, NULL);
		}
		json_decref(header);
		buf_release(&ignored);
		free(path);
	}
	list_release_with_items(&names);
}

/* pi names a file TIME_ID.jsonl, and takes the start of an id for the whole. */
static char *path_of_pi_id(const char *id)
{
	bool is_start = strlen(id) == PI_ID_START ||
			(strlen(id) > PI_ID_START && id[PI_ID_START] == '-' &&
			 strspn(id + PI_ID_START + 1, HEX_DIGITS) <= PI_ID_GROUP);

	if (!is_start || id[strspn(id, HEX_DIGITS "-")])
		return NULL;
	char *here = session_path_folder_of_pi("."), *all = dirs_pi("sessions"),
	     *part = xformat("_%s", id);
	char *path = NULL;

	find_newer(here, 0, part, NULL, &path);
	if (!path)
		find_newer(all, 1, part, NULL, &path);
	free(part);
	free(all);
	free(here);
	return path;
}

bool session_path_exists(const char *path)
{
	char *folder = session_dir_path(path, NULL);
	bool exists = access(path, F_OK) == 0 || access(folder, F_OK) == 0;

	free(folder);
	return exists;
}

static bool has_suffix(struct span name)
{
	return name.len >= strlen(SUFFIX) &&
	       span_is(span_from(name, name.len - strlen(SUFFIX)), SUFFIX);
}

char *session_path_of(const char *name_or_path, struct buf *error)
{
	size_t len = strlen(name_or_path);

	if (len && name_or_path[len - 1] == '/') {
		buf_printf(error, "%s is a folder's path; name a file in it, such as %ss.jsonl",
			   name_or_path, name_or_path);
		return NULL;
	}
	if (strchr(name_or_path, '/') || has_suffix(span_of(name_or_path)))
		return resolve_or_explain(xstrdup(name_or_path), error);
	if (!len || len > SESSION_NAME_MAX) {
		buf_printf(error, "a session's name takes 1 to %d bytes", SESSION_NAME_MAX);
		return NULL;
	}
	char *rest = xformat("sessions/%s.jsonl", name_or_path);
	char *path = dirs_state(rest);
	char *of_pi = path && !session_path_exists(path) ? path_of_pi_id(name_or_path) : NULL;
	free(rest);
	if (!of_pi)
		return resolve_or_explain(path, error);
	free(path);
	return of_pi;
}

char *session_path_new(struct buf *error)
{
	char name[64];
	uint32_t salt;
	time_t now = time(NULL);

	platform_random(&salt, sizeof(salt));
	size_t len = strftime(name, sizeof(name), "%Y%m%d-%H%M%S", gmtime(&now));
	snprintf(name + len, sizeof(name) - len, "-%08" PRIx32, salt);
	return session_path_of(name, error);
}

/* Named by a hash of the directory, whose own path may be too long for a name. */
static char *latest_link(const char *directory)
{
	char *cwd = realpath(directory, NULL);
	char name[32];

	snprintf(name, sizeof(name), "latest/%016" PRIx64, span_hash(span_of(cwd ? cwd : "")));
	free(cwd);
	return dirs_state(name);
}

void session_path_remember(const char *path, const char *directory)
{
	char *link = session_path_is_temporary(path) ? NULL : latest_link(directory);

	if (!link)
		return;
	char *draft = xformat("%s.%ld", link, (long)getpid());
	char *latest = realpath(link, NULL);
	if ((!latest || strcmp(latest, path) != 0) && file_make_parent_dirs(link, 0700) == 0 &&
	    symlink(path, draft) == 0)
		rename(draft, link);
	free(latest);
	free(draft);
	free(link);
}

static char *latest_in(const char *directory)
{
	char *link = latest_link(directory);
	char *path = link ? realpath(link, NULL) : NULL;

	free(link);
	return path;
}

bool session_path_is_temporary(const char *path)
{
	return !strcmp(strrchr(path, '/') + 1, TEMPORARY_NAME);
}

static char *temporary(struct buf *error)
{
	char *folder = dirs_temporary("pi-toolkit.XXXXXX");
	char *path = NULL;
	char *dir = mkdtemp(folder) ? xformat("%s/" TEMPORARY_NAME ".d", folder) : NULL;

	/* pi-queue never creates a temporary session's FILE.d, so it is made here. */
	if (dir && file_make_dirs(dir, 0700) == 0)
		path = resolve_or_explain(xformat("%s/" TEMPORARY_NAME, folder), error);
	else
		buf_printf(error, "cannot create %s: %s; set TMPDIR to a writable folder", folder,
			   strerror(errno));
	free(dir);
	free(folder);
	return path;
}

char *session_path_choose(const struct session_options *options, const char *directory,
			  struct buf *error)
{
	if ((options->session != NULL) + options->continue_latest + options->no_session > 1) {
		buf_add_text(error, "give only one of --session, --continue and --no-session");
		return NULL;
	}
	if (options->session)
		return session_path_of(options->session, error);
	if (options->no_session)
		return temporary(error);
	char *latest = options->continue_latest ? latest_in(directory) : NULL;
	if (options->continue_latest && options->or_latest_of_pi) {
		char *folder = session_path_folder_of_pi(directory),
		     *cwd = realpath(directory, NULL);

		find_newer(folder, 0, ".jsonl", cwd, &latest);
		free(cwd);
		free(folder);
	}
	return latest ? latest : session_path_new(error);
}

/* Adds the sessions of the agents that run in `cwd`, or with NULL anywhere. */
static void list_agents(json_t *running, const char *cwd, struct list *paths)
{
	const char *path;
	json_t *agent;

	/* An agent keeps the name under which it started, even if its session has moved. */
	json_object_foreach (running, path, agent)
		if ((!cwd || json_member_is(agent, "cwd", cwd)) && session_path_exists(path))
			list_add(paths, path);
}

/* How much of the directory's path names its git project. A repository of dotfiles is none. */
static size_t project_length(const char *directory)
{
	struct span top = dirs_repository(directory);
	const char *home = getenv("HOME");

	return top.len && !(home && span_is(top, home)) ? top.len : strlen(directory);
}

static char *likeliest(bool or_latest, struct buf *error)
{
	json_t *running = registry_list_new(dirs_state(REGISTRY_RUNNING));
	char *cwd = realpath(".", NULL), *latest = NULL;
	size_t top_len = cwd ? project_length(cwd) : 0;
	struct list paths = { 0 };

	for (struct span up = span_of(cwd ? cwd : ""); up.len >= top_len && up.len && !paths.count;
	     up = dirs_parent(up)) {
		char *folder = span_copy(up);

		list_agents(running, folder, &paths);
		if (or_latest && !paths.count && (latest = latest_in(folder)))
			list_add(&paths, latest);
		free(folder);
	}
	if (!paths.count)
		list_agents(running, NULL, &paths);
	char *path = paths.count == 1 ? xstrdup(paths.items[0]) : NULL;
	if (!paths.count)
		buf_add_text(error, "no agent is running; name a session with -s ('pi-ctl list' "
				    "shows them)");
	for (size_t i = 0; !path && i < paths.count; i++)
		buf_printf(error, "%s -s %s", i ? "," : "several agents are running; choose one:",
			   session_path_as_typed(paths.items[i]));
	free(latest);
	free(cwd);
	list_release(&paths);
	json_decref(running);
	return path;
}

char *session_path_find(const char *given, bool or_latest, struct buf *error)
{
	const char *inherited = getenv("PI_SESSION_FILE");

	if (given || (inherited && *inherited))
		return session_path_of(given ? given : inherited, error);
	return likeliest(or_latest, error);
}

bool session_path_is_named(const char *path)
{
	static char *named_folder;

	if (!named_folder) {
		char *folder = dirs_state("sessions");

		named_folder = folder ? path_resolve(folder, NULL) : NULL;
		free(folder);
	}
	return named_folder && span_is(dirs_parent(span_of(path)), named_folder);
}

struct span session_path_short(const char *path)
{
	struct span name = span_of(path);

	if (!session_path_is_named(path) || !has_suffix(name))
		return name;
	name = span_of(strrchr(path, '/') + 1);
	name.len -= strlen(SUFFIX);
	return name.len && !has_suffix(name) ? name : span_of(path);
}

const char *session_path_as_typed(const char *path)
{
	char *word = span_copy(session_path_short(path));
	const char *typed = path_as_typed(word);

	free(word);
	return typed;
}

/* Adds new strings: the name of each session in the folder but `own`, with the suffix. */
static void list_others(const char *folder, const char *own, const char *suffix, struct list *names)
{
	struct list all = dirs_list(folder);

	for (size_t i = 0; i < all.count; i++) {
		const char *end = strstr(all.items[i], ".jsonl.d");
		struct span name = { all.items[i], end ? (size_t)(end - all.items[i]) : 0 };

		if (name.len && !span_is(name, own))
			list_add(names, xformat("%.*s%s", (int)name.len, name.data, suffix));
	}
	list_release_with_items(&all);
}

bool session_path_suggest(const char *path, struct buf *out)
{
	char *folder = xstrdup(path), *name = strrchr(folder, '/'),
	     *suffix = strstr(name, ".jsonl");
	char *named = dirs_state("sessions");
	bool is_named = session_path_is_named(path);
	struct list names = { 0 };

	*name++ = '\0';
	if (suffix)
		*suffix = '\0';
	list_others(named, is_named ? name : "", "", &names);
	list_others(is_named ? "." : folder, is_named ? "" : name, ".jsonl", &names);
	bool found = near_suggest(out, name, &names);
	list_release_with_items(&names);
	free(named);
	free(folder);
	return found;
}

char *session_path_of_page(const char *path)
{
	const char *name = strrchr(path, '/') + 1, *suffix = strrchr(name, '.');

	return xformat("pi-session-%.*s.html", suffix ? (int)(suffix - name) : (int)strlen(name),
		       name);
}
