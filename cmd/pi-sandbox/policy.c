#include "policy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "git.h"
#include "proxy_request.h"
#include "scripts.h"
#include "session/dir.h"
#include "session/private.h"
#include "toolchains.h"
#include "tree.h"
#include "json/json.h"

#define ALLOWANCES "net, net:HOST, read:PATH, write:PATH, env:NAME or landlock"

static const char system_files[] =
	"/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /snap "
	"/nix/store /gnu/store /run/current-system /var/cache/fontconfig /var/lib/dpkg "
	"/var/lib/rpm /var/lib/gems /var/lib/ghc /var/lib/texmf";
static const char key_places[] =
	"~/.ssh ~/.gnupg ~/.netrc ~/.aws ~/.azure ~/.config/gcloud ~/.config/gh "
	"~/.config/glab-cli ~/.docker ~/.kube ~/.git-credentials ~/.config/git/credentials "
	"~/.cargo/credentials ~/.cargo/credentials.toml ~/.npmrc ~/.yarnrc.yml ~/.pypirc "
	"~/.pgpass ~/.my.cnf ~/.gem/credentials ~/.m2/settings.xml ~/.gradle/gradle.properties "
	"~/.terraform.d ~/.vault-token ~/.password-store ~/.local/share/keyrings "
	"~/.cache/huggingface/token /etc/environment $AWS_CONFIG_FILE "
	"$AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE $CLOUDSDK_CONFIG "
	"$GOOGLE_APPLICATION_CREDENTIALS $KUBECONFIG $DOCKER_CONFIG $GH_CONFIG_DIR "
	"$CARGO_HOME/credentials.toml";

/* A system file is taken as secret if other users may not read it. Root could, as its owner. */
static void hide_system_secrets(struct view *view, const char *folder, int depth)
{
	struct list paths = tree_list(
		folder, view_access(view, folder) == READ ? TREE_FILES | TREE_FOLDERS : 0);
	struct stat status;

	for (size_t i = 0; i < paths.count; i++) {
		/* What has a place of its own is the project, the home, or allowed by name. */
		if (lstat(paths.items[i], &status) < 0 ||
		    ((S_ISDIR(status.st_mode) || !(status.st_mode & S_IROTH)) &&
		     view_has_place(view, paths.items[i])))
			continue;
		if (!(status.st_mode & S_IROTH) && access(paths.items[i], R_OK) == 0)
			view_grant(view, paths.items[i], HIDDEN);
		else if (S_ISDIR(status.st_mode) && depth > 1)
			hide_system_secrets(view, paths.items[i], depth - 1);
	}
	list_release_with_items(&paths);
}

static void show_system(struct view *view)
{
	for (const char *const *path = words_of(system_files); *path; path++)
		view_show(view, *path);
	view_grant(view, "/tmp", PRIVATE);
	view_grant(view, "/var/tmp", PRIVATE);
	view_grant(view, "/proc", OWN_PROC);
	view_grant(view, "/dev", OWN_DEV);
}

