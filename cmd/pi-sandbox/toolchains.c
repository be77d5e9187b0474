#include "toolchains.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "tree.h"

/* What a program needs besides the folder that it is installed in. */
static const struct {
	const char *program;
	const char *needs[5];
} companions[] = {
	{ "rustup", { "~/.rustup", "$RUSTUP_HOME" } },
	{ "cargo", { "~/.cargo/config.toml", "$CARGO_HOME/config.toml" } },
	{ "volta", { "~/.volta", "$VOLTA_HOME" } },
	{ "mise", { "~/.config/mise", "~/.local/share/mise", "~/.local/state/mise" } },
	{ "asdf", { "~/.asdf" } },
	{ "uv", { "~/.local/share/uv/python" } },
	{ "go", { "~/.config/go/env", "$GOROOT" } },
	{ "java", { "$JAVA_HOME" } },
};
/* A version manager looks for these in the working directory and each folder above it. */
static const char version_files[] =
	".python-version .node-version .nvmrc .ruby-version .java-version .go-version "
	".tool-versions mise.toml .mise.toml rust-toolchain rust-toolchain.toml";
static const char caches[] =
	"~/.cargo/registry ~/.cargo/git $CARGO_HOME/registry $CARGO_HOME/git ~/.npm/_cacache "
	"~/.cache/yarn ~/.local/share/pnpm/store ~/.bun/install/cache ~/.cache/pip ~/.cache/uv "
	"~/go/pkg/mod $GOPATH/pkg/mod $GOMODCACHE ~/.m2/repository ~/.m2/wrapper ~/.gradle/caches "
	"~/.gradle/wrapper ~/.nuget/packages";

bool toolchains_is_too_wide(const struct sandbox *box, const char *folder)
{
	static struct list general; /* folders that hold much of the user's; real paths */
	const char *real = path_resolve(folder, NULL);

	if (!general.count) {
		list_add(&general, box->directory);
		for (const char *const *name =
			     words_of(". .local/share .local/state .config .cache");
		     box->home && *name; name++)
			list_add(&general, tree_resolve(box->home, *name));
	}
	for (size_t i = 0; real && i < general.count; i++)
		if (general.items[i] && path_is_within(general.items[i], real))
			return true;
	return !real || is_one_of(real, "/tmp|/var|/var/tmp|/run|/home");
}

/* Whether a folder of programs belongs to an installation that starts at `prefix`. A checkout of
 * another project is none. */
static bool is_installation(const char *prefix, const char *folder)
{
	if (!strcmp(tree_name(folder), "shims") || tree_has(prefix, "shims"))
		return true;
	return !tree_has(prefix, ".git") &&
	       (tree_has(prefix, "lib") || tree_has(prefix, "libexec") ||
		tree_has(prefix, "package.json"));
}

void toolchains_show_fixed(struct sandbox *box, const char *path)
{
	if (path && access(path, F_OK) == 0 && !path_passes_through(path, sandbox_writable(box)) &&
	    !toolchains_is_too_wide(box, path))
		view_show(&box->view, path);
}

static void show_link_targets(struct sandbox *box, const char *folder);

/* Shows a folder of programs with the installation around it. */
static void show_programs(struct sandbox *box, const char *folder)
{
	char *real = realpath(folder, NULL), *prefix = real && real[1] ? tree_parent(real) : NULL;

	if (!prefix || toolchains_is_too_wide(box, real))
		return;
	if (!view_shows(&box->view, prefix)) {
		if (!toolchains_is_too_wide(box, prefix) && is_installation(prefix, real))
			view_show(&box->view, prefix);
		else if (!strcmp(tree_name(real), "bin"))
			toolchains_show_fixed(box, xformat("%s/lib", prefix));
	}
	view_show(&box->view, folder);
	show_link_targets(box, real);
}

/* A tool may have made the link that leads here, so only a Python's own installation will do: that
 * is where a virtual environment's links lead. */
static bool is_python(const char *program)
{
	glob_t found;

	return span_starts_with(span_of(tree_name(program)), "py") &&
	       glob(xformat("%s/../lib/py*/os.py", tree_parent(program)), 0, NULL, &found) == 0;
}

static void show_target(struct sandbox *box, const char *link)
{
	char *real = realpath(link, NULL);

	if (!real || file_is_folder(real) || access(real, X_OK) < 0)
		return;
	if (path_passes_through(link, sandbox_writable(box)) && !view_shows(&box->view, real) &&
	    !is_python(real))
		return;
	if (!view_shows(&box->view, real)) {
		show_programs(box, tree_parent(real));
		view_show(&box->view, real);
	}
	view_show(&box->view, link); /* for the links on the way */
}

