/* Streams with events repeated, dropped and damaged. Each file named is a seed of the fuzzer:
 * a digit for the wire format, then a stream. */
#include "base/file.h"
#include "properties.h"

enum { ROUNDS = 300 };

static void add_damaged(struct buf *out, struct span line)
{
	static const char bytes[] = "\"\\{}[],:x1 \r\n\xff";
	size_t start = out->len;

	buf_add(out, line);
	if (!pick(4))
		out->data[start + pick(line.len)] = pick(4) ? 'x' : bytes[pick(sizeof(bytes))];
	buf_add_text(out, "\n\n");
}

int main(int argc, char **argv)
{
	struct buf seed = { 0 }, stream = { 0 };
	struct span line;

	for (int i = 1; i < argc; i++) {
		buf_clear(&seed);
		require(file_read(argv[i], &seed, SIZE_MAX / 2) == 0, "cannot read",
			span_of(argv[i]));
		struct model *model = some_model((unsigned char)seed.data[0] % WIRE_COUNT);
		for (int round = 0; round < ROUNDS; round++) {
			buf_clear(&stream);
			for (struct span rest = span_from(buf_span(&seed), 1);
			     span_next_line(&rest, &line);)
				for (unsigned copies = line.len ? pick(4) : 0; copies; copies--)
					add_damaged(&stream, line);
			check_stream(model, buf_span(&stream));
		}
		model_free(model);
	}
	buf_release(&seed);
	buf_release(&stream);
	printf("%d streams\n", (argc - 1) * ROUNDS);
	return 0;
}
