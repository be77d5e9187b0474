#include "proc/source.h"

#include <unistd.h>

#include "base/file.h"

static void fill(struct watch *watch, short revents)
{
	struct source *source = CONTAINER_OF(watch, struct source, watch);

	(void)revents;
	record_fill(&source->reader, watch->fd);
	watch->paused = true;
}

void source_open(struct source *source, int fd)
{
	*source = (struct source){ .watch = { .fd = fd, .events = POLLIN, .ready = fill } };
	reactor_add(&source->watch);
}

static enum record_status read_more_if_needed(struct source *source, enum record_status status)
{
	source->watch.paused = status != RECORD_WAIT;
	return status;
}

enum record_status source_next(struct source *source, struct span *record)
{
	return read_more_if_needed(source, record_next(&source->reader, record));
}

enum record_status source_next_line(struct source *source, struct span *line)
{
	return read_more_if_needed(source, record_next_line(&source->reader, line));
}

enum record_status source_next_bytes(struct source *source, struct span *bytes)
{
	return read_more_if_needed(source, record_next_bytes(&source->reader, bytes));
}

void source_close(struct source *source)
{
	reactor_remove(&source->watch);
	if (source->watch.fd != STDIN_FILENO)
		file_close(&source->watch.fd);
	record_reader_release(&source->reader);
	source->reader.ended = true;
}
