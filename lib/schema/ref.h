/* References within a schema. A program that uses only this needs no PCRE2. */
#ifndef PI_SCHEMA_REF_H
#define PI_SCHEMA_REF_H

#include "json/json.h"

/* What the "$ref" in schema, such as "#/$defs/item", leads to within root. Borrowed, or NULL. */
const json_t *schema_follow_ref(const json_t *root, const json_t *schema);

#endif
