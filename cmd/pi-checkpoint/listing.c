#include "listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "git.h"

enum { NUMBER_COUNT = 8 };

static void index_item(struct listing *listing, size_t at)
{
	json_object_set_new_nocheck(listing->by_path, listing->items[at].path,
				    json_integer((json_int_t)at));
}

void listing_add(struct listing *listing, const struct item *item)
{
	struct item copy = *item;

	copy.path = xstrdup(item->path);
	listing->items = xgrow(listing->items, listing->count, sizeof(copy));
	listing->items[listing->count++] = copy;
	if (listing->by_path)
		index_item(listing, listing->count - 1);
}

struct item *listing_find(struct listing *listing, const char *path)
{
	if (listing->next < listing->count && !strcmp(listing->items[listing->next].path, path))
		return &listing->items[listing->next++];
	if (!listing->by_path) {
		listing->by_path = json_object();
		for (size_t at = 0; at < listing->count; at++)
			index_item(listing, at);
	}
	json_int_t at = json_get_integer(listing->by_path, path, -1);
	if (at < 0)
		return NULL;
	listing->next = (size_t)at + 1;
	return &listing->items[at];
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->path, ((const struct item *)b)->path);
}

void listing_sort(struct listing *listing)
{
	if (listing->count)
		qsort(listing->items, listing->count, sizeof(struct item), compare_paths);
	json_decref(listing->by_path);
	listing->by_path = NULL;
}

/* An item is eight numbers in hex, the blob and the path. A space follows each but the path. */
void listing_write(const struct listing *listing, struct buf *text)
{
	for (size_t at = 0; at < listing->count; at++) {
		const struct item *item = &listing->items[at];

		buf_printf(text,
			   "%x %" PRIx32 " %" PRIx32 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64
			   " %d %s",
			   (unsigned)item->mode, item->user, item->group, item->size,
			   item->identity, item->modified_ns, item->stamp, item->unkept,
			   item->blob);
		strings_add(text, " ", item->path);
	}
}

static bool read_item(struct item *item, const char *text)
{
	uint64_t numbers[NUMBER_COUNT];
	char *end;

	for (size_t i = 0; i < NUMBER_COUNT; i++, text = end + 1) {
		numbers[i] = strtoull(text, &end, 16);
		if (*end != ' ')
			return false;
	}
	end = strchr(text, ' ');
	if (!end || !end[1] || (end != text && end != text + ID_LEN))
		return false;
	*item = (struct item){ .path = end + 1,
			       .mode = (mode_t)numbers[0],
			       .user = (uint32_t)numbers[1],
			       .group = (uint32_t)numbers[2],
			       .size = numbers[3],
			       .identity = numbers[4],
			       .modified_ns = numbers[5],
			       .stamp = numbers[6],
			       .unkept = numbers[7] };
	memcpy(item->blob, text, (size_t)(end - text));
	return true;
}

bool listing_read(struct listing *listing, const struct buf *text)
{
	struct item item;

	if (text->len && text->data[text->len - 1])
		return false;
	FOR_EACH_STRING (string, text) {
		if (!read_item(&item, string))
			return false;
		listing_add(listing, &item);
	}
	return true;
}

void listing_release(struct listing *listing)
{
	for (size_t at = 0; at < listing->count; at++)
		free(listing->items[at].path);
	free(listing->items);
	json_decref(listing->by_path);
	*listing = (struct listing){ 0 };
}

void item_assign(struct item *item, const struct item *other)
{
	char *path = item->path;

	*item = *other;
	item->path = path;
}

bool items_have_same_content(const struct item *a, const struct item *b)
{
	if ((a->mode & S_IFMT) != (b->mode & S_IFMT))
		return false;
	if (S_ISDIR(a->mode))
		return (!a->unkept && !b->unkept) || a->identity == b->identity;
	if (*a->blob && *b->blob)
		return !strcmp(a->blob, b->blob);
	return a->size == b->size && a->modified_ns == b->modified_ns;
}

bool items_are_same(const struct item *a, const struct item *b)
{
	if (!items_have_same_content(a, b))
		return false;
	if (a->user == ANY_OWNER || b->user == ANY_OWNER)
		return S_ISDIR(a->mode) || a->mode == b->mode;
	return a->mode == b->mode && a->user == b->user && a->group == b->group;
}

bool items_are_one(const struct item *a, const struct item *b)
{
	/* A new file often gets the inode of one that was just removed. */
	return a->mode && (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->identity == b->identity &&
	       ((a->identity & IDENTITY_IS_UNIQUE) || a->modified_ns == b->modified_ns);
}
