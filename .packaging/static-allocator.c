/* For the static build: how soon mimalloc gives freed memory back to the system. */
#include <mimalloc.h>

/* Longer than a turn takes, so that the next turn still finds the buffers of the last one. With
 * mimalloc's own 25 ms, which each free extends, a busy agent would never give any back. */
enum { KEEP_FREED_MS = 4 };

__attribute__((constructor)) static void give_memory_back_soon(void)
{
	mi_option_set_default(mi_option_decommit_delay, KEEP_FREED_MS);
	mi_option_set_default(mi_option_decommit_extend_delay, 0);
}
