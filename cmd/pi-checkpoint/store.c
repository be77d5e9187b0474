#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/edit_log.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"

#define DAY_REFS "refs/days/"
/* Names the directory. This file is also the store's lock, and its time is that of the last use. */
#define PLACE_FILE "place"
#define SCANS "scans/"

enum { PIECE_SIZE = 64 * 1024, REPLY_SIZE = 128 };

long store_day_of(int64_t wall_ms)
{
	return (long)(wall_ms / MS_A_DAY);
}

/* A path in the folder that holds all stores. */
static char *shared_path(const char *name)
{
	char *path = dirs_state(xformat("checkpoints/%s", name));

	if (!path)
		die(EXIT_ERROR, "nowhere to keep checkpoints: set HOME or XDG_STATE_HOME");
	return path;
}

static _Noreturn void fail_to_write(const struct store *store)
{
	die(EXIT_ERROR, "cannot write in %s: %s", store->path, strerror(errno));
}

/* Blobs */

static FILE *writer(struct store *store)
{
	if (!store->writer.pid)
		git_pipe_open(
			&store->writer, &store->git,
			WORDS("fast-import", "--quiet", "--depth=0", "--big-file-threshold=1m"));
	return store->writer.requests;
}

static const char *end_blob(struct store *store)
{
	char reply[REPLY_SIZE];

	fputs("\nget-mark :1\n", writer(store));
	git_pipe_ask(&store->writer, reply, sizeof(reply));
	return span_copy((struct span){ reply, ID_LEN });
}

const char *store_add_bytes(struct store *store, struct span bytes)
{
	fprintf(writer(store), "blob\nmark :1\ndata %zu\n", bytes.len);
	fwrite(bytes.data, 1, bytes.len, writer(store));
	return end_blob(store);
}

const char *store_add_file(struct store *store, int fd, uint64_t size)
{
	static char piece[PIECE_SIZE];

	fprintf(writer(store), "blob\nmark :1\ndata %" PRIu64 "\n", size);
	while (size) {
		size_t wanted = size < sizeof(piece) ? (size_t)size : sizeof(piece);
		ssize_t got = read(fd, piece, wanted);

		if (got < 0)
			die(EXIT_ERROR, "cannot read a file to store it: %s", strerror(errno));
		/* The file shrank meanwhile. The next scan sees that, and stores the file again. */
		if (!got)
			memset(piece, 0, wanted);
		else
			wanted = (size_t)got;
		fwrite(piece, 1, wanted, writer(store));
		size -= wanted;
	}
	return end_blob(store);
}

void store_flush(struct store *store)
{
	git_pipe_close(&store->writer);
}

static void keep_blob(struct store *store, const char *id)
{
	if (id)
		fprintf(writer(store), "M 100644 %s %.1s/%s\n", id, id, id + 1);
}

/* A commit keeps the blobs. The name of its ref is new, so no stale lock can be in its way. */
json_t *store_keep(struct store *store, const struct listing *listing)
{
	struct buf text = { 0 };
	uint64_t name;

	listing_write(listing, &text);
	const char *id = store_add_bytes(store, buf_span(&text));
	buf_release(&text);
	platform_random(&name, sizeof(name));
	fprintf(writer(store),
		"commit " DAY_REFS "%ld/%016" PRIx64 "\ncommitter <> 0 +0000\ndata 0\n"
		"M 100644 %s listing\n",
		store_day_of(clock_wall_ms()), name, id);
	for (size_t at = 0; at < listing->count; at++) {
		keep_blob(store, listing->items[at].blob);
		keep_blob(store, listing->items[at].attributes);
	}
	store_flush(store);
	return json_string(id);
}

