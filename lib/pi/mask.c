#include "pi/mask.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "pi/secrets.h"

/* A part of a secret that is shorter than PART_MIN could be chance, and tells little. A long part
 * is no chance even if it reads as a word. */
enum { PART_MIN = 4, LONG_PART_MIN = 8, RANDOM_CHANGES_MIN = 4 };
/* A long key may start with a public label, as in sk-ant-api03-. */
enum { LABELLED_KEY_MIN = 32, LABEL_MAX = 13 };

#define CUT_NOTICE "\n\n[Showing "

/* Secrets may overlap, so their bytes are marked first and replaced at the end. */
struct search {
	struct span text;
	bool *hidden; /* a flag for each byte; NULL until one is set */
	bool finds_parts;
	bool start_is_cut;
};

static void hide(struct search *search, const char *start, size_t len)
{
	if (!search->hidden)
		search->hidden = xcalloc(search->text.len, sizeof(bool));
	memset(search->hidden + (start - search->text.data), true, len);
}

/* What follows `at` in the text. */
static struct span rest_at(const struct search *search, const char *at)
{
	return span_from(search->text, (size_t)(at - search->text.data));
}

static size_t common_length(struct span a, struct span b)
{
	size_t len = 0;

	while (len < a.len && len < b.len && a.data[len] == b.data[len])
		len++;
	return len;
}

/* What stands beside one end of a part, from the weakest sign of a cut to the strongest. */
enum edge { IN_WORD, WORD_EDGE, LINE_EDGE, CUT_MARK, SURE_CUT };

static enum edge edge_of(char neighbour)
{
	return isalnum((unsigned char)neighbour)        ? IN_WORD
	       : neighbour == '\n' || neighbour == '\r' ? LINE_EDGE
							: WORD_EDGE;
}

static enum edge edge_after(const struct search *search, const char *end)
{
	struct span rest = rest_at(search, end);

	if (span_starts_with(rest, "... [cut") || span_starts_with(rest, CUT_NOTICE))
		return SURE_CUT;
	for (const char *const *mark = WORDS("...", "…", "[", " [", "\n[", "\n\n[", "\n...", "\n…");
	     *mark; mark++)
		if (span_starts_with(rest, *mark))
			return CUT_MARK;
	return rest.len ? edge_of(*end) : CUT_MARK;
}

static enum edge edge_before(const struct search *search, const char *start)
{
	size_t before = (size_t)(start - search->text.data);

	if (!before)
		return search->start_is_cut ? SURE_CUT : CUT_MARK;
	for (const char *const *mark = WORDS("...", "…", "]", "] ", "]\n", "]\n\n", "...\n"); *mark;
	     mark++)
		if (before >= strlen(*mark) && !memcmp(start - strlen(*mark), *mark, strlen(*mark)))
			return CUT_MARK;
	return edge_of(start[-1]);
}

/* How often a letter meets a digit, or a capital follows a small letter. Words and numbers have
 * no such change, and random text has many. */
static size_t count_changes(struct span text)
{
	size_t count = 0;

	for (size_t i = 1; i < text.len; i++) {
		int a = (unsigned char)text.data[i - 1], b = (unsigned char)text.data[i];

		count += (isalpha(a) && isdigit(b)) || (isdigit(a) && isalpha(b)) ||
			 (islower(a) && isupper(b));
	}
	return count;
}

/* Whether text that equals the start or end of a secret is what a cut left of that secret. The
 * weaker the sign of a cut, the less the part may look like ordinary text. */
static bool is_remnant(struct span part, struct span secret, enum edge cut, enum edge other)
{
	bool is_long = part.len >= LONG_PART_MIN;

	if (cut >= CUT_MARK)
		return cut == SURE_CUT || is_long || count_changes(part);
	return count_changes(part) && count_changes(secret) >= RANDOM_CHANGES_MIN &&
	       (is_long ? cut != IN_WORD : cut == LINE_EDGE && other != IN_WORD);
}

