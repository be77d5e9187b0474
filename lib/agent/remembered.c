#include "agent/remembered.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/utf8.h"
#include "session/path.h"
#include "session/presence.h"
#include "settings/profile.h"

#define FROM_ELSEWHERE "this session was copied or came from elsewhere"

static const struct settings no_flags;

bool remembered_read(struct remembered *remembered, const char *session,
		     const struct session_dir *dir, struct buf *error)
{
	json_t *stored = session ? session_dir_settings(session, error) : json_object();

	*remembered = (struct remembered){ .stored = stored,
					   .is_sealed = json_object_get(stored, "seal") &&
							session_dir_sealed(dir, stored) };
	return stored != NULL;
}

json_t *remembered_get(const struct remembered *remembered, const char *name)
{
	return remembered->is_sealed ? json_object_get(remembered->stored, name) : NULL;
}

void remembered_release(struct remembered *remembered)
{
	json_decref(remembered->stored);
	settings_release(&remembered->kept);
}

/* `record` is settings.json, or what a session file says of a run: {profile?, guards?}. */
static void read_guards(const json_t *record, struct settings *guards)
{
	settings_read_json(guards, json_object_get(record, "guards"), SETTING_KEPT, ORIGIN_KEPT);
	settings_put(guards, SET_PROFILE, json_get_string(record, "profile", NULL), ORIGIN_KEPT);
}

/* Whether `kept` has a guard for each of `wanted`, but for those that the flags drop. */
static bool covers(const struct settings *kept, const struct settings *flags,
		   const struct settings *wanted)
{
	FOR_EACH_SETTING (id) {
		if (id == SET_SANDBOX_ALLOW || settings_drop(flags, id))
			continue;
		for (size_t i = 0; i < settings_count(wanted, id); i++)
			if (id == SET_GATE
				    ? !settings_include(kept, id, settings_text_at(wanted, id, i))
				    : !settings_count(kept, id))
				return false;
	}
	return true;
}

static void add_command(struct buf *out, const char *session, const struct settings *flags)
{
	struct list words = { 0 };

	buf_printf(out, "'pi-loop -s %s", session_path_as_typed(session));
	settings_add_flags(flags, SETTING_FLAG, &words);
	for (size_t i = 0; i < words.count; i++)
		buf_printf(out, " %s", path_as_typed(words.items[i]));
	buf_add_char(out, '\'');
	list_release(&words);
}

static bool adopt(struct remembered *remembered, const struct settings *flags,
		  const struct settings *wanted, const char *session, const char *cause,
		  struct buf *error)
{
	if (covers(&remembered->kept, flags, wanted))
		return true;
	buf_printf(error, "%s, so its guards must be named again; check them, and go on with ",
		   cause);
	add_command(error, session, wanted);
	buf_add_text(error, ", or drop one by name, as with --no-profile or --no-gate");
	return false;
}

static bool rules_exist(const struct settings *kept, const char *session, struct buf *error)
{
	struct settings others = { 0 };
	bool all_exist = true;

	settings_put(&others, SET_NO_GATE, "", ORIGIN_FLAG);
	for (size_t i = 0; i < settings_count(kept, SET_GATE); i++) {
		const char *rules = settings_text_at(kept, SET_GATE, i);
		bool is_stored = !strcmp(settings_origin_at(kept, SET_GATE, i), ORIGIN_KEPT);

		if (!is_stored || *rules != '/' || access(rules, R_OK) == 0) {
			settings_put(&others, SET_GATE, rules, ORIGIN_FLAG);
		} else if (all_exist) {
			buf_printf(error, "cannot read this session's rules, %s: %s", rules,
				   strerror(errno));
			all_exist = false;
		}
	}
	if (!all_exist) {
		buf_add_text(error, "; put the file back, or go on without it, with ");
		add_command(error, session, &others);
		buf_add_text(error, " (add --gate FILE for new rules)");
	}
	settings_release(&others);
	return all_exist;
}

