#include "agent/share_secret.h"

#include <stdlib.h>

#include "base/file.h"
#include "pi/secrets.h"
#include "session/dir.h"

static bool tell_agent(const char *session, const json_t *values)
{
	struct session_dir dir = SESSION_DIR_NONE;
	struct buf request = { 0 }, ignored = { 0 };
	int fd = session_dir_open(&dir, session, false, &ignored) && dir.fd >= 0
			 ? session_dir_connect(&dir, CONTROL_SOCKET)
			 : -1;

	json_add_new(&request, json_pack("{s:s, s:O}", "type", "secrets", "values", values));
	buf_add_char(&request, '\n');
	bool told = fd >= 0 && file_write_all(fd, buf_span(&request)) == 0;
	file_close(&fd);
	session_dir_close(&dir);
	buf_release(&request);
	buf_release(&ignored);
	return told;
}

/* What could not be told, as between the runs of a server, goes with the next call. */
void share_secrets(void)
{
	static size_t told;
	const char *session = getenv("PI_SESSION_FILE");
	size_t count;
	const struct secret *secrets = secrets_all(&count);
	json_t *untold = json_array();

	for (size_t i = told; i < count; i++)
		if (!secrets[i].is_stored)
			json_array_append_new(
				untold,
				json_pack("[o, s?]", json_text(secrets[i].value), secrets[i].name));
	if (!json_array_size(untold) || (session && tell_agent(session, untold)))
		told = count;
	json_decref(untold);
}
