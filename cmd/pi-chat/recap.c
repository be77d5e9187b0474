#include "recap.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "message/message.h"
#include "json/scan.h"

#define LIST_MESSAGES WORDS("pi-ctl", "messages", "--entries")

enum { RECAP_PROMPTS = 3, RECAP_MESSAGES = 30 };

static uint64_t stamp_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? file_stamp(&status) : 0;
}

/* Whether the file or the queues have changed since the last call. */
static bool take_stamp(struct recap *recap)
{
	char *spool = session_dir_path(recap->front->session, DIR_SPOOL);
	uint64_t before = recap->stamp;

	recap->stamp = stamp_of(recap->front->session) + stamp_of(spool);
	free(spool);
	return recap->stamp != before;
}

static json_t *message_at(const json_t *entries, size_t index)
{
	return json_object_get(json_array_get(entries, index), "message");
}

/* How many of the entries the screen has. 0 if it ends with none of them. */
static size_t count_shown(const struct recap *recap, const json_t *entries)
{
	size_t count = json_array_size(entries);

	while (count &&
	       !json_member_is(json_array_get(entries, count - 1), "id", buf_text(&recap->last_id)))
		count--;
	return count;
}

static size_t start_of_last(const json_t *entries, size_t prompts, size_t messages_max)
{
	size_t count = json_array_size(entries), first = count;

	while (first && prompts && count - first < messages_max)
		prompts -= message_is_prompt(message_at(entries, --first));
	return first;
}

/* A stored message's usage belongs in no closing line of ours. */
static void show(struct recap *recap, const json_t *entries, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		json_object_del(message_at(entries, i), "usage");
		screen_event_new(recap->screen, json_incref(message_at(entries, i)));
	}
	buf_clear(&recap->last_id);
	buf_add_text(&recap->last_id, json_get_string(json_array_get(entries, end - 1), "id", ""));
}

/* Only the last prompt and the last message: the calls between would look as if they ran again. */
static void show_end(struct recap *recap, const json_t *entries)
{
	size_t count = json_array_size(entries), first = start_of_last(entries, 1, SIZE_MAX);

	screen_notef(recap->screen, NOTE_INFO, "The conversation %s",
		     count ? "goes on from here:" : "is back at its start.");
	if (count - first > 2) {
		show(recap, entries, first, first + 1);
		screen_notef(recap->screen, NOTE_INFO, "…");
		first = count - 1;
	}
	show(recap, entries, first, count);
}

json_t *recap_look(struct recap *recap)
{
	return take_stamp(recap) ? front_ask(recap->front, LIST_MESSAGES, NULL) : NULL;
}

void recap_open(struct recap *recap)
{
	recap->stamp = 0;
	json_t *entries = recap_look(recap);

	show(recap, entries, start_of_last(entries, RECAP_PROMPTS, RECAP_MESSAGES),
	     json_array_size(entries));
	json_decref(entries);
}

/* This follows every run, so the messages are not parsed. */
void recap_skip(struct recap *recap)
{
	struct buf entries = { 0 };
	struct span last = NO_SPAN;

	take_stamp(recap);
	front_run(recap->front, LIST_MESSAGES, (struct front_io){ .output = &entries }, NULL);
	for (struct span rest = buf_span(&entries); span_next_line(&rest, &last);)
		continue;
	buf_clear(&recap->last_id);
	if (scan_is_valid(last))
		scan_add_string(&recap->last_id, scan_member(last, "id"));
	buf_release(&entries);
}

bool recap_show_end(struct recap *recap, bool only_if_moved)
{
	recap->stamp = 0;
	json_t *entries = recap_look(recap);
	const json_t *last = json_array_get(entries, json_array_size(entries) - 1);
	bool shows = !only_if_moved ||
		     !span_is(buf_span(&recap->last_id), json_get_string(last, "id", ""));

	if (shows)
		show_end(recap, entries);
	json_decref(entries);
	return shows;
}

bool recap_show_news(struct recap *recap, const json_t *entries)
{
	size_t shown = count_shown(recap, entries), count = json_array_size(entries);

	if (shown || !recap->last_id.len) {
		show(recap, entries, shown, count);
		return shown < count;
	}
	screen_notef(recap->screen, NOTE_QUESTION,
		     "Another program has moved this session to another branch; see /tree.");
	show_end(recap, entries);
	return true;
}
