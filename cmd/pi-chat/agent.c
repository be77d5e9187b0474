#include "agent.h"

#include <errno.h>
#include <signal.h>

#include "base/utf8.h"
#include "proc/toolkit_command.h"
#include "json/scan.h"

static void show_error(struct agent *agent, struct buf *error)
{
	screen_note(agent->screen, NOTE_ERROR, buf_span(error));
	buf_release(error);
}

void agent_start(struct agent *agent)
{
	const char *const argv[] = { "pi-queue", "serve", "--notify", "--session",
				     agent->place->session_path };
	const struct list words = { (const char **)argv, COUNT_OF(argv) };
	struct buf error = { 0 };

	agent->seen_queue = false;
	agent->watcher = toolkit_command_start(
		&words, (struct spawn){ .group = &agent->place->helpers }, &error);
	if (!agent->watcher)
		show_error(agent, &error);
}

/* By ending its input, so that it spools a line that it has half read. */
static void stop_watching(struct agent *agent)
{
	job_abandon(agent->watcher);
	job_await_abandoned(&(int64_t){ clock_monotonic_ms() + GROUP_GRACE_MS });
	agent->watcher = NULL;
}

static void forget_run(struct run *run)
{
	buf_release(&run->prompt);
	buf_release(&run->error);
	*run = (struct run){ 0 };
}

/* pi-loop leads a session whose terminal we hold, so however we end, it gets SIGHUP. */
static struct job *spawn_loop(struct agent *agent, const struct list *words, struct buf *error)
{
	struct question *question = &agent->question;

	if (question_open_terminal(question) < 0) {
		buf_printf(error, "cannot open a pseudo-terminal: %s", strerror(errno));
		return NULL;
	}
	struct spawn how = { .new_session = true, .terminal = question->terminal };
	return toolkit_command_start(words, how, error);
}

/* `prompt` is messages, a line each, or empty. */
static void start_loop(struct agent *agent, const char *const more[], struct span prompt)
{
	struct list words = { 0 };
	struct buf error = { 0 };

	place_loop_command(agent->place, &words);
	list_add(&words, prompt.len ? "--prompt-json" : "--no-stdin");
	list_add_words(&words, more);
	stop_watching(agent);
	forget_run(&agent->run);
	agent->work = spawn_loop(agent, &words, &error);
	list_release(&words);
	if (!agent->work) {
		show_error(agent, &error);
		question_close_terminal(&agent->question, agent->screen);
		return;
	}
	buf_add(&agent->run.prompt, prompt);
	buf_add(&agent->work->input.pending, prompt);
	sink_end(&agent->work->input);
}

void agent_retry(struct agent *agent)
{
	start_loop(agent, WORDS("--retry"), NO_SPAN);
}

void agent_compact(struct agent *agent, const char *focus)
{
	start_loop(agent, WORDS("--compact", "--", focus), NO_SPAN);
}

static bool push(struct agent *agent, struct span messages, bool later)
{
	return place_run(
		agent->place, agent->screen,
		WORDS("pi-queue", "push", "--json", "--quiet", later ? "--follow-up" : NULL),
		messages, NULL);
}

static void take_queued(struct agent *agent, struct buf *prompt)
{
	json_t *items = place_records(agent->place, agent->screen, WORDS("pi-queue", "clear"));

	for (size_t i = 0; i < json_array_size(items); i++) {
		json_add(prompt, json_object_get(json_array_get(items, i), "message"));
		buf_add_char(prompt, '\n');
	}
	json_decref(items);
}

static void run_for_queue(struct agent *agent)
{
	struct buf prompt = { 0 };

	/* Another queue stage may never look where these messages are. */
	if (settings_count(&agent->place->flags, "queue-cmd"))
		take_queued(agent, &prompt);
	start_loop(agent, WORDS("--"), buf_span(&prompt));
	agent->run.from_queue = true;
	if (!agent->work && prompt.len)
		push(agent, buf_span(&prompt), false);
	buf_release(&prompt);
}

bool agent_say(struct agent *agent, const json_t *message, bool later)
{
	struct buf line = { 0 };
	bool taken = true;

	json_add(&line, message);
	if (agent->work) {
		taken = push(agent, buf_span(&line), later);
		agent->run.typed_after_abort = agent->run.aborted;
	} else {
		start_loop(agent, WORDS("--"), buf_span(&line));
	}
	buf_release(&line);
	return taken;
}

void agent_release_held(struct agent *agent)
{
	if (!agent->work && agent->held)
		run_for_queue(agent);
}

static void signal_work(const struct agent *agent, int signal_number)
{
	if (agent->work && !agent->work->exited)
		kill(agent->work->pid, signal_number);
}

/* SIGTSTP does not stop the leader of a session. */
void agent_suspend(struct agent *agent)
{
	signal_work(agent, SIGSTOP);
}

void agent_resume(struct agent *agent)
{
	signal_work(agent, SIGCONT);
}

void agent_abort(struct agent *agent)
{
	agent->run.aborted = true;
	agent->run.typed_after_abort = false;
	signal_work(agent, SIGINT);
}

static void note_error(struct run *run, struct span holder)
{
	struct buf text = { 0 };

	scan_add_string(&text, scan_member(holder, "errorMessage"));
	buf_clear(&run->error);
	utf8_add_printable(&run->error, span_trim(buf_span(&text)));
	buf_release(&text);
}

