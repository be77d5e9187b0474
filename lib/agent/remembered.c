#include "agent/remembered.h"

#include "settings/profile.h"

bool remember_flags(const struct resolve_input *input, struct buf *error)
{
	const char *profile = settings_text(input->flags, SET_PROFILE);

	if (!profile && !settings_count(input->flags, SET_NO_PROFILE))
		return true;
	json_t *stored = session_dir_settings(input->session, error);
	if (!stored)
		return false;
	json_t *before = json_copy(stored);

	json_object_del(stored, "profile");
	json_object_del(stored, "seal");
	if (profile)
		json_object_set_new(stored, "profile", json_text(span_of(profile)));
	if (profile && !profile_is_name(profile))
		json_object_set_new(stored, "seal", session_dir_seal(input->dir, true));
	bool saved =
		json_equal(stored, before) || session_dir_save_settings(input->dir, stored, error);
	json_decref(before);
	json_decref(stored);
	return saved;
}
