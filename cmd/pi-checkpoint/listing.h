/* A listing says what some paths held at one moment. */
#ifndef PI_CHECKPOINT_LISTING_H
#define PI_CHECKPOINT_LISTING_H

#include <sys/stat.h>

#include "json/json.h"

enum { ID_LEN = 40, NS_A_SECOND = 1000000000 };

/* The owner of an item for which none was recorded. */
#define ANY_OWNER UINT32_MAX
/* Set in an identity that includes the time of birth, so that no later file can have it. */
#define IDENTITY_IS_UNIQUE 1

/* A file, link or folder. A relative path starts at the project's directory. A path that starts
 * with two slashes is no file, but part of a repository's state; see repository.h. */
struct item {
	const char *path;
	mode_t mode; /* 0 if nothing is there */
	uint32_t user, group;
	uint32_t entry_count; /* of a folder that was read; otherwise 0 */
	uint64_t size;
	uint64_t identity; /* stays the same when the item is renamed or changed */
	uint64_t modified_ns;
	uint64_t stamp; /* changes with anything; 0 if the next change might go unnoticed */
	bool unkept;    /* a file whose content is not stored, or a folder not looked into */
	const char *blob, *attributes; /* the ids of the stored content and attributes, or NULL */
};

/* Starts as { 0 }. */
struct listing {
	struct item *items;
	size_t count;
	size_t next;         /* where the next search looks first */
	json_t *by_path;     /* made by the first search that fails there */
	json_t *by_identity; /* made by the first search for an identity */
};

/* Adds a copy, which borrows the strings. */
void listing_add(struct listing *listing, const struct item *item);
/* Valid until the listing grows; NULL if there is none. Fastest in the listing's own order. */
struct item *listing_find(struct listing *listing, const char *path);
/* An item that has this identity, or NULL. Do not add to the listing afterwards. */
struct item *listing_find_identity(struct listing *listing, uint64_t identity);
/* Parents come before what they hold. */
void listing_sort(struct listing *listing);
void listing_write(const struct listing *listing, struct buf *text);
/* The items borrow from the text. False, and the listing is empty, if the text is damaged. */
bool listing_read(struct listing *listing, struct span text);

/* Gives `item` all of `other` but its path. */
void item_assign(struct item *item, const struct item *other);
bool items_have_same_content(const struct item *a, const struct item *b);
/* The same content, type, permissions and owner. */
bool items_are_same(const struct item *a, const struct item *b);
/* Whether `b` is `a` itself, perhaps under another name. */
bool items_are_one(const struct item *a, const struct item *b);

static inline bool item_is_repository_state(const struct item *item)
{
	return item->path[0] == '/' && item->path[1] == '/';
}

#endif
