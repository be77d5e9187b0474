#include "config/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/list.h"
#include "pi/setup.h"
#include "session/told.h"

/* Steals file. */
static json_t *entries_of(json_t *file, const char *path, struct buf *error)
{
	json_t *entries = json_object_get(file, "mcpServers");

	if (!entries)
		entries = json_object_get(file, "servers"); /* as VS Code has it */
	entries = json_is_object(entries) ? json_incref(entries) : NULL;
	if (file && !entries)
		buf_printf(error, "%s: expected {\"mcpServers\": {\"NAME\": {...}}}; see pi-mcp(1)",
			   path);
	json_decref(file);
	return entries;
}

json_t *files_read(const char *path, struct buf *error)
{
	return entries_of(json_parse_file(path, error), path, error);
}

/* pi takes names that differ only in - and _ for one. Returns the other's, if there is one. */
static const char *find_twin(json_t *entries, const char *name)
{
	const char *other;
	json_t *entry;

	json_object_foreach (entries, other, entry) {
		size_t i = 0;

		while (name[i] && other[i] &&
		       (name[i] == other[i] || (strchr("-_", name[i]) && strchr("-_", other[i]))))
			i++;
		if (!name[i] && !other[i] && strcmp(name, other) != 0)
			return other;
	}
	return NULL;
}

static bool is_plain_name(const char *name)
{
	size_t len = 0;

	while (isalnum((unsigned char)name[len]) || name[len] == '_' || name[len] == '-')
		len++;
	return len && !name[len];
}

static bool is_adjustment(const json_t *entry)
{
	return json_is_object(entry) && !json_object_get(entry, "command") &&
	       !json_object_get(entry, "url") && !json_object_get(entry, "type");
}

static void adjust(json_t *entry, const json_t *adjustment)
{
	const char *const *field = WORDS("enabled", "disabled", "exposure", "toolExposure");

	for (; *field; field++)
		json_object_set(entry, *field, json_object_get(adjustment, *field));
}

static void add_pi_entry(json_t *all, json_t *paths, const char *path, const char *name,
			 json_t *entry)
{
	const char *twin = find_twin(all, name);

	if (!is_plain_name(name)) {
		complain_once("%s: skipped MCP server '%s': a name is letters, digits, _ and -",
			      path, name);
	} else if (twin) {
		complain_once(
			"%s: skipped MCP server '%s': its tools would be named as those of '%s'",
			path, name, twin);
	} else {
		if (json_object_get(all, name) && is_adjustment(entry))
			adjust(json_object_get(all, name), entry);
		else
			json_object_set(all, name, entry);
		json_object_set_new(paths, name, json_string_nocheck(path));
	}
}

/* Frees `path`. */
static void add_pi_file(json_t *all, json_t *paths, char *path)
{
	struct buf error = { 0 };
	json_t *file = json_parse_object_file(path, &error);
	const char *name;
	json_t *entry;

	/* pi's own keys may stand alone. */
	json_object_del(file, "$schema");
	json_object_del(file, "autoEnableCodemode");
	json_t *entries =
		json_object_size(file) ? entries_of(json_incref(file), path, &error) : NULL;
	if (error.len)
		complain_once("skipped %s", error.data);
	json_object_foreach (entries, name, entry)
		add_pi_entry(all, paths, path, name, entry);
	json_decref(entries);
	json_decref(file);
	buf_release(&error);
	free(path);
}

json_t *files_read_pi(json_t *paths)
{
	json_t *all = json_object();

	add_pi_file(all, paths, dirs_pi("mcp.json"));
	if (access(".pi/mcp.json", F_OK) < 0)
		return all;
	if (pi_setup_here()->trust != TRUST_YES)
		complain_each_once(getenv("PI_SESSION_FILE"), pi_setup_here()->notices);
	add_pi_file(all, paths, pi_setup_project_path("mcp.json"));
	return all;
}
