/* Messages and content blocks in pi's shapes. Results are new references unless marked. */
#ifndef PI_MESSAGE_H
#define PI_MESSAGE_H

#include "json.h"

json_t *message_text_block(struct span text);
/* A content array of one text block. */
json_t *message_text_content(struct span text);
/* Steals content. */
json_t *message_user_new(json_t *content);
/* Appends the text of a message or result: its content string, or its text blocks, a line each. */
void message_add_text(struct buf *out, const json_t *message);
/* Whether an assistant message ended in "error" or "aborted". */
bool message_failed(const json_t *message);
/* Zero tokens at no cost. */
json_t *message_empty_usage(void);

#endif
