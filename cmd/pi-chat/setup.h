/* The session and the options of a chat, and how they are handed to the programs it runs. */
#ifndef PI_CHAT_SETUP_H
#define PI_CHAT_SETUP_H

#include "screen.h"
#include "session/path.h"
#include "settings/settings.h"
#include "json/json.h"

struct setup {
	char *session_path;
	struct session_options session;
	struct settings flags;
	const char *context;
	bool no_stdin, retry, compact;
	struct group helpers; /* of every program but pi-loop */
};

/* Exits on misuse. Returns the operands. */
struct list setup_parse(struct setup *setup, int argc, char **argv);
/* Exits if the session can't be used. */
void setup_choose_session(struct setup *setup);
/* Appends the messages of --context to the session, or exits. */
void setup_add_context(struct setup *setup);
/* Says if messages wait in the session; else removes it if it is temporary or was never used. */
void setup_tidy_session(struct setup *setup);
void setup_release(struct setup *setup);

/* Fills an empty list with pi-loop and its options. */
void setup_loop_command(const struct setup *setup, struct list *words);

/* Runs a command, made with WORDS(), on the session. False, with the complaint shown
 * unless screen is NULL, if it failed. */
bool setup_run(struct setup *setup, struct screen *screen, const char *const command[],
	       struct span input, struct buf *output);
/* A new array of the records that such a command prints; empty if it failed. */
json_t *setup_records(struct setup *setup, struct screen *screen, const char *const command[]);
size_t setup_count_queued(struct setup *setup);
/* pi-ctl's state, with what our own flags override. Never NULL. */
json_t *setup_state(struct setup *setup);
/* What pi-llm makes of a model's name (NULL: its default), or NULL with its complaint shown. */
json_t *setup_describe_model(struct setup *setup, struct screen *screen, const char *model);

#endif
