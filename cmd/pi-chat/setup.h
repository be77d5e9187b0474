/* The session and the options of a chat, and how they are handed to the programs it runs. */
#ifndef PI_CHAT_SETUP_H
#define PI_CHAT_SETUP_H

#include "screen.h"
#include "session/path.h"
#include "session/registry.h"
#include "settings/pi_setup.h"
#include "settings/settings.h"
#include "json/json.h"

struct setup {
	char *session_path;
	struct session_options session;
	struct registration registration;
	bool is_our_name; /* so the session goes if it stays empty */
	struct settings flags;
	struct settings in_force; /* as of setup_refresh() */
	struct pi_setup pi;
	const char *context;
	bool no_stdin, retry, compact, resume;
	struct group helpers; /* of every program but pi-loop */
};

/* Exits on misuse. Returns the operands. */
struct list setup_parse(struct setup *setup, int argc, char **argv);
/* Makes FILE.d. Returns -1 after appending to *error why the session can't be used. */
int setup_prepare_session(const char *path, struct buf *error);
/* Takes such a path. pi-queue and pi-ctl then find the session between runs too. */
void setup_enter_session(struct setup *setup, char *path);
/* Appends the messages of --context to the session, or exits. */
void setup_add_context(struct setup *setup);
/* Says if messages wait in the session; else removes it if it is temporary or was never used.
 * With a NULL screen, it says so on stderr. */
void setup_leave_session(struct setup *setup, struct screen *screen);
void setup_release(struct setup *setup);

/* Fills an empty list with pi-loop and its options. */
void setup_loop_command(const struct setup *setup, struct list *words);

/* Runs a command, made with WORDS(), on the session. False, with the complaint shown
 * unless screen is NULL, if it failed. */
bool setup_run(struct setup *setup, struct screen *screen, const char *const command[],
	       struct span input, struct buf *output);
/* The same for a command that takes no session. */
bool setup_run_words(struct setup *setup, struct screen *screen, const struct list *words,
		     struct span input, struct buf *output);
/* A new array of the records in *output, which is released. */
json_t *setup_parse_records(struct buf *output);
/* A new array of the records that such a command prints; empty if it failed. */
json_t *setup_records(struct setup *setup, struct screen *screen, const char *const command[]);
size_t setup_count_queued(struct setup *setup);
/* Finds out what a run would now be started with. */
const struct settings *setup_refresh(struct setup *setup);
/* What pi-llm makes of a model's name (NULL: the one in force), or NULL with its complaint shown.
 */
json_t *setup_describe_model(struct setup *setup, struct screen *screen, const char *model);

#endif
