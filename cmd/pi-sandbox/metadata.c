#define _GNU_SOURCE
#include "metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/reactor.h"
#include "session/private.h"
#include "tree.h"

#define OWN_PROC_PREFIX "/proc/self/"

/* Each letter is an argument: a Descriptor, a Path, the Mode, an Owner or group, the Times, or
 * Flags. */
static const struct call {
	int number;
	const char *arguments;
	int flags;
} calls[] = {
	{ SCMP_SYS(chmod), "PM", 0 },
	{ SCMP_SYS(fchmod), "DM", 0 },
	{ SCMP_SYS(fchmodat), "DPM", 0 },
	{ SCMP_SYS(chown), "POO", 0 },
	{ SCMP_SYS(lchown), "POO", AT_SYMLINK_NOFOLLOW },
	{ SCMP_SYS(fchown), "DOO", 0 },
	{ SCMP_SYS(fchownat), "DPOOF", 0 },
	{ SCMP_SYS(utimensat), "DPTF", 0 },
};

static struct list writable; /* the folders, by their real paths */

bool metadata_add_rules(scmp_filter_ctx filter)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (seccomp_rule_add(filter, SCMP_ACT_NOTIFY, calls[i].number, 0) != 0)
			return false;
	return true;
}

/* The first argument with that letter, or NULL. */
static const __u64 *argument(const struct call *call, const struct seccomp_notif *request,
			     char letter)
{
	const char *found = strchr(call->arguments, letter);

	return found ? &request->data.args[found - call->arguments] : NULL;
}

/* It may read less, where the caller's memory ends. */
static bool read_memory(const struct seccomp_notif *request, __u64 address, void *bytes,
			size_t size)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", request->pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool was_read = fd >= 0 && pread(fd, bytes, size, (off_t)address) > 0;

	file_close(&fd);
	return was_read;
}

/* Opens the file that the caller means, by way of its descriptors or its working directory. */
static int open_target(const struct call *call, const struct seccomp_notif *request)
{
	const __u64 *fd = argument(call, request, 'D'), *address = argument(call, request, 'P'),
		    *flags = argument(call, request, 'F');
	char name[PATH_MAX + 1] = "", path[PATH_MAX + 64];

	if (address && *address && !read_memory(request, *address, name, PATH_MAX))
		return -1;
	if (span_starts_with(span_of(name), OWN_PROC_PREFIX))
		snprintf(path, sizeof(path), "/proc/%u/%s", request->pid,
			 name + strlen(OWN_PROC_PREFIX));
	else if (*name == '/')
		snprintf(path, sizeof(path), "%s", name);
	else if (fd && (int)*fd != AT_FDCWD)
		snprintf(path, sizeof(path), "/proc/%u/fd/%d%s%s", request->pid, (int)*fd,
			 *name ? "/" : "", name);
	else if (*name)
		snprintf(path, sizeof(path), "/proc/%u/cwd/%s", request->pid, name);
	else
		*path = '\0';
	bool follows = !*name || !((flags ? (int)*flags : call->flags) & AT_SYMLINK_NOFOLLOW);

	return open(path, O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW));
}

/* The file is checked and changed through one descriptor, so it cannot be swapped between. */
static int change(const struct call *call, const struct seccomp_notif *request, int target)
{
	const __u64 *mode = argument(call, request, 'M'), *owner = argument(call, request, 'O'),
		    *address = argument(call, request, 'T');
	char link[32], real[PATH_MAX + 1] = "";
	struct timespec times[2] = { 0 };

	snprintf(link, sizeof(link), OWN_PROC_PREFIX "fd/%d", target);
	if (readlink(link, real, PATH_MAX) < 0 || !tree_is_within(real, &writable)) {
		errno = EACCES;
		return -1;
	}
	if (mode)
		return chmod(link, (mode_t)*mode);
	if (owner)
		return fchownat(target, "", (uid_t)owner[0], (gid_t)owner[1], AT_EMPTY_PATH);
	bool has_times = address && *address;
	if (has_times && !read_memory(request, *address, times, sizeof(times)))
		return -1;
	return utimensat(target, "", has_times ? times : NULL, AT_EMPTY_PATH);
}

/* Not ioctl(), because C libraries differ in the type of its request. */
static bool ask_kernel(int listener, unsigned long request, void *record)
{
	return syscall(SYS_ioctl, listener, request, record) == 0;
}

static void answer(struct watch *listener, short revents)
{
	struct seccomp_notif request = { 0 };
	const struct call *call = calls;

	listener->paused = !(revents & POLLIN);
	if (listener->paused || !ask_kernel(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &request))
		return;
	while (call->number != request.data.nr)
		call++;
	int target = open_target(call, &request);
	int error = target < 0 || change(call, &request, target) < 0 ? errno : 0;

	ask_kernel(listener->fd, SECCOMP_IOCTL_NOTIF_SEND,
		   &(struct seccomp_notif_resp){ .id = request.id, .error = -error });
	file_close(&target);
}

void metadata_serve(const struct sandbox *box, int listener)
{
	static struct watch watch = { .events = POLLIN, .ready = answer };

	if (!box->is_trial)
		list_add_all(&writable, &box->writable);
	list_add_words(&writable, WORDS(sandbox_private(box, PRIVATE_HOME),
					sandbox_private(box, PRIVATE_TMP)));
	watch.fd = listener;
	reactor_add(&watch);
}
