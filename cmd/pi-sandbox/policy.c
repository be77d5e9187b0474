#include "policy.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/program.h"
#include "session/dir.h"

/* The rest of /etc may hold keys, and root needs no capability to read them. */
static const char *const system_files[] = {
	"/usr",        "/bin",          "/sbin",           "/lib",           "/lib[36x]*",
	"/etc/passwd", "/etc/group",    "/etc/hosts",      "/etc/localtime", "/etc/nsswitch.conf",
	"/etc/ld.so*", "/etc/java-*",   "/etc/os-release", "/etc/services",  "/etc/alternatives",
	"/etc/perl",   "/etc/python3*", "/etc/ssl/*.cnf",  "/etc/protocols", NULL,
};
static const char *const network_files[] = {
	"/etc/resolv.conf", "/etc/ssl/cert*", "/etc/pki/ca-trust", "/etc/pki/tls/certs", NULL,
};
static const char *const key_places[] = {
	"~/.ssh",
	"~/.gnupg",
	"~/.netrc",
	"~/.aws",
	"~/.azure",
	"~/.config/gcloud",
	"$AWS_CONFIG_FILE",
	"$AWS_SHARED_CREDENTIALS_FILE",
	"$AWS_WEB_IDENTITY_TOKEN_FILE",
	"$CLOUDSDK_CONFIG",
	"$GOOGLE_APPLICATION_CREDENTIALS",
	NULL,
};
static const char *const usual_variables[] = {
	"LANG",
	"LC_ALL",
	"LC_CTYPE",
	"TERM",
	"TZ",
	"USER",
	"LOGNAME",
	"PI_BARE",
	"PI_TOOL_TIMEOUT",
	"PI_TOOL_MAX_TIMEOUT",
	"PI_TOOL_SHELL",
	"PI_TOOL_SHELL_PREFIX",
	NULL,
};

static void show(struct view *view, const char *path)
{
	char *real = realpath(path, NULL);
	enum access now = real ? view_access(view, real) : HIDDEN;

	if (real && now != WRITE && (now != READ || strcmp(real, path) != 0))
		view_grant(view, path, READ);
	free(real);
}

