/* NAME.json describes the executable NAME that stands beside it. */
#include "toolbox.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "schema.h"

static const char manifest_schema[] =
	"{\"required\": [\"description\"], \"properties\": {"
	"  \"name\": {\"type\": \"string\", \"pattern\": \"^[A-Za-z0-9_-]{1,64}$\"},"
	"  \"description\": {\"type\": \"string\"},"
	"  \"parameters\": {\"type\": \"object\", \"properties\": {"
	"    \"type\": {\"const\": \"object\"},"
	"    \"properties\": {\"type\": \"object\"},"
	"    \"required\": {\"type\": \"array\", \"items\": {\"type\": \"string\"}}}},"
	"  \"executionMode\": {\"enum\": [\"parallel\", \"sequential\"]},"
	"  \"optional\": {\"type\": \"boolean\"}}}";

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

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool manifest_load(const char *path, struct tool *tool)
{
	char *program = span_copy((struct span){ path, strlen(path) - strlen(".json") });
	json_t *manifest = NULL;

	if (is_executable(program))
		manifest = read_manifest(path, strrchr(program, '/') + 1);
	else
		complain("%s: its program %s is missing, or needs chmod +x", path, program);
	if (!manifest) {
		free(program);
		return false;
	}
	json_set_default_new(manifest, "parameters", json_object());
	*tool = (struct tool){
		.name = json_get_string(manifest, "name", ""),
		.description = json_get_string(manifest, "description", ""),
		.sequential = json_member_is(manifest, "executionMode", "sequential"),
		.optional = json_get_flag(manifest, "optional"),
		.run = external_run,
		.schema = json_incref(json_object_get(manifest, "parameters")),
		.manifest = manifest,
		.program = program,
	};
	/* Providers insist on both. */
	json_set_default_new(tool->schema, "type", json_string("object"));
	json_set_default_new(tool->schema, "properties", json_object());
	return true;
}
