#include "proc/group.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"

static pid_t owner;

static void relay_to_owner(int signal_number, siginfo_t *info, void *context)
{
	(void)context;
	/* Only the terminal's signals: the owner knows of those that it sent to the group. */
	if (info->si_code != SI_USER && getppid() == owner)
		kill(owner, signal_number == SIGTTIN || signal_number == SIGTTOU
				    ? GROUP_WANTS_TERMINAL
				    : signal_number);
}

/* The pi-watch process. Every signal stays blocked in it, but for those that it relays. */
static _Noreturn void run_watcher(const struct group *group, int owner_pipe)
{
	static const int relayed[] = { SIGINT, SIGTSTP, SIGTTIN, SIGTTOU };
	struct sigaction action = { .sa_sigaction = relay_to_owner,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	pid_t target = group->id ? group->id : getpid();
	sigset_t blocked;

	setpgid(0, group->home);
	platform_name_process("pi-watch");
	dup2(owner_pipe, STDIN_FILENO);
	platform_close_from(STDOUT_FILENO);
	sigfillset(&blocked);
	for (size_t i = 0; group->relay && i < COUNT_OF(relayed); i++) {
		sigaction(relayed[i], &action, NULL);
		sigdelset(&blocked, relayed[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);

	/* A child that founds a session writes its id here before it runs anything. */
	for (pid_t founded; read(STDIN_FILENO, &founded, sizeof(founded)) == sizeof(founded);)
		target = founded;
	poll(NULL, 0, group->linger_ms);
	kill(-target, SIGKILL);
	_exit(0);
}

static int start_watcher(struct group *group)
{
	sigset_t all, previous;
	int owner_pipe[2];

	if (platform_pipe(owner_pipe) < 0)
		return -1;
	owner = getpid();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &previous);
	pid_t watcher = fork();
	if (watcher == 0)
		run_watcher(group, owner_pipe[0]);
	sigprocmask(SIG_SETMASK, &previous, NULL);
	file_close(&owner_pipe[0]);
	if (watcher < 0) {
		file_close(&owner_pipe[1]);
		return -1;
	}
	setpgid(watcher, group->home);
	group->watcher = watcher;
	group->owner_pipe.fd = owner_pipe[1];
	return 0;
}

static void reap(pid_t watcher)
{
	while (waitpid(watcher, NULL, 0) < 0 && errno == EINTR)
		;
}

/* The dead watcher is reaped last: as a zombie it keeps the group alive for the new one to join. */
static void replace_watcher(struct watch *owner_pipe, short revents)
{
	struct group *group = CONTAINER_OF(owner_pipe, struct group, owner_pipe);
	pid_t dead = group->watcher;

	(void)revents;
	file_close(&owner_pipe->fd);
	if (start_watcher(group) == 0)
		reap(dead);
}

int group_open(struct group *group, int linger_ms, bool relay)
{
	*group = (struct group){ .owner_pipe = { .fd = -1, .ready = replace_watcher },
				 .linger_ms = linger_ms,
				 .relay = relay };
	if (start_watcher(group) < 0)
		return -1;
	group->id = group->home = group->watcher;
	reactor_add(&group->owner_pipe);
	return 0;
}

void group_signal(const struct group *group, int signal_number)
{
	if (group->id > 0)
		kill(-group->id, signal_number);
}

void group_let_go(struct group *group)
{
	group->id = group->home;
	file_write_all(group->owner_pipe.fd,
		       (struct span){ (const char *)&group->id, sizeof(group->id) });
}

void group_kill(struct group *group)
{
	group_signal(group, SIGKILL);
	group_disown(group);
}

void group_disown(struct group *group)
{
	if (group->watcher <= 0)
		return;
	kill(group->watcher, SIGKILL);
	reap(group->watcher);
	reactor_remove(&group->owner_pipe);
	file_close(&group->owner_pipe.fd);
	group->id = group->watcher = 0;
}
