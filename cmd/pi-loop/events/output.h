/* The run's own reader: standard output, or pi-render in front of it. The run goes at its pace, and
 * is aborted if it leaves. */
#ifndef PI_LOOP_OUTPUT_H
#define PI_LOOP_OUTPUT_H

#include "run/halt.h"

enum output_style { OUTPUT_EVENTS, OUTPUT_RENDERED, OUTPUT_ANSWER };

struct output {
	struct halt *halt;
	enum output_style style;
	struct sink out;
	struct stage renderer;
	json_t *answer; /* for OUTPUT_ANSWER: a string, or a reply */
	struct watch reader_check;
	bool settled; /* the run is over, so the reader may leave */
};

bool output_open(struct output *output, struct halt *halt, struct stage_host *observers,
		 enum output_style style, struct buf *error);
void output_add(struct output *output, struct span piece);
/* What -p prints when the output is closed: this string, or the text of this reply. */
void output_set_answer(struct output *output, json_t *answer);
/* Keeps pi-render off the terminal while a hook may use it. */
void output_pause(struct output *output);
void output_resume(struct output *output);
/* Waits until the reader has it all. False if the renderer failed. */
bool output_close(struct output *output);

#endif
