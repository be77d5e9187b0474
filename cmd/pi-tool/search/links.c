#include "search/links.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/platform.h"
#include "base/utf8.h"

enum { ENTRIES_MAX = 500 * 1000 };

static void note_link(struct links *links, const char *path, const char *below)
{
	struct stat target;

	if (stat(path, &target) < 0)
		return;
	links->to_files |= S_ISREG(target.st_mode);
	if (!S_ISDIR(target.st_mode))
		return;
	while (*below) {
		bool is_odd = *below == '\n' || *below == '\r' || !utf8_char_len(span_of(below));
		size_t len = is_odd ? 1 : utf8_char_len(span_of(below));

		if (strchr("\\*?[]{} ", *below))
			buf_add_char(&links->to_folders, '\\');
		buf_add(&links->to_folders, is_odd ? span_of("?") : (struct span){ below, len });
		below += len;
	}
	buf_add_char(&links->to_folders, '\n');
}

static void survey(struct links *links, struct buf *path, size_t top_len)
{
	DIR *folder = opendir(buf_text(path));
	size_t len = path->len;

	for (struct dirent *entry;
	     folder && (entry = readdir(folder)) && ++links->entries <= ENTRIES_MAX;) {
		struct stat status;

		if (platform_is_plain_file(entry) || is_one_of(entry->d_name, ".|..|.git"))
			continue;
		buf_set_len(path, len);
		buf_printf(path, "/%s", entry->d_name);
		if (lstat(path->data, &status) < 0)
			continue;
		if (S_ISLNK(status.st_mode))
			note_link(links, path->data, path->data + top_len);
		else if (S_ISDIR(status.st_mode))
			survey(links, path, top_len);
	}
	if (folder)
		closedir(folder);
}

bool links_survey(struct links *links, const char *folder)
{
	struct buf path = { 0 };

	buf_add_text(&path, folder);
	survey(links, &path, path.len);
	buf_release(&path);
	return links->entries <= ENTRIES_MAX;
}
