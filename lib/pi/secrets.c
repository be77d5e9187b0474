#include "pi/secrets.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/utf8.h"
#include "pi/expand.h"

extern char **environ;

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS UPPER "abcdefghijklmnopqrstuvwxyz"
#define PLACEHOLDERS                                                                               \
	"lm-studio|lmstudio|llama.cpp|not-needed|sk-no-key-required|placeholder|anything"

/* Masking anything shorter, wherever it stands, would garble ordinary text. */
enum { KEY_LEN_MIN = 8, VARIABLE_LEN_MIN = 12, LONGEST_WORD = 19, KEY_FILE_MAX = 1024 * 1024 };
enum { CLOCK_TICK_MS = 10 }; /* the longest step of the clock that dates files */
/* The search for .env files must stay quick in any folder. */
enum { ENV_DEPTH = 2, ENV_FOLDERS_MAX = 200, ENV_NAMES_MAX = 4000, ENV_FILE_MAX = 64 * 1024 };

static struct secret *secrets;
static size_t secret_count;
static bool is_loading;

static struct {
	char *folder;   /* NULL: the working directory */
	uint64_t stamp; /* of the folder, when it was last listed */
	json_t *files;  /* by path, the stamp of each .env file; NULL before the search */
} project;

void secrets_look_in(const char *folder)
{
	if (project.folder && !strcmp(project.folder, folder))
		return;
	free(project.folder);
	json_decref(project.files);
	project.folder = xstrdup(folder);
	project.files = NULL;
	project.stamp = 0;
}

char *secrets_project_path(const char *path)
{
	return *path == '/' || !project.folder ? xstrdup(path)
					       : dirs_join(span_of(project.folder), path);
}

const struct secret *secrets_all(size_t *count)
{
	*count = secret_count;
	return secrets;
}

static void add(struct span value, const char *name)
{
	for (const struct secret *known = secrets; known && known < secrets + secret_count; known++)
		if (span_equal(known->value, value) &&
		    (!known->name || (name && !strcmp(known->name, name))))
			return;
	secrets = xgrow(secrets, secret_count, sizeof(*secrets));
	secrets[secret_count++] = (struct secret){ { span_copy(value), value.len },
						   name ? xstrdup(name) : NULL,
						   is_loading };
}

static bool ends_in(const char *text, const char *const *suffixes)
{
	for (size_t len = strlen(text); *suffixes; suffixes++)
		if (len >= strlen(*suffixes) &&
		    !strcasecmp(text + len - strlen(*suffixes), *suffixes))
			return true;
	return false;
}

static bool is_provider_variable(const char *name)
{
	return ends_in(name, WORDS("_API_KEY")) || !fnmatch("ANTHROPIC_*_TOKEN", name, 0) ||
	       is_one_of(name, "HF_TOKEN|AWS_BEARER_TOKEN_BEDROCK|AWS_SECRET_ACCESS_KEY");
}

static bool secret_is_in_variable(const char *name)
{
	return ends_in(name, WORDS("TOKEN", "SECRET", "PASSWORD", "KEY", "PASSWD", "PASSPHRASE",
				   "_PASS", "_PWD")) ||
	       is_provider_variable(name);
}

bool secret_is_in_header(const char *name)
{
	for (; *name; name++)
		for (const char *const *word =
			     WORDS("auth", "key", "token", "secret", "cookie", "pass");
		     *word; word++)
			if (!strncasecmp(name, *word, strlen(*word)))
				return true;
	return false;
}

bool secret_is_variable_name(const char *key)
{
	return *key && (getenv(key) || (!key[strspn(key, UPPER "0123456789_")] &&
					strchr(key, '_') && secret_is_in_variable(key)));
}

/* A key in base 64 may start with a slash too, but has capitals and no dot. */
static bool is_path(const char *value)
{
	const char *slash = strrchr(value, '/');
	char *path = secrets_project_path(value);
	bool exists = strpbrk(value, "./") && !access(path, F_OK);

	free(path);
	if (exists || span_starts_with(span_of(value), "~/"))
		return true;
	if (!slash || strpbrk(value, ":+=\n"))
		return false;
	if (strpbrk(value, UPPER))
		return strspn(value, "./") && strchr(value, '.');
	return strspn(value, "./") || strchr(slash, '.');
}

