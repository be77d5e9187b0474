#include "picker.h"

#include <stdlib.h>

#include "base/near.h"
#include "base/utf8.h"
#include "repository.h"

enum { LISTED_MAX = 30, LABEL_MAX = 70 };

void picker_label(json_t *choice, const char *lead, struct span text)
{
	struct span start = utf8_head(text, LABEL_MAX);

	json_object_set_new(choice, "label",
			    json_textf("%s%.*s%s", lead, (int)start.len,
				       start.len ? start.data : "",
				       start.len < text.len ? "…" : ""));
}

static const char *label_of(const json_t *choice)
{
	return json_get_string(choice, "label", "");
}

/* False if there is no fzf. */
static bool ask_fzf(struct chat *chat, const char *prompt, const json_t *choices,
		    enum picker_start start, json_t **chosen)
{
	struct buf lines = { 0 }, answer = { 0 };
	char *fzf = repository_find_program(&chat->front, "fzf");

	if (!fzf)
		return false;
	for (size_t i = 0; i < json_array_size(choices); i++) {
		buf_printf(&lines, "%zu\t", i);
		utf8_add_printable(&lines, span_of(label_of(json_array_get(choices, i))));
		buf_add_char(&lines, '\n');
	}
	int status =
		chat_lend_terminal(chat,
				   WORDS(fzf, "--height=50%", "--no-multi", "--tiebreak=index",
					 "--delimiter=\t", "--with-nth=2..", "--prompt", prompt,
					 start == PICK_FROM_END ? "--tac" : "--reverse"),
				   buf_span(&lines), &answer);
	*chosen = status || !answer.len ? NULL
					: json_array_get(choices, strtoul(answer.data, NULL, 10));
	free(fzf);
	buf_release(&lines);
	buf_release(&answer);
	return status >= 0;
}

/* Lists the choices that hold `filter`, under their own numbers. */
static void list(struct chat *chat, const json_t *choices, enum picker_start start,
		 const char *filter)
{
	struct buf label = { 0 };
	json_t *rows = json_array();

	for (size_t i = 0; i < json_array_size(choices); i++) {
		buf_clear(&label);
		utf8_add_printable(&label, span_of(label_of(json_array_get(choices, i))));
		if (strstr(buf_text(&label), filter))
			json_array_append_new(rows,
					      json_textf("%2zu\t%s", i + 1, buf_text(&label)));
	}
	size_t count = json_array_size(rows), hidden = count > LISTED_MAX ? count - LISTED_MAX : 0;
	size_t first = start == PICK_FROM_END ? hidden : 0;
	for (size_t i = first; i < first + count - hidden; i++)
		screen_note(&chat->screen, NOTE_INFO, json_span(json_array_get(rows, i)));
	if (hidden)
		screen_notef(&chat->screen, NOTE_INFO, "and %zu more; type some text to find them",
			     hidden);
	if (!count)
		screen_notef(&chat->screen, NOTE_INFO, "none has '%s'", filter);
	json_decref(rows);
	buf_release(&label);
}

json_t *picker_choose(struct chat *chat, const char *prompt, const json_t *choices,
		      enum picker_start start)
{
	struct buf answer = { 0 };
	json_t *chosen = NULL;
	char *end;

	if (ask_fzf(chat, prompt, choices, start, &chosen))
		return chosen;
	while (!chosen) {
		list(chat, choices, start, buf_text(&answer));
		buf_clear(&answer);
		if (!chat_ask(chat, prompt, &answer) || !answer.len)
			break;
		unsigned long number = strtoul(answer.data, &end, 10);
		chosen = *end ? NULL : json_array_get(choices, number - 1);
	}
	buf_release(&answer);
	return chosen;
}

bool picker_has(const json_t *choices, const char *typed, struct buf *near)
{
	struct list labels = { 0 };
	bool found = false;

	for (size_t i = 0; i < json_array_size(choices); i++) {
		list_add(&labels, json_get_string(json_array_get(choices, i), "label", ""));
		found |= !strcmp(labels.items[i], typed);
	}
	if (!found)
		near_suggest(near, typed, &labels);
	list_release(&labels);
	return found;
}
