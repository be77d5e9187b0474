/* Messages and content blocks in pi's shapes. Results are new references unless marked. */
#ifndef PI_MESSAGE_H
#define PI_MESSAGE_H

#include "json/json.h"

json_t *message_text_block(struct span text);
/* Steals string. */
json_t *message_text_block_new(json_t *string);
/* A content array of one text block. */
json_t *message_text_content(struct span text);
/* Steals content. */
json_t *message_user_new(json_t *content);
/* A notice is a user message that the agent gives itself, so it is no prompt. Steals content. */
json_t *message_notice_new(const char *source, json_t *content);
/* Whether it is a user message that a person or another program sent, and so no notice. */
bool message_is_prompt(const json_t *message);
/* A message's "from", else the source of a notice, else NULL. */
const char *message_sender(const json_t *message);
/* A user message that has this flag may name a template or skill, which the agent then expands. */
#define MESSAGE_EXPAND "expand"
/* Sets that flag if what was typed starts with a slash, and returns the message. */
json_t *message_mark_typed(json_t *message, struct span typed);
/* The message that answers a toolCall block with a result's content and details. */
json_t *message_tool_result(const json_t *call, const json_t *result, bool is_error);
/* Makes the content of a message or result an array of blocks, from a string or from nothing.
 * False if it is something else. */
bool message_tidy_content(json_t *message);
/* Why a value can't be a message, or NULL if it can. */
const char *message_fault(const json_t *message);
/* The message as a model is to see it: pi's summary, bash and custom roles become user text,
 * and a user message's "from" leads its text. NULL for one that is not for the model. */
json_t *message_for_model(json_t *message);
/* Appends the text of a message or result: its content string, or its text blocks, a line each. */
void message_add_text(struct buf *out, const json_t *message);
/* Appends each message of an array as a line of JSON. Steals the array. */
void message_add_lines_new(struct buf *out, json_t *messages);
/* An array of the message's toolCall blocks. */
json_t *message_calls(const json_t *message);
/* Whether it calls the tool of this name or, with NULL, any. */
bool message_has_call(const json_t *message, const char *name);
/* Whether an assistant message ended in "error" or "aborted". */
bool message_failed(const json_t *message);
/* Zero tokens at no cost. */
json_t *message_empty_usage(void);

/* A new {steering, followUp} with the texts of the items that `pi-queue list` prints. */
json_t *message_describe_queues(const json_t *items);

#endif
