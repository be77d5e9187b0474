#define _GNU_SOURCE
#include "landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "environment.h"
#include "keeper.h"
#include "metadata.h"
#include "proc/reactor.h"
#include "session/private.h"
#include "tree.h"

/* From linux/landlock.h, which may be older than the kernel. Version 6 confines signals. */
enum { VERSION_NEEDED = 6, ASK_VERSION = 1, RULE_PATH_BENEATH = 1, SCOPE_SOCKETS_AND_SIGNALS = 3 };
enum {
	MAY_EXECUTE = 1 << 0,
	MAY_WRITE_FILE = 1 << 1,
	MAY_READ_FILE = 1 << 2,
	MAY_LIST = 1 << 3,
	MAY_MAKE_DEVICES = 1 << 6 | 1 << 11,
	MAY_TRUNCATE = 1 << 14,
	MAY_ANYTHING = (1 << 16) - 1,
	MAY_READ = MAY_EXECUTE | MAY_READ_FILE | MAY_LIST,
	MAY_WRITE = MAY_ANYTHING & ~MAY_MAKE_DEVICES,
	FILE_RIGHTS = MAY_EXECUTE | MAY_WRITE_FILE | MAY_READ_FILE | MAY_TRUNCATE,
};

struct ruleset_attributes {
	uint64_t files, network, scopes;
};

struct __attribute__((packed)) path_rule {
	uint64_t rights;
	int32_t fd;
};

/* Ways to other processes, or to the kernel's keys, that need neither a file nor a socket. Then
 * ways to change a file's metadata that metadata.c does not check. Programs manage without those,
 * as on a kernel or a file system that lacks them. */
static const char forbidden_calls[] =
	"io_uring_setup keyctl add_key request_key shmget shmat shmctl msgget msgsnd msgrcv "
	"msgctl semget semop semtimedop semctl mq_open mq_unlink "
	"utime utimes futimesat utimensat_time64 chown32 lchown32 fchown32";
static const char attribute_calls[] =
	"setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr";
/* By number, as libseccomp may be older: fchmodat2, setxattrat, removexattrat and file_setattr. */
static const int newer_calls[] = { 452, 463, 466, 469 };

static const struct sandbox *the_box;
static int ruleset = -1;

static _Noreturn void fail(const char *what)
{
	die(EXIT_USAGE, "Landlock can't make the sandbox: %s: %s", what, strerror(errno));
}

static void allow(const char *path, uint64_t rights)
{
	struct path_rule rule = { file_is_folder(path) ? rights : rights & FILE_RIGHTS,
				  open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) };

	if (rule.fd >= 0 &&
	    (syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0) < 0 ||
	     close(rule.fd) < 0))
		fail(path);
}

static bool is_closed(const struct place *place)
{
	return place->access == HIDDEN || place->access == PRIVATE;
}

/* A closed place strictly below the path, or NULL. */
static const struct place *closed_below(const struct view *view, const char *path)
{
	FOR_EACH_PLACE (place, view)
		if (is_closed(place) && path_is_within(place->path, path) &&
		    strcmp(place->path, path) != 0)
			return place;
	return NULL;
}

/* A rule covers all that lies below it. So a folder that holds a secret is opened entry by entry.
 */
static void allow_reading(const struct view *view, const char *path)
{
	if (!closed_below(view, path)) {
		allow(path, MAY_READ);
		return;
	}
	struct list entries = tree_list(path, TREE_FILES | TREE_FOLDERS);
	allow(path, MAY_LIST);
	for (size_t i = 0; i < entries.count; i++)
		if (!view_has_place(view, entries.items[i]))
			allow_reading(view, entries.items[i]);
}

static void allow_place(const struct sandbox *box, const struct place *place)
{
	const struct place *around = view_around(&box->view, place);
	const struct place *closed = closed_below(&box->view, place->path);

	if (place->access == CACHE && sandbox_has_network(box))
		return;
	if (place->access == WRITE && closed)
		die(EXIT_USAGE,
		    "Landlock can't hide %s, since tools may write %s; keep it outside the project",
		    closed->path, place->path);
	if (place->access == WRITE)
		allow(place->path, box->is_trial ? MAY_READ : MAY_WRITE);
	else if (place->access == READ || place->access == CACHE || place->access == OWN_PROC)
		allow_reading(&box->view, place->source);
	/* HOME has another path here, and toolchains look for their files below it. */
	if (around && around->access == PRIVATE && around->path == box->home && !is_closed(place))
		sandbox_make_way(around, place, place->source);
}