/* Gives the blob to *bytes or, if that is NULL, to fd. */
static bool read_blob(struct store *store, const char *id, struct buf *bytes, int fd)
{
	static char piece[PIECE_SIZE];
	char reply[REPLY_SIZE] = "";
	int error = 0;

	if (!store->reader.pid)
		git_pipe_open(&store->reader, &store->git, WORDS("cat-file", "--batch"));
	if (strlen(id) == ID_LEN && strspn(id, "0123456789abcdef") == ID_LEN) {
		fprintf(store->reader.requests, "%s\n", id);
		git_pipe_ask(&store->reader, reply, sizeof(reply));
	}
	if (!strstr(reply, " blob "))
		die(EXIT_ERROR, "that snapshot is gone; they are kept for %d days",
		    STORE_KEEPS_DAYS);
	for (uint64_t left = strtoull(strrchr(reply, ' '), NULL, 10); left;) {
		size_t got = fread(piece, 1, left < sizeof(piece) ? (size_t)left : sizeof(piece),
				   store->reader.replies);

		if (!got)
			die(EXIT_ERROR, "a snapshot in %s is damaged", store->path);
		if (bytes)
			buf_add(bytes, (struct span){ piece, got });
		else if (!error && file_write_all(fd, (struct span){ piece, got }) < 0)
			error = errno;
		left -= got;
	}
	getc(store->reader.replies);
	errno = error;
	return !error;
}

void store_read(struct store *store, const char *id, struct buf *bytes)
{
	read_blob(store, id, bytes, -1);
}

bool store_copy(struct store *store, const char *id, int fd)
{
	return read_blob(store, id, NULL, fd);
}

void store_read_listing(struct store *store, const char *id, struct listing *listing)
{
	struct buf text = { 0 };

	store_read(store, id, &text);
	if (!listing_read(listing, buf_span(&text)))
		die(EXIT_ERROR, "a snapshot in %s is damaged", store->path);
}

/* Scans */

void store_save_scan(struct store *store, const char *name, const struct listing *listing)
{
	struct buf text = { 0 };

	store_flush(store);
	listing_write(listing, &text);
	if (file_replace_at(store->scans_fd, name, buf_span(&text), true) < 0)
		fail_to_write(store);
	buf_release(&text);
}

