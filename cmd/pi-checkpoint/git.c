#include "git.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "base/platform.h"
#include "base/program.h"
#include "proc/job.h"

extern char **environ;

static char *program;

void git_find(const char *project)
{
	if (!(program = path_find_program_outside("git", WORDS(project))))
		die(EXIT_ERROR,
		    "checkpoints need the program git; install it, or use --no-checkpoint");
}

static void set_variables(const struct git *git, struct list *env)
{
	for (char **variable = environ; *variable; variable++) {
		struct span name = { *variable, strcspn(*variable, "=") };

		if (span_starts_with(name, "GIT_") &&
		    !(git->work_tree && span_starts_with(name, "GIT_CONFIG_")))
			list_add(env, span_copy(name));
	}
	env_set(env, "GIT_DIR", git->git_dir);
	env_set(env, "GIT_WORK_TREE", git->work_tree);
	env_set(env, "GIT_INDEX_FILE", git->index);
	env_set(env, "GIT_ALLOW_PROTOCOL", "none"); /* a partial clone would fetch */
	if (!git->work_tree) {
		env_set(env, "GIT_CONFIG_GLOBAL", "/dev/null");
		env_set(env, "GIT_CONFIG_NOSYSTEM", "1");
	}
}

static struct spawn describe(const struct git *git, const char *const *words)
{
	struct list argv = { 0 }, env = { 0 };

	list_add_words(&argv, WORDS(program, "-c", "core.fsmonitor=false", "-c",
				    "core.hooksPath=/dev/null"));
	if (!git->work_tree)
		list_add_words(&argv, WORDS("-c", "core.fsync=objects,reference", "-c",
					    "core.fsyncMethod=batch", "-c", "core.compression=1",
					    "-c", "core.protectNTFS=false"));
	list_add_words(&argv, words);
	set_variables(git, &env);
	return (struct spawn){ .argv = argv.items,
			       .env = env.items,
			       .cwd = git->work_tree ? git->work_tree : git->git_dir };
}

bool git_try(const struct git *git, const char *const *words, struct span input, struct buf *output,
	     struct buf *error)
{
	const struct spawn how = describe(git, words);
	struct job *job = job_start(&how);
	bool succeeded = false;

	if (job) {
		job->quiet = true;
		job->output_max = SIZE_MAX / 2;
		succeeded = job_collect(job, input, output, NULL) == RECORD_END && !job->exit_code;
	}
	if (!succeeded && error) {
		buf_add_text(error, "git ");
		if (job)
			job_describe_end(job, error);
		else
			buf_printf(error, "could not start: %s", strerror(errno));
	}
	job_free(job);
	return succeeded;
}

void git_run(const struct git *git, const char *const *words, struct span input, struct buf *output)
{
	struct buf error = { 0 };

	if (!git_try(git, words, input, output, &error))
		die(EXIT_ERROR, "in %s, %s", git->git_dir, error.data);
}

void git_pipe_open(struct git_pipe *pipe, const struct git *git, const char *const *words)
{
	struct spawn how = describe(git, words);
	int requests[2], replies[2];

	if (platform_pipe(requests) < 0 || platform_pipe(replies) < 0)
		die(EXIT_ERROR, "cannot start git: %s", strerror(errno));
	how.fds[0] = requests[0];
	how.fds[1] = replies[1];
	if ((pipe->pid = spawn(&how)) < 0 || !(pipe->requests = fdopen(requests[1], "w")) ||
	    !(pipe->replies = fdopen(replies[0], "r")))
		die(EXIT_ERROR, "cannot start git: %s", strerror(errno));
	close(requests[0]);
	close(replies[1]);
}

static _Noreturn void report_failure(void)
{
	die(EXIT_ERROR, "git could not read or write the snapshots; is the disk full?");
}

void git_pipe_ask(struct git_pipe *pipe, char *line, int size)
{
	if (fflush(pipe->requests) != 0 || !fgets(line, size, pipe->replies))
		report_failure();
}

void git_pipe_close(struct git_pipe *pipe)
{
	int status;

	if (!pipe->pid)
		return;
	bool sent = fclose(pipe->requests) == 0;
	fclose(pipe->replies);
	while (waitpid(pipe->pid, &status, 0) < 0)
		if (errno != EINTR)
			report_failure();
	if (!sent || status)
		report_failure();
	*pipe = (struct git_pipe){ 0 };
}

void strings_add(struct buf *strings, const char *lead, const char *string)
{
	buf_add_text(strings, lead);
	buf_add(strings, (struct span){ string, strlen(string) + 1 });
}
