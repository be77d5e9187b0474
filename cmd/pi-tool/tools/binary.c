#include "tools/binary.h"

#include "base/alloc.h"
#include "base/utf8.h"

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

/* Text may have control characters as separators, but then it has no NUL, and it is either UTF-8
 * or uses only one or two of them. */
static bool looks_binary(struct span sample)
{
	size_t controls = 0, different = 0;
	bool seen['\033'] = { 0 };

	for (size_t i = 0; i < sample.len; i++) {
		unsigned char byte = (unsigned char)sample.data[i];

		if (byte >= '\033' || (byte >= '\a' && byte <= '\r'))
			continue;
		controls++;
		different += !seen[byte];
		seen[byte] = true;
	}
	return controls >= CONTROLS_MIN && controls > sample.len / BYTES_PER_CONTROL &&
	       (seen[0] || (different >= CONTROLS_MIN && utf8_first_bad_line(sample)));
}

const struct binary_kind *binary_kind(struct span start)
{
	static const struct binary_kind other = { .name = "binary data",
						  .commands = "file, strings or od -c" };
	size_t len = utf8_head(start, SAMPLE_LEN).len;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (len >= kinds[i].magic.len &&
		    !memcmp(start.data, kinds[i].magic.data, kinds[i].magic.len))
			return &kinds[i];
	return looks_binary((struct span){ start.data, len }) ? &other : NULL;
}
