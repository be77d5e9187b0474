/* Git's config files, which git itself parses for us. */
#ifndef PI_SANDBOX_GIT_CONFIG_H
#define PI_SANDBOX_GIT_CONFIG_H

#include "base/buf.h"
#include "base/list.h"

struct git_setting {
	const char *scope; /* "system", "global", "local"... */
	const char *file;  /* or NULL */
	const char *key, *value;
};

struct git_config {
	struct git_setting *settings;
	size_t count;
};

/* Adds the settings in git's output, and borrows that. Each is SCOPE NUL ORIGIN NUL KEY LF VALUE
 * NUL. A key alone means true. */
void git_config_take(struct git_config *config, struct buf *output);
/* Each runs a git that lies outside the `writable` folders, and returns false if that fails. The
 * first reads all the settings in force for a repository (optional), the second one file's text. */
bool git_config_read(struct git_config *config, const char *git_dir, const char *const *writable);
bool git_config_parse(struct git_config *config, struct span text, const char *const *writable);
/* The last setting of a key, and its value; or NULL. */
struct git_setting *git_config_find(const struct git_config *config, const char *key);
const char *git_config_get(const struct git_config *config, const char *key);
/* Whether it is user.*, or a setting that git init, clone, remote or branch writes. */
bool git_setting_is_harmless(const struct git_setting *setting);
/* Appends the lines of a config file that make this setting. */
void git_setting_add(struct buf *text, const struct git_setting *setting);
/* Appends a path as a pattern of git's that matches nothing else. */
void git_add_pattern(struct buf *text, const char *path);

#endif
