#include "toolbox.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"

static const struct tool *const built_in[] = {
	&read_tool, &bash_tool, &edit_tool, &write_tool, &grep_tool, &find_tool, &ls_tool,
};

static json_t *make_schema(const struct parameter *parameter)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (; parameter->name; parameter++) {
		json_t *items = parameter->fields ? make_schema(parameter->fields) : NULL;
		json_t *choices =
			parameter->choices ? json_parse(span_of(parameter->choices), NULL) : NULL;

		json_object_set_new(properties, parameter->name,
				    json_pack("{s:s, s:s*, s:o*, s:o*}", "type", parameter->type,
					      "description", parameter->description, "items", items,
					      "enum", choices));
		if (parameter->required)
			json_array_append_new(required, json_string(parameter->name));
	}
	return json_pack("{s:s, s:o, s:o}", "type", "object", "properties", properties, "required",
			 required);
}

const struct tool *toolbox_find(const struct toolbox *box, const char *name)
{
	for (size_t i = 0; i < box->count; i++)
		if (!strcmp(box->tools[i].name, name))
			return &box->tools[i];
	return NULL;
}

static void add(struct toolbox *box, const struct tool *tool)
{
	struct tool *place = (struct tool *)toolbox_find(box, tool->name);

	if (!place) {
		box->tools = xgrow(box->tools, box->count, sizeof(*box->tools));
		box->tools[box->count++] = *tool;
	} else if (!place->program) {
		*place = *tool;
	}
}

static int is_manifest(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && extension && !strcmp(extension, ".json");
}

static bool add_dir(struct toolbox *box, const char *dir)
{
	struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_manifest, alphasort);

	for (int i = 0; i < count; i++) {
		char *path = xformat("%s/%s", dir, entries[i]->d_name);
		struct tool tool;

		if (json_array_append_new(box->kept, manifest_load(path, &tool)) == 0)
			add(box, &tool);
		free(path);
		free(entries[i]);
	}
	free(entries);
	return count >= 0;
}

/* Takes dir. A relative one would let whoever wrote the working directory supply tools. */
static void add_usual_dir(struct toolbox *box, char *dir)
{
	if (dir && *dir && *dir != '/')
		complain("PI_TOOL_PATH: ignoring %s; give an absolute path", dir);
	else if (dir && !add_dir(box, dir) && errno != ENOENT)
		complain("cannot read the tools in %s: %s", dir, strerror(errno));
	free(dir);
}

void toolbox_fill(struct toolbox *box, const struct list *dirs)
{
	box->kept = json_array();
	for (size_t i = 0; i < COUNT_OF(built_in); i++) {
		struct tool tool = *built_in[i];
		tool.schema = make_schema(tool.parameters);
		json_array_append_new(box->kept, tool.schema);
		add(box, &tool);
	}
	for (size_t i = 0; i < dirs->count; i++)
		if (!add_dir(box, dirs->items[i]))
			die(EXIT_USAGE, "--tool-dir %s: %s", dirs->items[i], strerror(errno));
	for (const char *at = getenv("PI_TOOL_PATH"); at && *at; at += *at == ':') {
		struct span dir = { at, strcspn(at, ":") };
		add_usual_dir(box, span_copy(dir));
		at += dir.len;
	}
	unsetenv("PI_TOOL_PATH"); /* a sub-agent gets only the tools that it is given */
	add_usual_dir(box, dirs_config("tools"));
}

static json_t *flag(bool is_set)
{
	return is_set ? json_true() : NULL;
}

json_t *toolbox_describe(const struct toolbox *box, bool can_stay)
{
	json_t *tools = json_array();

	for (const struct tool *tool = box->tools; tool < box->tools + box->count; tool++)
		json_array_append_new(tools, json_pack("{s:s, s:s, s:O, s:s*, s:o*, s:o*}", "name",
						       tool->name, "description", tool->description,
						       "parameters", tool->schema, "executionMode",
						       tool->sequential ? "sequential" : NULL,
						       "optional", flag(tool->optional), "readOnly",
						       flag(tool->read_only)));
	return json_pack("{s:s, s:o, s:o*, s:b}", "type", "tools", "tools", tools, "canStay",
			 can_stay ? json_integer(getpid()) : NULL, "canCancel", true);
}
