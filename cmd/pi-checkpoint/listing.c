#include "listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "git.h"

enum { NUMBER_COUNT = 9 };

static void index_item(struct listing *listing, size_t at)
{
	json_object_set_new_nocheck(listing->by_path, listing->items[at].path,
				    json_integer((json_int_t)at));
}

void listing_add(struct listing *listing, const struct item *item)
{
	listing->items = xgrow(listing->items, listing->count, sizeof(*item));
	listing->items[listing->count++] = *item;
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

struct item *listing_find_identity(struct listing *listing, uint64_t identity)
{
	if (!listing->by_identity) {
		listing->by_identity = json_object();
		for (size_t at = 0; at < listing->count; at++)
			json_object_setn_new_nocheck(
				listing->by_identity, (char *)&listing->items[at].identity,
				sizeof(identity), json_integer((json_int_t)at));
	}
	json_t *at = json_object_getn(listing->by_identity, (char *)&identity, sizeof(identity));

	return at ? &listing->items[json_integer_value(at)] : NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->path, ((const struct item *)b)->path);
}

void listing_sort(struct listing *listing)
{
	if (listing->count)
		qsort(listing->items, listing->count, sizeof(struct item), compare_paths);

	listing->by_path = listing->by_identity = NULL;
}

/* An item is nine numbers in hex, each with a space after it, and then three strings: the two ids
 * and the path. */
void listing_write(const struct listing *listing, struct buf *text)
{
	for (size_t at = 0; at < listing->count; at++) {
		const struct item *item = &listing->items[at];

		buf_printf(text,
			   "%x %" PRIx32 " %" PRIx32 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64
			   " %d %" PRIx32 " ",
			   (unsigned)item->mode, item->user, item->group, item->size,
			   item->identity, item->modified_ns, item->stamp, item->unkept,
			   item->entry_count);
		strings_add(text, "", item->blob ? item->blob : "");
		strings_add(text, "", item->attributes ? item->attributes : "");
		strings_add(text, "", item->path);
	}
}

/* A listing has hundreds of thousands of numbers, too many for strtoull(). */
static bool take_number(struct span *rest, uint64_t *number)
{
	size_t len = 0;
	uint64_t value = 0;

	for (; len < rest->len && rest->data[len] > ' '; len++)
		value = value << 4 |
			(uint64_t)((rest->data[len] & 15) + (rest->data[len] >= 'a') * 9);
	if (len == rest->len || rest->data[len] != ' ')
		return false;
	*number = value;
	*rest = span_from(*rest, len + 1);
	return true;
}

/* An empty string gives NULL. */
static bool take_string(struct span *rest, const char **string)
{
	size_t len = strnlen(rest->data, rest->len);

	if (len == rest->len)
		return false;
	*string = len ? rest->data : NULL;
	*rest = span_from(*rest, len + 1);
	return true;
}

static bool take_item(struct span *rest, struct item *item)
{
	uint64_t numbers[NUMBER_COUNT];

	for (size_t i = 0; i < NUMBER_COUNT; i++)
		if (!take_number(rest, &numbers[i]))
			return false;
	*item = (struct item){ .mode = (mode_t)numbers[0],
			       .user = (uint32_t)numbers[1],
			       .group = (uint32_t)numbers[2],
			       .size = numbers[3],
			       .identity = numbers[4],
			       .modified_ns = numbers[5],
			       .stamp = numbers[6],
			       .unkept = numbers[7],
			       .entry_count = (uint32_t)numbers[8] };
	return take_string(rest, &item->blob) && take_string(rest, &item->attributes) &&
	       take_string(rest, &item->path) && item->path;
}

bool listing_read(struct listing *listing, struct span text)
{
	for (struct item item; text.len; listing_add(listing, &item)) {
		if (!take_item(&text, &item)) {
			listing->count = 0;
			return false;
		}
	}
	return true;
}

void item_assign(struct item *item, const struct item *other)
{
	const char *path = item->path;

	*item = *other;
	item->path = path;
}

bool items_have_same_content(const struct item *a, const struct item *b)
{
	if ((a->mode & S_IFMT) != (b->mode & S_IFMT))
		return false;
	if (S_ISDIR(a->mode))
		return (!a->unkept && !b->unkept) || a->identity == b->identity;
	if (a->blob && b->blob)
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
