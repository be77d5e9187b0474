#include "proc/reactor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"

enum { SIGNAL_COUNT = 32, NAP_MS = 20 };

static struct {
	struct watch **watches; /* removal leaves a NULL, so that indexes hold during dispatch */
	struct pollfd *polled;
	size_t *polled_watch; /* for each of polled, its index in watches */
	size_t count;
	int signal_pipe[2];
	struct watch signal_watch;
	struct {
		bool caught;
		void (*run)(int, void *);
		void *context;
	} handlers[SIGNAL_COUNT];
} reactor = { .signal_pipe = { -1, -1 } };

void reactor_add(struct watch *watch)
{
	reactor.watches = xgrow(reactor.watches, reactor.count, sizeof(*reactor.watches));
	reactor.polled = xgrow(reactor.polled, reactor.count, sizeof(*reactor.polled));
	reactor.polled_watch = xgrow(reactor.polled_watch, reactor.count, sizeof(size_t));
	reactor.watches[reactor.count++] = watch;
}

void reactor_remove(struct watch *watch)
{
	for (size_t i = 0; i < reactor.count; i++)
		if (reactor.watches[i] == watch)
			reactor.watches[i] = NULL;
}

static void note_signal(int signal_number)
{
	int saved = errno;
	char byte = (char)signal_number;

	if (write(reactor.signal_pipe[1], &byte, 1) < 0)
		errno = saved;
}

static void run_handlers(struct watch *watch, short revents)
{
	unsigned char numbers[64];
	ssize_t count = read(watch->fd, numbers, sizeof(numbers));

	(void)revents;
	for (ssize_t i = 0; i < count; i++)
		if (reactor.handlers[numbers[i]].run)
			reactor.handlers[numbers[i]].run(numbers[i],
							 reactor.handlers[numbers[i]].context);
}

static int open_signal_pipe(void)
{
	if (platform_pipe(reactor.signal_pipe) < 0)
		return -1;
	fcntl(reactor.signal_pipe[0], F_SETFL, O_NONBLOCK);
	fcntl(reactor.signal_pipe[1], F_SETFL, O_NONBLOCK);
	reactor.signal_watch = (struct watch){ .fd = reactor.signal_pipe[0],
					       .events = POLLIN,
					       .ready = run_handlers };
	reactor_add(&reactor.signal_watch);
	return 0;
}

int reactor_catch(int signal_number, void (*handler)(int, void *), void *context)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	sigset_t one;

	if (reactor.signal_pipe[0] < 0 && open_signal_pipe() < 0)
		return -1;
	reactor.handlers[signal_number].run = handler;
	reactor.handlers[signal_number].context = context;
	if (reactor.handlers[signal_number].caught)
		return 0;
	reactor.handlers[signal_number].caught = true;
	sigaction(signal_number, &action, NULL);
	sigemptyset(&one);
	sigaddset(&one, signal_number);
	return sigprocmask(SIG_UNBLOCK, &one, NULL);
}

bool reactor_has_signal(void)
{
	return poll(&(struct pollfd){ reactor.signal_pipe[0], POLLIN, 0 }, 1, 0) > 0;
}

static int timeout_until(int64_t deadline)
{
	int64_t left = clock_earlier(deadline - clock_monotonic_ms(), INT_MAX);
	return deadline == NEVER ? -1 : left < 0 ? 0 : (int)left;
}

/* Leaves out closed descriptors: poll() refuses more entries than the limit on open files. */
static size_t gather_polled(void)
{
	size_t kept = 0, count = 0;

	for (size_t i = 0; i < reactor.count; i++) {
		struct watch *watch = reactor.watches[i];
		if (!watch)
			continue;
		if (!watch->paused && watch->fd >= 0) {
			reactor.polled[count] = (struct pollfd){ watch->fd, watch->events, 0 };
			reactor.polled_watch[count++] = kept;
		}
		reactor.watches[kept++] = watch;
	}
	reactor.count = kept;
	return count;
}

/* poll() fails as a whole without memory, or once the limit on open files is below the number of
 * watches. Signals and input must still be heard then, and without spinning. */
static int poll_one_by_one(size_t count, int64_t deadline)
{
	int ready = 0;

	for (size_t i = 0; i < count; i++) {
		reactor.polled[i].revents = 0;
		ready += poll(&reactor.polled[i], 1, 0) > 0;
	}
	if (!ready)
		poll(NULL, 0,
		     timeout_until(clock_earlier(deadline, clock_monotonic_ms() + NAP_MS)));
	return ready;
}

void reactor_wait(int64_t deadline)
{
	for (size_t i = 0; i < reactor.count; i++) {
		struct watch *watch = reactor.watches[i];
		if (watch && watch->flush && watch->flush(watch))
			deadline = 0;
		if (!watch || !watch->alarm)
			continue;
		deadline = clock_earlier(deadline, watch->alarm);
		if (clock_monotonic_ms() >= watch->alarm)
			watch->alarm = 0;
	}
	size_t count = gather_polled();
	int ready = poll(reactor.polled, count, timeout_until(deadline));
	if (ready < 0 && errno == EINTR)
		ready = poll(reactor.polled, count, 0);
	if (ready < 0 && errno != EINTR)
		ready = poll_one_by_one(count, deadline);
	for (size_t i = 0; ready > 0 && i < count; i++) {
		size_t index = reactor.polled_watch[i];
		if (index < reactor.count && reactor.watches[index] && reactor.polled[i].revents)
			reactor.watches[index]->ready(reactor.watches[index],
						      reactor.polled[i].revents);
	}
}

void reactor_release_signals(void)
{
	for (int number = 1; number < SIGNAL_COUNT; number++) {
		if (reactor.handlers[number].caught)
			signal(number, SIG_DFL);
		reactor.handlers[number].caught = false;
	}
	reactor_remove(&reactor.signal_watch);
	file_close(&reactor.signal_pipe[0]);
	file_close(&reactor.signal_pipe[1]);
}

void reactor_reset(void)
{
	reactor_release_signals();
	reactor.count = 0;
}