static void show_all(struct view *view, const char *const *patterns)
{
	for (glob_t found; *patterns; patterns++) {
		if (glob(*patterns, 0, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc; i++)
				show(view, found.gl_pathv[i]);
		globfree(&found);
	}
}

/* The first setting of a name is the one that counts. */
static void set_variable(struct policy *policy, const char *name, const char *value)
{
	struct list *environment = &policy->environment;

	for (size_t i = 0; i < environment->count; i++)
		if (span_is((struct span){ environment->items[i],
					   strcspn(environment->items[i], "=") },
			    name))
			return;
	if (value)
		list_add(environment, xformat("%s=%s", name, value));
}

static void allow_path(struct view *view, const char *what, enum access how)
{
	char *path = dirs_expand(strchr(what, ':') + 1);

	if (!path || access(path, F_OK) < 0)
		die(EXIT_USAGE, "cannot allow %s: %s", what, strerror(path ? errno : ENOENT));
	char *real = realpath(path, NULL);
	if (real && how == READ && view_access(view, real) == WRITE)
		view_restrict(view, path, READ);
	else
		view_grant(view, path, how);
	free(real);
	free(path);
}

static void allow(struct policy *policy, const char *what)
{
	struct span text = span_of(what);

	if (span_is(text, "net")) {
		policy->network = true;
		show_all(&policy->view, network_files);
	} else if (span_starts_with(text, "read:") || span_starts_with(text, "write:")) {
		allow_path(&policy->view, what, *what == 'r' ? READ : WRITE);
	} else if (span_starts_with(text, "env:") && what[4] && !strchr(what, '=')) {
		set_variable(policy, what + 4, getenv(what + 4));
	} else {
		die(EXIT_USAGE, "cannot allow '%s'; give net, read:PATH, write:PATH or env:NAME",
		    what);
	}
}

/* The home directory is hidden even if it lies in the working directory or in /usr. */
static void grant_directory(struct policy *policy)
{
	char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
	bool is_home = home && !strcmp(home, policy->directory);
	struct stat status;

	if (!is_home && policy->directory[1])
		view_grant(&policy->view, policy->directory, WRITE);
	if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
		view_restrict(&policy->view, home, HIDDEN);
	free(home);
}

/* Frees path, which may be NULL. */
static void restrict_own(struct view *view, char *path, enum access most)
{
	if (path)
		view_restrict(view, path, most);
	free(path);
}

/* Hides a key that an allowed folder happens to hold, but not one that was allowed by name. */
static void hide_key(struct view *view, const char *name)
{
	char *path = name ? dirs_expand(name) : NULL, *real = path ? realpath(path, NULL) : NULL;

	if (real && !view_has_place(view, real))
		view_restrict(view, real, HIDDEN);
	free(real);
	free(path);
}

static void hide_keys(struct view *view)
{
	for (const char *const *place = key_places; *place; place++)
		hide_key(view, **place == '$' ? getenv(*place + 1) : *place);
}

/* Whatever names commands that are later run outside, or holds keys or decisions. */
static void restrict_usual(struct view *view)
{
	static const char *const git_files[] = { ".git/config.worktree", ".git/modules",
						 ".git/worktrees", NULL };
	const char *session = getenv("PI_SESSION_FILE");

	if (access(".git/.", F_OK) == 0) {
		view_restrict(view, ".git/config", READ);
		view_restrict(view, ".git/hooks/", READ);
	} else if (access(".git", F_OK) == 0) {
		view_restrict(view, ".git", READ);
	}
	for (const char *const *file = git_files; *file; file++)
		if (access(*file, F_OK) == 0)
			view_restrict(view, *file, READ);
	view_restrict(view, ".pi/", READ);
	restrict_own(view, dirs_config(""), READ);
	restrict_own(view, dirs_state(""), HIDDEN);
	restrict_own(view, dirs_pi(""), HIDDEN);
	if (session && *session) {
		restrict_own(view, session_dir_path(session, ""), HIDDEN);
		view_restrict(view, session, HIDDEN);
	}
}

/* Shows the programs one by one, since their folder may hold much else of the user's. */
static void show_toolkit(struct policy *policy)
{
	char *self = program_toolkit_path("pi-sandbox");
	char *folder = *self == '/' ? span_copy(dirs_parent(span_of(self))) : xstrdup("/usr/bin");
	char *pattern = xformat("%s/pi-*", folder),
	     *path = xformat("%s:%s", path_search_list(), folder);

	view_restrict(&policy->view, folder, READ);
	show_all(&policy->view, WORDS(pattern));
	set_variable(policy, "PATH", path);
	free(path);
	free(pattern);
	free(folder);
	free(self);
}

/* The user's own tools, which pi-tool would otherwise look for in a home that is not there. */
static void show_tools(struct policy *policy)
{
	char *usual = dirs_config("tools");
	char *folders = xformat("%s:%s", getenv("PI_TOOL_PATH") ? getenv("PI_TOOL_PATH") : "",
				usual ? usual : "");

	set_variable(policy, "PI_TOOL_PATH", folders);
	for (char *folder = strtok(folders, ":"); folder; folder = strtok(NULL, ":"))
		show(&policy->view, folder);
	free(folders);
	free(usual);
}

char *policy_find_program(const struct policy *policy, const char *name)
{
	const char *folders = path_search_list();

	for (char *path; (path = path_next_program(name, &folders));) {
		struct list steps = { 0 };
		char *real = *path == '/' ? path_resolve(path, &steps) : NULL;
		bool trusted = real && view_access(&policy->view, real) != WRITE;

		for (size_t i = 0; i < steps.count; i++)
			trusted &= view_access(&policy->view, steps.items[i]) != WRITE;
		list_release_with_items(&steps);
		free(real);
		if (trusted)
			return path;
		free(path);
	}
	return NULL;
}

/* A relative name is left to the sandbox, since it may be a link that a tool made. */
static void show_command(struct policy *policy, const char *command)
{
	char *path = strchr(command, '/') ? xstrdup(command) : policy_find_program(policy, command);

	if (path && *path == '/' && view_access(&policy->view, path) != WRITE)
		show(&policy->view, path);
	free(path);
}

void policy_make(struct policy *policy, const struct list *allowed, const struct list *protected,
		 const char *command)
{
	struct view *view = &policy->view;

	if (!(policy->directory = realpath(".", NULL)))
		die(EXIT_USAGE, "cannot find the working directory: %s", strerror(errno));
	show_all(view, system_files);
	view_grant(view, "/tmp", OWN_TMP);
	view_grant(view, "/proc", OWN_PROC);
	view_grant(view, "/dev", OWN_DEV);
	grant_directory(policy);
	for (size_t i = 0; i < allowed->count; i++)
		allow(policy, allowed->items[i]);
	enum access here = view_access(view, policy->directory);
	if (here != READ && here != WRITE)
		die(EXIT_USAGE,
		    "%s is too much to give to tools; work in a project's folder, or allow write:.",
		    policy->directory);
	show_toolkit(policy);
	show_tools(policy);
	show_command(policy, command);
	for (size_t i = 0; i < protected->count; i++) {
		if (access(protected->items[i], F_OK) < 0)
			die(EXIT_USAGE, "cannot protect %s: %s", protected->items[i],
			    strerror(errno));
		view_restrict(view, protected->items[i], READ);
	}
	hide_keys(view);
	restrict_usual(view);
	set_variable(policy, "HOME", "/tmp");
	for (const char *const *name = usual_variables; *name; name++)
		set_variable(policy, *name, getenv(*name));
}