static bool can_be_stored(const struct settings *kept, struct buf *error)
{
	FOR_EACH_SETTING (id) {
		for (size_t i = 0; i < settings_count(kept, id); i++) {
			if (utf8_first_bad_line(span_of(settings_text_at(kept, id, i)))) {
				buf_printf(error,
					   "a session cannot store --%s with a path that is not "
					   "UTF-8; rename the file",
					   setting_table[id].name);
				return false;
			}
		}
	}
	return true;
}

static void overlay_flags(struct settings *kept, const struct settings *flags)
{
	if (settings_count(flags, SET_SANDBOX) || settings_count(flags, SET_SANDBOX_ALLOW))
		settings_put(kept, SET_SANDBOX_ALLOW, NULL, NULL);
	settings_overlay(kept, flags);
	FOR_EACH_SETTING (id)
		if (!setting_has(id, SETTING_KEPT) && id != SET_PROFILE)
			settings_put(kept, id, NULL, NULL);
}

bool remembered_apply_flags(struct remembered *remembered, const struct settings *flags,
			    const char *session, struct buf *error)
{
	const char *profile = json_get_string(remembered->stored, "profile", NULL);
	struct settings *kept = &remembered->kept, untrusted = { 0 };

	read_guards(remembered->stored, remembered->is_sealed ? kept : &untrusted);
	/* A name means one of this user's own profiles, wherever the session came from. */
	if (profile && profile_is_name(profile)) {
		settings_put(kept, SET_PROFILE, profile, ORIGIN_KEPT);
		settings_put(&untrusted, SET_PROFILE, NULL, NULL);
	}
	remembered->is_adopted = !covers(kept, &no_flags, &untrusted);
	overlay_flags(kept, flags);
	bool is_whole = adopt(remembered, flags, &untrusted, session, FROM_ELSEWHERE, error) &&
			rules_exist(kept, session, error) && can_be_stored(kept, error);

	settings_release(&untrusted);
	return is_whole;
}

/* A new {profile?, guards?}: what the latest run that the file mentions had stored. */
static json_t *record_in_file(const struct session *session)
{
	json_t *run = json_parse(buf_span(&session->ran_with), NULL);
	bool is_default = json_member_is(run, "profile", DEFAULT_PROFILE);
	json_t *record = json_pack("{s:s*, s:O*}", "profile",
				   is_default ? NULL : json_get_string(run, "profile", NULL),
				   "guards", json_object_get(run, "storedGuards"));

	json_decref(run);
	return record;
}

/* The file learns of a change with its next entry. Until then, settings.json has the file's record
 * under "replaces". A fork has `true` there, as it may end at an entry with an older record. */
static bool is_replaced(const struct remembered *remembered, const json_t *record)
{
	const json_t *replaced = remembered_get(remembered, "replaces");

	return json_is_true(replaced) || json_equal(replaced, record);
}

bool remembered_covers_file(struct remembered *remembered, const struct settings *flags,
			    const struct session *session, struct buf *error)
{
	json_t *record = record_in_file(session);
	struct settings wanted = { 0 }, stored = { 0 };

	if (!is_replaced(remembered, record))
		read_guards(record, &wanted);
	read_guards(remembered->stored, &stored);
	remembered->is_adopted |= !covers(&stored, &no_flags, &wanted);
	bool is_whole = adopt(remembered, flags, &wanted, session->path,
			      "this session has lost the folder that was beside it", error);

	settings_release(&stored);
	settings_release(&wanted);
	json_decref(record);
	return is_whole;
}

bool remembered_read_for_prompt(const struct remembered *remembered, const struct settings *flags,
				struct settings *settings, struct buf *error)
{
	const json_t *options = json_object_get(remembered->stored, "forPrompt");

	FOR_EACH_SETTING (id) {
		const char *name = setting_table[id].name;

		if (!remembered->is_sealed && json_object_get(options, name) &&
		    !settings_count(flags, id)) {
			buf_printf(error,
				   FROM_ELSEWHERE
				   ", so its --%s is not run; give --%s again, or a new prompt",
				   name, name);
			return false;
		}
	}
	settings_read_json(settings, remembered_get(remembered, "forPrompt"), SETTING_FOR_PROMPT,
			   ORIGIN_KEPT);
	return true;
}

