#include "step.h"

#include <stdlib.h>

#include "scan.h"

static void add_if_changed(struct listing *changes, const char *path, const struct item *before,
			   const struct item *after)
{
	const struct item nothing = { .path = path };

	before = before ? before : &nothing;
	after = after ? after : &nothing;
	if (items_are_same(before, after))
		return;
	listing_add(changes, before);
	listing_add(changes, after);
}

void step_compare(struct listing *before, struct listing *after, struct listing *changes)
{
	size_t in_both = 0;

	before->next = after->next = 0;
	for (struct item *item = before->items; item && item < before->items + before->count;
	     item++) {
		const struct item *then = listing_find(after, item->path);

		in_both += then != NULL;
		add_if_changed(changes, item->path, item, then);
	}
	for (size_t at = 0; in_both < after->count && at < after->count; at++)
		if (!listing_find(before, after->items[at].path))
			add_if_changed(changes, after->items[at].path, NULL, &after->items[at]);
}

/* A snapshot of the first format is {tree, notes}. Among the notes are "MODE PATH" for each file
 * with unusual permissions. */
static void read_first_format(struct store *store, const json_t *snapshot, struct listing *listing)
{
	struct buf notes = { 0 }, entries = { 0 };
	size_t prefix_len = strlen(store->prefix);

	store_read(store, json_get_string(snapshot, "notes", ""), &notes);
	git_run(&store->git,
		WORDS("ls-tree", "-r", "-t", "-l", "-z", "--end-of-options",
		      json_get_string(snapshot, "tree", "")),
		NO_SPAN, &entries);
	/* An entry is "MODE TYPE ID SIZE\tPATH". */
	FOR_EACH_STRING (entry, &entries) {
		const char *id = entry + strlen("100644 blob ");
		char *path = strchr(entry, '\t') + 1;
		struct item item = { .mode = (mode_t)strtol(entry, NULL, 8),
				     .size = strtoull(id + ID_LEN, NULL, 10),
				     .user = ANY_OWNER };

		if (strncmp(path, store->prefix, prefix_len) != 0)
			continue;
		item.path = path + prefix_len;
		item.mode |= S_ISLNK(item.mode) ? 0777 : S_ISDIR(item.mode) ? 0755 : 0;
		if (!S_ISDIR(item.mode))
			item.blob = span_copy((struct span){ id, ID_LEN });
		listing_add(listing, &item);
	}
	FOR_EACH_STRING (note, &notes) {
		struct item *item =
			*note == '!' ? NULL
				     : listing_find(listing, strchr(note, ' ') + 1 + prefix_len);

		if (item)
			item->mode = (mode_t)strtol(note, NULL, 8);
	}
}

void step_read(struct store *store, const json_t *step, struct listing *changes)
{
	struct listing before = { 0 };
	struct scan after = { .store = store, .known = &before };

	if (!json_object_get(step, "before")) {
		store_read_listing(store, json_get_string(step, "changes", ""), changes);
		return;
	}
	read_first_format(store, json_object_get(step, "before"), &before);
	if (json_object_get(step, "after"))
		read_first_format(store, json_object_get(step, "after"), &after.found);
	else
		scan_known_paths(&after);
	store_flush(store);
	step_compare(&before, &after.found, changes);
}
