#include "models/host.h"

#include <stdlib.h>

#include "auth/aws_profile.h"
#include "auth/key.h"
#include "base/alloc.h"
#include "models/config.h"
#include "net/url.h"

const char *host_of_provider(const char *provider)
{
	const struct vendor *vendor = vendor_named(provider);
	char *variable = vendor ? xformat("%s_BASE_URL", vendor->variable) : NULL;
	const char *url = environment_setting(variable);

	free(variable);
	if (vendor && !url)
		url = environment_setting(vendor->other_url_variable);
	return json_get_string(config_provider(provider), "baseUrl", url);
}

/* A value is encoded, so that it can't leave its place in the URL. */
static void add_variable(struct buf *url, struct host *host, const char *variable)
{
	const struct vendor *vendor = host->vendor;
	const char *value = config_variable(vendor->name, variable);

	if (value) {
		url_add_encoded(url, value);
		return;
	}
	buf_printf(url, "{%s}", variable);
	if (!host->lack.len)
		buf_printf(&host->lack, "%s needs %s, or a whole URL in %s_BASE_URL", vendor->name,
			   variable, vendor->variable);
}

static void add_pattern(struct buf *url, struct host *host, const char *pattern)
{
	for (const char *open; (open = strchr(pattern, '{')); pattern = strchr(open, '}') + 1) {
		char *variable = span_copy((struct span){ open + 1, strcspn(open + 1, "}") });

		buf_add(url, (struct span){ pattern, (size_t)(open - pattern) });
		add_variable(url, host, variable);
		free(variable);
	}
	buf_add_text(url, pattern);
}

static void add_plain_url(struct buf *url, struct host *host, const char *usual)
{
	struct buf given = { 0 };

	if (host->own_url)
		buf_add_text(&given, host->own_url);
	else if (usual)
		add_pattern(&given, host, usual);
	char *base = url_base(buf_text(&given), host->vendor ? host->vendor->base_path : NULL);
	buf_add_text(url, base);
	free(base);
	buf_release(&given);
}

/* A URL with a dated api-version is for the older API, whose path has no /v1. */
static void add_azure_url(struct buf *url, struct host *host, const char *usual)
{
	const char *version = config_variable("azure", "AZURE_OPENAI_API_VERSION");

	if (host->own_url && strstr(host->own_url, "api-version=2")) {
		char *base = url_base(host->own_url, "/openai");
		buf_add_text(url, base);
		free(base);
		return;
	}
	add_plain_url(url, host, usual);
	if (version && !strstr(url->data, "api-version=")) {
		buf_add_text(url, strchr(url->data, '?') ? "&api-version=" : "?api-version=");
		url_add_encoded(url, version);
	}
}

static void add_bedrock_url(struct buf *url, struct host *host, const char *usual)
{
	(void)usual;
	if (!host->own_url)
		aws_add_endpoint(url, host->model_id);
}

static void add_vertex_project_url(struct buf *url, struct host *host, const char *project_variable)
{
	const char *location = config_variable("google-vertex", "GOOGLE_CLOUD_LOCATION");

	if (!location || !strcmp(location, "global"))
		buf_add_text(url, "https://aiplatform.googleapis.com");
	else if (!strcmp(location, "us") || !strcmp(location, "eu"))
		add_pattern(url, host,
			    "https://aiplatform.{GOOGLE_CLOUD_LOCATION}.rep.googleapis.com");
	else
		add_pattern(url, host, "https://{GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com");
	buf_add_text(url, "/v1/projects/");
	add_variable(url, host, project_variable);
	add_pattern(url, host, "/locations/{GOOGLE_CLOUD_LOCATION}");
}

/* A key implies its project, though Google offers that short form for Gemini alone. */
static void add_vertex_url(struct buf *url, struct host *host, const char *usual)
{
	const char *project = "GOOGLE_CLOUD_PROJECT", *older = "GCLOUD_PROJECT";

	if (!config_variable("google-vertex", project) && config_variable("google-vertex", older))
		project = older;
	bool wants_project =
		strstr(host->model_id, "claude") && config_variable("google-vertex", project);

	if (!host->own_url && (wants_project || !key_exists("google-vertex", host->vendor))) {
		add_vertex_project_url(url, host, project);
		return;
	}
	add_plain_url(url, host, usual);
	if (!strstr(url->data, "/v1")) {
		char *versioned = url_join(url->data, "/v1");
		buf_clear(url);
		buf_add_text(url, versioned);
		free(versioned);
	}
}

/* The vendors whose URL takes more than filling in variables. */
static const struct {
	const char *vendor;
	void (*add_url)(struct buf *url, struct host *host, const char *usual);
} clouds[] = {
	{ "amazon-bedrock", add_bedrock_url },
	{ "azure", add_azure_url },
	{ "google-vertex", add_vertex_url },
};

char *host_url(struct host *host, const char *listed_url)
{
	const char *usual = listed_url || !host->vendor ? listed_url : host->vendor->base_url;
	struct buf url = { 0 };

	for (size_t i = 0; i < COUNT_OF(clouds); i++)
		if (host->vendor == vendor_named(clouds[i].vendor))
			clouds[i].add_url(&url, host, usual);
	if (!url.len)
		add_plain_url(&url, host, usual);
	return buf_detach(&url);
}

char *host_model_name(const struct host *host)
{
	const struct vendor *vendor = host->vendor;
	const char *pair = vendor && vendor->deployments_variable
				   ? config_variable(vendor->name, vendor->deployments_variable)
				   : NULL;

	for (; pair && *pair; pair += strcspn(pair, ",")) {
		pair += *pair == ',';
		struct span id = { pair, strcspn(pair, "=,") };
		if (pair[id.len] != '=' || !span_is(span_trim(id), host->model_id))
			continue;
		const char *name = pair + id.len + 1;
		return span_copy(span_trim((struct span){ name, strcspn(name, ",") }));
	}
	return xstrdup(host->model_id);
}