/* The file is never changed in place, so it can be mapped. */
bool store_load_scan(const struct store *store, const char *name, struct listing *listing)
{
	int fd = openat(store->scans_fd, name, O_RDONLY | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	void *text = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;

	file_close(&fd);
	return size >= 0 && text != MAP_FAILED &&
	       listing_read(listing, (struct span){ text, (size_t)size });
}

void store_pin_latest(const struct store *store, const char *name)
{
	if (linkat(store->scans_fd, STORE_LATEST, store->scans_fd, name, 0) < 0)
		fail_to_write(store);
}

void store_drop_scan(const struct store *store, const char *name)
{
	if (!strchr(name, '/'))
		unlinkat(store->scans_fd, name, 0);
}

/* Pruning */

static void keep_blobs_of_scans(struct store *store, long oldest_day)
{
	struct list names = dirs_list(xformat("%s/" SCANS, store->path));
	struct stat status;

	for (size_t i = 0; i < names.count; i++) {
		struct listing listing = { 0 };

		if (fstatat(store->scans_fd, names.items[i], &status, 0) == 0 &&
		    store_day_of((int64_t)status.st_ctime * 1000) >= oldest_day &&
		    store_load_scan(store, names.items[i], &listing))
			store_keep(store, &listing);
		else
			store_drop_scan(store, names.items[i]);
	}
}

static void prune_snapshots(struct store *store, long oldest_day)
{
	struct buf refs = { 0 }, deletions = { 0 };

	git_run(&store->git, WORDS("for-each-ref", "--format=%(refname)", DAY_REFS), NO_SPAN,
		&refs);
	for (struct span rest = buf_span(&refs), ref; span_next_line(&rest, &ref);)
		if (strtol(ref.data + strlen(DAY_REFS), NULL, 10) < oldest_day)
			buf_printf(&deletions, "delete %.*s\n", (int)ref.len, ref.data);
	if (deletions.len) {
		keep_blobs_of_scans(store, oldest_day);
		unlink(xformat("%s/packed-refs.lock", store->path));
		/* If pruning fails, the next day's first snapshot prunes what is left. */
		if (git_try(&store->git, WORDS("update-ref", "--stdin"), buf_span(&deletions), NULL,
			    NULL) &&
		    git_try(&store->git, WORDS("repack", "-a", "-d", "--no-write-bitmap-index"),
			    NO_SPAN, NULL, NULL))
			git_try(&store->git, WORDS("prune"), NO_SPAN, NULL, NULL);
	}
}

/* Removes the stores that were not used since that day, and the shared files of that age. */
static void prune_stores(long oldest_day)
{
	struct list names = dirs_list(shared_path(""));
	struct stat status;

	for (size_t i = 0; i < names.count; i++) {
		char *path = shared_path(names.items[i]);

		if (stat(file_is_folder(path) ? xformat("%s/" PLACE_FILE, path) : path, &status) ==
			    0 &&
		    store_day_of((int64_t)status.st_mtime * 1000) < oldest_day)
			file_remove_tree(path);
	}
}

/* Opening */

static void lock(struct store *store, const char *name, int flags)
{
	*store = (struct store){ .path = shared_path(name), .directory_fd = -1 };
	store->git.git_dir = store->path;
	char *place = xformat("%s/" PLACE_FILE, store->path);

	if (flags & O_CREAT)
		file_make_dirs(store->path, 0700);
	store->lock_fd = open(place, O_RDWR | O_CLOEXEC | flags, 0600);
	if (store->lock_fd < 0 && errno == ENOENT && !(flags & O_CREAT))
		die(EXIT_ERROR, "the snapshots are gone from %s; they are kept for %d days",
		    store->path, STORE_KEEPS_DAYS);
	while (store->lock_fd < 0 || lockf(store->lock_fd, F_LOCK, 0) < 0)
		if (errno != EINTR)
			die(EXIT_ERROR, "cannot lock %s: %s", place, strerror(errno));
}

/* All that git asks of a repository. Unlike `git init`, it leaves no lock behind if killed. */
static void lay_out(struct store *store)
{
	static const char *const folders[] = { "objects", "refs", SCANS };
	int fd = open(store->path, O_RDONLY | O_CLOEXEC);

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (mkdirat(fd, folders[i], 0700) < 0 && errno != EEXIST)
			fail_to_write(store);
	if (faccessat(fd, "HEAD", F_OK, 0) < 0 &&
	    file_replace_at(fd, "HEAD", span_of("ref: refs/heads/none\n"), true) < 0)
		fail_to_write(store);
	store->scans_fd = openat(fd, SCANS, O_RDONLY | O_CLOEXEC);
	file_close(&fd);
}

/* The place is two strings, which together are the directory. Only first-format stores of a
 * repository's subfolder have a second one. */
static struct span place_of(const char *directory)
{
	return (struct span){ xformat("%s%c", directory, '\0'), strlen(directory) + 2 };
}

char *store_name_of(const char *directory)
{
	return xformat("%016" PRIx64, span_hash(place_of(directory)));
}

void store_create(struct store *store, const char *directory)
{
	long today = store_day_of(clock_wall_ms());
	struct stat before;

	lock(store, store_name_of(directory), O_CREAT);
	if (fstat(store->lock_fd, &before) < 0 ||
	    file_write_all(store->lock_fd, place_of(directory)) < 0)
		fail_to_write(store);
	store_enter(store, directory);
	lay_out(store);
	if (!before.st_size || store_day_of((int64_t)before.st_mtime * 1000) != today) {
		prune_snapshots(store, today - STORE_KEEPS_DAYS);
		prune_stores(today - STORE_KEEPS_DAYS);
	}
}

void store_open(struct store *store, const char *name)
{
	struct buf place = { 0 };

	lock(store, name, 0);
	if (file_read_all(store->lock_fd, &place, FILE_SIZE_MAX) < 0 ||
	    strlen(buf_text(&place)) == place.len)
		die(EXIT_ERROR, "%s is damaged; remove it", store->path);
	store->prefix = place.data + strlen(place.data) + 1;
	store_enter(store, path_tidy(xformat("%s/%s", place.data, store->prefix)));
	lay_out(store);
}

void store_enter(struct store *store, const char *directory)
{
	store->directory = directory;
	file_close(&store->directory_fd);
	store->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	git_find(directory);
}

void store_close(struct store *store)
{
	store_flush(store);
	git_pipe_close(&store->reader);
	file_close(&store->lock_fd);
	file_close(&store->scans_fd);
	file_close(&store->directory_fd);
}
