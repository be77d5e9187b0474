#include "stream/shape.h"

#include "wire/emit.h"

static void add_hole(struct shape *shape, struct span event, struct span value, bool is_delta)
{
	struct hole hole = { (size_t)(value.data - event.data), value.len, is_delta };
	size_t i = shape->hole_count++;

	for (; i && shape->holes[i - 1].at > hole.at; i--)
		shape->holes[i] = shape->holes[i - 1];
	shape->holes[i] = hole;
}

void shape_learn(struct shape *shape, struct span event, struct span delta)
{
	static const char *const ignored[SHAPE_HOLES_MAX - 1] = { "sequence_number",
								  "obfuscation" };
	struct span found[COUNT_OF(ignored)];

	shape->hole_count = 0;
	if ((uintptr_t)delta.data - (uintptr_t)event.data >= event.len)
		return;
	add_hole(shape, event, delta, true);
	scan_members(event, COUNT_OF(ignored), ignored, found);
	for (size_t i = 0; i < COUNT_OF(ignored); i++)
		if (found[i].data)
			add_hole(shape, event, found[i], false);
	buf_clear(&shape->event);
	buf_add(&shape->event, event);
}

struct span shape_match(const struct shape *shape, struct span event)
{
	struct span delta = NO_SPAN;
	size_t at = 0;

	for (const struct hole *hole = shape->holes; hole < shape->holes + shape->hole_count;
	     hole++) {
		size_t same = hole->at - at;

		if (event.len < same || memcmp(event.data, shape->event.data + at, same) != 0)
			return NO_SPAN;
		struct span value = scan_leading_value(span_from(event, same), 1);
		if (!value.data)
			return NO_SPAN;
		if (hole->is_delta)
			delta = value;
		event = span_from(event, same + value.len);
		at = hole->at + hole->len;
	}
	return string_is_set(delta) && span_equal(event, span_from(buf_span(&shape->event), at))
		       ? delta
		       : NO_SPAN;
}
