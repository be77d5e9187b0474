#include "pi/packages.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"

/* From git:HOST/PATH@REF, or a URL as git takes it, to git/HOST/PATH. */
static char *git_name(const char *source)
{
	const char *host =
		strstr(source, "://") ? strstr(source, "://") + 3 : source + strlen("git:");
	const char *user_end = memchr(host, '@', strcspn(host, "/"));

	host = user_end ? user_end + 1 : host;
	const char *path = host + strcspn(host, ":/");
	int host_len = (int)(path - host);
	if (*path == ':' && strstr(source, "://")) /* a port */
		path += strcspn(path, "/");
	path += *path != '\0';
	int len = (int)strcspn(path, "@#");
	if (len > 4 && !strncmp(path + len - 4, ".git", 4))
		len -= 4;
	return xformat("git/%.*s/%.*s", host_len, host, len, path);
}

/* Where pi installs a source: an absolute path, or one relative to the settings' folder. It also
 * names the package, whatever its version. */
static char *name_of(const char *source, const char *folder)
{
	if (span_starts_with(span_of(source), "npm:") && source[4])
		return xformat("npm/node_modules/%.*s", 1 + (int)strcspn(source + 5, "@"),
			       source + 4);
	if (span_starts_with(span_of(source), "git:") || strstr(source, "://"))
		return git_name(source);
	char *whole = dirs_absolute_in(folder, source), *path = path_tidy(whole);

	free(whole);
	return path;
}

static json_t *read_manifest(const char *root)
{
	char *path = dirs_join(span_of(root), "package.json");
	json_t *file = json_peek_file(path);
	json_t *manifest = json_incref(json_object_get(file, "pi"));

	json_decref(file);
	free(path);
	return manifest;
}

/* A package with no manifest and none of the usual folders is itself an extension. */
static bool has_extensions(const char *root, const json_t *manifest, const json_t *entry)
{
	const json_t *chosen = json_object_get(entry, "extensions");
	bool has_folder[3];

	if (json_is_array(chosen) && !json_array_size(chosen))
		return false;
	if (manifest)
		return json_array_size(json_object_get(manifest, "extensions"));
	for (size_t i = 0; i < COUNT_OF(has_folder); i++) {
		char *path = dirs_join(span_of(root), WORDS("extensions", "skills", "prompts")[i]);

		has_folder[i] = file_is_folder(path);
		free(path);
	}
	return has_folder[0] || (!has_folder[1] && !has_folder[2]);
}

void pi_packages_add(json_t *packages, const json_t *settings, const char *folder,
		     const char *scope, json_t *notices)
{
	json_t *entry;
	size_t index;

	json_array_foreach (json_object_get(settings, "packages"), index, entry) {
		const char *source = json_get_string(entry, "source", json_string_value(entry));
		char *name = source && *source ? name_of(source, folder) : NULL;
		char *root = name ? dirs_absolute_in(folder, name) : NULL;

		if (json_is_false(json_object_get(entry, "autoload"))) {
			json_array_append_new(notices,
					      json_textf("%s/settings.json: ignored an entry of "
							 "packages that has \"autoload\":false",
							 folder));
		} else if (!root || access(root, F_OK) < 0) {
			json_array_append_new(
				notices, json_textf("%s/settings.json: ignored \"%s\" in packages: "
						    "it is not installed; run 'pi install' for it",
						    folder, source ? source : ""));
		} else if (!json_object_get(packages, name)) {
			json_t *manifest = read_manifest(root);

			if (has_extensions(root, manifest, entry))
				json_array_append_new(
					notices, json_textf("not loaded: the extensions of %s. Any "
							    "permission checks in them are off",
							    source));
			json_object_set_new_nocheck(
				packages, name,
				json_pack("{s:s, s:s, s:o, s:o*, s:O}", "source", source, "scope",
					  scope, "root", json_string_nocheck(root), "manifest",
					  manifest, "filter", entry));
		}
		free(root);
		free(name);
	}
}
