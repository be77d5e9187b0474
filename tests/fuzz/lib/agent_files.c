/* A file is read as a profile and as a schema: each is taken, or refused with a reason. */
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "schema/schema.h"
#include "settings/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_profile(const char *path)
{
	struct settings settings = { 0 };
	struct buf error = { 0 }, text = { 0 };

	if (profile_read(path, &settings, &error) == (error.len > 0))
		abort();
	profile_write(&settings, &text);
	settings_release(&settings);
	buf_release(&error);
	buf_release(&text);
}

static void read_schema(const char *path)
{
	struct buf error = { 0 };
	json_t *schema = schema_read_file(path, &error);

	if (!schema != (error.len > 0))
		abort();
	json_decref(schema);
	buf_release(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *path = dirs_temporary("pi-fuzz.XXXXXX");
	int fd = mkstemp(path);

	if (file_write_all(fd, (struct span){ (const char *)data, size }) < 0)
		abort();
	read_profile(path);
	read_schema(path);
	close(fd);
	unlink(path);
	free(path);
	return 0;
}
