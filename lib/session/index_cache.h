/* FILE.d/index: where the transcript of a compacted session begins, and what the lines before that
 * add up to. It is only a cache, and holds for one exact state of the file. */
#ifndef PI_SESSION_INDEX_CACHE_H
#define PI_SESSION_INDEX_CACHE_H

#include "session/session.h"

/* A number that any write to the file changes; 0 if there is no file. */
uint64_t index_cache_stamp(int fd);
/* A new reference; NULL if the cache is missing or is not for session->stamp. */
json_t *index_cache_load(const struct session *session);
/* Call after reading the entries from the cache's "offset" on. */
void index_cache_restore(struct session *session, const json_t *cache);
/* Does nothing if there is little to skip, or if another program has written to the file. */
void index_cache_save(const struct session *session);

#endif
