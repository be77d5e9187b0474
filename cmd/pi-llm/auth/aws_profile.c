#include "auth/aws_profile.h"

#include <stdlib.h>
#include <strings.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/config.h"
#include "net/url.h"

const char *aws_variable(const char *name)
{
	return config_variable("amazon-bedrock", name);
}

/* The config file has [KIND NAME], but [default]; the credentials file has [NAME]. */
static bool opens_section(struct span heading, const char *kind, const char *name)
{
	const char *end = memchr(heading.data, ']', heading.len);
	struct span title = span_trim(
		(struct span){ heading.data + 1, end ? (size_t)(end - heading.data - 1) : 0 });

	if (span_starts_with(title, kind))
		title = span_trim(span_from(title, strlen(kind)));
	else if (!span_is(title, "default"))
		return false;
	if (title.len > 1 && title.data[0] == '"')
		title = (struct span){ title.data + 1, title.len - 2 };
	return span_is(title, name);
}

/* Under a line that is "SERVICE =" alone, indented settings follow. Each is SERVICE.NAME here. */
static void read_setting(json_t *settings, struct span line, bool is_indented, struct buf *service)
{
	const char *sign = memchr(line.data, '=', line.len);

	if (!is_indented)
		buf_clear(service);
	if (!sign)
		return;
	struct span name = span_trim((struct span){ line.data, (size_t)(sign - line.data) });
	struct span value = span_trim(span_from(line, (size_t)(sign + 1 - line.data)));
	char *key = lower_case(xformat("%s%.*s", buf_text(service), (int)name.len, name.data));

	if (value.len)
		json_object_set_new(settings, key, json_text(value));
	else if (!service->len)
		buf_printf(service, "%s.", key);
	free(key);
}

static void read_section(json_t *settings, const char *kind, const char *name)
{
	const char *given = aws_variable(*kind ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
	char *path =
		given ? dirs_expand(given) : dirs_home(*kind ? ".aws/config" : ".aws/credentials");
	bool is_wanted = false;
	struct buf text = { 0 }, service = { 0 };
	struct span raw;

	if (path)
		file_read(path, &text, FILE_SIZE_MAX);
	for (struct span rest = utf8_skip_bom(buf_span(&text)); span_next_line(&rest, &raw);) {
		struct span line = span_trim(raw);

		if (!line.len || strchr("#;", *line.data))
			continue;
		if (*line.data == '[')
			is_wanted = opens_section(line, kind, name);
		if (is_wanted)
			read_setting(settings, line, line.data != raw.data, &service);
	}
	buf_release(&service);
	buf_release(&text);
	free(path);
}

json_t *aws_profile(void)
{
	const char *name = aws_variable("AWS_PROFILE") ? aws_variable("AWS_PROFILE") : "default";
	json_t *profile = json_object();

	read_section(profile, "profile ", name);
	read_section(profile, "", name);
	return profile;
}

static bool is_on(const json_t *profile, const char *variable, const char *setting)
{
	const char *value = aws_variable(variable);
	return !strcasecmp(value ? value : json_get_string(profile, setting, ""), "true");
}

/* In the order of AWS's own libraries. `services` gets the section that the profile names. */
static const char *configured_endpoint(const json_t *profile, json_t *services)
{
	const char *url = aws_variable("AWS_ENDPOINT_URL_BEDROCK_RUNTIME");

	if (is_on(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
		  "ignore_configured_endpoint_urls"))
		return NULL;
	if (url || (url = aws_variable("AWS_ENDPOINT_URL")))
		return url;
	if (json_get_string(profile, "services", NULL))
		read_section(services, "services ", json_get_string(profile, "services", ""));
	return json_get_string(services, "bedrock_runtime.endpoint_url",
			       json_get_string(profile, "endpoint_url", NULL));
}

void aws_add_endpoint(struct buf *url, const char *model_id)
{
	json_t *profile = aws_profile(), *services = json_object();
	const char *configured = configured_endpoint(profile, services);
	char *region = aws_region(model_id), *base = configured ? url_base(configured, NULL) : NULL;

	if (base) {
		buf_add_text(url, base);
	} else {
		buf_printf(url, "https://bedrock-runtime%s.",
			   is_on(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint") ? "-fips"
											: "");
		url_add_encoded(url, region);
		buf_add_text(url,
			     is_on(profile, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint")
				     ? ".api.aws"
			     : span_starts_with(span_of(region), "cn-") ? ".amazonaws.com.cn"
									: ".amazonaws.com");
	}
	free(base);
	free(region);
	json_decref(services);
	json_decref(profile);
}

/* The parts of the world that serve inference profiles: what starts the id of such a profile, what
 * starts the name of a region that serves it, and the region to ask when none is named. */
static const struct {
	const char *name, *regions, *usual_region;
} geographies[] = {
	{ "us-gov", "us-gov-", "us-gov-west-1" },
	{ "us", "us-", "us-east-1" },
	{ "us", "ca-", "us-east-1" },
	{ "eu", "eu-", "eu-central-1" },
	{ "jp", "ap-northeast-1", "ap-northeast-1" },
	{ "jp", "ap-northeast-3", "ap-northeast-1" },
	{ "au", "ap-southeast-2", "ap-southeast-2" },
	{ "au", "ap-southeast-4", "ap-southeast-2" },
	{ "apac", NULL, "ap-northeast-1" },
	{ "ca", NULL, "ca-central-1" },
	{ "in", NULL, "ap-south-1" },
};

const char *aws_geography(const char *region)
{
	for (size_t i = 0; geographies[i].regions; i++)
		if (span_starts_with(span_of(region), geographies[i].regions))
			return geographies[i].name;
	return "global";
}

static const char *usual_region(const char *model_id)
{
	for (size_t i = 0; i < COUNT_OF(geographies); i++)
		if (span_is((struct span){ model_id, strcspn(model_id, ".") }, geographies[i].name))
			return geographies[i].usual_region;
	return "us-east-1";
}

char *aws_region(const char *model_id)
{
	const char *in_arn = strncmp(model_id, "arn:", 4) ? NULL : strstr(model_id, ":bedrock:");
	const char *region = in_arn ? in_arn + strlen(":bedrock:") : NULL;

	if (!region || *region == ':')
		region = aws_variable("AWS_REGION");
	if (!region)
		region = aws_variable("AWS_DEFAULT_REGION");
	json_t *profile = region ? NULL : aws_profile();
	if (!region)
		region = json_get_string(profile, "region", usual_region(model_id));
	char *copy = span_copy((struct span){ region, strcspn(region, ":") });
	json_decref(profile);
	return copy;
}
