#include "proc/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/program.h"

extern char **environ;

enum { SIGNAL_COUNT = 32, REPORT_FD = SPAWN_FD_COUNT };

struct child {
	const struct spawn *how;
	char *path;
	const char **env;
	int report; /* carries errno if the exec fails */
};

/* Each is NAME=VALUE, or a name alone. */
static bool is_same_variable(const char *a, const char *b)
{
	size_t len = strcspn(a, "=");

	return len == strcspn(b, "=") && !strncmp(a, b, len);
}

static const char *last_change(const char *const *changes, const char *variable)
{
	const char *found = NULL;

	for (; changes && *changes; changes++)
		if (is_same_variable(*changes, variable))
			found = *changes;
	return found;
}

void env_set(struct list *changes, const char *name, const char *value)
{
	char *change = value ? xformat("%s=%s", name, value) : xstrdup(name);

	for (size_t i = 0; i < changes->count; i++) {
		if (is_same_variable(changes->items[i], name)) {
			free((char *)changes->items[i]);
			changes->items[i] = change;
			return;
		}
	}
	list_add(changes, change);
}

void env_set_all(struct list *changes, json_t *variables)
{
	const char *name;
	json_t *value;

	json_object_foreach (variables, name, value)
		if (json_is_string(value))
			env_set(changes, name, json_string_value(value));
}

const char *env_get(const char *const *changes, const char *name)
{
	const char *change = last_change(changes, name);

	if (!change)
		return getenv(name);
	return strchr(change, '=') ? strchr(change, '=') + 1 : NULL;
}

/* `pwd` is optional, and replaces our own PWD. */
static struct list child_environment(const char *const *changes, const char *pwd)
{
	struct list env = { 0 };

	for (char **own = environ; own && *own; own++)
		if (!last_change(changes, *own) && !(pwd && is_same_variable(*own, pwd)))
			list_add(&env, *own);
	if (pwd && !last_change(changes, pwd))
		list_add(&env, pwd);
	for (; changes && *changes; changes++)
		if (strchr(*changes, '=') && !last_change(changes + 1, *changes))
			list_add(&env, *changes);
	list_add(&env, NULL); /* so that an empty one has items too */
	return env;
}

/* Searches the child's PATH, which may not be ours. */
static char *find_program(const char *name, const char *dirs)
{
	if (strchr(name, '/'))
		return xstrdup(name);
	dirs = dirs ? dirs : path_search_list();
	return path_next_program(name, &dirs);
}

static int enter_group(const struct spawn *how)
{
	if (!how->new_session)
		return how->group ? setpgid(0, how->group->id) : 0;
	pid_t session = setsid();
	if (session < 0 || (how->terminal && platform_take_terminal(how->terminal) < 0))
		return -1;
	/* The child tells the watcher its id, since the owner may be killed at any moment. */
	if (how->group && write(how->group->owner_pipe.fd, &session, sizeof(session)) < 0)
		return -1;
	return 0;
}

static int arrange_descriptors(const int wanted[SPAWN_FD_COUNT], int *report)
{
	int moved[SPAWN_FD_COUNT + 1];

	/* Low descriptors move up first, so that no dup2() overwrites one still needed. */
	for (int fd = 0; fd <= REPORT_FD; fd++) {
		int from = fd == REPORT_FD ? *report : wanted[fd];
		moved[fd] = from && from <= REPORT_FD ? fcntl(from, F_DUPFD, REPORT_FD + 1) : from;
		if (moved[fd] < 0)
			return -1;
	}
	*report = moved[REPORT_FD];
	close(SPAWN_FD_COUNT - 1);
	for (int fd = 0; fd <= REPORT_FD; fd++)
		if (moved[fd] && dup2(moved[fd], fd) < 0)
			return -1;
	*report = REPORT_FD;
	platform_close_from(REPORT_FD + 1);
	return fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
}

/* May share the parent's memory, so it makes system calls and nothing else. */
static void become_child(void *context)
{
	const struct child *child = context;
	const struct spawn *how = child->how;
	int report = child->report;
	sigset_t none;

	if (enter_group(how) == 0 && arrange_descriptors(how->fds, &report) == 0 &&
	    (!how->cwd || chdir(how->cwd) == 0)) {
		for (int number = 1; number < SIGNAL_COUNT; number++)
			sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		execve(child->path, (char *const *)how->argv, (char *const *)child->env);
	}
	int failure = errno;
	_exit(write(report, &failure, sizeof(failure)) < 0 ? 126 : 127);
}

static pid_t start(struct child *child)
{
	sigset_t all, previous;
	int report[2];

	if (platform_pipe(report) < 0)
		return -1;
	child->report = report[1];
	/* No handler of ours may run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &previous);
	pid_t pid = platform_start_process(become_child, child);
	int failure = errno;
	file_close(&report[1]);
	if (pid > 0 && read(report[0], &failure, sizeof(failure)) > 0) {
		waitpid(pid, NULL, 0);
		pid = -1;
	}
	sigprocmask(SIG_SETMASK, &previous, NULL);
	file_close(&report[0]);
	errno = failure;
	return pid;
}

pid_t spawn(const struct spawn *how)
{
	char *pwd = how->cwd && *how->cwd == '/' ? xformat("PWD=%s", how->cwd) : NULL;
	struct list env = child_environment(how->env, pwd);
	char *path = find_program(how->argv[0], env_get(how->env, "PATH"));
	struct child child = { how, path, env.items, -1 };
	pid_t pid = child.path ? start(&child) : -1;

	if (pid > 0 && how->new_session && how->group)
		how->group->id = pid;
	free(path);
	free(pwd);
	list_release(&env);
	return pid;
}

int spawn_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}
