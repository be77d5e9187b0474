#include "git_config.h"

#include "base/alloc.h"
#include "base/path.h"
#include "tree.h"

static const char harmless_keys[] =
	"user.* core.repositoryformatversion core.filemode core.bare core.symlinks "
	"core.logallrefupdates core.ignorecase core.precomposeunicode core.sharedrepository "
	"core.sparsecheckout* index.sparse extensions.* receive.denynonfastforwards remote.*.url "
	"remote.*.pushurl remote.*.fetch remote.*.push remote.*.mirror remote.*.tagopt "
	"remote.*.promisor remote.*.partialclonefilter branch.*.remote branch.*.merge "
	"branch.*.rebase branch.*.description submodule.active submodule.*.active submodule.*.url";

void git_config_take(struct git_config *config, struct buf *output)
{
	char *fields[3], *at = output->data;

	for (size_t count = 0; output->len && at < output->data + output->len;) {
		fields[count++ % 3] = at;
		at += strlen(at) + 1;
		if (count % 3)
			continue;
		char *newline = strchr(fields[2], '\n');
		if (newline)
			*newline = '\0';
		config->settings =
			xgrow(config->settings, config->count, sizeof(*config->settings));
		config->settings[config->count++] = (struct git_setting){
			fields[0],
			span_starts_with(span_of(fields[1]), "file:") ? fields[1] + 5 : NULL,
			fields[2], newline ? newline + 1 : "true"
		};
	}
}

static bool run(struct git_config *config, const char *git_dir, const char *source,
		struct span input, const char *const *writable)
{
	struct buf output = { 0 };
	struct list argv = { 0 };

	list_add(&argv, path_find_program_outside("git", writable));
	list_add_words(&argv, WORDS("--git-dir", git_dir, "config", "--list", "-z", "--show-scope",
				    "--show-origin", source));
	if (!tree_run(&argv, input, &output))
		return false;
	git_config_take(config, &output);
	return true;
}

bool git_config_read(struct git_config *config, const char *git_dir, const char *const *writable)
{
	return run(config, git_dir ? git_dir : "/dev/null", "--includes", NO_SPAN, writable);
}

bool git_config_parse(struct git_config *config, struct span text, const char *const *writable)
{
	return !text.len || run(config, "/dev/null", "--file=-", text, writable);
}

struct git_setting *git_config_find(const struct git_config *config, const char *key)
{
	for (size_t i = config->count; i-- > 0;)
		if (!strcmp(config->settings[i].key, key))
			return &config->settings[i];
	return NULL;
}

const char *git_config_get(const struct git_config *config, const char *key)
{
	const struct git_setting *setting = git_config_find(config, key);

	return setting ? setting->value : NULL;
}

bool git_setting_is_harmless(const struct git_setting *setting)
{
	/* A URL of the form ext::COMMAND runs that command. */
	return name_matches(setting->key, harmless_keys) &&
	       !span_starts_with(span_of(setting->value), "ext::");
}

static void add_quoted(struct buf *text, struct span value)
{
	buf_add_char(text, '"');
	for (size_t i = 0; i < value.len; i++) {
		char byte = value.data[i];

		if (byte == '"' || byte == '\\' || byte == '\n')
			buf_add_char(text, '\\');
		buf_add_char(text, byte == '\n' ? 'n' : byte);
	}
	buf_add_char(text, '"');
}

void git_setting_add(struct buf *text, const struct git_setting *setting)
{
	const char *first = strchr(setting->key, '.'), *last = strrchr(setting->key, '.');

	if (!first)
		return;
	buf_printf(text, "[%.*s%s", (int)(first - setting->key), setting->key,
		   last > first ? " " : "");
	if (last > first)
		add_quoted(text, (struct span){ first + 1, (size_t)(last - first - 1) });
	buf_printf(text, "]\n\t%s = ", last + 1);
	add_quoted(text, span_of(setting->value));
	buf_add_char(text, '\n');
}

void git_add_pattern(struct buf *text, const char *path)
{
	for (; *path; path++)
		buf_printf(text, strchr("*?[\\ ", *path) ? "\\%c" : "%c", *path);
}
