/* The input is read as what a session stores of its flags, and as a command to anchor. */
#include <stdlib.h>

#include "settings/anchor.h"
#include "settings/settings.h"

/* Those that name no file to read. */
enum { TRAITS = SETTING_KEPT | SETTING_FOR_PROMPT | SETTING_PROVIDER | UNDER_STAGES };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_flags(struct span text)
{
	json_t *stored = json_parse(text, NULL);
	struct settings read = { 0 }, in_force = { 0 };

	settings_read_json(&read, stored, TRAITS, ORIGIN_PAUSED);
	settings_overlay(&in_force, &read);
	settings_anchor_commands(&in_force, ORIGIN_PAUSED, "/");
	json_decref(settings_to_json(&in_force, TRAITS));
	settings_release(&in_force);
	settings_release(&read);
	json_decref(stored);
}

/* Anchoring only adds to a command. */
static void anchor(struct span text)
{
	char *command = span_copy(text);
	const char *rest = command;
	struct buf anchored = { 0 };

	anchor_command(&anchored, command, "/it's");
	for (size_t i = 0; i < anchored.len; i++)
		rest += *rest && *rest == anchored.data[i];
	if (*rest)
		abort();
	buf_release(&anchored);
	free(command);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_flags((struct span){ (const char *)data, size });
	anchor((struct span){ (const char *)data, size });
	return 0;
}
