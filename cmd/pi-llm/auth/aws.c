/* Signing with AWS's keys: from the environment, or else the profile, or else the aws command.
 * Keys have the shape that a credential_process prints. */
#include <stdlib.h>

#include "auth/aws_profile.h"
#include "auth/method.h"
#include "auth/sigv4.h"
#include "base/alloc.h"
#include "models/config.h"

#define EXPORT_COMMAND "aws configure export-credentials"
#define ADVICE                                                                                     \
	"export AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "     \
	"name a profile in AWS_PROFILE"

enum { EARLY_MS = 60 * 1000 };

/* What a command gave, and for which profile. It is not shared through a file, as tokens are: such
 * commands exist to keep keys off the disk. */
static json_t *kept, *kept_for;
static bool was_reused;

/* NULL unless both of the first two are there. */
static json_t *keys_of(const char *id, const char *secret, const char *token)
{
	return json_pack("{s:s, s:s, s:s*}", "AccessKeyId", id, "SecretAccessKey", secret,
			 "SessionToken", token);
}

/* An account that auth.json names comes first, and takes no part of its keys from elsewhere. */
static const char *key_variable(const char *name)
{
	return config_names_account("amazon-bedrock")
		       ? json_get_string(config_variables("amazon-bedrock"), name, NULL)
		       : environment_setting(name);
}

static json_t *exported_keys(void)
{
	return keys_of(key_variable("AWS_ACCESS_KEY_ID"), key_variable("AWS_SECRET_ACCESS_KEY"),
		       key_variable("AWS_SESSION_TOKEN"));
}

/* A role or a sign-in: keys in such a profile only serve to fetch the real ones. */
static bool needs_aws_command(const json_t *profile)
{
	return json_object_get(profile, "role_arn") || json_object_get(profile, "sso_account_id") ||
	       json_object_get(profile, "login_session");
}

static enum presence presence(void)
{
	static const char *const variables[] = { "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
						 "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
						 "AWS_CONTAINER_CREDENTIALS_FULL_URI" };

	if (aws_variable("AWS_ACCESS_KEY_ID") && aws_variable("AWS_SECRET_ACCESS_KEY"))
		return OFFERED;
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (aws_variable(variables[i]))
			return OFFERED;
	json_t *profile = aws_profile();
	bool has_some = needs_aws_command(profile) ||
			json_object_get(profile, "aws_access_key_id") ||
			json_object_get(profile, "credential_process");
	json_decref(profile);
	return has_some ? AT_HAND : ABSENT;
}

static bool is_fresh(const json_t *keys)
{
	const char *expiry = json_get_string(keys, "Expiration", NULL);
	return keys && (!expiry || clock_wall_ms() < clock_parse_iso(expiry) - EARLY_MS);
}

static json_t *ask_command(json_t *profile, struct buf *error)
{
	const char *process = needs_aws_command(profile)
				      ? NULL
				      : json_get_string(profile, "credential_process", NULL);
	const char *name = process ? "credential_process" : EXPORT_COMMAND;
	json_t *source = json_pack("[O, s?]", profile, aws_variable("AWS_PROFILE"));
	struct buf printed = { 0 };

	was_reused = is_fresh(kept) && json_equal(source, kept_for);
	json_decref(kept_for);
	kept_for = source;
	if (was_reused)
		return json_incref(kept);
	json_decref(kept);
	bool ran = hook_run_cloud_command(name, process ? process : EXPORT_COMMAND,
					  "amazon-bedrock", &printed, error);
	kept = ran ? json_parse(buf_span(&printed), NULL) : NULL;
	buf_release(&printed);
	if (*json_get_string(kept, "AccessKeyId", "") &&
	    *json_get_string(kept, "SecretAccessKey", ""))
		return json_incref(kept);
	if (ran)
		buf_printf(error, "%s printed no JSON with AccessKeyId and SecretAccessKey", name);
	json_decref(kept);
	return kept = NULL;
}

/* The files are read for each request, since other programs renew the keys in them. */
static json_t *find_keys(struct buf *error)
{
	json_t *keys = exported_keys(), *profile = keys ? NULL : aws_profile();

	was_reused = false;
	if (!keys && !needs_aws_command(profile))
		keys = keys_of(json_get_string(profile, "aws_access_key_id", NULL),
			       json_get_string(profile, "aws_secret_access_key", NULL),
			       json_get_string(profile, "aws_session_token", NULL));
	if (!keys)
		keys = ask_command(profile, error);
	json_decref(profile);
	return keys;
}

/* An endpoint of AWS's own takes only signatures for its region. */
static char *signing_region(const struct model *model)
{
	const char *service = strstr(model->base_url, "bedrock-runtime");
	bool is_own = service && (strstr(service, ".amazonaws.com") || strstr(service, ".api.aws"));
	const char *dot = is_own ? strchr(service, '.') : NULL;

	return dot ? span_copy((struct span){ dot + 1, strcspn(dot + 1, ".") })
		   : aws_region(model->id);
}

static void authorize(struct credentials *credentials, const struct model *model,
		      const struct http_request *request, struct failure *failure)
{
	struct buf why = { 0 };
	json_t *keys = find_keys(&why);
	char *region = signing_region(model);

	if (!keys)
		failure_set(failure, FAILURE_FINAL, "no credentials for AWS: %s; " ADVICE,
			    buf_text(&why));
	else if (!sigv4_sign(credentials, request, keys, region))
		failure_set(failure, FAILURE_FINAL, "the base URL is not a valid URL");
	list_add(&credentials->secrets, xstrdup(json_get_string(keys, "SecretAccessKey", "")));
	free(region);
	json_decref(keys);
	buf_release(&why);
}

static bool forget(void)
{
	json_decref(kept);
	kept = NULL;
	return was_reused;
}

const struct auth_method aws_method = {
	.vendor = "amazon-bedrock",
	.advice = ADVICE,
	.command = "aws",
	.presence = presence,
	.authorize = authorize,
	.forget = forget,
	.refusal = 403,
};
