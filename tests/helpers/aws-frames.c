/* Turns lines of "TYPE PAYLOAD" into an AWS event stream. */
#include <unistd.h>

#include "base/file.h"
#include "tests/support/aws_frame.h"

int main(void)
{
	struct buf lines = { 0 }, frames = { 0 };

	file_read_all(STDIN_FILENO, &lines, FILE_SIZE_MAX);
	frame_add_lines(&frames, buf_span(&lines));
	int result = file_write_all(STDOUT_FILENO, buf_span(&frames));
	buf_release(&lines);
	buf_release(&frames);
	return result < 0;
}
