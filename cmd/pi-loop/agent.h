/* The agent: the parts of a run, wired together. Only the files of this folder see all of it; a
 * part holds pointers to those that it uses, and no two use each other. */
#ifndef PI_LOOP_AGENT_H
#define PI_LOOP_AGENT_H

#include "model/compaction.h"
#include "model/request.h"
#include "run/control.h"
#include "run/queues.h"
#include "session/path.h"
#include "session/registry.h"
#include "tools/call.h"

/* The command line, as far as it sets the agent up. */
struct config {
	struct session_options session;
	struct settings flags;
	enum output_style style;
};

struct agent {
	const struct config *config;
	char *path;
	struct session_dir dir;
	struct registration registration;
	bool has_session; /* we hold its lock */

	struct settings settings; /* in force */
	bool settings_changed, prompt_changed;
	struct buf system_prompt;
	long turn;

	struct halt halt;
	struct terminal terminal;
	struct events events;
	struct control control;
	struct transcript transcript;
	struct queues queues;
	struct prompter prompter;

	struct model model;
	struct context context;
	struct request request;
	struct retry retry;
	struct compaction compaction;

	struct tools tools;
	struct hooks hooks;
	struct caller caller;
};

/* Starts nothing. The agent must not move afterwards. */
void agent_init(struct agent *agent, const struct config *config);
/* Gives the model its settings, tools and system prompt. Returns -1 after appending the reason to
 * *error. */
int agent_configure_model(struct agent *agent, struct buf *error);
/* Applies what pi-ctl changed since the last time. */
void agent_take_changes(struct agent *agent);
void agent_release(struct agent *agent);

#endif
