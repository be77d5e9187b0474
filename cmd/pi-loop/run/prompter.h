/* The agent's side of the prompt stage, which makes the system prompt and expands "/name
 * arguments". */
#ifndef PI_LOOP_PROMPTER_H
#define PI_LOOP_PROMPTER_H

#include "guard/sandbox.h"
#include "proc/stage.h"
#include "settings/settings.h"

struct prompter {
	struct stage_host *host;
	const struct settings *settings;
	const struct sandbox *sandbox;
	struct stage stage;
};

/* Optional: has it read the files while the other stages load. */
void prompter_warm_up(struct prompter *prompter);
/* Appends the system prompt for a model with these tools, an array of names, which it steals. */
bool prompter_build_new(struct prompter *prompter, json_t *tools, struct buf *out,
			struct buf *error);
/* Appends what typed text stands for, which is mostly itself. */
bool prompter_expand(struct prompter *prompter, struct span typed, struct buf *out,
		     struct buf *error);
/* Expands, in place, a message that message_mark_typed() has marked. */
bool prompter_expand_message(struct prompter *prompter, json_t *message, struct buf *error);
void prompter_dismiss(struct prompter *prompter);

#endif
