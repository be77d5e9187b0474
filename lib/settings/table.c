#include "settings/table.h"

#include <string.h>

const struct setting setting_table[SETTING_COUNT] = {
#define SETTING(id, name, ...) [id] = { "--" name, name, __VA_ARGS__ }
#include "settings/rows.h"
};

bool setting_find(const char *name, enum setting_id *found)
{
	FOR_EACH_SETTING (id) {
		if (!strcmp(setting_table[id].name, name)) {
			*found = id;
			return true;
		}
	}
	return false;
}

bool setting_has(enum setting_id id, unsigned traits)
{
	return setting_table[id].traits & traits;
}

bool setting_is_command(enum setting_id id)
{
	return setting_table[id].value && !strcmp(setting_table[id].value, "COMMAND");
}

bool setting_is_dropper(enum setting_id id)
{
	FOR_EACH_SETTING (other)
		if (id && setting_table[other].dropped_by == id)
			return true;
	return false;
}
