/* For the static build on x86-64, where these three functions of musl take a third of a turn. The
 * linker's --wrap puts them in the place of musl's. */
#include <emmintrin.h>
#include <stdint.h>

enum { BLOCK = sizeof(__m128i), LONG_COPY = 1024 };

/* The first and last `size` bytes cover any length from `size` to twice that. */
#define COPY_ENDS(size)                                                                            \
	(__builtin_memcpy(to, from, size),                                                         \
	 __builtin_memcpy(to + len - (size), from + len - (size), size))

void *__wrap_memcpy(void *destination, const void *source, size_t len)
{
	const char *from = source;
	char *to = destination;

	if (len == 1) { /* as jansson's parser does for every byte */
		*to = *from;
	} else if (len >= LONG_COPY) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(len) : : "memory");
	} else if (len >= BLOCK) {
		for (size_t at = 0; at < len - BLOCK; at += BLOCK)
			__builtin_memcpy(to + at, from + at, BLOCK);
		__builtin_memcpy(to + len - BLOCK, from + len - BLOCK, BLOCK);
	} else if (len >= 8) {
		COPY_ENDS(8);
	} else if (len >= 4) {
		COPY_ENDS(4);
	} else if (len) {
		COPY_ENDS(2);
	}
	return destination;
}

/* It reads whole aligned blocks. Those never cross into another page, so that is safe. */
void *__wrap_memchr(const void *bytes, int byte, size_t len)
{
	const __m128i wanted = _mm_set1_epi8((char)byte);
	size_t skipped = (uintptr_t)bytes % BLOCK;
	const __m128i *block = (const __m128i *)((uintptr_t)bytes - skipped);

	for (size_t at = 0; at < len; at += BLOCK - skipped, skipped = 0) {
		unsigned found =
			(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(*block++, wanted)) >> skipped;

		if (found) {
			at += (size_t)__builtin_ctz(found);
			return at < len ? (char *)bytes + at : NULL;
		}
	}
	return NULL;
}

size_t __wrap_strlen(const char *text)
{
	return (size_t)((const char *)__wrap_memchr(text, '\0', SIZE_MAX) - text);
}
