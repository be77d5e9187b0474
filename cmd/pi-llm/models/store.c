#include "models/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/config.h"
#include "models/vendor.h"
#include "json/scan.h"

/* A store holds megabytes, of which a run needs one provider's list. So where each list lies is
 * noted in an index: {"stamp": of the store, PROVIDER: [LAST_MODIFIED, OFFSET, LENGTH]}. */
static struct store {
	char *(*locate)(const char *name);
	const char *index_name;
	int fd;
	json_t *index; /* NULL if there is no such store */
} stores[] = { { dirs_pi, "pi-models.index", -1, NULL }, { dirs_state, "models.index", -1, NULL } };
enum { LAST_MODIFIED, OFFSET, LENGTH };

bool store_save(const char *name, const json_t *content, bool durable)
{
	char *folder = dirs_state("");
	int fd = !folder || file_make_dirs(folder, 0700) < 0 ? -1
							     : open(folder, O_RDONLY | O_CLOEXEC);
	bool saved = fd >= 0 && json_save_at(fd, name, content, durable) == 0;

	file_close(&fd);
	free(folder);
	return saved;
}

/* A new index without its stamp, or NULL if the store is broken. */
static json_t *make_index(int fd)
{
	struct buf content = { 0 };

	file_read_all(fd, &content, FILE_SIZE_MAX);
	struct span text = span_trim(utf8_skip_bom(buf_span(&content)));
	json_t *index = !text.len || scan_is_valid(text) ? json_object() : NULL;

	for (const struct vendor *vendor = vendors; index && vendor->name; vendor++) {
		struct span section = scan_member(text, vendor->name),
			    models = scan_member(section, "models");

		if (models.data && vendor->default_model)
			json_object_set_new(
				index, vendor->name,
				json_pack("[I, I, I]",
					  (json_int_t)scan_integer(
						  scan_member(section, "lastModified"), 0),
					  (json_int_t)(models.data - content.data),
					  (json_int_t)models.len));
	}
	buf_release(&content);
	return index;
}

static void open_store(struct store *store)
{
	char *path = store->locate(STORE_FILE), *index_path = dirs_state(store->index_name),
	     stamp[24];
	struct stat status;

	store->fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (store->fd >= 0 && fstat(store->fd, &status) == 0 && S_ISREG(status.st_mode)) {
		snprintf(stamp, sizeof(stamp), "%" PRIx64, file_stamp(&status));
		store->index = json_peek_file(index_path);
		if (!json_member_is(store->index, "stamp", stamp)) {
			json_decref(store->index);
			store->index = make_index(store->fd);
			if (json_object_set_new(store->index, "stamp", json_string(stamp)) == 0)
				store_save(store->index_name, store->index, false);
			else
				complain("ignored %s, which is not valid JSON", path);
		}
	}
	free(index_path);
	free(path);
}

/* One of the three numbers that the index has for the provider, or 0. */
static int64_t indexed(const struct store *store, const char *provider, size_t which)
{
	return json_integer_value(json_array_get(json_object_get(store->index, provider), which));
}

/* Each id gets its entry as text, since few are ever parsed. */
static void add_ids(json_t *ids, const struct store *store, const char *provider, int64_t since)
{
	static const char *const names[] = { "id", "type" };
	size_t len = (size_t)indexed(store, provider, LENGTH);

	if (indexed(store, provider, LAST_MODIFIED) <= since || len > FILE_SIZE_MAX)
		return;
	char *text = xcalloc(len + 1, 1);
	struct span models = { text, len }, found[COUNT_OF(names)];
	bool is_whole = pread(store->fd, text, len, (off_t)indexed(store, provider, OFFSET)) > 0 &&
			scan_is_valid(models);

	for (struct span model = NO_SPAN; is_whole && scan_next_element(models, &model);) {
		scan_members(model, COUNT_OF(names), names, found);
		struct buf id = { 0 };

		scan_add_string(&id, found[0]);
		if (id.len && (!found[1].data || scan_string_is(found[1], "chat")))
			json_object_set_new(ids, id.data,
					    json_stringn_nocheck(model.data, model.len));
		buf_release(&id);
	}
	free(text);
}

json_t *store_ids(const char *provider, int64_t since)
{
	static json_t *by_provider;

	if (!by_provider) {
		by_provider = json_object();
		open_store(&stores[0]);
		open_store(&stores[1]);
	}
	if (!json_object_get(by_provider, provider)) {
		bool newer = indexed(&stores[1], provider, LAST_MODIFIED) >=
			     indexed(&stores[0], provider, LAST_MODIFIED);
		json_t *ids = json_object();

		add_ids(ids, &stores[!newer], provider, since);
		add_ids(ids, &stores[newer], provider, since);
		json_object_set_new(by_provider, provider, ids);
	}
	return json_object_get(by_provider, provider);
}

json_t *store_facts(json_t *model)
{
	json_t *facts = json_object();

	for (const char *const *name = WORDS("id", "api", "reasoning", "input", "thinkingLevelMap",
					     "cost", "contextWindow", "maxTokens", "compat");
	     *name; name++)
		json_object_set(facts, *name, json_object_get(model, *name));
	json_object_del(json_object_get(facts, "compat"), "openRouterRouting");
	/* A gateway's router has a price below 0, which stands for none. */
	if (json_number_value(json_object_get(json_object_get(facts, "cost"), "input")) < 0)
		json_object_del(facts, "cost");
	if (config_is_chat_model(model) && config_model_is_valid(facts))
		return facts;
	json_decref(facts);
	return NULL;
}