/* Tools number, cut and search the lines of a private key, so each line is a secret too. */
static void add_with_lines(struct span value)
{
	add(value, NULL);
	for (struct span line; span_next_line(&value, &line);)
		if (span_trim(line).len >= VARIABLE_LEN_MIN && !span_starts_with(line, "-----"))
			add(span_trim(line), NULL);
}

void secrets_add(const char *value)
{
	struct span key = span_trim(span_of(value));

	/* A key that came from a variable keeps to the rule for variables. */
	for (size_t i = 0; !is_loading && i < secret_count; i++)
		if (span_equal(secrets[i].value, key))
			return;
	if (key.len >= KEY_LEN_MIN && !is_one_of(value, PLACEHOLDERS) &&
	    !secret_is_variable_name(value) && !is_path(value))
		add_with_lines(key);
}

void secrets_add_credential(const char *header_value)
{
	size_t scheme_len = strspn(header_value, LETTERS "-");

	secrets_add(header_value + (header_value[scheme_len] == ' ' ? scheme_len + 1 : 0));
}

void secrets_add_shared(const json_t *pairs)
{
	const char *value;
	json_t *pair, *name;
	size_t index;

	json_array_foreach (pairs, index, pair)
		if (!json_unpack(pair, "[s, o]", &value, &name) &&
		    strlen(value) >= (json_is_string(name) ? 1 : KEY_LEN_MIN))
			add(span_of(value), json_string_value(name));
}

static void add_variable(const char *name, const char *value)
{
	struct span text = span_trim(span_of(value ? value : ""));

	if (!text.len || !fnmatch("$[{(]*", value, 0) || getenv(value) || is_path(value))
		return;
	bool is_word = strspn(text.data, LETTERS) == text.len;
	bool stands_out = is_provider_variable(name)
				  ? text.len >= KEY_LEN_MIN && (!is_word || text.len > LONGEST_WORD)
				  : text.len >= VARIABLE_LEN_MIN && !is_word;
	if (stands_out && !is_one_of(value, PLACEHOLDERS) && !secret_is_variable_name(value))
		add_with_lines(text);
	else
		add(text, name);
}

/* A key as users write it: literal, with $NAME in it, or "!command", which is not run. Returns
 * the value, the caller's to free, or NULL. */
static char *add_variables_of(const char *setting)
{
	struct buf value = { 0 };
	struct list names = { 0 };

	if (*setting == '!')
		return NULL;
	if (secret_is_variable_name(setting))
		list_add(&names, xstrdup(setting));
	expand_add_names(setting, &names);
	for (size_t i = 0; i < names.count; i++)
		add_variable(names.items[i], getenv(names.items[i]));
	list_release_with_items(&names);
	if (!expand(&value, setting, EXPAND_KEY, NULL))
		buf_release(&value);
	return value.data;
}

void secrets_add_header(const char *name, const char *setting)
{
	if (!secret_is_in_header(name) && !strchr(setting, '$'))
		return;
	char *value = add_variables_of(setting);

	if (value && secret_is_in_header(name))
		secrets_add_credential(value);
	free(value);
}

/* As in postgres://user:password@host. A password that could be a word is
 * masked only with its whole URL, after the name. */
static void add_password_in_url(const char *name, const char *url)
{
	const char *user = strstr(url, "://") + strlen("://"), *colon = user + strcspn(user, ":/@");
	struct span password = { colon + 1, *colon == ':' ? strcspn(colon + 1, "/@") : 0 };

	if (!password.len || password.data[password.len] != '@' || *password.data == '$')
		return;
	if (password.len >= VARIABLE_LEN_MIN && strspn(password.data, LETTERS "-_") < password.len)
		add(password, NULL);
	else
		add(span_of(url), name);
}

void secrets_add_variable(const char *name, const char *value)
{
	if (secret_is_in_variable(name))
		add_variable(name, value);
	else if (value && strstr(value, "://"))
		add_password_in_url(name, value);
}

