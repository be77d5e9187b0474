/* The private git repository that holds a directory's snapshots. An open store is locked. Each
 * function exits with status 1 if it fails. */
#ifndef PI_CHECKPOINT_STORE_H
#define PI_CHECKPOINT_STORE_H

#include "git.h"
#include "listing.h"

enum { STORE_KEEPS_DAYS = 30 };

/* The listing of the latest scan, which spares the next scan from reading unchanged files. */
#define STORE_LATEST "latest"

struct store {
	char *path;
	const char *directory; /* the project's */
	char *prefix;          /* what the paths of a first-format snapshot start with */
	struct git git;
	int lock_fd, directory_fd, scans_fd;
	struct git_pipe writer, reader;
};

/* The name of a directory's store. */
char *store_name_of(const char *directory);
/* Opens a directory's store, and makes it if there is none. Also prunes, once a day. */
void store_create(struct store *store, const char *directory);
void store_open(struct store *store, const char *name);
/* From now on, relative paths start at this directory. */
void store_enter(struct store *store, const char *directory);
void store_close(struct store *store);

/* Each stores a blob and gives its id. The blob is on disk after store_flush(). */
const char *store_add_bytes(struct store *store, struct span bytes);
const char *store_add_file(struct store *store, int fd, uint64_t size);
void store_flush(struct store *store);
/* Stores a listing, and keeps it and its blobs for STORE_KEEPS_DAYS. Returns the listing's id. */
json_t *store_keep(struct store *store, const struct listing *listing);

/* Appends a blob to *bytes. Exits if the blob has been pruned. */
void store_read(struct store *store, const char *id, struct buf *bytes);
void store_read_listing(struct store *store, const char *id, struct listing *listing);
/* Writes a blob to fd. False, with errno set, if the write fails. */
bool store_copy(struct store *store, const char *id, int fd);

/* Listings that are files in the store, each with a name. Their blobs are never pruned. */
void store_save_scan(struct store *store, const char *name, const struct listing *listing);
bool store_load_scan(const struct store *store, const char *name, struct listing *listing);
/* Gives the latest scan a second name, under which later scans do not replace it. */
void store_pin_latest(const struct store *store, const char *name);
void store_drop_scan(const struct store *store, const char *name);

long store_day_of(int64_t wall_ms);

#endif
