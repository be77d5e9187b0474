/* A file of spending, to which any number of agents append without a lock: a pool, or a session's
 * own DIR_SPENT. pi-session(5) describes the lines. A function that fails appends why to *error. */
#ifndef PI_SESSION_LEDGER_H
#define PI_SESSION_LEDGER_H

#include "proc/record.h"

/* Amounts of dollars that differ by less are the same: ten times 0.1 falls just short of 1. */
#define LEDGER_ROUNDING 1e-9

struct ledger {
	char *path;
	int fd;
	off_t size_read;
	struct record_reader reader;

	/* What the lines that were read add up to. */
	double cost;
	json_t *cost_by_call;     /* of the agents beneath, by the call that started them */
	json_t *replies_by_model; /* how many requests each model has answered */
	int64_t wait_end_ms;      /* on the wall clock: no request is to be made before then */
	int64_t wait_ms;          /* how long that wait is in all */
};

enum ledger_access { LEDGER_READ, LEDGER_JOIN, LEDGER_CREATE };

/* The file that --pool names, the caller's to free; or NULL. */
char *ledger_pool_path(const char *name_or_file, struct buf *error);
/* Opens and reads it. Close the ledger even after a failure. */
bool ledger_open(struct ledger *ledger, const char *path, enum ledger_access access,
		 struct buf *error);
/* Reads the lines that were added since the last time. */
bool ledger_read(struct ledger *ledger, struct buf *error);
/* Appends a line with the time, and reads on. Steals line. */
bool ledger_append_new(struct ledger *ledger, json_t *line, struct buf *error);
bool ledger_is_same(const struct ledger *a, const struct ledger *b);
void ledger_close(struct ledger *ledger);

#endif
