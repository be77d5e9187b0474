#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *alloc_program_name = "pi";

static void *checked(void *memory)
{
	if (!memory) {
		fprintf(stderr, "%s: out of memory\n", alloc_program_name);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size)
{
	return checked(realloc(memory, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

void *xgrow(void *array, size_t count, size_t element_size)
{
	/* The capacity is the next power of two, so it needs no field of its own. */
	if (array && (count & (count - 1)))
		return array;
	return xrealloc(array, (count ? 2 * count : 1) * element_size);
}
