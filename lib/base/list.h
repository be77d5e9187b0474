/* A growable list of borrowed strings, fit to be an argv. */
#ifndef PI_LIST_H
#define PI_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as { 0 }. Once anything was added, items[count] is NULL. */
struct list {
	const char **items;
	size_t count;
};

void list_add(struct list *list, const char *item);
void list_add_all(struct list *list, const struct list *more);
/* Adds those before the first NULL. */
void list_add_words(struct list *list, const char *const *words);
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* The items with `separator` between them, the caller's to free. */
char *list_join(const struct list *list, const char *separator);
bool list_has(const struct list *list, const char *item);
void list_sort(struct list *list);
void list_release(struct list *list);
/* For a list whose items were allocated for it: frees those too. */
void list_release_with_items(struct list *list);

#endif
