/* From the command line to a sandbox. */
#ifndef PI_SANDBOX_POLICY_H
#define PI_SANDBOX_POLICY_H

#include "sandbox.h"

struct policy {
	struct list allowed, hidden, protected, protected_commands, command;
	bool skills;
};

/* Exits with status 2 if the policy can't be met. */
void policy_apply(const struct policy *policy, struct sandbox *box);

#endif
