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

static bool start(struct commands *commands, const struct config *config, struct buf *error)
{
	double limit_s = config->timeouts.silence_s;

	commands->deadline = limit_s > 0 ? clock_monotonic_ms() + clock_ms_of(limit_s) : NEVER;
	commands->each = xcalloc(json_array_size(config->commands), sizeof(*commands->each));
	while (commands->count < json_array_size(config->commands)) {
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
			return false;
		}
		command->job->quiet = true;
		command->job->output_max = OUTPUT_MAX;
		sink_end(&command->job->input);
	}
	return true;
}

static enum progress collect(struct command *command, bool is_late, struct buf *error)
{
	enum record_status status = job_collect_ready(command->job, &command->output);

	if (status == RECORD_WAIT && !is_late)
		return COMMANDS_RUNNING;
	if (status == RECORD_END && !command->job->exit_code &&
	    span_trim(buf_span(&command->output)).len)
		return COMMANDS_DONE;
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
	return COMMANDS_FAILED;
}

static void store(const struct command *command, struct config *config)
{
	struct span output = span_trim(buf_span(&command->output));

	json_object_set_new(
		json_object_get(config->values, json_get_string(command->source, "field", "")),
		json_get_string(command->source, "key", ""),
		json_stringn_nocheck(output.data, output.len));
}

enum progress commands_step(struct commands *commands, struct config *config, struct buf *error)
{
	bool has_started = commands->each || start(commands, config, error);
	enum progress worst = has_started ? COMMANDS_DONE : COMMANDS_FAILED;

	for (size_t i = 0; i < commands->count && worst != COMMANDS_FAILED; i++) {
		enum progress own = collect(&commands->each[i],
					    clock_monotonic_ms() >= commands->deadline, error);

		worst = own > worst ? own : worst;
	}
	for (size_t i = 0; i < commands->count && worst == COMMANDS_DONE; i++)
		store(&commands->each[i], config);
	if (worst != COMMANDS_RUNNING)
		commands_release(commands);
	return worst;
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
