#include "unchanged.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "look.h"

enum { THREADS_MAX = 8, BATCH_SIZE = 256 };

static const struct item *items;
static atomic_bool *flags;
static atomic_long unclaimed; /* no thread has taken the items before this one */
static atomic_long reached;   /* the item that the scan last asked about */
static pthread_t threads[THREADS_MAX];
static int thread_count, directory_fd;

static void *check_items(void *unused)
{
	struct stat status;

	for (long end; (end = atomic_fetch_sub(&unclaimed, BATCH_SIZE)) > reached + BATCH_SIZE;)
		for (long at = end - BATCH_SIZE; at < end; at++)
			flags[at] = fstatat(directory_fd, items[at].path, &status,
					    AT_SYMLINK_NOFOLLOW) == 0 &&
				    file_stamp(&status) == items[at].stamp &&
				    !look_is_at_output(&status);
	return unused;
}

void unchanged_begin(const struct store *store, const struct listing *known)
{
	long wanted = known->count > BATCH_SIZE ? sysconf(_SC_NPROCESSORS_ONLN) - 1 : 0;

	items = known->items;
	flags = xcalloc(known->count + 1, sizeof(*flags));
	unclaimed = (long)known->count;
	reached = 0;
	directory_fd = store->directory_fd;
	while (thread_count < wanted && thread_count < THREADS_MAX &&
	       pthread_create(&threads[thread_count], NULL, check_items, NULL) == 0)
		thread_count++;
}

bool unchanged_includes(const struct item *item)
{
	atomic_store_explicit(&reached, item - items, memory_order_relaxed);
	return flags[item - items];
}

void unchanged_end(void)
{
	unclaimed = 0;
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
}
