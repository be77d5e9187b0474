/* Allocation that ends the program instead of returning NULL. */
#ifndef PI_ALLOC_H
#define PI_ALLOC_H

#include <stddef.h>

#include "base/compiler.h"

/* The name in the "out of memory" message; program_start() sets it. */
extern const char *alloc_program_name;

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *memory, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
/* Makes room for element `count` in an array. The array starts as NULL, and must be grown by
 * this function alone. */
void *xgrow(void *array, size_t count, size_t element_size) NEVER_NULL;

#endif