static size_t label_length(struct span secret)
{
	size_t len = secret.len >= LABELLED_KEY_MIN ? LABEL_MAX : 0;

	while (len && !strchr("-_", secret.data[len - 1]))
		len--;
	return len;
}

/* Hides the secret where it is whole, and its start where the rest was cut off. */
static void find_from_start(struct search *search, struct span secret)
{
	struct span start = { secret.data, search->finds_parts ? PART_MIN : secret.len };

	for (const char *hit = search->text.data; (hit = span_find(rest_at(search, hit), start));
	     hit++) {
		struct span part = { hit, common_length(rest_at(search, hit), secret) };
		enum edge cut = edge_after(search, hit + part.len);

		if (part.len == secret.len ||
		    ((cut == SURE_CUT || part.len > label_length(secret)) &&
		     is_remnant(part, secret, cut, edge_before(search, hit))))
			hide(search, hit, part.len);
	}
}

/* Hides the end of the secret where its start was cut off. */
static void find_from_end(struct search *search, struct span secret)
{
	struct span end = span_from(secret, secret.len - PART_MIN);

	for (const char *hit = search->text.data; (hit = span_find(rest_at(search, hit), end));
	     hit++) {
		struct span part = { hit, end.len };

		while (part.data > search->text.data && part.len < secret.len &&
		       part.data[-1] == secret.data[secret.len - part.len - 1])
			part.data--, part.len++;
		if (is_remnant(part, secret, edge_before(search, part.data),
			       edge_after(search, hit + end.len)))
			hide(search, part.data, part.len);
	}
}

/* As in NAME=value, "NAME": "value" or NAME='value'. */
static void find_after_name(struct search *search, const struct secret *secret)
{
	struct span name = span_of(secret->name);

	for (const char *hit = search->text.data; (hit = span_find(rest_at(search, hit), name));
	     hit++) {
		struct span rest = rest_at(search, hit + name.len);

		while (rest.len && *rest.data && strchr("=: \t\"'\\", *rest.data)) {
			rest = span_from(rest, 1);
			size_t len = common_length(rest, secret->value);
			struct span after = span_from(rest, len);

			if (len == secret->value.len
				    ? !after.len || !isalnum((unsigned char)*after.data)
				    : len && search->finds_parts &&
					      (!after.len ||
					       edge_after(search, after.data) == SURE_CUT))
				hide(search, rest.data, len);
		}
	}
}

/* Returns false, and appends nothing, if the text holds no secret. */
static bool add_masked(struct buf *out, struct search search)
{
	size_t count;
	const struct secret *secrets = secrets_all(&count);

	if (count && search.finds_parts && !search.start_is_cut)
		search.start_is_cut = span_find(search.text, span_of(CUT_NOTICE "the end"));
	for (size_t i = 0; i < count && search.text.len; i++) {
		if (secrets[i].name) {
			find_after_name(&search, &secrets[i]);
			continue;
		}
		find_from_start(&search, secrets[i].value);
		if (search.finds_parts)
			find_from_end(&search, secrets[i].value);
	}
	if (!search.hidden)
		return false;
	for (size_t i = 0; i < search.text.len; i++) {
		if (!search.hidden[i])
			buf_add_char(out, search.text.data[i]);
		else if (!i || !search.hidden[i - 1])
			buf_add_text(out, SECRET_MASK);
	}
	free(search.hidden);
	return true;
}

static void mask_buffer(struct buf *text, struct search search)
{
	struct buf masked = { 0 };

	search.text = buf_span(text);
	if (!add_masked(&masked, search))
		return;
	buf_release(text);
	*text = masked;
}

void mask_whole_secrets(struct buf *text)
{
	mask_buffer(text, (struct search){ 0 });
}

void mask_text(struct buf *text)
{
	mask_buffer(text, (struct search){ .finds_parts = true });
}

struct span mask_settled(struct span text)
{
	size_t count, held = 0;
	const struct secret *secrets = secrets_all(&count);

	for (size_t i = 0; i < count; i++)
		for (size_t len = secrets[i].value.len - 1; !secrets[i].name && len > held; len--)
			if (len <= text.len &&
			    !memcmp(text.data + text.len - len, secrets[i].value.data, len))
				held = len;
	return (struct span){ text.data, text.len - held };
}

