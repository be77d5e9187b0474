/* What is stored about the sign-in to one server, and the ways to a token that need no person.
 * Beside what oauth/token_file.h names, a record has:
 *	authority         the authorization server's metadata, from discovery_find_authority()
 *	client            who we are there, unless the entry says
 *	scope             that the token was asked for
 *	hint, wanted      the resource_metadata and scope that the server's refusals have named
 *	needed            all that was wanted up to the last sign-in
 *	signIn            a random name that changes with each sign-in
 * Functions that take *error wait on the reactor, and append the reason for a failure to it. */
#ifndef PI_MCP_ACCOUNT_H
#define PI_MCP_ACCOUNT_H

#include "config/entry.h"

/* The key of its record, the caller's to free. */
char *account_key(const struct config *config);
/* The "signIn" that is stored now, or ""; the caller's to free. */
char *account_sign_in(const struct config *config);
/* Token editors that remove "wanted" and "needed", and copy them back from an earlier record. */
bool account_forget_scopes(json_t *record, void *unused, struct buf *error);
bool account_restore_scopes(json_t *record, void *before, struct buf *error);
/* Why OAuth is not used for this server, or NULL if it is. */
const char *account_obstacle(const struct config *config);
/* Whether its grant is one for programs. */
bool account_is_unattended(const struct config *config);
/* Adds the words that a space-separated scope lacks. Returns whether there were any. */
bool account_widen_scope(struct buf *scope, const char *more);
/* Sets the record's authority, and the scope to ask it for. */
bool account_discover(const struct config *config, json_t *record, struct buf *error);
/* Asks the record's token endpoint, and stores its answer in the record. Steals fields. */
bool account_ask_for_token(const struct config *config, json_t *record, json_t *fields,
			   struct buf *error);
/* A token_editor whose context is the config. Fails with no reason if a person is needed. */
bool account_renew(json_t *record, void *config, struct buf *error);

/* browser.c: fills in the record through a person's sign-in. */
bool browser_sign_in(const struct config *config, json_t *record, struct buf *error);

/* discovery.c: the authorization server's metadata, with the MCP server's "resource" and
 * "resource_scopes" added, or NULL. `hint` is the resource_metadata that a refusal named, or NULL.
 */
json_t *discovery_find_authority(const struct config *config, const char *hint, struct buf *error);

#endif