static void add_member(const char *section, const char *key, const char *text)
{
	char *value = NULL;

	if (!strcmp(section, "headers"))
		secrets_add_header(key, text);
	else if (!strcmp(section, "env") && secret_is_in_variable(key))
		add_variable(key, value = add_variables_of(text));
	else if (is_one_of(key, "access|refresh|access_token|refresh_token|id_token|client_secret|"
				"private_key"))
		secrets_add(text);
	else if (is_one_of(key, "key|apiKey|clientSecret|idToken|privateKey") &&
		 (value = add_variables_of(text)))
		secrets_add(value);
	else if (strstr(text, "://"))
		add_password_in_url(key, text);
	free(value);
}

/* The files have many shapes, but the same few names for what is secret. */
static void add_members(json_t *value, const char *section)
{
	const char *key;
	json_t *member;
	size_t index;

	json_array_foreach (value, index, member)
		add_members(member, "");
	json_object_foreach (value, key, member) {
		if (json_is_string(member))
			add_member(section, key, json_string_value(member));
		add_members(member, key);
	}
}

/* What is wrong with a file is for the program that uses it to say. */
static void read_json(const char *path)
{
	json_t *file = json_peek_file(path);

	add_members(file, "");
	json_decref(file);
}

static void read_folder(const char *path)
{
	struct list names = dirs_list(path);

	for (size_t i = 0; i < names.count; i++) {
		char *file = dirs_join(span_of(path), names.items[i]);

		if (ends_in(file, WORDS(".json")))
			read_json(file);
		free(file);
	}
	list_release_with_items(&names);
}

/* A value in a file may have a comment after it, or quotes that close on a later line. */
static struct span unquoted(struct span text, const char *file_end)
{
	bool is_quoted = text.len > 1 && strchr("'\"", *text.data);
	struct span rest = span_from(text, is_quoted);
	const char *end = is_quoted ? memchr(rest.data, *text.data, (size_t)(file_end - rest.data))
				    : span_find(rest, span_of(" #"));

	return end ? (struct span){ rest.data, (size_t)(end - rest.data) } : rest;
}

/* Takes NAME=VALUE, perhaps with blanks around the sign. file_end is NULL for the environment. */
static void add_assignment(struct span line, const char *file_end)
{
	const char *sign = memchr(line.data, '=', line.len);

	if (!sign)
		return;
	size_t name_len = (size_t)(sign - line.data);
	char *words = span_copy(span_trim((struct span){ line.data, name_len }));
	const char *name = strrchr(words, ' ') ? strrchr(words, ' ') + 1 : words; /* after export */
	struct span text = span_trim(span_from(line, name_len + 1));
	char *value = span_copy(file_end ? unquoted(text, file_end) : text);

	secrets_add_variable(name, value);
	free(value);
	free(words);
}

static void read_assignments(const char *path)
{
	struct buf text = { 0 };
	struct span line;

	file_read(path, &text, KEY_FILE_MAX);
	for (struct span rest = utf8_skip_bom(buf_span(&text)); span_next_line(&rest, &line);)
		add_assignment(line, text.data + text.len);
	buf_release(&text);
}

static struct store {
	char *(*locate)(const char *name);
	const char *name;
	void (*read)(const char *path);
	const char *variable; /* optional: may name the file instead */
	uint64_t stamp;       /* when it was last read */
} stores[] = {
	{ dirs_pi, "auth.json", read_json, NULL, 0 },
	{ dirs_pi, "models.json", read_json, NULL, 0 },
	{ dirs_pi, "mcp.json", read_json, NULL, 0 },
	{ dirs_pi, "mcp-auth.json", read_json, NULL, 0 },
	{ dirs_config, "mcp.json", read_json, NULL, 0 },
	{ dirs_config, "keys", read_assignments, NULL, 0 },
	{ dirs_state, "tokens", read_folder, NULL, 0 },
	{ dirs_home, ".aws/credentials", read_assignments, "AWS_SHARED_CREDENTIALS_FILE", 0 },
	{ dirs_home, ".aws/config", read_assignments, "AWS_CONFIG_FILE", 0 },
	{ dirs_home, ".config/gcloud/application_default_credentials.json", read_json,
	  "GOOGLE_APPLICATION_CREDENTIALS", 0 },
};

