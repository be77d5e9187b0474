#include "oauth/token_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "net/http.h"
#include "oauth/oauth.h"
#include "session/lock.h"

enum { EARLY_MS = 60000, WAIT_MAX_MS = 90000, POLL_MS = 10 };

/* A key may hold a secret, so the file is named by its hash. */
static char *name_of(const char *key, const char *extension)
{
	char *hash = oauth_challenge(key);
	char *name = xformat("token-%s.%s", hash, extension);

	free(hash);
	return name;
}

json_t *token_file_read(const char *key)
{
	char *folder = dirs_state("tokens"), *name = name_of(key, "json");
	char *path = folder ? xformat("%s/%s", folder, name) : NULL;
	json_t *record = json_peek_file(path);

	free(path);
	free(name);
	free(folder);
	return record;
}

/* The lock has a file of its own, since the record's is replaced. It is polled so that a stopped
 * process can't hold the others up for ever. Returns a descriptor, or -1 with errno set. */
static int lock(int folder_fd, const char *key)
{
	char *name = name_of(key, "lock");
	int fd = openat(folder_fd, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	int64_t deadline = clock_monotonic_ms() + WAIT_MAX_MS;

	free(name);
	while (fd >= 0 && lock_try(fd, 0) < 0) {
		if ((errno != EAGAIN && errno != EACCES) || clock_monotonic_ms() > deadline)
			file_close(&fd);
		else
			reactor_wait(clock_monotonic_ms() + POLL_MS);
	}
	return fd;
}

static int store(int folder_fd, const char *key, const json_t *record)
{
	char *name = name_of(key, "json");
	int result = json_object_size(record) ? json_save_at(folder_fd, name, record, true)
					      : unlinkat(folder_fd, name, 0);

	free(name);
	return result;
}

bool token_file_edit(const char *key, token_editor *edit, void *context, struct buf *error)
{
	char *folder = dirs_state("tokens");

	if (!folder) {
		buf_add_text(error,
			     "there is nowhere to store a token; set HOME or XDG_STATE_HOME");
		return false;
	}
	int folder_fd = file_make_dirs(folder, 0700) < 0
				? -1
				: open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int lock_fd = folder_fd < 0 ? -1 : lock(folder_fd, key);
	int failure = lock_fd < 0 ? errno : 0;
	json_t *before = token_file_read(key), *record = json_deep_copy(before);
	bool edited = !failure && edit(record, context, error);

	if (!json_equal(record, before) && store(folder_fd, key, record) < 0)
		failure = errno;
	if (failure)
		buf_printf(error, "cannot store a token in %s: %s", folder, strerror(failure));
	json_decref(before);
	json_decref(record);
	file_close(&lock_fd);
	file_close(&folder_fd);
	free(folder);
	return edited && !failure;
}

static bool replace(json_t *record, void *replacement, struct buf *error)
{
	(void)error;
	json_object_clear(record);
	json_object_update(record, replacement);
	return true;
}

bool token_file_write(const char *key, json_t *record, struct buf *error)
{
	return token_file_edit(key, replace, record, error);
}

bool token_is_fresh(const json_t *record)
{
	return json_get_string(record, "access", NULL) &&
	       clock_wall_ms() < json_get_integer(record, "expires", NEVER);
}

struct renewal {
	const char *rejected;
	token_editor *renew;
	void *context;
	json_t *record; /* as last seen */
	bool locked;
};

static bool is_usable(const struct renewal *renewal)
{
	return token_is_fresh(renewal->record) &&
	       !(renewal->rejected && json_member_is(renewal->record, "access", renewal->rejected));
}

/* Another process may have renewed the token while this one waited for the lock. */
static bool renew_if_needed(json_t *record, void *context, struct buf *error)
{
	struct renewal *renewal = context;

	json_decref(renewal->record);
	renewal->record = json_incref(record);
	renewal->locked = true;
	return is_usable(renewal) || renewal->renew(record, renewal->context, error);
}

json_t *token_file_fresh(const char *key, const char *rejected, token_editor *renew, void *context,
			 struct buf *error)
{
	struct renewal renewal = { rejected, renew, context, token_file_read(key), false };
	size_t error_len = error->len;
	bool usable = is_usable(&renewal) || token_file_edit(key, renew_if_needed, &renewal, error);

	/* With a read-only home, a token can still be had for this process alone. A refresh token
	 * is not spent that way, since the one that replaces it would be lost. */
	if (!usable && !renewal.locked && !json_object_get(renewal.record, "refresh")) {
		buf_set_len(error, error_len);
		usable = renew(renewal.record, context, error);
	}
	if (usable)
		return renewal.record;
	json_decref(renewal.record);
	return NULL;
}

bool token_take_response(json_t *record, const json_t *response, struct buf *error)
{
	const char *access = json_get_string(response, "access_token", "");
	const char *refresh = json_get_string(response, "refresh_token", "");
	const json_t *expires_in = json_object_get(response, "expires_in");
	double seconds = json_is_string(expires_in) ? strtod(json_string_value(expires_in), NULL)
						    : json_number_value(expires_in);
	char *header = xformat("Authorization: Bearer %s", access);
	bool usable = *access && http_header_is_valid(header);

	free(header);
	if (!usable) {
		buf_add_text(error, "the authorization server sent no usable access_token");
		return false;
	}
	json_object_set_new(record, "access", json_string(access));
	if (*refresh)
		json_object_set_new(record, "refresh", json_string(refresh));
	json_object_del(record, "expires");
	if (seconds > 0) {
		int64_t life = clock_ms_of(seconds);
		json_object_set_new(
			record, "expires",
			json_integer(clock_wall_ms() + life - clock_earlier(EARLY_MS, life / 2)));
	}
	return true;
}
