/* For a stage that sends a credential which only it knows, such as one that a command printed. */
#ifndef PI_SHARE_SECRET_H
#define PI_SHARE_SECRET_H

/* Tells the agent in $PI_SESSION_FILE, if one is running, of the secrets that this process has
 * added to its list, so that they are masked for every tool. Does not wait, and writes to no file.
 * Call secrets_load_keys() before adding any: what that finds, the agent finds too. */
void share_secrets(void);

#endif