static bool is_env_file(const char *name)
{
	return (ends_in(name, WORDS(".env", ".envrc")) || !fnmatch(".env.*", name, 0)) &&
	       !strstr(name, "example") && !ends_in(name, WORDS(".sample", ".template", ".dist"));
}

static bool is_source_folder(DIR *parent, const struct dirent *entry)
{
	struct stat status;

	return !strchr(entry->d_name, '.') && !platform_is_plain_file(entry) &&
	       !is_one_of(entry->d_name, "node_modules|vendor|venv|build|dist|target") &&
	       fstatat(dirfd(parent), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

/* Whether the file differs from *stamp, which is brought up to date. A file that has only just
 * changed can change again with no new time, so it will count as changed next time too. */
static bool has_changed(const struct stat *status, uint64_t *stamp)
{
	int64_t changed_ms = status->st_ctim.tv_sec * 1000 + status->st_ctim.tv_nsec / 1000000;

	if (file_stamp(status) == *stamp)
		return false;
	*stamp = llabs(clock_wall_ms() - changed_ms) > CLOCK_TICK_MS ? file_stamp(status) : 0;
	return true;
}

static void add_env_file(const char *folder, const char *name)
{
	char *path = dirs_join(span_of(folder), name);

	if (!json_object_get(project.files, path))
		json_object_set_new_nocheck(project.files, path, json_integer(0));
	free(path);
}

/* Adds to project.files those in `top` and up to ENV_DEPTH levels below. */
static void find_env_files(const char *top)
{
	int depth = ENV_DEPTH;
	struct list folders = { 0 };

	list_add(&folders, xstrdup(top));
	for (size_t i = 0, seen = 0, level_end = 1; i < folders.count && i < ENV_FOLDERS_MAX; i++) {
		DIR *folder = opendir(folders.items[i]);

		if (i == level_end)
			depth--, level_end = folders.count;
		for (const struct dirent *entry;
		     folder && seen++ < ENV_NAMES_MAX && (entry = readdir(folder));) {
			if (is_env_file(entry->d_name))
				add_env_file(folders.items[i], entry->d_name);
			else if (depth && is_source_folder(folder, entry))
				list_add(&folders,
					 dirs_join(span_of(folders.items[i]), entry->d_name));
		}
		if (folder)
			closedir(folder);
		if (!i && seen > ENV_NAMES_MAX)
			add_env_file(top, ".env");
	}
	list_release_with_items(&folders);
}

/* A search such as grep -r shows these files, even where a gate denies them. The search is repeated
 * when the top folder changes. A file is read again when it changes. */
static void load_env_files(void)
{
	const char *top = project.folder ? project.folder : ".", *path;
	struct stat status;
	json_t *known;

	if (!project.files)
		project.files = json_object();
	if (!stat(top, &status) && has_changed(&status, &project.stamp))
		find_env_files(top);
	json_object_foreach (project.files, path, known) {
		uint64_t stamp = (uint64_t)json_integer_value(known);

		if (!stat(path, &status) && S_ISREG(status.st_mode) &&
		    status.st_size <= ENV_FILE_MAX && has_changed(&status, &stamp))
			read_assignments(path);
		json_integer_set(known, (json_int_t)stamp);
	}
}

void secrets_load_keys(void)
{
	static bool knows_environment;

	is_loading = true;
	for (char **variable = environ; !knows_environment && variable && *variable; variable++)
		add_assignment(span_of(*variable), NULL);
	knows_environment = true;
	for (struct store *store = stores; store < stores + COUNT_OF(stores); store++) {
		const char *named = store->variable ? getenv(store->variable) : NULL;
		char *path = named && *named ? dirs_expand(named) : store->locate(store->name);
		struct stat status;

		if (path && !stat(path, &status) &&
		    (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
		    has_changed(&status, &store->stamp))
			store->read(path);
		free(path);
	}
	is_loading = false;
}

void secrets_load(void)
{
	secrets_load_keys();
	is_loading = true;
	load_env_files();
	is_loading = false;
}
