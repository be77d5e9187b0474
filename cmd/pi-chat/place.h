/* The session and the options of a chat, and how they are handed to the programs it runs. */
#ifndef PI_CHAT_PLACE_H
#define PI_CHAT_PLACE_H

#include "agent/resolve.h"
#include "pi/setup.h"
#include "screen.h"
#include "session/path.h"
#include "session/registry.h"
#include "settings/settings.h"
#include "json/json.h"

struct place {
	char *session_path;
	struct session_options session;
	struct registration registration;
	bool is_our_name; /* so the session goes if it stays empty */
	struct settings flags;
	struct resolved setup; /* as of place_refresh(), which also enters its directory */
	char *origin;          /* the directory that the flags were typed in */
	const char *context;
	bool no_stdin, retry, compact, resume;
	struct group helpers; /* of every program but pi-loop */
};

/* Exits on misuse. Returns the operands. */
struct list place_parse(struct place *place, int argc, char **argv);
/* Makes FILE.d. Returns -1 after appending to *error why the session can't be used. */
int place_prepare_session(const char *path, struct buf *error);
/* Takes such a path. pi-queue and pi-ctl then find the session between runs too. */
void place_enter_session(struct place *place, char *path);
/* Appends the messages of --context to the session, or exits. */
void place_add_context(struct place *place);
/* Says if messages wait in the session; else removes it if it is temporary or was never used.
 * With a NULL screen, it says so on stderr. */
void place_leave_session(struct place *place, struct screen *screen);
void place_release(struct place *place);

/* Runs a command, made with WORDS(), on the session. False, with the complaint shown
 * unless screen is NULL, if it failed. */
bool place_run(struct place *place, struct screen *screen, const char *const command[],
	       struct span input, struct buf *output);
/* The same for a command that takes no session. */
bool place_run_words(struct place *place, struct screen *screen, const struct list *words,
		     struct span input, struct buf *output);
/* A new array of the records in *output, which is released. */
json_t *place_parse_records(struct buf *output);
/* A new array of the records that such a command prints; empty if it failed. */
json_t *place_records(struct place *place, struct screen *screen, const char *const command[]);

/* Finds out what a run would now be started with. False, with the reason appended, if it would be
 * refused. */
bool place_refresh(struct place *place, struct buf *error);
/* What pi-llm makes of a model's name (NULL: the one in force), or NULL with its complaint shown.
 */
json_t *place_describe_model(struct place *place, struct screen *screen, const char *model);

#endif
