#include "recap.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "message/message.h"
#include "json/scan.h"

enum { RECAP_MESSAGES = 30 };

static uint64_t stamp_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? file_stamp(&status) : 0;
}

bool recap_look(struct recap *recap, struct list *entries)
{
	char *queues = session_dir_path(recap->front->session, DIR_SPOOL);
	uint64_t stamp = stamp_of(recap->front->session) + stamp_of(queues);
	bool has_changed = stamp != recap->stamp;

	free(queues);
	recap->stamp = stamp;
	if (has_changed)
		*entries = front_ask_lines(recap->front, WORDS("pi-ctl", "messages", "--entries"),
					   NULL);
	return has_changed;
}

static struct list read_entries(struct recap *recap)
{
	struct list entries = { 0 };

	recap->stamp = 0;
	recap_look(recap, &entries);
	return entries;
}

/* Of the last of the first `count` entries. It is empty if there is none. */
static struct span id_after(const struct list *entries, size_t count)
{
	return count ? scan_member(span_of(entries->items[count - 1]), "id") : NO_SPAN;
}

static json_t *parse_message(const struct list *entries, size_t index)
{
	return json_parse(scan_member(span_of(entries->items[index]), "message"), NULL);
}

static size_t start_of_last(const struct list *entries, size_t prompts, size_t messages_max)
{
	size_t first = entries->count;

	while (first && prompts && entries->count - first < messages_max) {
		json_t *message = parse_message(entries, --first);

		prompts -= message_is_prompt(message);
		json_decref(message);
	}
	return first;
}

static void show(struct recap *recap, const struct list *entries, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		json_t *message = parse_message(entries, i);

		json_object_del(message,
				"usage"); /* or our next run's closing line would count it */
		screen_event_new(recap->screen, message);
	}
	buf_clear(&recap->last_id);
	buf_add(&recap->last_id, id_after(entries, end));
}

/* Only the last prompt and the last message: the calls between would look as if they ran again. */
static void show_end(struct recap *recap, const struct list *entries)
{
	size_t count = entries->count, first = start_of_last(entries, 1, SIZE_MAX);

	screen_notef(recap->screen, NOTE_INFO, "The conversation %s",
		     count ? "goes on from here:" : "is back at its start.");
	if (count - first > 2) {
		show(recap, entries, first, first + 1);
		screen_notef(recap->screen, NOTE_INFO, "…");
		first = count - 1;
	}
	show(recap, entries, first, count);
}

void recap_show_last(struct recap *recap, size_t prompts)
{
	struct list entries = read_entries(recap);

	show(recap, &entries, start_of_last(&entries, prompts, RECAP_MESSAGES), entries.count);
	list_release_with_items(&entries);
}

bool recap_show_end(struct recap *recap, bool only_if_moved)
{
	struct list entries = read_entries(recap);
	bool shows = !only_if_moved ||
		     !span_equal(buf_span(&recap->last_id), id_after(&entries, entries.count));

	if (shows)
		show_end(recap, &entries);
	list_release_with_items(&entries);
	return shows;
}

bool recap_show_news(struct recap *recap, const struct list *entries)
{
	size_t shown = entries->count;

	while (shown && !span_equal(buf_span(&recap->last_id), id_after(entries, shown)))
		shown--;
	if (shown || !recap->last_id.len) {
		show(recap, entries, shown, entries->count);
		return shown < entries->count;
	}
	screen_notef(recap->screen, NOTE_QUESTION,
		     "Another program has moved this session to another branch; see /tree.");
	show_end(recap, entries);
	return true;
}