static bool is_ours(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* A system account may have a folder such as /usr/sbin for a home, which must stay visible. */
static void grant_home_and_directory(struct sandbox *box)
{
	char *given = dirs_home(""), *home = given ? path_resolve(given, NULL) : NULL;

	if (home && home[1] && (is_ours(home) || !view_shows(&box->view, home)))
		box->home = view_grant(&box->view, given, PRIVATE)->path;
	if (path_is_home_or_root(box->directory))
		return;
	sandbox_grant_write(box, box->directory);
	if (box->home && path_is_within(box->home, box->directory)) {
		view_grant(&box->view, box->home, WRITE);
		view_restrict(&box->view, xformat("%s/", box->home), HIDDEN);
	}
	box->overrides_owner = geteuid() == 0 && !is_ours(box->directory);
}

static void allow_path(struct sandbox *box, const char *what)
{
	char *path = dirs_expand(strchr(what, ':') + 1);
	char *real = path ? realpath(path, NULL) : NULL;

	if (!real)
		die(EXIT_USAGE, "cannot allow %s: %s", what, strerror(path ? errno : ENOENT));
	if (*what == 'w')
		sandbox_grant_write(box, path);
	else if (view_access(&box->view, real) == WRITE)
		view_restrict(&box->view, path, READ);
	else
		view_grant(&box->view, path, READ);
}

static void allow(struct sandbox *box, const char *what)
{
	struct span text = span_of(what);

	if (span_is(text, "net"))
		box->network = true;
	else if (span_is(text, "landlock"))
		box->may_use_landlock = true;
	else if (span_starts_with(text, "net:") && proxy_is_pattern(what + 4))
		list_add(&box->hosts, what + 4);
	else if (span_starts_with(text, "net:"))
		die(EXIT_USAGE,
		    "cannot allow '%s'; give a host, as in net:example.org, "
		    "net:*.example.org or net:example.org:443",
		    what);
	else if (span_starts_with(text, "read:") || span_starts_with(text, "write:"))
		allow_path(box, what);
	else if (span_starts_with(text, "env:") && what[4] && !strchr(what, '='))
		list_add(&box->variables, what + 4);
	else
		die(EXIT_USAGE, "cannot allow '%s'; give " ALLOWANCES, what);
}

/* Hides a key that an allowed folder happens to hold, but not one that was allowed by name. */
static void hide_key(struct view *view, const char *path)
{
	char *real = path && access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;

	if (real && !view_has_place(view, real))
		view_restrict(view, real, HIDDEN);
}

/* Whatever holds keys or decisions. */
static void hide_secrets(struct sandbox *box)
{
	struct view *view = &box->view;
	const char *config = dirs_config(""), *pi = dirs_pi("");

	for (const char *const *place = words_of(key_places); *place; place++)
		hide_key(view, tree_expand(*place));
	hide_key(view, dirs_config("keys"));
	hide_key(view, dirs_config("mcp.json"));
	if (config)
		view_restrict(view, config, READ);
	if (pi)
		view_restrict(view, pi, HIDDEN);
	view_restrict(view, dirs_state(""), HIDDEN);
	if (box->session) {
		view_restrict(view, session_dir_path(box->session, ""), HIDDEN);
		view_restrict(view, box->session, HIDDEN);
	}
}

/* Shows the programs one by one, since their folder may hold much else of the user's. */
static void show_toolkit(struct sandbox *box)
{
	char *folder = tree_parent(program_toolkit_path("pi-sandbox"));
	struct list paths = tree_list(folder, TREE_FILES | TREE_LINKS);

	view_restrict(&box->view, folder, READ);
	for (size_t i = 0; i < paths.count; i++)
		if (name_matches(tree_name(paths.items[i]), box->is_trial ? "pi-sandbox" : "pi-*"))
			view_show(&box->view, paths.items[i]);
	box->path = xformat("%s:%s", box->path, folder);
}

/* The user's own tools, which pi-tool would otherwise look for in a home that is not there. */
static void show_tools(struct sandbox *box)
{
	char *usual = dirs_config("tools");

	box->tool_path = xformat("%s:%s", getenv("PI_TOOL_PATH") ? getenv("PI_TOOL_PATH") : "",
				 usual ? usual : "");
	for (char *folder = strtok(xstrdup(box->tool_path), ":"); folder;
	     folder = strtok(NULL, ":"))
		view_show(&box->view, folder);
}

/* A relative name is left to the sandbox, since it may be a link that a tool made. */
static void show_command(struct sandbox *box, const char *command)
{
	if (!path_passes_through(command, sandbox_writable(box)))
		view_show(&box->view, command);
}

static void show_skills(struct sandbox *box)
{
	struct list argv = { 0 };
	struct buf records = { 0 };

	list_add_words(&argv,
		       WORDS(program_toolkit_path("pi-prompt"), "--list", "--no-prompt-templates"));
	for (size_t i = 0; i < box->writable.count; i++)
		list_add_words(&argv, WORDS("--confine", box->writable.items[i]));
	if (*argv.items[0] != '/' || !tree_run(&argv, NO_SPAN, &records))
		return;
	for (struct span rest = buf_span(&records), line; span_next_line(&rest, &line);) {
		const char *path = json_get_string(
			json_object_get(json_parse(line, NULL), "sourceInfo"), "path", "");
		char *folder = tree_parent(*path ? path : "/");
		bool has_folder = !strcmp(tree_name(path), "SKILL.md") &&
				  !toolchains_is_too_wide(box, folder);

		show_command(box, has_folder ? folder : path);
	}
}

static void make_private_folder(struct sandbox *box)
{
	bool is_in_project = box->session && path_passes_through(dirs_absolute(box->session),
								 sandbox_writable(box));

	if (!(box->private_folder = session_private_make(box->session, is_in_project)))
		die(EXIT_USAGE, "cannot make the sandbox's private folder: %s", strerror(errno));
	for (size_t i = 0; i < box->view.count; i++) {
		struct place *place = &box->view.places[i];

		if (place->access == PRIVATE)
			place->source = sandbox_private(
				box, place->path == box->home ? PRIVATE_HOME : PRIVATE_TMP);
	}
	if (box->session)
		view_grant(&box->view, sandbox_private(box, PRIVATE_OUTPUTS), READ);
}

void policy_apply(const struct policy *policy, struct sandbox *box)
{
	if (!(box->directory = realpath(".", NULL)))
		die(EXIT_USAGE, "cannot find the working directory: %s", strerror(errno));
	show_system(&box->view);
	grant_home_and_directory(box);
	git_grant_repository(box);
	/* Writes first: a read: inside a write: makes that part read-only. */
	for (int writes = 1; writes >= 0; writes--)
		for (size_t i = 0; i < policy->allowed.count; i++)
			if (span_starts_with(span_of(policy->allowed.items[i]), "write:") == writes)
				allow(box, policy->allowed.items[i]);
	if (!view_shows(&box->view, box->directory))
		die(EXIT_USAGE,
		    "%s is too much to give to tools; work in a project's folder, or allow write:.",
		    box->directory);
	if (box->network)
		box->hosts.count = 0;
	if (!box->is_trial)
		triggers_find(&box->triggers, &box->writable, false);
	hide_system_secrets(&box->view, "/etc", 8);
	hide_system_secrets(&box->view, "/usr/local/etc", 8);
	hide_system_secrets(&box->view, "/opt", 3);

	/* Before, so that a toolchain or skill in a hidden folder gets a place of its own. After,
	 * since a toolchain may hold keys. */
	hide_secrets(box);
	toolchains_show(box);
	show_toolkit(box);
	show_tools(box);
	show_command(box, policy->command.items[0]);
	if (policy->skills)
		show_skills(box);
	git_show_hooks(box);
	hide_secrets(box);

	for (size_t i = 0; i < policy->hidden.count; i++)
		view_restrict(&box->view, policy->hidden.items[i], HIDDEN);
	for (size_t i = 0; i < policy->protected.count; i++) {
		if (access(policy->protected.items[i], F_OK) < 0)
			die(EXIT_USAGE, "cannot protect %s: %s", policy->protected.items[i],
			    strerror(errno));
		view_restrict(&box->view, policy->protected.items[i], READ);
	}
	for (size_t i = 0; i < policy->protected_commands.count; i++)
		scripts_protect(box, policy->protected_commands.items[i], true);
	git_protect_all(box);
	make_private_folder(box);
	git_furnish(box);
	private_mark_in_use(box->private_folder, box->session);
	private_sweep(box->private_folder);
	view_sort(&box->view);
}
