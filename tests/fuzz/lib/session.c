/* Whatever follows a header, the session opens, its messages are valid, and it can grow. */
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/changes.h"
#include "session/exchange.h"
#include "session/input.h"
#include "session/open_calls.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_messages(const struct session *session)
{
	struct buf message = { 0 };

	for (size_t position = 0; position < session->length; position++) {
		buf_clear(&message);
		if (!session_read_message(session, session_at(session, position), &message) ||
		    !scan_is_valid(buf_span(&message)))
			abort();
	}
	session_context_tokens(session, 0);
	buf_release(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *path = dirs_temporary("pi-fuzz.XXXXXX");
	int fd = mkstemp(path);
	struct buf text = { 0 }, error = { 0 };
	struct message_input input = { .source = "input", .has_warned = true };
	struct exchange exchange;
	struct session session;

	buf_printf(&text, "{\"type\":\"session\",\"version\":%zu}\n", 1 + size % 3);
	buf_add(&text, (struct span){ (const char *)data, size });
	if (file_write_all(fd, buf_span(&text)) < 0 ||
	    session_load_to_write(&session, path, SESSION_WHOLE, &error) != EXIT_OK)
		abort();
	check_messages(&session);
	exchange_read(&exchange, &session, 0);
	exchange_release(&exchange);
	/* The same bytes, as when they are piped to --context. */
	message_input_add_text(&input, buf_span(&text), &error);
	message_input_release(&input);
	open_calls_close(&session, &SESSION_DIR_NONE, &error);
	if (!session_add_message(&session, span_of("{\"role\":\"user\",\"content\":\"\"}"), NULL,
				 &error))
		abort();
	session_close(&session);
	if (!session_load(&session, path, SESSION_WHOLE, &error))
		abort();
	check_messages(&session);
	session_close(&session);
	close(fd);
	unlink(path);
	free(path);
	buf_release(&text);
	buf_release(&error);
	return 0;
}
