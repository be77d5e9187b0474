/* Notices that are printed once for a session, not at every run. */
#ifndef PI_SESSION_TOLD_H
#define PI_SESSION_TOLD_H

#include "json/json.h"

/* complain(), unless the session in $PI_SESSION_FILE has been told this already. */
void complain_once(const char *format, ...) PRINTF_LIKE(1);
/* The same for an array of strings, and for this session (optional). */
void complain_each_once(const char *session, const json_t *notices);

#endif
