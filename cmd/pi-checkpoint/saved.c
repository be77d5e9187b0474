#include "saved.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "proc/record.h"
#include "store.h"

static void print_record(const json_t *restore, const struct item *item)
{
	char time[CLOCK_ISO_SIZE];

	clock_format_iso(time, json_get_integer(restore, "time", 0));
	record_print_new(json_pack("{s:s, s:o, s:I, s:s, s:s}", "id", item->blob, "path",
				   json_text(span_of(item->path)), "size", (json_int_t)item->size,
				   "by", json_get_flag(restore, "redo") ? "redo" : "undo", "time",
				   time));
}

static void print_content(struct store *store, const char *id)
{
	struct buf content = { 0 };

	store_read(store, id, &content);
	if (output_write(STDOUT_FILENO, buf_span(&content)) < 0)
		output_failed(errno);
}

/* Returns whether the content of `id` was printed. */
static bool show_restore(const json_t *restore, const char *id)
{
	struct listing changes = { 0 };
	struct store store;
	bool found = false;

	store_open(&store, json_get_string(restore, "store", ""));
	store_read_listing(&store, json_get_string(restore, "changes", ""), &changes);
	for (size_t at = 1; !found && at < changes.count; at += 2) {
		const struct item *item = &changes.items[at];

		if (!item->blob || item_is_repository_state(item))
			continue;
		if (!id)
			print_record(restore, item);
		found = id && !strcmp(item->blob, id);
	}
	if (found)
		print_content(&store, id);
	store_close(&store);
	return found;
}

int saved_show(const struct runs *runs, const char *id)
{
	long oldest_day = store_day_of(clock_wall_ms()) - STORE_KEEPS_DAYS;
	json_t *restore;
	size_t index;

	json_array_foreach (runs->restores, index, restore)
		if (store_day_of(json_get_integer(restore, "time", 0)) >= oldest_day &&
		    show_restore(restore, id))
			return EXIT_OK;
	if (id)
		die(EXIT_ERROR, "no saved file has the id %s; 'pi-checkpoint saved' lists them",
		    id);
	return EXIT_OK;
}
