/* How the user has set pi up, as seen from the working directory: whether the project is trusted,
 * and what settings.json says. pi-setup(5) describes the files. */
#ifndef PI_PI_SETUP_H
#define PI_PI_SETUP_H

#include "settings/pi_trust.h"
#include "json/json.h"

struct pi_setup {
	char *cwd; /* a real path; NULL if there is none */
	enum trust trust;
	/* Arrays of paths. A front end asks about trust when it is undecided and there are
	 * project_files; skill_folders are the .agents/skills among them, nearest first. */
	json_t *project_files, *skill_folders;
	/* The user's settings.json, the project's if it is trusted, and one laid over the other.
	 * A value of the wrong type is left out of all three. */
	json_t *user, *project, *settings;
	struct buf unreadable; /* why the default model is unknown, if a file is broken */
	json_t *notices;       /* a string for each thing that is not honoured */
};

/* For --bare: from now on the setup is empty, in this program and in all that it starts. */
void pi_setup_skip(void);
bool pi_setup_is_skipped(void);

/* Never fails, and prints nothing. An empty setup is { 0 }. */
void pi_setup_load(struct pi_setup *setup);
/* The setup of this process, loaded at the first call, and at the first after pi_setup_forget(). */
const struct pi_setup *pi_setup_here(void);
void pi_setup_forget(void);
void pi_setup_release(struct pi_setup *setup);
/* A borrowed value of the merged settings, by a name such as "retry.maxRetries"; or NULL. */
json_t *pi_setup_get(const struct pi_setup *setup, const char *name);
/* The same for a number. */
int64_t pi_setup_integer(const struct pi_setup *setup, const char *name, int64_t fallback);
/* Whether defaultTools has a tool on offer that is, or is not, `usually`. It concerns only the
 * tools that pi has built in. */
bool pi_setup_offers_tool(const struct pi_setup *setup, const char *name, bool usually);
/* The path of .pi/name, the caller's to free; NULL unless the project is trusted. */
char *pi_setup_project_path(const struct pi_setup *setup, const char *name);
/* Whether the user, or a trusted project, has a file of this name. */
bool pi_setup_has_file(const struct pi_setup *setup, const char *name);

/* Passes each of setup->notices to complain_once(). */
void pi_setup_report(const struct pi_setup *setup);
/* complain(), unless the session in $PI_SESSION_FILE has been told this already. */
void complain_once(const char *format, ...) PRINTF_LIKE(1);

#endif
