/* From the command line to a sandbox. */
#ifndef PI_SANDBOX_POLICY_H
#define PI_SANDBOX_POLICY_H

#include "sandbox.h"

struct policy {
	struct list allowed, protected, protected_commands, command;
	bool skills;
	bool is_trial; /* for --check: no command of the user's runs, so the slow searches are left
			  out */
};

/* Exits with status 2 if the policy can't be met. */
void policy_apply(const struct policy *policy, struct sandbox *box);

#endif
