#include "tools/binary.h"

#include "base/alloc.h"

#define MAGIC(bytes)                                                                               \
	{                                                                                          \
		bytes, sizeof(bytes) - 1                                                           \
	}

enum { SAMPLE_LEN = 8192, CONTROLS_MIN = 3, BYTES_PER_CONTROL = 32 };

static const struct binary_kind kinds[] = {
	{ MAGIC("\177ELF"), "an ELF binary", "readelf, objdump or strings" },
	{ MAGIC("PK\3\4"), "a zip archive", "unzip -l or unzip -p" },
	{ MAGIC("PK\5\6"), "a zip archive", "unzip -l" },
	{ MAGIC("SQLite format 3\0"), "an SQLite database", "sqlite3" },
	{ MAGIC("%PDF-"), "a PDF document", "pdftotext" },
	{ MAGIC("\x1f\x8b"), "gzip data", "zcat or tar -tf" },
	{ MAGIC("\3757zXZ"), "xz data", "xzcat or tar -tf" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "zstd data", "zstdcat or tar -tf" },
	{ MAGIC("\xff\xfe\0\0"), "UTF-32 text", "iconv -f UTF-32 -t UTF-8" },
	{ MAGIC("\xff\xfe"), "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
	{ MAGIC("\xfe\xff"), "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
};

const struct binary_kind *binary_kind(struct span start)
{
	static const struct binary_kind other = { .name = "binary data",
						  .commands = "file, strings or od -c" };
	size_t len = start.len < SAMPLE_LEN ? start.len : SAMPLE_LEN, controls = 0;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (len >= kinds[i].magic.len &&
		    !memcmp(start.data, kinds[i].magic.data, kinds[i].magic.len))
			return &kinds[i];
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)start.data[i];
		controls += byte < '\a' || (byte > '\r' && byte < '\033');
	}
	/* Text may have control characters as separators, but then it has no NUL. */
	bool is_binary = controls >= CONTROLS_MIN && controls > len / BYTES_PER_CONTROL &&
			 memchr(start.data, '\0', len);
	return is_binary ? &other : NULL;
}