static void take_event(struct agent *agent, struct span event)
{
	struct span type = scan_member(event, "type");
	struct run *run = &agent->run;

	screen_event(agent->screen, event);
	if (scan_string_is(type, "message_update") || scan_string_is(type, "queue_update"))
		return;
	if (!scan_string_is(type, "tool_execution_start"))
		question_overtake(&agent->question, agent->screen);
	if (scan_string_is(type, "message_end")) {
		struct span message = scan_member(event, "message");
		struct span role = scan_member(message, "role");

		run->took_message |=
			!scan_string_is(role, "assistant") && !scan_string_is(role, "toolResult");
		note_error(run, message);
		status_count(agent->status, scan_member(message, "usage"),
			     scan_string_is(role, "assistant"));
	} else if (scan_string_is(type, "compaction_end")) {
		note_error(run, event);
	}
	run->settled |= scan_string_is(type, "agent_settled");
}

/* Shows whole lines of a job's stderr. pi-loop's own wait for its end, when it is known whether
 * they are errors, and whether an event has said the same. */
static void relay_complaints(struct agent *agent, struct job *job, bool ended)
{
	static const char own[] = "pi-loop: ";
	struct span rest = buf_span(&job->stderr_tail);
	struct span line;

	while ((ended || (memchr(rest.data, '\n', rest.len) && !span_starts_with(rest, own))) &&
	       span_next_line(&rest, &line))
		if (!span_starts_with(line, own) ||
		    !span_equal(span_from(line, strlen(own)), buf_span(&agent->run.error)))
			screen_note(agent->screen, ended && job->exit_code ? NOTE_ERROR : NOTE_INFO,
				    line);
	buf_drop_front(&job->stderr_tail, job->stderr_tail.len - rest.len);
}

/* True once the work has ended. */
static bool follow_work(struct agent *agent)
{
	enum record_status status = RECORD_WAIT;
	struct span event;

	while (!screen_is_behind(agent->screen) &&
	       (status = job_next(agent->work, &event)) != RECORD_WAIT && status != RECORD_END)
		if (status == RECORD_READY)
			take_event(agent, event);
	question_show(&agent->question, agent->screen);
	relay_complaints(agent, agent->work, status == RECORD_END);
	return status == RECORD_END;
}

/* Returns its exit status. */
static int close_work(struct agent *agent)
{
	int status = agent->work->exit_code;

	if (agent->work->signalled && status != EXIT_SIGNAL_BASE + SIGINT)
		screen_notef(agent->screen, NOTE_ERROR, "pi-loop was killed by signal %d",
			     status - EXIT_SIGNAL_BASE);
	question_close_terminal(&agent->question, agent->screen);
	if (!agent->run.settled)
		screen_event(agent->screen, span_of("{\"type\":\"agent_settled\"}"));
	job_free(agent->work);
	agent->work = NULL;
	return status;
}

static void hold_queue(struct agent *agent)
{
	agent->held = place_count_queued(agent->place);
	if (agent->held)
		screen_notef(agent->screen, NOTE_INFO,
			     "Enter sends what is queued; /queue clear drops it.");
}

static void keep_refused_prompt(struct agent *agent, int status)
{
	if (status == EXIT_BUSY || agent->run.from_queue)
		push(agent, buf_span(&agent->run.prompt), false);
	if (status == EXIT_BUSY)
		screen_notef(agent->screen, NOTE_INFO, "Your message was queued for that run.");
	else if (!agent->run.from_queue)
		screen_notef(agent->screen, NOTE_INFO, "Your message was not sent; Up recalls it.");
}

static void end_run(struct agent *agent)
{
	const struct run *run = &agent->run;
	int status = close_work(agent);

	if (run->prompt.len && !run->took_message)
		keep_refused_prompt(agent, status);
	status_refresh(agent->status, agent->place, NULL);
	agent->held = 0;
	/* Otherwise the same messages would start the same run again, for ever. */
	if (!run->typed_after_abort && (status || (run->from_queue && !run->took_message)))
		hold_queue(agent);
	agent_start(agent);
}

static bool is_new_message(struct agent *agent, struct span update)
{
	json_t *queues = json_parse(update, NULL);
	size_t count = json_array_size(json_object_get(queues, "steering")) +
		       json_array_size(json_object_get(queues, "followUp"));
	/* The first update only says what was there; a later one, that something has changed. */
	bool is_new = count > agent->held || (count && count == agent->held && agent->seen_queue);

	json_decref(queues);
	agent->seen_queue = true;
	agent->held = count;
	return is_new;
}

static void follow_watcher(struct agent *agent)
{
	enum record_status status;
	struct span update;

	while ((status = job_next(agent->watcher, &update)) == RECORD_READY) {
		if (is_new_message(agent, update)) {
			run_for_queue(agent);
			return;
		}
		screen_event(agent->screen, update);
	}
	relay_complaints(agent, agent->watcher, status == RECORD_END);
	if (status == RECORD_END)
		stop_watching(agent);
}

void agent_attend(struct agent *agent)
{
	if (agent->work && follow_work(agent))
		end_run(agent);
	if (agent->watcher)
		follow_watcher(agent);
}

void agent_stop(struct agent *agent)
{
	int64_t deadline = clock_monotonic_ms() + 3 * GROUP_GRACE_MS;

	stop_watching(agent);
	if (agent->work) {
		agent_abort(agent);
		while (!follow_work(agent) && clock_monotonic_ms() < deadline) {
			screen_draw(agent->screen,
				    (struct prompt){ span_of(""), span_of(""), NULL, 0 }, NO_SPAN);
			reactor_wait(deadline);
		}
		close_work(agent);
	}
	forget_run(&agent->run);
}
