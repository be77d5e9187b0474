#include "config/commands.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "proc/job.h"

enum { OUTPUT_MAX = 64 * 1024 };

struct command {
	const json_t *source; /* {field, key, command} */
	struct group group;
	struct job *job;
	struct buf output;
};

static void start(struct commands *commands, const struct config *config, struct buf *error)
{
	double limit_s = config->timeouts.silence_s;

	commands->deadline = limit_s > 0 ? clock_monotonic_ms() + clock_ms_of(limit_s) : NEVER;
	commands->each = xcalloc(json_array_size(config->commands), sizeof(*commands->each));
	while (commands->count < json_array_size(config->commands) && !error->len) {
		struct command *command = &commands->each[commands->count];

		command->source = json_array_get(config->commands, commands->count++);
		if (group_open(&command->group, 0, false) == 0)
			command->job = job_start(&(struct spawn){
				.argv = WORDS("/bin/sh", "-c",
					      json_get_string(command->source, "command", "")),
				.group = &command->group,
				.new_session = true });
		if (!command->job) {
			buf_printf(error, "could not run a command: %s", strerror(errno));
		} else {
			command->job->quiet = true;
			sink_end(&command->job->input);
		}
	}
}

/* True once it has ended. */
static bool collect(struct command *command, bool is_late, struct buf *error)
{
	enum record_status status = RECORD_WAIT;
	struct span line;

	while (command->output.len <= OUTPUT_MAX &&
	       (status = job_next_line(command->job, &line)) == RECORD_READY)
		buf_printf(&command->output, "%.*s\n", (int)line.len, line.data);
	if (status == RECORD_WAIT && !is_late)
		return false;
	if (status == RECORD_END && !command->job->exit_code &&
	    span_trim(buf_span(&command->output)).len)
		return true;
	buf_printf(error, "has no value for %s: its command ",
		   json_get_string(command->source, "key", ""));
	if (status == RECORD_WAIT)
		buf_add_text(error, "did not end in time; \"timeout\" allows more");
	else if (status != RECORD_END)
		buf_printf(error, "printed over %d KiB", OUTPUT_MAX / 1024);
	else if (command->job->exit_code)
		job_describe_end(command->job, error);
	else
		buf_add_text(error, "printed nothing");
	return true;
}

static void store(const struct command *command, struct config *config)
{
	struct span output = span_trim(buf_span(&command->output));

	json_object_set_new(
		json_object_get(config->values, json_get_string(command->source, "field", "")),
		json_get_string(command->source, "key", ""),
		json_stringn_nocheck(output.data, output.len));
}

bool commands_step(struct commands *commands, struct config *config, struct buf *error)
{
	bool all_ended = true;

	if (!commands->count && json_array_size(config->commands))
		start(commands, config, error);
	for (size_t i = 0; i < commands->count && !error->len; i++)
		all_ended &= collect(&commands->each[i], clock_monotonic_ms() >= commands->deadline,
				     error);
	if (!all_ended && !error->len)
		return false;
	for (size_t i = 0; i < commands->count && !error->len; i++)
		store(&commands->each[i], config);
	commands_release(commands);
	return true;
}

void commands_release(struct commands *commands)
{
	for (struct command *each = commands->each; commands->count--; each++) {
		/* One that ended well may have left an agent behind, as gpg does. */
		if (each->job && each->job->exited && !each->job->exit_code)
			group_disown(&each->group);
		else
			group_kill(&each->group);
		job_free(each->job);
		buf_release(&each->output);
	}
	free(commands->each);
	*commands = (struct commands){ 0 };
}
