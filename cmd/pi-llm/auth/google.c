/* Google's application default credentials. A user's and a service account's are exchanged for a
 * token here; every other kind is left to gcloud. */
#include <stdlib.h>
#include <unistd.h>

#include "auth/method.h"
#include "base/dirs.h"
#include "models/config.h"
#include "net/url.h"
#include "oauth/oauth.h"
#include "oauth/token_file.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define TOKEN_COMMAND "gcloud auth application-default print-access-token"
#define FILE_NAME "application_default_credentials.json"
#define ADVICE                                                                                     \
	"export GOOGLE_CLOUD_API_KEY or GOOGLE_APPLICATION_CREDENTIALS, or run 'gcloud auth "      \
	"application-default login'"

/* gcloud does not say how long its token lasts. */
enum { JWT_LIFE_S = 3600, COMMAND_TOKEN_LIFE_S = 240 };

/* The token in use, and the credentials that it was made from, as text. */
static json_t *token;
static struct buf token_source;
static bool was_reused, was_refused;

struct renewal {
	json_t *file; /* empty if there is none */
	bool transient;
};

/* NULL if none is named and the usual one is not there. */
static char *file_path(void)
{
	const char *named = config_variable("google-vertex", "GOOGLE_APPLICATION_CREDENTIALS");
	const char *folder = environment_setting("CLOUDSDK_CONFIG");

	if (named)
		return dirs_expand(named);
	char *path = folder ? dirs_join(span_of(folder), FILE_NAME)
			    : dirs_home(".config/gcloud/" FILE_NAME);
	if (path && access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

static enum presence presence(void)
{
	char *path = file_path();
	enum presence found = path ? OFFERED : ABSENT;

	free(path);
	return found;
}

/* Each returns a form, or NULL if the file lacks a member of it. */

static json_t *user_grant(const json_t *file)
{
	return json_pack("{s:s, s:s, s:s, s:s}", "grant_type", "refresh_token", "client_id",
			 json_get_string(file, "client_id", NULL), "client_secret",
			 json_get_string(file, "client_secret", NULL), "refresh_token",
			 json_get_string(file, "refresh_token", NULL));
}

static json_t *service_account_grant(const json_t *file)
{
	json_int_t now = clock_wall_ms() / 1000;
	json_t *claims = json_pack("{s:s, s:s, s:s, s:I, s:I}", "iss",
				   json_get_string(file, "client_email", NULL), "scope",
				   "https://www.googleapis.com/auth/cloud-platform", "aud",
				   TOKEN_URL, "iat", now, "exp", now + JWT_LIFE_S);
	char *jwt = claims ? oauth_sign_jwt_new(claims, json_get_string(file, "private_key", ""),
						json_get_string(file, "private_key_id", NULL))
			   : NULL;
	json_t *form = json_pack("{s:s, s:s}", "grant_type",
				 "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion", jwt);
	free(jwt);
	return form;
}

static json_t *ask_server(struct renewal *renewal, bool is_user, struct buf *error)
{
	struct oauth_request request = {
		.url = json_get_string(renewal->file, "token_uri", TOKEN_URL),
		.fields =
			is_user ? user_grant(renewal->file) : service_account_grant(renewal->file),
	};
	json_t *response = request.fields ? oauth_ask(&request, error) : NULL;

	if (!request.fields)
		buf_printf(error, "the credentials file needs %s",
			   is_user ? "client_id, client_secret and refresh_token"
				   : "client_email, and a private_key in PEM form");
	renewal->transient = request.transient;
	json_decref(request.fields);
	return response;
}

static json_t *ask_gcloud(struct buf *error)
{
	struct buf line = { 0 };
	json_t *response = NULL;

	if (hook_run_cloud_command(TOKEN_COMMAND, TOKEN_COMMAND, "google-vertex", &line, error))
		response = json_pack("{s:o, s:i}", "access_token",
				     json_text(span_trim(buf_span(&line))), "expires_in",
				     COMMAND_TOKEN_LIFE_S);
	buf_release(&line);
	return response;
}

static bool renew(json_t *record, void *context, struct buf *error)
{
	struct renewal *renewal = context;
	bool is_user = json_member_is(renewal->file, "type", "authorized_user");
	json_t *response = is_user || json_member_is(renewal->file, "type", "service_account")
				   ? ask_server(renewal, is_user, error)
				   : ask_gcloud(error);

	json_object_del(response, "refresh_token"); /* the file's is the one to use */
	bool ok = response && token_take_response(record, response, error);
	json_decref(response);
	was_reused = false;
	return ok;
}

/* A token is stored under the whole of its credentials, so that no others can find it. */
static bool update_token(struct renewal *renewal, struct buf *error)
{
	struct buf source = { 0 };

	buf_add_text(&source, "google ");
	json_add(&source, renewal->file);
	was_reused = true;
	if (was_refused || !token_is_fresh(token) ||
	    !span_equal(buf_span(&source), buf_span(&token_source))) {
		const char *refused = was_refused ? json_get_string(token, "access", NULL) : NULL;
		json_t *fresh = token_file_fresh(source.data, refused, renew, renewal, error);

		json_decref(token);
		token = fresh;
	}
	was_refused = false;
	buf_release(&token_source);
	token_source = source;
	return token;
}

static void authorize(struct credentials *credentials, const struct model *model,
		      const struct http_request *request, struct failure *failure)
{
	struct buf why = { 0 };
	char *path = file_path();
	struct renewal renewal = { path ? json_parse_file(path, &why) : json_object(), false };
	const char *payer = json_get_string(renewal.file, "quota_project_id", "");

	(void)model;
	if (!url_is_confidential(request->url))
		failure_set(
			failure, FAILURE_FINAL,
			"Google's token goes only to an https:// address, or one on this machine");
	else if (!renewal.file || !update_token(&renewal, &why))
		failure_set(failure, renewal.transient ? FAILURE_TRANSIENT : FAILURE_FINAL,
			    "no token for Google Cloud: %s%s", buf_text(&why),
			    renewal.transient ? "" : "; " ADVICE);
	else
		credentials_set_secret(credentials, "authorization", "Bearer ",
				       json_span(json_object_get(token, "access")));
	if (!credentials_header(credentials, "x-goog-user-project"))
		credentials_set_header(credentials, span_of("x-goog-user-project"), span_of(payer));
	json_decref(renewal.file);
	buf_release(&why);
	free(path);
}

static bool forget(void)
{
	was_refused = true;
	return was_reused;
}

const struct auth_method google_method = {
	.vendor = "google-vertex",
	.advice = ADVICE,
	.command = "gcloud",
	.presence = presence,
	.authorize = authorize,
	.forget = forget,
	.refusal = 401,
};
