/* Finds the tools that best fit a plain description of a task. */
#ifndef PI_LOOP_RANKING_H
#define PI_LOOP_RANKING_H

#include "json/json.h"

/* A new array of at most `most` of the definitions, the best first. One that shares no word with
 * the query is left out. */
json_t *ranking_best(const json_t *definitions, const char *query, size_t most);

#endif
