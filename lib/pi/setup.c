#include "pi/setup.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "pi/packages.h"
#include "pi/settings_file.h"

/* A new string with the path of folder/rest if that exists, else NULL. */
static json_t *existing(struct span folder, const char *rest)
{
	char *path = dirs_join(folder, rest);
	json_t *found = access(path, F_OK) == 0 ? json_string_nocheck(path) : NULL;

	free(path);
	return found;
}

/* Up to the root of the repository. The one in the home directory is the user's own. */
static void find_skill_folders(struct pi_setup *setup)
{
	char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
	size_t top_len = dirs_repository(setup->cwd).len;

	for (struct span at = span_of(setup->cwd); at.len && at.len >= top_len;
	     at = dirs_parent(at))
		if (!home || !span_is(at, home))
			json_array_append_new(setup->skill_folders, existing(at, ".agents/skills"));
	free(home);
}

static void find_project_files(struct pi_setup *setup)
{
	const char *const *names =
		WORDS(".pi/settings.json", ".pi/mcp.json", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md",
		      ".pi/skills", ".pi/prompts", ".pi/extensions");

	for (; *names; names++)
		json_array_append_new(setup->project_files, existing(span_of(setup->cwd), *names));
	find_skill_folders(setup);
	json_array_extend(setup->project_files, setup->skill_folders);
}

static void decide_trust(struct pi_setup *setup)
{
	struct buf error = { 0 };

	setup->trust = pi_trust_of(setup->cwd, &error);
	if (error.len)
		json_array_append_new(setup->notices,
				      json_textf("no folder is trusted: %s", error.data));
	if (!setup->trust && json_member_is(setup->user, "defaultProjectTrust", "always"))
		setup->trust = TRUST_YES;
	if (!setup->trust && json_member_is(setup->user, "defaultProjectTrust", "never"))
		setup->trust = TRUST_NO;
	buf_release(&error);
}

static void note_skipped_files(struct pi_setup *setup)
{
	char *trust_file = dirs_pi("trust.json");
	size_t cwd_len = strlen(setup->cwd), index;
	struct list names = { 0 };
	json_t *file;

	json_array_foreach (setup->project_files, index, file) {
		const char *path = json_string_value(file);
		bool is_here = !strncmp(path, setup->cwd, cwd_len) && path[cwd_len] == '/';

		list_add(&names, is_here ? path + cwd_len + 1 : path);
	}
	char *listed = list_join(&names, ", ");
	json_array_append_new(
		setup->notices,
		json_textf("skipped %s, as %s is not trusted; 'pi-prompt --trust' adds it to %s",
			   listed, setup->cwd, trust_file ? trust_file : "trust.json"));
	free(listed);
	list_release(&names);
	free(trust_file);
}

/* One of them may be the user's gate. Frees `path`. */
static void note_extensions(struct pi_setup *setup, char *path)
{
	if (dirs_has_visible_names(path))
		json_array_append_new(setup->notices,
				      json_textf("not loaded: the extensions in %s. Any permission "
						 "checks in them are off",
						 path));
	free(path);
}

/* Frees `path`. */
static json_t *read_settings(struct pi_setup *setup, char *path)
{
	json_t *settings = pi_settings_file_read(path, setup->notices, &setup->unreadable);

	free(path);
	return settings;
}

bool pi_setup_is_skipped(void)
{
	const char *value = getenv("PI_BARE");
	return value && *value;
}

static char *project_path(const struct pi_setup *setup, const char *name)
{
	return setup->trust == TRUST_YES ? xformat("%s/.pi/%s", setup->cwd, name) : NULL;
}

/* Frees `folder`, which is NULL or ends in a slash. */
static void read_packages(struct pi_setup *setup, const json_t *settings, char *folder,
			  const char *scope)
{
	char *tidy = folder && json_object_get(settings, "packages") ? path_tidy(folder) : NULL;

	if (tidy)
		pi_packages_add(setup->packages, settings, tidy, scope, setup->notices);
	free(tidy);
	free(folder);
}

static void read_files(struct pi_setup *setup)
{
	setup->user = read_settings(setup, dirs_pi("settings.json"));
	if (setup->cwd) {
		find_project_files(setup);
		decide_trust(setup);
	}
	if (setup->cwd && setup->trust != TRUST_YES && json_array_size(setup->project_files))
		note_skipped_files(setup);
	setup->project = read_settings(setup, project_path(setup, "settings.json"));
	setup->settings = pi_settings_merge(setup->user, setup->project);
	read_packages(setup, setup->project, project_path(setup, ""), "project");
	read_packages(setup, setup->user, dirs_pi(""), "user");
	note_extensions(setup, dirs_pi("extensions"));
	note_extensions(setup, project_path(setup, "extensions"));
}

struct pi_setup *pi_setup_load(const char *directory, bool bare)
{
	struct pi_setup *setup = xcalloc(1, sizeof(*setup));

	setup->is_bare = bare || pi_setup_is_skipped();
	if (setup->is_bare)
		return setup;
	setup->cwd = realpath(directory, NULL);
	setup->project_files = json_array();
	setup->skill_folders = json_array();
	setup->packages = json_object();
	setup->notices = json_array();
	read_files(setup);
	return setup;
}

void pi_setup_free(struct pi_setup *setup)
{
	if (!setup)
		return;
	free(setup->cwd);
	json_decref(setup->project_files);
	json_decref(setup->skill_folders);
	json_decref(setup->user);
	json_decref(setup->project);
	json_decref(setup->settings);
	json_decref(setup->packages);
	json_decref(setup->notices);
	buf_release(&setup->unreadable);
	free(setup);
}

void pi_setup_add_variables(const struct pi_setup *setup, struct list *variables)
{
	const char *path = json_get_string(setup->settings, "shellPath", NULL);
	const char *prefix = json_get_string(setup->settings, "shellCommandPrefix", NULL);
	char *shell = path ? dirs_expand(path) : NULL;

	if (setup->is_bare)
		list_add(variables, xstrdup("PI_BARE=1"));
	if (shell && !getenv("PI_TOOL_SHELL"))
		list_add(variables, xformat("PI_TOOL_SHELL=%s", shell));
	if (prefix && !getenv("PI_TOOL_SHELL_PREFIX"))
		list_add(variables, xformat("PI_TOOL_SHELL_PREFIX=%s", prefix));
	free(shell);
}

static struct pi_setup *here;

void pi_setup_use(struct pi_setup *setup)
{
	pi_setup_free(here);
	here = setup;
}

const struct pi_setup *pi_setup_here(void)
{
	if (!here)
		here = pi_setup_load(".", false);
	return here;
}

json_t *pi_setup_get(const char *name)
{
	return pi_settings_get(pi_setup_here()->settings, name);
}

int64_t pi_setup_integer(const char *name, int64_t fallback)
{
	const json_t *value = pi_setup_get(name);
	return json_is_number(value) ? (int64_t)json_number_value(value) : fallback;
}

bool pi_setup_offers_tool(const char *name, bool usually)
{
	return pi_settings_offer_tool(pi_setup_here()->settings, name, usually);
}

char *pi_setup_project_path(const char *name)
{
	return project_path(pi_setup_here(), name);
}

bool pi_setup_has_file(const char *name)
{
	char *users = pi_setup_here()->settings ? dirs_pi(name) : NULL;
	char *projects = pi_setup_project_path(name);
	bool has = (users && !access(users, F_OK)) || (projects && !access(projects, F_OK));

	free(users);
	free(projects);
	return has;
}
