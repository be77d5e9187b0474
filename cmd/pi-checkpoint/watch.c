#include "watch.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

/* With the tree after it, this is the last item, so a list that was cut short lacks it. No path
 * starts with a slash. */
static char *stamp_of_index(const struct store *store)
{
	char *index = xformat("%s/index", store->path);
	struct stat status = { 0 };

	stat(index, &status);
	free(index);
	return xformat("/%llx ", (unsigned long long)file_stamp(&status));
}

json_t *watch_load(const struct store *store, char **tree)
{
	char *file = xformat("%s/info/watch", store->path), *stamp = stamp_of_index(store);
	json_t *paths = json_object();
	struct buf items = { 0 };
	const char *last = "";

	file_read(file, &items, FILE_SIZE_MAX);
	FOR_EACH_ITEM (item, &items) {
		json_object_set_new_nocheck(paths, item, json_true());
		last = item;
	}
	if (span_starts_with(span_of(last), stamp) && !items.data[items.len - 1]) {
		*tree = xstrdup(last + strlen(stamp));
	} else {
		json_decref(paths);
		paths = NULL;
	}
	buf_release(&items);
	free(stamp);
	free(file);
	return paths;
}

void watch_save(const struct store *store, struct buf *paths, const char *tree)
{
	char *stamp = stamp_of_index(store);

	items_add(paths, stamp, tree);
	store_put_info(store, "watch", buf_span(paths));
	buf_release(paths);
	free(stamp);
}
