#include "run/terminal.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool in_foreground(const struct terminal *terminal)
{
	return terminal->fd >= 0 && tcgetpgrp(terminal->fd) == getpgrp();
}

static void lend_to(struct terminal *terminal, pid_t group)
{
	if (!in_foreground(terminal) || halt_is_abort(terminal->halt))
		return;
	tcgetattr(terminal->fd, &terminal->modes);
	terminal->borrower = group;
	terminal->halt->has_terminal = tcsetpgrp(terminal->fd, group) == 0;
}

void terminal_lend(struct terminal *terminal)
{
	lend_to(terminal, terminal->halt->group.id);
}

void terminal_reclaim(struct terminal *terminal)
{
	if (!terminal->halt || !terminal->halt->has_terminal)
		return;
	terminal->halt->has_terminal = false;
	if (tcgetpgrp(terminal->fd) != terminal->borrower)
		return;
	tcsetpgrp(terminal->fd, getpgrp());
	/* A hook that was killed at its prompt may have left echo off. */
	if (halt_is_abort(terminal->halt))
		tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
	/* A pager in our pipeline was stopped if it touched the terminal meanwhile. */
	kill(0, SIGCONT);
}

static void signal_run(const struct terminal *terminal, int signal_number)
{
	group_signal(&terminal->halt->group, signal_number);
	group_signal(&terminal->halt->tool_group, signal_number);
	group_signal(terminal->observers, signal_number);
}

static void suspend(int signal_number, void *context)
{
	struct terminal *terminal = context;
	bool was_lent = terminal->halt->has_terminal;
	struct sigaction ours;

	(void)signal_number;
	signal_run(terminal, SIGTSTP);
	terminal_reclaim(terminal);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	/* A Ctrl-Z that went to the borrower was meant for our whole pipeline. */
	/* With no terminal, as in a sub-agent, the system may discard SIGTSTP. */
	kill(was_lent ? 0 : getpid(), terminal->fd < 0 ? SIGSTOP : SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	if (was_lent)
		lend_to(terminal, terminal->borrower);
	signal_run(terminal, SIGCONT);
}

static bool has_stopped_child(const struct group *group)
{
	siginfo_t child = { 0 };

	return group->id &&
	       waitid(P_PGID, (id_t)group->id, &child, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
	       child.si_pid;
}

static void on_stage_wants_terminal(int signal_number, void *context)
{
	struct terminal *terminal = context;
	const struct halt *halt = terminal->halt;
	const struct group *group =
		has_stopped_child(&halt->tool_group) ? &halt->tool_group : &halt->group;

	if (terminal->fd < 0)
		return;
	if (group->id != terminal->borrower)
		terminal_reclaim(terminal);
	/* Like any background job that needs the terminal, we stop until fg. */
	if (!terminal->halt->has_terminal && !in_foreground(terminal))
		suspend(signal_number, terminal);
	lend_to(terminal, group->id);
	if (!terminal->halt->has_terminal)
		return;
	group_signal(group, SIGCONT);
	/* A tool stage may have asked, and not have stopped yet. Once continued, it asks again. */
	if (group != &halt->tool_group)
		group_signal(&halt->tool_group, SIGCONT);
}

void terminal_open(struct terminal *terminal, struct halt *halt, const struct group *observers)
{
	*terminal = (struct terminal){
		.halt = halt,
		.observers = observers,
		.fd = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC),
	};
	signal(SIGTTOU, SIG_IGN);
	signal(SIGTTIN, SIG_IGN);
	reactor_catch(SIGTSTP, suspend, terminal);
	reactor_catch(GROUP_WANTS_TERMINAL, on_stage_wants_terminal, terminal);
}
