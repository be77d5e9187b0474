/* NAME.json describes the executable NAME that stands beside it. */
#include "toolbox.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "schema/schema.h"

#define MANIFEST_MEMBERS "name|description|parameters|executionMode|optional|readOnly"

/* Providers refuse every request over one malformed schema, so the usual slips are looked for.
 * Rules under "then" escape coercion, which would turn "required": "a" into a list. */
static const char manifest_schema[] =
	"{\"required\": [\"description\"], \"properties\": {"
	"  \"name\": {\"type\": \"string\", \"pattern\": \"^[A-Za-z0-9_-]{1,64}$\"},"
	"  \"description\": {\"type\": \"string\"},"
	"  \"parameters\": {\"type\": \"object\", \"$ref\": \"#/$defs/schema\","
	"    \"properties\": {\"type\": {\"const\": \"object\"}}},"
	"  \"executionMode\": {\"enum\": [\"parallel\", \"sequential\"]},"
	"  \"optional\": {\"type\": \"boolean\"}, \"readOnly\": {\"type\": \"boolean\"}},"
	" \"$defs\": {\"schema\": {\"properties\": {"
	"  \"type\": {\"if\": {\"type\": \"string\"}, \"then\": {\"enum\":"
	"    [\"string\", \"number\", \"integer\", \"boolean\", \"array\", \"object\", \"null\"]}},"
	"  \"properties\": {\"type\": \"object\", \"additionalProperties\":"
	"    {\"type\": [\"object\", \"boolean\"], \"$ref\": \"#/$defs/schema\"}},"
	"  \"items\": {\"$ref\": \"#/$defs/schema\"},"
	"  \"required\": {\"if\": true,"
	"    \"then\": {\"type\": \"array\", \"items\": {\"type\": \"string\"}}},"
	"  \"minimum\": {\"type\": \"number\"}, \"maximum\": {\"type\": \"number\"},"
	"  \"minLength\": {\"type\": \"integer\"}, \"maxLength\": {\"type\": \"integer\"},"
	"  \"minItems\": {\"type\": \"integer\"}, \"maxItems\": {\"type\": \"integer\"}}}}}";

/* A schema under another name, or without its "properties", leaves a tool with no arguments. */
static void warn_of_ignored_members(const char *path, json_t *manifest)
{
	json_t *parameters = json_object_get(manifest, "parameters"), *value;
	const char *key;

	json_object_foreach (manifest, key, value)
		if (!is_one_of(key, MANIFEST_MEMBERS "|$schema"))
			complain("%s: ignoring \"%s\", which is none of " MANIFEST_MEMBERS, path,
				 key);
	if (json_object_get(parameters, "properties"))
		return;
	json_object_foreach (parameters, key, value)
		if (json_get_string(value, "type", NULL) &&
		    !is_one_of(key, "additionalProperties|propertyNames|not|if|then|else"))
			complain("%s: ignoring parameters.%s; an argument goes in "
				 "parameters.properties",
				 path, key);
}

static json_t *read_manifest(const char *path, const char *file_name)
{
	struct buf error = { 0 };
	json_t *written = json_parse_file(path, &error);
	json_t *manifest = NULL;

	if (written) {
		json_t *schema = json_parse(span_of(manifest_schema), NULL);
		json_set_default_new(
			written, "name",
			json_text((struct span){ file_name, strcspn(file_name, ".") }));
		manifest = schema_check_arguments(schema, written, &error);
		json_decref(schema);
	}
	if (!written)
		complain("%s", buf_text(&error));
	else if (!manifest)
		complain("%s: %s", path, strchr(buf_text(&error), '-') + 2);
	json_decref(written);
	buf_release(&error);
	return manifest;
}

json_t *manifest_load(const char *path, struct tool *tool)
{
	char *program = span_copy((struct span){ path, strlen(path) - strlen(".json") });
	json_t *manifest = NULL;
	struct stat status;

	if (stat(program, &status) == 0 && S_ISREG(status.st_mode) && access(program, X_OK) == 0)
		manifest = read_manifest(path, strrchr(program, '/') + 1);
	else
		complain("%s: its program %s is missing, or needs chmod +x", path, program);
	if (manifest)
		warn_of_ignored_members(path, manifest);
	json_object_set_new(manifest, "program", json_string_nocheck(program));
	free(program);
	if (!manifest)
		return NULL;
	json_set_default_new(manifest, "parameters", json_object());
	*tool = (struct tool){
		.name = json_get_string(manifest, "name", ""),
		.description = json_get_string(manifest, "description", ""),
		.sequential = json_member_is(manifest, "executionMode", "sequential"),
		.optional = json_get_flag(manifest, "optional"),
		.read_only = json_get_flag(manifest, "readOnly"),
		.run = external_run,
		.schema = json_object_get(manifest, "parameters"),
		.program = json_get_string(manifest, "program", ""),
	};
	/* Providers insist on both. */
	json_set_default_new(tool->schema, "type", json_string("object"));
	json_set_default_new(tool->schema, "properties", json_object());
	return manifest;
}
