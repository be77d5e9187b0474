#include "login.h"

#include <stdlib.h>

#include "oauth/account.h"
#include "oauth/browser.h"
#include "oauth/token_file.h"
#include "proc/reactor.h"

enum { SIGN_INS_MAX = 3 };

/* A refusal leaves what the server wants in the stored record. */
static bool reach(struct server *server)
{
	peer_drop(&server->peer, NO_SPAN);
	server->state = SERVER_DOWN;
	server_prepare(server);
	for (server_step(server); server_is_preparing(server); server_step(server))
		reactor_wait(server_deadline(server));
	return server->state == SERVER_READY;
}

/* The stored record changes only on success, and is not locked while a person is waited for. */
static bool sign_in(struct config *config, const char *key, struct buf *error)
{
	json_t *record = token_file_read(key);
	bool signed_in = (account_is_unattended(config) ? account_renew(record, config, error)
							: browser_sign_in(config, record, error)) &&
			 token_file_write(key, record, error);

	json_decref(record);
	return signed_in;
}

static bool wants_more_scope(const char *key)
{
	json_t *record = token_file_read(key);
	struct buf scope = { 0 };

	account_widen_scope(&scope, json_get_string(record, "scope", NULL));
	bool wants = account_widen_scope(&scope, json_get_string(record, "wanted", NULL));
	buf_release(&scope);
	json_decref(record);
	return wants;
}

int login(struct server *server)
{
	struct config *config = &server->config;
	struct buf error = { 0 };

	if (account_obstacle(config))
		die(EXIT_USAGE, "cannot sign in to %s: %s", config->label,
		    account_obstacle(config));
	char *key = account_key(config);
	bool works = false, signed_in = true;

	reach(server);
	/* last_id stays 0 if a "!COMMAND" of the entry failed, and then no sign-in can help. */
	for (int count = 0; server->peer.last_id && !works && count < SIGN_INS_MAX; count++) {
		if ((count && !wants_more_scope(key)) ||
		    !(signed_in = sign_in(config, key, &error)))
			break;
		works = reach(server);
	}
	if (works)
		complain("signed in to %s", config->label);
	else if (!signed_in)
		complain("cannot sign in to %s: %s", config->label, error.data);
	else
		complain("%s %s", config->label, buf_text(&server->peer.down_reason));
	buf_release(&error);
	free(key);
	return works ? EXIT_OK : EXIT_ERROR;
}

int logout(const struct server *server)
{
	if (!server->config.url)
		die(EXIT_USAGE, "%s has no sign-in: it is not reached over HTTP",
		    server->config.label);
	char *key = account_key(&server->config);
	json_t *record = token_file_read(key);
	struct buf error = { 0 };

	if (!token_file_write(key, NULL, &error))
		die(EXIT_ERROR, "%s", error.data);
	complain(json_object_get(record, "access") ? "signed out of %s"
						   : "there was no sign-in to %s",
		 server->config.label);
	json_decref(record);
	free(key);
	return EXIT_OK;
}
