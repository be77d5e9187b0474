#include "auth/aws_profile.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/config.h"

const char *aws_variable(const char *name)
{
	return config_variable("amazon-bedrock", name);
}

/* The config file has [profile NAME], but [default]; the credentials file has [NAME]. */
static bool opens_profile(struct span heading, const char *name, bool is_config)
{
	const char *end = memchr(heading.data, ']', heading.len);
	struct span title = span_trim(
		(struct span){ heading.data + 1, end ? (size_t)(end - heading.data - 1) : 0 });

	if (is_config && span_starts_with(title, "profile "))
		title = span_trim(span_from(title, strlen("profile ")));
	else if (is_config && !span_is(title, "default"))
		return false;
	if (title.len > 1 && title.data[0] == '"')
		title = (struct span){ title.data + 1, title.len - 2 };
	return span_is(title, name);
}

/* Returns whether the line is "NAME =" alone, under which the settings of one service follow. */
static bool read_setting(json_t *profile, struct span line)
{
	const char *sign = memchr(line.data, '=', line.len);

	if (!sign)
		return false;
	size_t name_len = (size_t)(sign - line.data);
	struct span value = span_trim(span_from(line, name_len + 1));
	char *name = lower_case(span_copy(span_trim((struct span){ line.data, name_len })));

	if (value.len)
		json_object_set_new(profile, name, json_text(value));
	free(name);
	return !value.len;
}

static void read_file(json_t *profile, const char *variable, const char *usual, bool is_config)
{
	const char *name = aws_variable("AWS_PROFILE"), *given = aws_variable(variable);
	char *path = given ? dirs_expand(given) : dirs_home(usual);
	bool is_wanted = false, is_nested = false;
	struct buf text = { 0 };
	struct span raw;

	if (path)
		file_read(path, &text, FILE_SIZE_MAX);
	for (struct span rest = utf8_skip_bom(buf_span(&text)); span_next_line(&rest, &raw);) {
		struct span line = span_trim(raw);

		if (!line.len || strchr("#;", *line.data) || (is_nested && line.data != raw.data))
			continue;
		if (*line.data == '[')
			is_wanted = opens_profile(line, name ? name : "default", is_config);
		is_nested = *line.data != '[' && is_wanted && read_setting(profile, line);
	}
	buf_release(&text);
	free(path);
}

json_t *aws_profile(void)
{
	json_t *profile = json_object();

	read_file(profile, "AWS_CONFIG_FILE", ".aws/config", true);
	read_file(profile, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", false);
	return profile;
}

/* An id such as eu.anthropic.claude is served only from the regions of its part of the world. */
static const char *usual_region(const char *model_id)
{
	static const char *const regions[][2] = {
		{ "eu.", "eu-central-1" },      { "apac.", "ap-northeast-1" },
		{ "jp.", "ap-northeast-1" },    { "au.", "ap-southeast-2" },
		{ "ca.", "ca-central-1" },      { "in.", "ap-south-1" },
		{ "us-gov.", "us-gov-west-1" },
	};

	for (size_t i = 0; i < COUNT_OF(regions); i++)
		if (span_starts_with(span_of(model_id), regions[i][0]))
			return regions[i][1];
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
