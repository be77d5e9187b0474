/* The agent: the parts of a run, wired together. Only the files of this folder see all of it; a
 * part holds pointers to those that it uses, and no two use each other. */
#ifndef PI_LOOP_AGENT_H
#define PI_LOOP_AGENT_H

#include "agent/resolve.h"
#include "guard/checkpoint.h"
#include "guard/gate.h"
#include "loop.h"
#include "run/control.h"
#include "session/open_calls.h"
#include "session/registry.h"

/* The command line, as far as it sets the agent up. */
struct config {
	struct session_options session;
	struct settings flags;
	enum output_style style;
	const char *origin; /* the directory that it was typed in */
	bool serve, requests, only_on_request;
};

struct agent {
	const struct config *config;
	char *path;
	struct session_dir dir;
	struct registration registration;

	/* For as long as the stages last. */
	struct resolved setup;
	bool has_stages, named_allowances;
	struct buf system_prompt;

	/* For one run. */
	struct watch slow_start;
	bool has_session; /* we hold its lock */
	bool only_compacts;
	bool goes_on; /* it brings no new prompt */
	json_t *last_run;
	struct open_calls open_calls;
	bool settings_changed, prompt_changed;

	struct loop loop;
	struct halt halt;
	struct terminal terminal;
	struct events events;
	struct control control;
	struct transcript transcript;
	struct queues queues;
	struct prompter prompter;
	struct budget budget;
	struct spending spending;
	struct turn_end turn_end;

	struct model model;
	struct context context;
	struct request request;
	struct retry retry;
	struct compaction compaction;

	struct gates gates;
	struct sandbox sandbox;
	struct checkpoint checkpoint;
	struct background background;
	struct tools tools;
	struct answer answer;
	struct hooks hooks;
	struct caller caller;
};

/* Starts nothing. The agent must not move afterwards. */
void agent_init(struct agent *agent, const struct config *config);

/* What resolve() is to be asked for this agent's next run. */
struct resolve_input agent_resolve_input(const struct agent *agent);
/* Gives the stages that start from now on the variables that name this agent. */
void agent_identify(struct agent *agent);

/* These return 0, or the exit status after appending the reason to *error. */
/* Empties `fresh` into the agent. Stages that run already are kept if
 * they are still what it asks for. */
int agent_start_stages(struct agent *agent, struct resolved *fresh, struct buf *error);
/* Gives the model its settings, tools and system prompt. */
int agent_configure(struct agent *agent, struct buf *error);
/* Gives the open calls error results, and applies the changes that waited behind them. */
int agent_close_calls(struct agent *agent, struct buf *error);

/* Ends every process of the run's group. */
void agent_end_stages(struct agent *agent);
/* After that, for a server: ends the listeners too, and makes a new group. */
void agent_renew(struct agent *agent);
void agent_forget_run(struct agent *agent);
void agent_release(struct agent *agent);

#endif
