#include "repository.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "look.h"

/* A ref's name and its value, each with a NUL after it. */
static const char ref_format[] =
	"--format=%(refname)%00%(objectname)%(if:equals=*)%(HEAD)%(then)%(else)"
	"%(if)%(worktreepath)%(then)" STATE_ELSEWHERE "%(end)%(end)%00";

enum { SMALL_FILE_MAX = 1024 * 1024 };

static bool read_small_file(const char *folder, const char *name, struct buf *text)
{
	char *path = xformat("%s/%s", folder, name);
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       file_read(path, text, SMALL_FILE_MAX) == 0;
}

struct repository repository_open(struct store *store, const char *top)
{
	char *work_tree = path_tidy(xformat("%s/%s", store->directory, top));
	char *git_dir = path_follow_git(dirs_join(span_of(work_tree), ".git"));

	git_dir = git_dir && file_is_folder(git_dir) ? git_dir : NULL;
	/* With the store as its repository, git still reads a plain folder's .gitignore files. */
	return (struct repository){ store,
				    top,
				    work_tree,
				    git_dir,
				    { .git_dir = git_dir ? git_dir : store->path,
				      .work_tree = work_tree } };
}

static void ask_in(const struct repository *repository, const char *folder,
		   const char *const *words, struct span input, struct buf *output)
{
	char *path = xformat("%s/%s", repository->store->directory, folder);
	struct list all = { 0 };

	list_add_words(&all, WORDS("-C", path));
	list_add_words(&all, words);
	git_try(&repository->git, all.items, input, output, NULL);
}

void repository_pick_ignored(const struct repository *repository, const char *folder,
			     const struct buf *paths, struct buf *ignored)
{
	ask_in(repository, folder, WORDS("check-ignore", "--no-index", "-z", "--stdin"),
	       buf_span(paths), ignored);
}

void repository_list_tracked(const struct repository *repository, const char *folder,
			     struct buf *paths)
{
	ask_in(repository, folder, WORDS("ls-files", "-z"), NO_SPAN, paths);
}

/* A repository that ignores every file here, such as one of dotfiles, is not the project's. */
static bool ignores_everything(struct store *store, const char *top)
{
	struct buf any_file = { 0 }, ignored = { 0 }, tracked = { 0 };
	struct repository repository = repository_open(store, top);

	strings_add(&any_file, "", "any-file");
	repository_pick_ignored(&repository, "", &any_file, &ignored);
	if (ignored.len)
		repository_list_tracked(&repository, "", &tracked);
	return ignored.len && !tracked.len;
}

char *repository_find_top(struct store *store)
{
	struct span root = dirs_repository(store->directory);
	struct buf top = { 0 };

	for (const char *rest = store->directory + root.len; root.len && *rest; rest++)
		if (*rest == '/')
			buf_add_text(&top, "../");
	if (top.len && ignores_everything(store, top.data))
		buf_clear(&top);
	return buf_detach(&top);
}

/* Both blobs are strings: a key, then its value, and so on. */
static void add_pair(struct buf *text, const char *key, const char *value)
{
	strings_add(text, "", key);
	strings_add(text, "", value);
}

static bool describe_refs(const struct repository *repository, struct buf *text)
{
	static const char *const files[] = { "MERGE_HEAD",        "CHERRY_PICK_HEAD",
					     "REVERT_HEAD",       "rebase-merge/onto",
					     "rebase-apply/next", STATE_CONFIG,
					     STATE_EXCLUDE };
	static const char stash_format[] = "--format=" STATE_STASH "%H%x00%gs";
	struct buf refs = { 0 }, file = { 0 };
	bool is_readable = git_try(&repository->git,
				   WORDS("for-each-ref", ref_format, "refs/heads", "refs/tags",
					 "refs/remotes", STASH_REF),
				   NO_SPAN, &refs, NULL) &&
			   read_small_file(repository->git_dir, "HEAD", &file);

	buf_set_len(&file, span_trim(buf_span(&file)).len);
	add_pair(text, STATE_HEAD, buf_text(&file));
	for (struct span rest = buf_span(&refs), line; span_next_line(&rest, &line);)
		if (strcmp(line.data, STASH_REF) != 0)
			buf_add(text, line);
		else
			is_readable &= git_try(&repository->git,
					       WORDS("log", "--walk-reflogs", "--no-show-signature",
						     "-z", stash_format, STASH_REF, "--"),
					       NO_SPAN, text, NULL);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		buf_clear(&file);
		if (read_small_file(repository->git_dir, files[i], &file))
			add_pair(text, files[i], buf_text(&file));
	}
	return is_readable;
}