json_t *remembered_describe(const struct remembered *remembered)
{
	json_t *guards = settings_to_json(&remembered->kept, SETTING_KEPT);

	if (json_object_size(guards))
		return guards;
	json_decref(guards);
	return NULL;
}

/* Steals changes, in which null removes a member. Sealing a folder must not make what came from
 * elsewhere trusted, so only the settings of `pi-ctl set` survive that. */
static bool store_new(const struct session_dir *dir, json_t *changes, struct buf *error)
{
	struct remembered now = { 0 };
	bool is_stored =
		presence_lock(dir, error) && remembered_read(&now, dir->session_path, dir, error);
	json_t *after = json_copy(now.stored), *value;
	const char *name;
	enum setting_id id;

	json_object_foreach (now.is_sealed ? NULL : now.stored, name, value) {
		bool is_live = setting_find(name, &id) && setting_has(id, SETTING_LIVE);
		bool is_named_profile = !strcmp(name, "profile") && json_is_string(value) &&
					profile_is_name(json_string_value(value));

		if (!is_live && !is_named_profile)
			json_object_del(after, name);
	}
	json_object_foreach (changes, name, value) {
		if (json_is_null(value))
			json_object_del(after, name);
		else
			json_object_set(after, name, value);
	}
	if (is_stored && !json_equal(after, now.stored)) {
		json_object_set_new(after, "seal", session_dir_seal(dir, true));
		is_stored = session_dir_save_settings(dir, after, error);
	}
	presence_unlock(dir);
	remembered_release(&now);
	json_decref(after);
	json_decref(changes);
	return is_stored;
}

bool remember_new(const struct session_dir *dir, const char *name, json_t *value, struct buf *error)
{
	return store_new(dir, json_pack("{s:o?}", name, value), error);
}

bool remember_for_prompt(const struct session_dir *dir, enum setting_id id, const char *value,
			 struct buf *error)
{
	json_t *options =
		value ? json_pack("{s:[o]}", setting_table[id].name, json_text(span_of(value)))
		      : NULL;

	return remember_new(dir, "forPrompt", options, error);
}

bool remember_guards(const struct remembered *remembered, const struct session *session,
		     const struct session_dir *dir, const char *directory, bool calls_wait,
		     struct buf *error)
{
	const char *profile = settings_text(&remembered->kept, SET_PROFILE);
	json_t *changes =
		json_pack("{s:o?, s:o?}", "profile", profile ? json_text(span_of(profile)) : NULL,
			  "guards", remembered_describe(remembered));
	json_t *record = record_in_file(session);
	struct settings in_file = { 0 };

	read_guards(record, &in_file);
	bool drops_one = !covers(&remembered->kept, &no_flags, &in_file);
	json_object_set(changes, "replaces", drops_one ? record : json_null());
	if (remembered->is_adopted)
		json_object_set_new(changes, "directory", json_text(span_of(directory)));
	if (!calls_wait)
		json_object_set(changes, "paused", json_null());
	settings_release(&in_file);
	json_decref(record);
	return store_new(dir, changes, error);
}

json_t *remembered_for_fork(const struct session *source, const struct session_dir *source_dir,
			    const struct session_dir *fork_dir, struct buf *error)
{
	struct remembered remembered;
	struct buf ignored = { 0 };

	if (!remembered_read(&remembered, source->path, source_dir, error))
		return NULL;
	json_t *settings = json_incref(remembered.stored);

	json_object_del(settings, "name");
	read_guards(settings, &remembered.kept);
	if (!remembered_covers_file(&remembered, &no_flags, source, &ignored)) {
		json_object_del(settings, "seal");
		json_object_update_new(settings, record_in_file(source));
	} else if (remembered.is_sealed) {
		json_object_set_new(settings, "seal", session_dir_seal(fork_dir, true));
		json_object_set_new(settings, "replaces", json_true());
	}
	remembered_release(&remembered);
	buf_release(&ignored);
	return settings;
}
