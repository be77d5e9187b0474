#include "selection.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "config/files.h"
#include "session/told.h"

struct servers {
	struct server *each;
	size_t count, skipped;
};

static void add_shell_word(struct buf *line, const char *option, const char *word)
{
	if (word)
		buf_printf(line, " %s %s", option, path_as_typed(word));
}

static char *describe_choice(const struct selection *selection, const char *name)
{
	struct buf line = { 0 };

	buf_add_text(&line, selection->from_pi ? " --setup" : "");
	add_shell_word(&line, "--config", selection->file);
	add_shell_word(&line, "--url", selection->url);
	add_shell_word(&line, selection->url ? "--name" : "--server", name);
	return buf_detach(&line);
}

static void add_entry(struct servers *servers, const struct selection *selection,
		      const char *source, const char *name, json_t *entry)
{
	struct config config = selection->defaults;
	struct buf error = { 0 };

	config_set_name(&config, name);
	config.choice = describe_choice(selection, name);
	config.dialect = selection->from_pi ? DIALECT_PI
			 : selection->url   ? DIALECT_OPTIONS
					    : DIALECT_FILE;
	bool is_read = config_read(&config, entry, &error);
	if (!is_read) {
		complain_once("%s: skipped %s: %s", source, config.label, error.data);
		servers->skipped++;
	} else if (json_object_get(json_object_get(entry, "auth"), "provider")) {
		complain_once("%s: ignored the \"auth\" of %s; give the key in \"headers\"", source,
			      config.label);
	}
	if (is_read && config_offers_anything(entry))
		server_init(&servers->each[servers->count++], &config,
			    config.url ? &http_transport : &stdio_transport);
	else
		config_release(&config);
	buf_release(&error);
}

static json_t *entry_of_url(const struct selection *selection)
{
	json_t *headers = json_object();

	for (size_t i = 0; i < selection->headers.count; i++) {
		const char *header = selection->headers.items[i];
		size_t len = strcspn(header, ":");

		if (!len || !header[len] ||
		    json_object_setn_new(headers, header, len,
					 json_text(span_trim(span_of(header + len + 1)))) < 0)
			die(EXIT_USAGE, "--header takes NAME:VALUE");
	}
	return json_pack("{so so}", "url", json_text(span_of(selection->url)), "headers", headers);
}

static void add_single(struct servers *servers, const struct selection *selection)
{
	struct config config = selection->defaults;

	servers->each = xmalloc(sizeof(*servers->each));
	if (selection->url) {
		json_t *entry = entry_of_url(selection);

		add_entry(servers, selection, "--url", selection->name, entry);
		json_decref(entry);
		return;
	}
	config_set_name(&config, selection->name);
	for (size_t i = 0; i < selection->command.count; i++)
		list_add(&config.argv, xstrdup(selection->command.items[i]));
	server_init(&servers->each[servers->count++], &config, &stdio_transport);
}

static bool is_enabled(const json_t *entry)
{
	return !json_get_flag(entry, "disabled") &&
	       !json_is_false(json_object_get(entry, "enabled"));
}

static void add_from_files(struct servers *servers, const struct selection *selection)
{
	char *own_file = dirs_config("mcp.json");
	const char *path = selection->file ? selection->file : own_file, *name;
	struct buf error = { 0 };
	json_t *entry;

	if (!selection->from_pi && !selection->file && (!path || access(path, F_OK) < 0))
		die(EXIT_USAGE,
		    "no server: give -- COMMAND, --url, --config or --setup, or write %s",
		    path ? path : "~/.config/pi-toolkit/mcp.json");
	json_t *paths = json_object();
	json_t *entries = selection->from_pi ? files_read_pi(paths) : files_read(path, &error);
	if (!entries)
		die(EXIT_USAGE, "%s", buf_text(&error));
	if (selection->only && !json_object_get(entries, selection->only))
		die(EXIT_USAGE, "%s has no server named '%s'",
		    selection->from_pi ? "pi's mcp.json" : path, selection->only);
	servers->each = xcalloc(json_object_size(entries) + 1, sizeof(*servers->each));
	json_object_foreach (entries, name, entry)
		if (selection->only ? !strcmp(name, selection->only) : is_enabled(entry))
			add_entry(servers, selection, json_get_string(paths, name, path), name,
				  entry);
	json_decref(entries);
	json_decref(paths);
	free(own_file);
}

struct server *selection_make_servers(const struct selection *selection, size_t *count)
{
	bool is_single = selection->url || selection->command.count;
	struct servers servers = { 0 };

	if (!!selection->file + !!selection->url + !!selection->command.count + selection->from_pi >
	    1)
		die(EXIT_USAGE, "give only one of -- COMMAND, --url, --config and --setup");
	if (selection->headers.count && !selection->url)
		die(EXIT_USAGE, "--header goes with --url; in a file, use \"headers\"");
	if (selection->name && !is_single)
		die(EXIT_USAGE,
		    "--name goes with -- COMMAND or --url; in a file, --server picks one");
	if (selection->only && is_single)
		die(EXIT_USAGE, "--server picks one of a file's servers; --name names this one");
	if (is_single)
		add_single(&servers, selection);
	else
		add_from_files(&servers, selection);
	if (servers.skipped && !servers.count && (!selection->from_pi || selection->only))
		exit(EXIT_USAGE);
	*count = servers.count;
	return servers.each;
}
