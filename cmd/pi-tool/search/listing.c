#include "search/listing.h"

struct listing listing_start(struct call *call, size_t usual_limit)
{
	return (struct listing){ .call = call, .limit = call_count(call, "limit", 1, usual_limit) };
}

bool listing_add(struct listing *listing, struct span line, bool counted)
{
	struct buf *text = &listing->call->text;
	/* Passed back as it is, a folder named ~ would mean the home directory. */
	const char *lead = span_starts_with(line, "~/") ? "./" : "";

	listing->over_limit |= counted && listing->count == listing->limit;
	listing->over_size |= text->len + 1 + strlen(lead) + line.len > RESULT_BYTES_MAX;
	if (listing->over_limit || listing->over_size)
		return false;
	buf_printf(text, "%s%s", text->len ? "\n" : "", lead);
	buf_add(text, line);
	listing->count += counted;
	return true;
}

void listing_finish(const struct listing *listing, const char *if_empty)
{
	if (listing->over_limit)
		call_note(listing->call,
			  "[Stopped at the limit of %zu. Raise limit, or ask for less.]",
			  listing->limit);
	else if (listing->over_size)
		call_note(listing->call, "[Stopped at the limit of 50 KB. Ask for less.]");
	else if (!listing->call->text.len)
		call_note(listing->call, "%s", if_empty);
}
