#include "base/list.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/buf.h"

void list_add(struct list *list, const char *item)
{
	list->items = xgrow(list->items, list->count + 1, sizeof(*list->items));
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

void list_add_all(struct list *list, const struct list *more)
{
	for (size_t i = 0; i < more->count; i++)
		list_add(list, more->items[i]);
}

void list_add_words(struct list *list, const char *const *words)
{
	while (*words)
		list_add(list, *words++);
}

char *list_join(const struct list *list, const char *separator)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < list->count; i++)
		buf_printf(&text, "%s%s", i ? separator : "", list->items[i]);
	return buf_detach(&text);
}

bool list_has(const struct list *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], item))
			return true;
	return false;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void list_sort(struct list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), by_name);
}

void list_release(struct list *list)
{
	free(list->items);
	*list = (struct list){ 0 };
}

void list_release_with_items(struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free((char *)list->items[i]);
	list_release(list);
}