static void show_link_targets(struct sandbox *box, const char *folder)
{
	static struct list seen;

	if (list_has(&seen, folder))
		return;
	list_add(&seen, folder);
	struct list links = tree_list(folder, TREE_LINKS);
	for (size_t i = 0; i < links.count; i++) {
		const char *target = tree_read_link(links.items[i]);

		/* The system has hundreds of links among its own programs. */
		if (target && strchr(target, '/') &&
		    (strcmp(folder, "/usr/bin") != 0 || *target == '/') &&
		    !path_is_within(target, "/usr") && !path_is_within(target, "/etc/alternatives"))
			show_target(box, links.items[i]);
	}
}

/* The shell passes over a program that it can't reach, and takes the next of that name. */
static void refuse_replacements(const struct sandbox *box, const char *folder,
				const char *later_folders)
{
	struct list programs = tree_list(folder, TREE_FILES | TREE_LINKS);

	for (size_t i = 0; i < programs.count; i++) {
		const char *path = programs.items[i], *rest = later_folders;
		const char *real = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
		const char *other = real && !view_shows(&box->view, real) && !file_is_folder(real)
					    ? path_next_program(tree_name(path), &rest)
					    : NULL;

		if (other)
			die(EXIT_USAGE,
			    "%s is outside the sandbox, so %s would run in place of %s; "
			    "allow read:%s, or take the folder off PATH",
			    real, other, path, tree_parent(real));
	}
}

static void show_path(struct sandbox *box)
{
	for (const char *rest = box->path; *(rest += strspn(rest, ":"));) {
		char *folder = dirs_absolute(span_copy((struct span){ rest, strcspn(rest, ":") }));
		bool is_changeable = path_passes_through(folder, sandbox_writable(box));

		rest += strcspn(rest, ":");
		if (is_changeable) {
			show_link_targets(box, folder);
			refuse_replacements(box, folder, rest);
		} else if (toolchains_is_too_wide(box, folder)) {
			struct list files = tree_list(folder, TREE_FILES | TREE_LINKS);

			for (size_t i = 0; i < files.count; i++)
				show_target(box, files.items[i]);
		} else {
			show_programs(box, folder);
		}
	}
}

/* A command may activate a virtual environment that is not on PATH yet. In a subfolder of a
 * repository, that environment may lie in a folder above. */
static void show_environments(struct sandbox *box)
{
	struct list folders = { 0 };

	list_add_all(&folders, &box->triggers.environments);
	for (char *above = tree_parent(box->directory); *above && view_shows(&box->view, above);
	     above = tree_parent(above)) {
		struct list beside = tree_list(above, TREE_FOLDERS);

		for (size_t i = 0; i < beside.count; i++)
			if (tree_has(beside.items[i], "pyvenv.cfg"))
				list_add(&folders, beside.items[i]);
	}
	/* These two may be links to an environment, which no walk follows. */
	list_add(&folders, xformat("%s/.venv", box->directory));
	list_add(&folders, xformat("%s/venv", box->directory));
	for (size_t i = 0; i < folders.count; i++) {
		struct list links = tree_list(xformat("%s/bin", folders.items[i]), TREE_LINKS);

		for (size_t j = 0; j < links.count; j++) {
			const char *real = realpath(links.items[j], NULL);

			if (real && is_python(real))
				show_target(box, links.items[j]);
		}
	}
}

static void show_caches(struct sandbox *box)
{
	for (const char *const *cache = words_of(caches); *cache; cache++) {
		char *path = tree_expand(*cache);

		if (path && file_is_folder(path) &&
		    !path_passes_through(path, sandbox_writable(box)) &&
		    !toolchains_is_too_wide(box, path))
			view_grant(&box->view, path, CACHE);
	}
}

void toolchains_show(struct sandbox *box)
{
	show_path(box);
	show_environments(box);
	for (size_t i = 0; i < COUNT_OF(companions); i++) {
		const char *rest = box->path;

		if (path_next_program(companions[i].program, &rest))
			for (const char *const *need = companions[i].needs; *need; need++)
				toolchains_show_fixed(box, tree_expand(*need));
	}
	for (struct span above = span_of(box->directory); (above = dirs_parent(above)).len;)
		for (const char *const *name = words_of(version_files); *name; name++)
			toolchains_show_fixed(box, dirs_join(above, *name));
	show_caches(box);
}
