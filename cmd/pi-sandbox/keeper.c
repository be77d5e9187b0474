#define _GNU_SOURCE
#include "keeper.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/platform.h"
#include "base/program.h"
#include "proc/process.h"
#include "proxy.h"
#include "tree.h"

enum { NOT_FOUND = 127, CANNOT_RUN = 126, GROUP_CHECK_MS = 10 };

struct message {
	unsigned char byte;
	struct iovec data;
	struct msghdr header;
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *message_init(struct message *message)
{
	*message = (struct message){ .data = { &message->byte, 1 },
				     .header = { .msg_iov = &message->data,
						 .msg_iovlen = 1,
						 .msg_control = message->room,
						 .msg_controllen = sizeof(message->room) } };
	return (struct cmsghdr *)(void *)message->room;
}

void keeper_send(int socket_fd, int byte, int fd)
{
	struct message message;
	struct cmsghdr *rights = message_init(&message);

	message.byte = (unsigned char)byte;
	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (fd < 0)
		message.header.msg_controllen = 0;
	sendmsg(socket_fd, &message.header, MSG_NOSIGNAL);
}

int keeper_receive(int socket_fd, int *fd)
{
	struct message message;
	const struct cmsghdr *rights = message_init(&message);
	ssize_t count;

	/* A peer that leaves with messages unread causes ECONNRESET once, ahead of its last words.
	 */
	while ((count = recvmsg(socket_fd, &message.header, MSG_CMSG_CLOEXEC)) < 0 &&
	       (errno == EINTR || errno == ECONNRESET))
		;
	if (fd)
		*fd = -1;
	if (fd && count > 0 && message.header.msg_controllen)
		memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
	return count > 0 ? message.byte : -1;
}

static void kill_children(void)
{
	struct list processes = tree_list("/proc", TREE_FOLDERS);
	char *line = xformat("\nPPid:\t%ld\n", (long)getpid());
	struct buf status = { 0 };

	for (size_t i = 0; i < processes.count; i++) {
		pid_t pid = (pid_t)strtol(tree_name(processes.items[i]), NULL, 10);

		buf_clear(&status);
		if (pid > 1 && tree_read_file(xformat("/proc/%ld/status", (long)pid), &status) &&
		    strstr(buf_text(&status), line))
			kill(pid, SIGKILL);
	}
	list_release_with_items(&processes);
}

/* The children of a killed child become ours, so this goes on until there are none. */
void keeper_kill_descendants(void)
{
	for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
		if (reaped)
			continue;
		kill_children();
		waitpid(-1, NULL, 0);
	}
}

static _Noreturn void become_command(const char *const *command, void (*confine)(void))
{
	sigset_t none;

	setpgid(0, 0);
	if (confine)
		confine();
	platform_close_from(KEEPER_FD);
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(command[0], (char *const *)command);
	die(errno == ENOENT ? NOT_FOUND : CANNOT_RUN, "cannot run %s: %s", command[0],
	    strerror(errno));
}

static void wake_up(int signal_number)
{
	(void)signal_number;
}

/* Returns the command's exit status, or -1 if pi-sandbox went first. After an abort, the rest of
 * the command's process group gets time to end too, as it would outside. */
static int watch_command(pid_t command)
{
	const struct timespec a_moment = { .tv_nsec = GROUP_CHECK_MS * 1000000L };
	struct pollfd outside = { .fd = KEEPER_FD, .events = POLLIN };
	int64_t grace_end = 0;
	int result = -1, status;
	sigset_t none;

	sigemptyset(&none);
	for (;;) {
		for (pid_t reaped; (reaped = waitpid(-1, &status, WNOHANG)) > 0;)
			result = reaped == command ? spawn_exit_code(status) : result;
		if (result >= 0 && (clock_monotonic_ms() >= grace_end || kill(-command, 0) < 0))
			return result;
		if (ppoll(&outside, 1, result >= 0 ? &a_moment : NULL, &none) <= 0)
			continue;
		int signal_number = keeper_receive(KEEPER_FD, NULL);
		if (signal_number < 0)
			return -1;
		kill(-command, signal_number);
		if (signal_number != SIGTSTP && signal_number != SIGCONT)
			grace_end = clock_monotonic_ms() + GROUP_GRACE_MS;
	}
}

void keeper_run(const char *const *command, bool wants_proxy, void (*confine)(void))
{
	int listener = wants_proxy ? proxy_listen() : -1, error_fd;
	sigset_t all;

	if (wants_proxy && listener < 0)
		die(EXIT_USAGE, "cannot open the proxy's port: %s", strerror(errno));
	/* The command runs as the same user, and must not be able to trace its keeper. */
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = wake_up }, NULL);
	keeper_send(KEEPER_FD, 0, -1);
	if (keeper_receive(KEEPER_FD, &error_fd) < 0 || dup2(error_fd, STDERR_FILENO) < 0)
		_exit(EXIT_USAGE);
	if (wants_proxy)
		keeper_send(KEEPER_FD, 0, listener);
	platform_close_from(KEEPER_FD + 1);

	pid_t pid = fork();
	if (pid < 0)
		die(EXIT_USAGE, "cannot run %s: %s", command[0], strerror(errno));
	if (pid == 0)
		become_command(command, confine);
	setpgid(pid, pid);
	int status = watch_command(pid);
	keeper_kill_descendants();
	if (status >= 0)
		keeper_send(KEEPER_FD, status, -1);
	_exit(EXIT_OK);
}
