/* BM25 over the words of each tool's name, description and parameters. */
#include "tools/ranking.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/list.h"

#define FILLERS                                                                                    \
	"a|about|all|an|and|any|are|as|at|be|by|can|do|for|from|how|i|if|in|into|is|it|its|mcp|"   \
	"me|my|"                                                                                   \
	"of|on|or|our|so|some|that|the|their|them|there|these|this|to|tool|us|use|we|what|which|"  \
	"with|you"

static const double NAME_WEIGHT = 3, PARAMETER_WEIGHT = 0.4;
static const double SATURATION = 1.2, LENGTH_EFFECT = 0.5;

/* A person and a tool's author often choose different words for the same act or thing. The first
 * COMMON_ACTS groups are so common that it says little which of their words was chosen. */
enum { COMMON_ACTS = 4, PART_MIN = 3 };
static const char *const synonyms[] = {
	"create add new make open start insert",
	"get read fetch show view see retrieve look display load print check inspect",
	"list enumerate show browse",
	"update edit change modify set replace patch fix",
	"search find lookup look query locate grep",
	"delete remove erase drop forget clear discard",
	"write save store record remember overwrite",
	"move rename",
	"copy duplicate clone fork",
	"run execute evaluate launch trigger",
	"send post submit",
	"comment reply note remark",
	"close stop end quit cancel",
	"wait pause sleep delay",
	"navigate go visit open",
	"type enter fill input",
	"click press tap",
	"select choose pick",
	"sum add total plus",
	"compress zip gzip",
	"directory folder dir",
	"repository repo project",
	"issue ticket bug task",
	"pr pull",
	"image picture photo screenshot",
	"info information details metadata status",
	"history log",
	"console log",
	"window viewport",
	"url link address website site page",
	"relation relationship link connection",
	"database db sql",
	"environment env",
	"user member people person",
	"multiple several many batch",
	"javascript js script",
	"dialog alert popup",
};

/* Cuts off the endings of English words, so that "creates" and "creating" meet. */
static void stem(struct buf *word)
{
	static const char *const endings[] = { "ies", "ing", "ion", "ed", "es", "s", "e", "y" };

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < COUNT_OF(endings); i++) {
			size_t len = strlen(endings[i]);

			if (word->len >= len + 3 &&
			    !strcmp(word->data + word->len - len, endings[i])) {
				buf_set_len(word, word->len - len);
				break;
			}
		}
	}
	if (word->len > 3 && word->data[word->len - 1] == word->data[word->len - 2])
		buf_set_len(word, word->len - 1);
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

static double weight_in(const json_t *words, const char *word)
{
	return json_number_value(json_object_get(words, word));
}

/* Adds `weight` to each stem of the text. A capital after a small letter starts a word. Returns the
 * weight that was added in all. */
static double count_words(json_t *words, const char *text, double weight)
{
	struct buf word = { 0 };
	double total = 0;

	for (const char *at = text; *at; at++) {
		if (!is_word_byte(*at))
			continue;
		buf_add_char(&word, (char)tolower((unsigned char)*at));
		if (is_word_byte(at[1]) &&
		    !(islower((unsigned char)*at) && isupper((unsigned char)at[1])))
			continue;
		if (!is_one_of(word.data, FILLERS)) {
			stem(&word);
			json_object_set_new_nocheck(
				words, word.data, json_real(weight_in(words, word.data) + weight));
			total += weight;
		}
		buf_clear(&word);
	}
	buf_release(&word);
	return total;
}

struct candidate {
	json_t *definition, *words;
	double length, score;
	size_t place;
};

static struct candidate read_tool(json_t *definition, size_t place)
{
	struct candidate tool = { .definition = definition,
				  .words = json_object(),
				  .place = place };
	const char *name;
	json_t *parameter, *choice;
	size_t index;

	tool.length =
		count_words(tool.words, json_get_string(definition, "name", ""), NAME_WEIGHT) +
		count_words(tool.words, json_get_string(definition, "description", ""), 1);
	json_object_foreach (
		json_object_get(json_object_get(definition, "parameters"), "properties"), name,
		parameter) {
		tool.length +=
			count_words(tool.words, name, PARAMETER_WEIGHT) +
			count_words(tool.words, json_get_string(parameter, "description", ""),
				    PARAMETER_WEIGHT);
		json_array_foreach (json_object_get(parameter, "enum"), index, choice)
			if (json_is_string(choice))
				tool.length += count_words(tool.words, json_string_value(choice),
							   PARAMETER_WEIGHT);
	}
	return tool;
}

