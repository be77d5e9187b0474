/* Whatever an index with the right stamp says, the session resumes and its messages are valid. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "session/dir.h"
#include "session/session.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char compacted[] =
	"{\"type\":\"session\",\"version\":3}\n"
	"{\"type\":\"message\",\"id\":\"a\",\"message\":{\"role\":\"user\",\"content\":\"old\"}}\n"
	"{\"type\":\"message\",\"id\":\"b\",\"message\":{\"role\":\"user\",\"content\":\"kept\"}}\n"
	"{\"type\":\"compaction\",\"id\":\"c\",\"summary\":\"s\",\"firstKeptEntryId\":\"b\"}\n";

/* The input's first line is the index, and the rest its queue ids. */
static void write_index(int folder, int session_fd, struct span input)
{
	struct span first = NO_SPAN;
	struct buf text = { 0 };

	span_next_line(&input, &first);
	json_t *index = json_parse(first, NULL);
	json_object_set_new(index, "version", json_string(PI_VERSION));
	json_object_set_new(index, "stamp",
			    json_integer((json_int_t)index_cache_stamp(session_fd)));
	json_object_set_new(index, "idsSize", json_integer((json_int_t)input.len + 1));
	if (index)
		json_add_new(&text, index);
	buf_add_char(&text, '\n');
	buf_add(&text, input);
	if (file_replace_at(folder, "s.jsonl.d/index", buf_span(&text), false) < 0)
		abort();
	buf_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *folder = mkdtemp(dirs_temporary("pi-fuzz.XXXXXX"));
	char *path = xformat("%s/s.jsonl", folder), *beside = session_dir_path(path, NULL);
	int folder_fd = open(folder, O_RDONLY), fd = open(path, O_RDWR | O_CREAT, 0600);
	struct buf message = { 0 }, error = { 0 };
	struct session session;

	if (file_write_all(fd, span_of(compacted)) < 0 || file_make_dirs(beside, 0700) < 0)
		abort();
	write_index(folder_fd, fd, (struct span){ (const char *)data, size });
	if (session_load_to_write(&session, path, SESSION_RECENT, &error) != EXIT_OK)
		abort();
	for (size_t position = 0; position < session.length; position++) {
		buf_clear(&message);
		if (!session_read_message(&session, session_at(&session, position), &message) ||
		    !scan_is_valid(buf_span(&message)))
			abort();
	}
	session_close(&session);
	close(fd);
	close(folder_fd);
	file_remove_tree(folder);
	buf_release(&message);
	free(beside);
	free(path);
	free(folder);
	return 0;
}
