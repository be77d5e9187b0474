#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "safe_file.h"
#include "search/listing.h"

static int is_listed(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	int order = strcasecmp((*a)->d_name, (*b)->d_name);

	return order ? order : strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_entry(struct listing *listing, const char *dir, const char *name)
{
	char *path = xformat("%s/%s/", dir, name);
	struct span line = span_of(path + strlen(dir) + 1);
	struct stat status;

	line.len -= stat(path, &status) < 0 || !S_ISDIR(status.st_mode);
	bool added = listing_add(listing, line, true);
	free(path);
	return added;
}

static bool run_ls(struct call *call)
{
	struct listing listing = listing_start(call, 500);
	const char *dir = call_path(call);
	struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_listed, by_name);

	if (count < 0)
		return safe_file_fail(call, "list", dir);
	for (int i = 0; i < count && add_entry(&listing, dir, entries[i]->d_name); i++)
		;
	listing_finish(&listing, "(empty directory)");
	return true;
}

static const struct parameter parameters[] = {
	{ "path", "string", "Directory (default .)", .required = false },
	{ "limit", "number", "Most entries (default 500)", .required = false },
	{ 0 },
};

const struct tool ls_tool = {
	.name = "ls",
	.description = "List a directory, hidden entries included.",
	.parameters = parameters,
	.read_only = true,
	.optional = true,
	.run = run_ls,
};
