/* Linked into every program by `make coverage`. gcov saves its counts in exit(), and this saves
 * them where a process ends in another way: by _exit(), SIGTERM, or a SIGKILL of its own. */
#include <signal.h>
#include <unistd.h>

void __gcov_dump(void);
void __gcov_reset(void);
_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);
int __real_kill(pid_t pid, int number);
int __wrap_kill(pid_t pid, int number);

/* A child that has not yet run exec shares its parent's counts, which must go on counting. */
static void save_counts(void)
{
	__gcov_dump();
	__gcov_reset();
}

void __wrap__exit(int status)
{
	save_counts();
	__real__exit(status);
}

int __wrap_kill(pid_t pid, int number)
{
	if (number == SIGKILL && (pid == 0 || pid == getpid() || pid == -getpgrp()))
		save_counts();
	return __real_kill(pid, number);
}

static void save_and_end(int number)
{
	save_counts();
	signal(number, SIG_DFL);
	raise(number);
}

__attribute__((constructor)) static void catch_termination(void)
{
	struct sigaction action;

	if (sigaction(SIGTERM, NULL, &action) < 0 || action.sa_handler != SIG_DFL)
		return;
	action.sa_handler = save_and_end;
	sigaction(SIGTERM, &action, NULL);
}