static void mask_member(json_t *object, const char *key, json_t *value)
{
	struct buf masked = { 0 };
	size_t count;
	const struct secret *secrets = secrets_all(&count);

	for (size_t i = 0; i < count; i++)
		if (secrets[i].name && !strcmp(secrets[i].name, key) &&
		    span_equal(json_span(value), secrets[i].value))
			json_string_set(value, SECRET_MASK);
	mask_json(value);
	if (add_masked(&masked, (struct search){ .text = span_of(key) })) {
		json_object_set_nocheck(object, masked.data, value);
		json_object_del(object, key);
	}
	buf_release(&masked);
}

void mask_json(json_t *value)
{
	struct buf masked = { 0 };
	const char *key;
	json_t *member;
	size_t index;
	void *next;

	json_array_foreach (value, index, member)
		mask_json(member);
	json_object_foreach_safe (value, next, key, member)
		mask_member(value, key, member);
	if (add_masked(&masked, (struct search){ json_span(value), .finds_parts = true }))
		json_string_setn_nocheck(value, masked.data, masked.len);
	buf_release(&masked);
}

static bool continues_secret(struct span joined)
{
	size_t count;
	const struct secret *secrets = secrets_all(&count);

	for (size_t i = 0; i < count; i++) {
		size_t len = secrets[i].name ? 0 : common_length(joined, secrets[i].value);

		if (len && (len == joined.len || len == secrets[i].value.len))
			return true;
	}
	return false;
}

static void mask_update_text(json_t *string, struct buf *begun)
{
	struct buf text = *begun;
	size_t carried = text.len;

	buf_add(&text, json_span(string));
	if (!continues_secret(buf_span(&text))) {
		buf_drop_front(&text, carried);
		carried = 0;
	}
	mask_whole_secrets(&text);
	struct span open = span_from(buf_span(&text), mask_settled(buf_span(&text)).len);
	*begun = (struct buf){ 0 };
	buf_add(begun, open);
	if (open.len >= PART_MIN)
		buf_set_len(&text, text.len - open.len);
	else if (open.len == text.len) /* too short to hide, and its start was shown before */
		buf_drop_front(&text, carried);
	mask_buffer(&text, (struct search){ .finds_parts = true, .start_is_cut = true });
	json_string_setn_nocheck(string, buf_text(&text), text.len);
	buf_release(&text);
}

void mask_update(json_t *partial_result, struct buf *begun)
{
	json_t *content = json_object_get(partial_result, "content"), *block;
	size_t index;

	if (json_is_string(content))
		mask_update_text(content, begun);
	json_array_foreach (content, index, block)
		if (json_is_string(json_object_get(block, "text")))
			mask_update_text(json_object_get(block, "text"), begun);
	mask_json(partial_result);
}

static bool holds_mask(const json_t *value)
{
	struct buf text = { 0 };

	json_add(&text, value);
	bool holds = span_find(buf_span(&text), span_of(SECRET_MASK));
	buf_release(&text);
	return holds;
}

static bool file_holds_mask(const char *given)
{
	char *meant = path_from_model(given), *path = secrets_project_path(meant);
	struct buf text = { 0 };
	struct stat status;
	bool holds = !stat(path, &status) && S_ISREG(status.st_mode) &&
		     file_read(path, &text, FILE_SIZE_MAX) == 0 &&
		     span_find(buf_span(&text), span_of(SECRET_MASK));

	buf_release(&text);
	free(path);
	free(meant);
	return holds;
}

bool mask_allows_call(const char *tool, json_t *arguments, struct buf *error)
{
	if (!holds_mask(arguments) ||
	    (!strcmp(tool, "edit") && file_holds_mask(json_get_string(arguments, "path", ""))))
		return true;
	buf_add_text(error,
		     "This call was not run: " SECRET_MASK " stands for a key, and writing it "
		     "would destroy that key. Edit the text on one side of it, or name the "
		     "variable that holds the key.");
	return false;
}
