#include "subfolder.h"

#include "base/path.h"
#include "git_config.h"
#include "tree.h"

/* The script for every hook. Before it come $hooks, and beside(), which lists the read-only files
 * that differ between two commits. */
static const char script[] =
	"if [ \"${0##*/} $3\" = 'post-checkout 1' ] && [ \"$(beside $1 $2 2>/dev/null)\" ]; then\n"
	"  echo 'pi-sandbox: the checkout failed, as it would change read-only files outside' \\\n"
	"    'the working directory; the user can start at the top of the repository' >&2\n"
	"  git reflog -1 --format=%gs HEAD | grep -q '^checkout:' &&\n"
	"    beside -z $1 $2 |\n"
	"    git --literal-pathspecs reset -q --pathspec-from-file=- --pathspec-file-nul $1 &&\n"
	"    git -c core.hooksPath=/dev/null checkout - >&2\n"
	"  exit 1\n"
	"fi\n"
	"[ ! -x \"$hooks/${0##*/}\" ] || exec \"$hooks/${0##*/}\" \"$@\"\n";

void subfolder_guard(struct sandbox *box, const char *top, const char *git_dir, const char *hooks)
{
	struct list paths = tree_list(hooks, TREE_FILES | TREE_LINKS);
	struct buf text = { 0 }, config = { 0 }, pattern = { 0 };
	char *folder = sandbox_private(box, "hooks");

	buf_printf(&text, "#!/bin/sh\nhooks=%s\n", path_as_typed(hooks));
	buf_add_text(&text, "beside() { git diff-tree -r --name-only \"$@\" -- :/");
	for (size_t i = 0; i < box->writable.count; i++)
		if (path_is_within(box->writable.items[i], top))
			buf_printf(&text, " ':(top,exclude,literal)'%s",
				   path_as_typed(box->writable.items[i] + strlen(top) + 1));
	buf_printf(&text, "; }\n%s", script);
	list_add(&paths, "post-checkout");
	for (size_t i = 0; i < paths.count; i++)
		if (!strchr(tree_name(paths.items[i]), '.'))
			sandbox_write(folder, tree_name(paths.items[i]), buf_span(&text), 0700);
	git_setting_add(&config, &(struct git_setting){ .key = "core.hooksPath", .value = folder });
	sandbox_write(folder, "config", buf_span(&config), 0600);
	view_grant(&box->view, folder, READ);
	/* A variable outweighs the repository's config. The condition spares other repositories. */
	git_add_pattern(&pattern, git_dir);
	list_add_words(&box->settings,
		       WORDS("GIT_CONFIG_COUNT=1",
			     xformat("GIT_CONFIG_KEY_0=includeIf.gitdir:%s.path", pattern.data),
			     xformat("GIT_CONFIG_VALUE_0=%s/config", folder)));
}
