/* The commands of the protocol. Each gets a call whose arguments were checked against the table
 * in commands.c, and sets its data or its error. */
#ifndef PI_RPC_COMMANDS_H
#define PI_RPC_COMMANDS_H

#include "rpc.h"

/* Handles one message, for service_run(). */
void commands_take(void *rpc, json_t *command, const char *fault);

typedef void command_handler(struct rpc *rpc, struct rpc_call *call);

/* run.c */
command_handler do_prompt, do_steer, do_follow_up, do_clear_queue, do_abort, do_abort_retry;
command_handler do_compact, do_get_pending_calls, do_approve, do_deny, do_checkpoint;
/* Takes an extension_ui_response. */
void run_take_answer(struct rpc *rpc, const json_t *answer);
/* Runs inside any wait, so it only passes events on and takes notes. False if there were none. */
bool run_pump(struct rpc *rpc);
/* Runs between commands. False unless the run had ended. */
bool run_finish(struct rpc *rpc);
/* Returns once the run has been finished. */
void run_abort(struct rpc *rpc);
/* Aborts whatever runs, ends the server, and removes the session if it is not to be kept. */
void run_leave_session(struct rpc *rpc);

/* bash.c */
command_handler do_bash, do_abort_bash;
/* As run_pump(), run_finish() and run_abort(), for all the shell commands. */
bool bash_pump(struct rpc *rpc);
bool bash_finish(struct rpc *rpc);
void bash_abort(struct rpc *rpc);

/* models.c */
command_handler do_get_available_models, do_set_model, do_cycle_model;
command_handler do_get_available_thinking_levels, do_set_thinking_level, do_cycle_thinking_level;
/* Chooses the first model of a provider that is available. */
bool prefer_provider(struct rpc *rpc, const char *provider, struct buf *error);

/* state.c */
command_handler do_get_state, do_get_session_stats, do_get_commands;
command_handler do_set_steering_mode, do_set_follow_up_mode;
command_handler do_set_auto_compaction, do_set_auto_retry, do_set_session_name;

/* entries.c */
command_handler do_get_entries, do_get_tree, do_get_fork_messages;
command_handler do_get_messages, do_get_last_assistant_text;

/* sessions.c */
command_handler do_new_session, do_switch_session, do_fork, do_clone, do_export_html;

/* A checked argument, borrowed; NULL if it is optional and absent. */
static inline const char *argument(const struct rpc_call *call, const char *name)
{
	return json_get_string(call->command, name, NULL);
}

#endif