/* A new object whose keys are the stems that can stand for this one. */
static json_t *meanings_of(const char *word, bool *is_common)
{
	json_t *meanings = json_object();

	for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
		json_t *group = json_object();

		count_words(group, synonyms[i], 1);
		*is_common |= i < COMMON_ACTS && json_object_get(group, word);
		if (json_object_get(group, word))
			json_object_update(meanings, group);
		json_decref(group);
	}
	json_object_set_new_nocheck(meanings, word, json_real(1));
	return meanings;
}

static bool holds(const char *whole, const char *part)
{
	size_t len = strlen(part), rest = strlen(whole) - len;

	return len >= PART_MIN && strlen(whole) > len &&
	       (!strcmp(whole + rest, part) || (len > PART_MIN && !strncmp(whole, part, len)));
}

/* The weight of the words that hold this one or are held in it, as "screenshot" and "screen". */
static double weight_of_parts(json_t *words, const char *word)
{
	double weight = 0;
	const char *other;
	json_t *amount;

	json_object_foreach (words, other, amount)
		if (holds(other, word) || holds(word, other))
			weight += json_number_value(amount) / 2;
	return weight;
}

static double rarity(size_t having, size_t count)
{
	return log(1 + ((double)(count - having) + 0.5) / ((double)having + 0.5));
}

/* A rare word counts for more. A synonym is only as rare as all the word's meanings together. */
static void score_word(struct candidate *tools, size_t count, double usual_length, const char *word)
{
	bool is_common = false;
	json_t *meanings = meanings_of(word, &is_common), *unused;
	double *synonyms_in = xcalloc(count, sizeof(*synonyms_in));
	size_t having_word = 0, having_any = 0;
	const char *meaning;

	for (size_t i = 0; i < count; i++) {
		json_object_foreach (meanings, meaning, unused)
			synonyms_in[i] += weight_in(tools[i].words, meaning);
		synonyms_in[i] += weight_of_parts(tools[i].words, word);
		having_word += weight_in(tools[i].words, word) > 0;
		having_any += synonyms_in[i] > 0;
	}
	for (size_t i = 0; i < count; i++) {
		double damping = SATURATION * (1 - LENGTH_EFFECT +
					       LENGTH_EFFECT * tools[i].length / usual_length);
		double own = weight_in(tools[i].words, word), any = synonyms_in[i];

		tools[i].score += fmax(
			rarity(is_common ? (having_word + having_any) / 2 : having_word, count) *
				own / (own + damping),
			rarity(having_any, count) * any / (any + damping));
	}
	free(synonyms_in);
	json_decref(meanings);
}

static int by_score(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
				    : (a->place > b->place) - (a->place < b->place);
}

json_t *ranking_best(const json_t *definitions, const char *query, size_t most)
{
	size_t count = json_array_size(definitions);
	struct candidate *tools = xcalloc(count + 1, sizeof(*tools));
	json_t *words = json_object(), *best = json_array(), *weight;
	double length = 1;
	const char *word;

	for (size_t i = 0; i < count; i++) {
		tools[i] = read_tool(json_array_get(definitions, i), i);
		length += tools[i].length;
	}
	count_words(words, query, 1);
	json_object_foreach (words, word, weight)
		if (count)
			score_word(tools, count, length / (double)count, word);
	for (size_t i = 0; i < count; i++) {
		const char *name = json_get_string(tools[i].definition, "name", ""),
			   *own = strstr(name, "__");

		/* A tool that the query names comes first. */
		while (own && strstr(own + 1, "__"))
			own = strstr(own + 1, "__");
		own = own ? own + 2 : name;
		if (strstr(query, name) || (strpbrk(own, "_-") && strstr(query, own)))
			tools[i].score += 1000 + (double)strlen(own);
		/* The whole name asks for no other tool, and each new one empties the cache. */
		if (!strcmp(query, name))
			most = 1;
	}
	qsort(tools, count, sizeof(*tools), by_score);
	for (size_t i = 0; i < count; i++) {
		if (i < most && tools[i].score > 0)
			json_array_append(best, tools[i].definition);
		json_decref(tools[i].words);
	}
	json_decref(words);
	free(tools);
	return best;
}
