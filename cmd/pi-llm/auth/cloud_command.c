#include "auth/cloud_command.h"

#include <stdlib.h>

#include "models/config.h"
#include "request/hooks.h"

bool cloud_command_run(const char *provider, const char *name, const char *command, struct buf *out,
		       struct buf *error)
{
	json_t *before = json_object(), *value;
	const char *variable;

	json_object_foreach (json_object_get(config_login(provider), "env"), variable, value) {
		if (!json_string_length(value))
			continue;
		json_object_set_new(before, variable,
				    getenv(variable) ? json_string_nocheck(getenv(variable))
						     : json_null());
		setenv(variable, json_string_value(value), true);
	}
	bool ok = hook_run_command(name, command, out, error);
	json_object_foreach (before, variable, value) {
		if (json_is_null(value))
			unsetenv(variable);
		else
			setenv(variable, json_string_value(value), true);
	}
	json_decref(before);
	return ok;
}
