#include "oauth/bearer.h"

#include <stdlib.h>

#include "oauth/account.h"
#include "oauth/renewal.h"
#include "oauth/token_file.h"

/* Returns what follows a parameter's value, which is a word or is quoted. */
static const char *read_value(const char *at, struct buf *value)
{
	bool is_quoted = *at == '"';

	for (at += is_quoted; *at && !strchr(is_quoted ? "\"" : ", \t", *at); at++) {
		at += is_quoted && *at == '\\' && at[1];
		buf_add_char(value, *at);
	}
	return at + (is_quoted && *at);
}

/* As in: Basic realm="a", Bearer error=invalid_token, scope="read write" */
static void read_challenges(const char *at, json_t *parameters)
{
	for (bool is_bearer = false; *(at += strspn(at, ", \t"));) {
		char *word = lower_case(span_copy((struct span){ at, strcspn(at, "=, \t") }));
		struct buf value = { 0 };

		at += strlen(word);
		at += strspn(at, " \t");
		if (*at != '=') {
			is_bearer = !strcmp(word, "bearer");
		} else {
			at = read_value(at + 1 + strspn(at + 1, " \t"), &value);
			if (is_bearer)
				json_object_set_new(parameters, word, json_text(buf_span(&value)));
		}
		buf_release(&value);
		free(word);
	}
}

json_t *bearer_parse_challenge(struct span head)
{
	json_t *parameters = json_object();
	struct span line, name, value;

	while (span_next_line(&head, &line)) {
		if (!http_split_header(line, &name, &value) ||
		    name.len != strlen("WWW-Authenticate") ||
		    strncasecmp(name.data, "WWW-Authenticate", name.len) != 0)
			continue;
		char *text = span_copy(value);

		read_challenges(text, parameters);
		free(text);
	}
	return parameters;
}

static bool renew(struct bearer *bearer, const char *rejected, struct buf *error)
{
	json_t *record = renewal_run(bearer->config, rejected, error);

	if (record) {
		json_decref(bearer->record);
		bearer->record = record;
	}
	bearer->has_waited = true;
	return record;
}

/* The stored sign-in is read each time, since --login and --logout may have changed it. A program's
 * token is kept, as there may be nowhere to store it. A token that can't be renewed is still sent:
 * it is called expired a little early. */
const char *bearer_token(struct bearer *bearer, bool may_wait)
{
	if (account_obstacle(bearer->config))
		return NULL;
	if (!account_is_unattended(bearer->config) || !token_is_fresh(bearer->record)) {
		char *key = account_key(bearer->config);
		struct buf ignored = { 0 };

		json_decref(bearer->record);
		bearer->record = token_file_read(key);
		if (json_object_get(bearer->record, "access") && !token_is_fresh(bearer->record) &&
		    may_wait && !bearer->is_closing)
			renew(bearer, NULL, &ignored);
		buf_release(&ignored);
		free(key);
	}
	return json_get_string(bearer->record, "access", NULL);
}

/* For the next sign-in, which another process may make. */
static bool note_challenge(json_t *record, void *challenge, struct buf *error)
{
	struct buf wanted = { 0 };

	(void)error;
	json_object_set(record, "hint", json_object_get(challenge, "resource_metadata"));
	account_widen_scope(&wanted, json_get_string(record, "wanted", NULL));
	if (account_widen_scope(&wanted, json_get_string(challenge, "scope", NULL)))
		json_object_set_new(record, "wanted", json_text(buf_span(&wanted)));
	buf_release(&wanted);
	return true;
}

static bool answer_challenge(struct bearer *bearer, json_t *challenge, const char *token,
			     bool may_renew, struct buf *advice)
{
	char *key = account_key(bearer->config);
	struct buf error = { 0 };

	token_file_edit(key, note_challenge, challenge, &error);
	buf_clear(&error);
	bearer->has_waited = true;
	bool renewed = may_renew && renew(bearer, token, &error);

	if (!renewed && account_is_unattended(bearer->config)) {
		buf_add_text(advice, error.len ? error.data : "check the \"oauth\" of its entry");
	} else if (!renewed) {
		buf_printf(advice, "%s%sto sign in, run: pi-mcp --login%s", buf_text(&error),
			   error.len ? "; " : "", bearer->config->choice);
	}
	/* The next request looks for what a sign-in has stored since. */
	if (!renewed)
		bearer_release(bearer);
	buf_release(&error);
	free(key);
	return renewed;
}

bool bearer_take_refusal(struct bearer *bearer, const struct http_transfer *transfer,
			 const char *token, int earlier, struct buf *advice)
{
	const struct config *config = bearer->config;
	json_t *challenge = bearer_parse_challenge(buf_span(&transfer->head));
	bool lacks_scope = json_member_is(challenge, "error", "insufficient_scope");
	bool suggests_oauth = token || json_object_get(config->entry, "oauth") ||
			      http_header(transfer, "WWW-Authenticate").data;
	bool renewed = false;

	if (!account_obstacle(config) && !bearer->is_closing && suggests_oauth &&
	    (transfer->status == 401 || lacks_scope))
		renewed = answer_challenge(bearer, challenge, token,
					   earlier < 1 + account_is_unattended(config) &&
						   (!lacks_scope || account_is_unattended(config)),
					   advice);
	else if (!token)
		buf_add_text(advice, "check the Authorization header");
	json_decref(challenge);
	return renewed;
}

void bearer_release(struct bearer *bearer)
{
	json_decref(bearer->record);
	bearer->record = NULL;
}
