/* Property: whatever a file's endings, encoding, name and links, edits typed in plain ASCII with LF
 * change just what they name. The file, the edits and the expected bytes are built side by side.
 * usage: edit [SEEDS] */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apply_diff.h"
#include "base/file.h"
#include "tool.h"

enum { EDITS_MAX = 64, SEEDS_PER_FILE_TRIAL = 25 };

struct trial {
	struct buf before, expected;
	struct buf old_texts[EDITS_MAX], new_texts[EDITS_MAX];
	size_t count;
	unsigned word_count;
};

static uint64_t state;

static size_t roll(size_t sides)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(state >> 33) % sides;
}

#define PICK(array) ((array)[roll(COUNT_OF(array))])

/* As a file has it, and as a model types it. */
static const char *const look_alikes[][2] = {
	{ "x", "x" },  { " = ", " = " }, { "“q”", "\"q\"" },  { "it’s", "it's" },   { "—", "-" },
	{ "ﬁ", "fi" }, { "m²", "m2" },   { "\xc2\xa0", " " }, { "e\xcc\x81", "é" },
};
static const char *const untypable[] = { "\xe9", "\xff\xfe", "\r.", "\t", "\xe2\x80", "\\", "" };

static void add_unchanged(struct trial *trial, struct span bytes)
{
	buf_add(&trial->before, bytes);
	buf_add(&trial->expected, bytes);
}

static void add_noise(struct trial *trial)
{
	for (size_t i = roll(4); i > 0; i--) {
		const char *noise = roll(2) ? PICK(untypable) : PICK(look_alikes)[0];
		add_unchanged(trial, (struct span){ noise, *noise ? strlen(noise) : 1 });
	}
}

/* A word that occurs nowhere else. Adds it to the file as saved, and to *typed. */
static struct span add_word(struct trial *trial, struct buf *typed)
{
	const char *const *spellings = PICK(look_alikes);
	size_t start = trial->before.len;

	buf_printf(&trial->before, "<%u%s>", trial->word_count, spellings[0]);
	buf_printf(typed, "<%u%s>", trial->word_count++, spellings[1]);
	return span_from(buf_span(&trial->before), start);
}

/* A line end with a word beside it, which the edit quotes and must leave as it is. */
static void add_context(struct trial *trial, const char *ending, bool word_first)
{
	struct buf typed = { 0 };

	if (word_first) {
		buf_add(&trial->expected, add_word(trial, &typed));
		add_unchanged(trial, span_of(roll(2) ? " \t" : ""));
	}
	add_unchanged(trial, span_of(ending));
	buf_add_char(&typed, '\n');
	if (!word_first)
		buf_add(&trial->expected, add_word(trial, &typed));
	buf_add(&trial->old_texts[trial->count], buf_span(&typed));
	buf_add(&trial->new_texts[trial->count], buf_span(&typed));
	buf_release(&typed);
}

/* Replaces a word, on a line that will end in `ending`, by none to three lines. */
static void add_change(struct trial *trial, const char *ending)
{
	struct buf *new_text = &trial->new_texts[trial->count];

	add_word(trial, &trial->old_texts[trial->count]);
	for (size_t lines = roll(4); lines > 0; lines--) {
		buf_printf(new_text, "new%s", lines > 1 ? "\n" : "");
		buf_printf(&trial->expected, "new%s", lines > 1 ? ending : "");
	}
}

static void make_trial(struct trial *trial)
{
	static const char *const styles[][2] = { { "\n", "\n" },
						 { "\r\n", "\r\n" },
						 { "\n", "\r\n" } };
	const char *const *endings = PICK(styles);
	const char *ending = "\n";

	add_unchanged(trial, span_of(roll(3) ? "" : "\xef\xbb\xbf"));
	for (size_t lines = 1 + roll(30); lines > 0; lines--) {
		bool unfinished = lines == 1 && roll(2);

		ending = unfinished ? ending : endings[roll(2)];
		add_noise(trial);
		size_t changes = roll(4) && lines > 1 ? 0 : 1 + roll(2);
		for (size_t i = 0; i < changes; i++) {
			if (!unfinished && !roll(3))
				add_context(trial, i ? ending : endings[roll(2)], true);
			add_change(trial, ending);
			if (!unfinished && !roll(3))
				add_context(trial, ending, false);
			trial->count++;
			add_noise(trial);
		}
		add_unchanged(trial, span_of(unfinished ? "" : ending));
	}
}

static bool holds_in_memory(const struct trial *trial)
{
	struct span before = buf_span(&trial->before);
	struct buf after = { 0 }, error = { 0 };
	struct edit edits[EDITS_MAX];

	for (size_t i = 0; i < trial->count; i++)
		edits[trial->count - 1 - i] =
			(struct edit){ .old_text = buf_span(&trial->old_texts[i]),
				       .new_text = buf_span(&trial->new_texts[i]) };
	bool holds = apply_edits(before, edits, trial->count, &after, &error) &&
		     span_equal(buf_span(&after), buf_span(&trial->expected)) &&
		     diff_applies(before, buf_span(&after), edits, trial->count);
	buf_release(&after);
	buf_release(&error);
	return holds;
}

/* As pi-tool does, since the tool leaves it to the exit to free what it used. */
static bool run_in_own_process(struct call *call)
{
	int status = 1;
	pid_t pid = fork();

	if (pid == 0)
		_exit(!edit_tool.run(call));
	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

static bool holds_on_disk(const struct trial *trial)
{
	static const char *const names[] = { "plain", "-rf", "a b\n", "ü*$(x)'", "~x", ".hidden" };
	const char *name = PICK(names);
	int fd = open("real", O_WRONLY | O_CREAT | O_EXCL, 0600);
	json_t *edits = json_array();
	struct buf after = { 0 };

	for (size_t i = 0; i < trial->count; i++)
		json_array_append_new(edits, json_pack("{s:s, s:s}", "oldText",
						       buf_text(&trial->old_texts[i]), "newText",
						       buf_text(&trial->new_texts[i])));
	struct call call = { .name = "edit",
			     .arguments = json_pack("{s:s, s:o}", "path", name, "edits", edits) };
	bool holds = file_write_all(fd, buf_span(&trial->before)) == 0 &&
		     (roll(2) ? symlink : link)("real", name) == 0 && run_in_own_process(&call) &&
		     file_read("real", &after, SIZE_MAX) == 0 &&
		     span_equal(buf_span(&after), buf_span(&trial->expected));

	file_close(&fd);
	unlink("real");
	unlink(name);
	json_decref(call.arguments);
	buf_release(&after);
	return holds;
}

int main(int argc, char **argv)
{
	long seeds = argc > 1 ? strtol(argv[1], NULL, 10) : 5000;
	bool holds = true;

	program_start("edit", argv[0]);
	for (long seed = 1; seed <= seeds && holds; seed++) {
		struct trial trial = { 0 };

		state = (uint64_t)seed;
		make_trial(&trial);
		holds = holds_in_memory(&trial) &&
			(seed % SEEDS_PER_FILE_TRIAL || holds_on_disk(&trial));
		if (!holds)
			printf("seed %ld fails\n", seed);
		for (size_t i = 0; i < trial.count; i++) {
			buf_release(&trial.old_texts[i]);
			buf_release(&trial.new_texts[i]);
		}
		buf_release(&trial.before);
		buf_release(&trial.expected);
	}
	return !holds;
}
