/* How the user has set pi up, as seen from one directory: whether the project is trusted,
 * and what settings.json says. pi-setup(5) describes the files. */
#ifndef PI_PI_SETUP_H
#define PI_PI_SETUP_H

#include "base/list.h"
#include "pi/trust.h"
#include "json/json.h"

struct pi_setup {
	bool is_bare; /* no file was read, and every other field is empty */
	char *cwd;    /* a real path; NULL if there is none */
	enum trust trust;
	/* Arrays of paths. A front end asks about trust when it is undecided and there are
	 * project_files; skill_folders are the .agents/skills among them, nearest first. */
	json_t *project_files, *skill_folders;
	/* The user's settings.json, the project's if it is trusted, and one laid over the other.
	 * A value of the wrong type is left out of all three. */
	json_t *user, *project, *settings;
	json_t *packages;      /* see pi_packages_add(); the project's come first */
	struct buf unreadable; /* why the default model is unknown, if a file is broken */
	json_t *notices;       /* a string for each thing that is not honoured */
};

/* Never fails, and prints nothing. $PI_BARE also makes the setup bare. */
struct pi_setup *pi_setup_load(const char *directory, bool bare);
void pi_setup_free(struct pi_setup *setup);
/* Adds the NAME=VALUE strings that pass this setup on to a child: PI_BARE, and the shell for
 * pi-tool. The list owns them. */
void pi_setup_add_variables(const struct pi_setup *setup, struct list *variables);

/* Whether $PI_BARE was inherited. */
bool pi_setup_is_skipped(void);

/* The setup of this process, which all the functions below are about. It is the one last given to
 * pi_setup_use(), which takes it over, or else that of the working directory. */
const struct pi_setup *pi_setup_here(void);
void pi_setup_use(struct pi_setup *setup);
/* A borrowed value of the merged settings, by a name such as "retry.maxRetries"; or NULL. */
json_t *pi_setup_get(const char *name);
/* The same for a number. */
int64_t pi_setup_integer(const char *name, int64_t fallback);
/* Whether a tool is offered. `usually` is the answer without defaultTools, which concerns only
 * the tools that pi has built in. */
bool pi_setup_offers_tool(const char *name, bool usually);
/* The path of .pi/name, the caller's to free; NULL unless the project is trusted. */
char *pi_setup_project_path(const char *name);
/* Whether the user, or a trusted project, has a file of this name. */
bool pi_setup_has_file(const char *name);

#endif
