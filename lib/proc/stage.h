/* A stage: a command that answers requests. It is started for each request and sees end of input
 * after it, or, if resident, is kept and started again only when it has died. */
#ifndef PI_STAGE_H
#define PI_STAGE_H

#include "base/list.h"
#include "proc/job.h"

#define STAGE_RESIDENT "resident:"
/* A command from a profile starts with this, the profile's folder and a newline. So the folder
 * stays with a command that is passed on to another program as a flag. */
#define STAGE_PROFILE "profile:"
#define PROFILE_DIR_VARIABLE "PI_PROFILE_DIR"

struct stage;

/* What the stages of one program share. */
struct stage_host {
	struct group *group; /* NULL: the program's own */
	struct list *env;    /* optional: see env_set(); a change reaches the next stage to start */
	const char *cwd;     /* optional: their working directory */
	void (*on_start)(const struct stage *stage, struct job *job); /* optional */
	bool cancelled;       /* once set, no stage starts and no wait goes on */
	char unanswered[400]; /* names a user's stage that owed a reply at the cancel, if one did */
};

struct stage {
	const char *name; /* "llm stage", "before-tool hook"; NULL if there is no such stage */
	const char *command;
	bool resident;
	bool trust_reply; /* a reply stands whatever the exit status; never so for a hook */
	bool prints_text; /* resident, with a line of text for a reply, which stage_ask() returns as
			     a string */
	bool is_users;    /* a command that a user wrote, and may have got wrong */
	bool is_confined; /* it runs in the sandbox */
	bool may_be_slow; /* so it is not named on stderr when its reply takes ten seconds */
	struct stage_host *host;
	struct group *group; /* optional: in place of the host's */
	struct list argv;
	struct list env;         /* this stage's own variables, over the host's: see env_set() */
	int fds[SPAWN_FD_COUNT]; /* as job_start() takes them */
	char *own_path;
	struct job *job; /* the resident process */
	bool answered;   /* it has been asked before */
	/* Optional: takes records that the stage sends unasked, and returns true for those. */
	bool (*take_notice)(struct span record, void *context);
	void *notice_context;
};

/* A user's "COMMAND" or "resident:COMMAND", for /bin/sh. A command of one word is looked up on
 * PATH, then beside this program. Strings are borrowed. A NULL command leaves the stage absent. */
void stage_init(struct stage *stage, struct stage_host *host, const char *name,
		const char *command);
/* One of our own programs, started directly. Add its arguments to stage->argv. */
void stage_init_toolkit(struct stage *stage, struct stage_host *host, const char *name,
			const char *program, bool resident);
/* Gives the stage the folder of a command that came from a profile, and returns the command alone.
 */
const char *stage_take_profile(struct stage *stage, const char *command);
/* Starts a resident stage ahead of its first request, which will report any failure. */
void stage_warm_up(struct stage *stage);
/* As stage_release(), but a resident process gets end of input and is left to
 * job_await_abandoned(). */
void stage_dismiss(struct stage *stage);
void stage_release(struct stage *stage);

/* One exchange is: begin, write the request to job->input, send, read with job_next(), finish.
 * stage_begin() returns NULL after appending the reason to *error. */
struct job *stage_begin(struct stage *stage, struct buf *error);
void stage_send(const struct stage *stage, struct job *job);
/* Whether a resident stage has printed a record since its last reply. That record would be taken
 * for the next reply, so this ends the stage, and appends the reason to *error. */
bool stage_reject_extra_reply(struct stage *stage, struct buf *error);
/* reactor_wait() while a reply is owed. After ten seconds it names a user's stage on stderr, once.
 * *late starts as 0 for each request. */
void stage_wait(const struct stage *stage, int64_t *late, int64_t deadline);
/* Says in host->unanswered that the stage still owed a reply. */
void stage_note_unanswered(const struct stage *stage, struct stage_host *host);
/* Lets go of job. A resident one is kept only if it `behaved`, so is ready for another request. */
void stage_finish(struct stage *stage, struct job *job, bool behaved);
/* Whether a resident job that exited with no reply may have died before the request came, so it
 * can be sent again. Not if it read the request and then exited with a failing status. */
bool stage_may_resend(const struct stage *stage, const struct job *job);
/* Appends "the NAME (COMMAND) ". */
void stage_add_name(const struct stage *stage, struct buf *error);
/* Appends why an exchange failed, given job_next()'s last status, naming the stage. */
void stage_describe_failure(const struct stage *stage, const struct job *job,
			    enum record_status status, struct buf *error);

/* A whole exchange, for a stage that answers with one record or, unless resident, with nothing
 * (taken as {}). Returns a new reference, or NULL with the reason appended to *error. */
json_t *stage_ask(struct stage *stage, struct span request, struct buf *error);
json_t *stage_ask_new(struct stage *stage, json_t *request, struct buf *error);
/* A whole exchange, for a stage that is not resident and prints text: appends that to *output.
 * Returns false with the reason appended to *error. */
bool stage_collect(struct stage *stage, struct span input, struct buf *output, struct buf *error);
/* stage_ask() in two halves, so that several stages can work at once. The job may be NULL. */
struct job *stage_post(struct stage *stage, struct span request, struct buf *error);
json_t *stage_await(struct stage *stage, struct job *job, struct span request, struct buf *error);

#endif
