/* JSON Schema, for the arguments of tool calls. Links PCRE2. */
#ifndef PI_SCHEMA_H
#define PI_SCHEMA_H

#include "json/json.h"

/* Returns the arguments, coerced towards the schema where nothing is lost, as a new reference;
 * the original is left as it is. Otherwise returns NULL and appends to *error a text for the
 * model that names each wrong field and what was received. A NULL schema takes any object. */
json_t *schema_check_arguments(const json_t *schema, const json_t *arguments, struct buf *error);
/* The same, and checks each "format" too. A tool judges those itself, but nothing else would for an
 * answer. */
json_t *schema_check_answer(const json_t *schema, const json_t *arguments, struct buf *error);
/* Checks any value as it is. Appends a line for each thing that is wrong. */
bool schema_fits(const json_t *schema, const json_t *value, struct buf *problems);
/* False, with a text for the model in *error (optional), if a number was too large to be kept. */
bool schema_numbers_are_exact(const json_t *value, struct buf *error);
/* A new reference to the schema in a file, or NULL after appending the file, the line and the fix
 * to *error. */
json_t *schema_read_file(const char *path, struct buf *error);

#endif
