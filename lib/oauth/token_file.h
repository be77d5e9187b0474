/* Stored sign-ins: a private JSON file for each key, in $XDG_STATE_HOME/pi-toolkit/tokens.
 * A key is any text, and should hold the address that the token is for. A record has "access",
 * perhaps "refresh" and "expires" (milliseconds since 1970), and whatever its owner adds.
 * Functions that take *error append the reason for a failure to it. */
#ifndef PI_TOKEN_FILE_H
#define PI_TOKEN_FILE_H

#include "json/json.h"

/* Changes record, and returns whether it succeeded. What it changed is stored either way. */
typedef bool token_editor(json_t *record, void *context, struct buf *error);

/* A new reference; {} if nothing is stored. */
json_t *token_file_read(const char *key);
/* Lets `edit` change the record while other processes wait. An emptied record is deleted. */
bool token_file_edit(const char *key, token_editor *edit, void *context, struct buf *error);
/* Makes record the stored one; NULL deletes it. */
bool token_file_write(const char *key, json_t *record, struct buf *error);
/* The record, as a new reference, with an "access" that has not expired and is not `rejected`
 * (optional); NULL on failure. Of all the processes that find none, one calls `renew`. */
json_t *token_file_fresh(const char *key, const char *rejected, token_editor *renew, void *context,
			 struct buf *error);

bool token_is_fresh(const json_t *record);
/* Copies a token endpoint's response into record. "expires" is set a little early, and the old
 * refresh token stays if no new one came. */
bool token_take_response(json_t *record, const json_t *response, struct buf *error);

#endif