static void make_ruleset(const struct sandbox *box)
{
	const struct ruleset_attributes handled = { MAY_ANYTHING, 0, SCOPE_SOCKETS_AND_SIGNALS };

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION) < VERSION_NEEDED)
		die(EXIT_USAGE,
		    "bubblewrap can't work here, and this kernel's Landlock is missing or too old; "
		    "the sandbox needs version %d, as in Linux 6.12",
		    VERSION_NEEDED);
	if ((ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0)) < 0)
		fail("its rules");
	FOR_EACH_PLACE (place, &box->view)
		allow_place(box, place);
	allow(sandbox_private(box, PRIVATE_HOME), MAY_WRITE);
	allow(sandbox_private(box, PRIVATE_TMP), MAY_WRITE);
	for (const char *const *name = WORDS("null", "zero", "full", "random", "urandom"); *name;
	     name++)
		allow(xformat("/dev/%s", *name), FILE_RIGHTS);
}

static bool forbid(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
	return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), call, 1, condition) == 0;
}

static bool forbid_all(scmp_filter_ctx filter, const char *names, unsigned error)
{
	for (const char *const *name = words_of(names); *name; name++)
		if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(error),
				     seccomp_syscall_resolve_name(*name), 0) != 0)
			return false;
	return true;
}

/* Landlock does not confine named sockets, so there are none, even with a network. A pair of
 * datagram sockets could send to one. */
static bool load_filter(bool network)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	bool good = filter && forbid(filter, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));

	for (unsigned family = 0; good && family <= AF_NETLINK; family++)
		if (!network || (family != AF_INET && family != AF_INET6 && family != AF_NETLINK))
			good = forbid(filter, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, family, 0));
	for (size_t i = 0; good && i < COUNT_OF(newer_calls); i++)
		good = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), newer_calls[i], 0) == 0;
	good = good && forbid_all(filter, forbidden_calls, ENOSYS) &&

	       forbid_all(filter, attribute_calls, EOPNOTSUPP) && metadata_add_rules(filter) &&
	       forbid(filter, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0)) &&
	       forbid(filter, SCMP_SYS(socketpair),
		      SCMP_A1(SCMP_CMP_MASKED_EQ, SOCK_DGRAM, SOCK_DGRAM)) &&
	       forbid(filter, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_NE, 0, 0)) &&
	       forbid(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI)) &&
	       seccomp_load(filter) == 0;
	if (good)
		keeper_send(KEEPER_FD, 0, seccomp_notify_fd(filter));
	return good;
}

static bool drop_capabilities(bool overrides_owner)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct now[2], kept[2] = { 0 };

	if (overrides_owner && syscall(SYS_capget, &header, now) == 0)
		kept->effective = kept->permitted = now->permitted & 1U << CAP_DAC_OVERRIDE;
	return syscall(SYS_capset, &header, kept) == 0;
}

static void confine(void)
{
	const struct sandbox *box = the_box;

	make_ruleset(box);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    !drop_capabilities(box->overrides_owner) ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) < 0 || !load_filter(box->network))
		fail("confining the command");
}

int landlock_start(const struct sandbox *box, const struct list *command)
{
	int ends[2];

	the_box = box;
	struct list environment = environment_make(box, sandbox_private(box, PRIVATE_HOME),
						   sandbox_private(box, PRIVATE_TMP));
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid < 0)
		fail("starting");
	if (pid == 0) {
		reactor_reset();
		setsid();
		close(ends[0]);
		dup2(ends[1], KEEPER_FD);
		environ = (char **)environment.items;
		keeper_run(command->items, false, confine);
	}
	close(ends[1]);
	if (keeper_receive(ends[0], NULL) < 0)
		fail("starting");
	return ends[0];
}