/* A key is a slash and a path. Its value is "MODE ID STAGE", then any flags in hexadecimal. A
 * conflict has several. */
static bool describe_index(const struct repository *repository, struct buf *text)
{
	struct buf entries = { 0 };
	bool is_readable = git_try(&repository->git, WORDS("ls-files", "-z", "--stage", "--debug"),
				   NO_SPAN, &entries, NULL);

	/* After each entry's NUL come lines of details, which end in its flags. */
	for (const char *entry = buf_text(&entries); is_readable && *entry;) {
		size_t len = strcspn(entry, "\t");
		const char *details = strstr(entry + strlen(entry) + 1, "flags: ");

		if (!details) {
			is_readable = false;
			break;
		}
		unsigned long flags = strtoul(details + strlen("flags: "), NULL, 16) &
				      (ASSUME_UNCHANGED | INTENT_TO_ADD | SKIP_WORKTREE);

		strings_add(text, "/", entry + len + (entry[len] != '\0'));
		buf_add(text, (struct span){ entry, len });
		if (flags)
			buf_printf(text, " %lx", flags);
		strings_add(text, "", "\n");
		entry = details + strcspn(details, "\n") + 1;
	}
	return is_readable;
}

/* The item has a blob only if the known one with this stamp has. */
static struct item new_state_item(char *path, uint64_t stamp, struct listing *known)
{
	const struct item *before = listing_find(known, path);
	struct item item = { .path = path, .mode = S_IFREG, .stamp = stamp };

	if (stamp && before && before->stamp == stamp)
		item_assign(&item, before);
	return item;
}

void repository_add_state(const struct repository *repository, struct listing *known,
			  struct listing *found)
{
	struct buf refs_text = { 0 }, index_text = { 0 };
	struct store *store = repository->store;

	if (!repository->git_dir)
		return;
	add_pair(&refs_text, STATE_TOP, repository->top);
	add_pair(&index_text, STATE_TOP, repository->top);
	bool is_readable = describe_refs(repository, &refs_text);
	/* The paths hold the identity of git's folder, so they outlast a move of the repository. */
	uint64_t identity = look_at(store, repository->git_dir, NULL).identity;
	char *index_file = xformat("%s/index", repository->git_dir);
	uint64_t index_stamp = look_at(store, index_file, NULL).stamp;
	struct item refs = new_state_item(xformat("//%" PRIx64 "/refs", identity),
					  span_hash(buf_span(&refs_text)), known);
	struct item index = new_state_item(
		xformat("//%" PRIx64 "/index", identity),
		index_stamp ? index_stamp ^ span_hash(buf_span(&index_text)) : 0, known);

	if (is_readable && (index.blob || describe_index(repository, &index_text))) {
		if (!refs.blob)
			refs.blob = store_add_bytes(store, buf_span(&refs_text));
		if (!index.blob)
			index.blob = store_add_bytes(store, buf_span(&index_text));
		listing_add(found, &refs);
		listing_add(found, &index);
	}
}

void repository_read_state(struct store *store, const struct item *item, json_t *state)
{
	struct buf text = { 0 };
	const char *key = NULL;

	if (item->blob)
		store_read(store, item->blob, &text);
	FOR_EACH_STRING (string, &text) {
		/* The stages of a conflict share a key. */
		if (key)
			json_object_set_new_nocheck(
				state, key,
				json_string_nocheck(
					*key == '/' && json_object_get(state, key)
						? xformat("%s%s", json_get_string(state, key, ""),
							  string)
						: string));
		key = key ? NULL : string;
	}
	buf_release(&text);
}

void repository_write_state(struct store *store, json_t *state, struct item *item)
{
	struct buf text = { 0 };
	const char *key;
	json_t *value;

	json_object_foreach (state, key, value)
		add_pair(&text, key, json_string_value(value));
	item->blob = store_add_bytes(store, buf_span(&text));
}
