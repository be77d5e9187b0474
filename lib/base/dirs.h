/* The user's folders. Each result is the caller's to free. */
#ifndef PI_DIRS_H
#define PI_DIRS_H

/* $HOME/rest, $XDG_STATE_HOME/pi-toolkit/rest and $XDG_CONFIG_HOME/pi-toolkit/rest; NULL if
 * no variable gives an absolute path, so that the working directory is never used by accident. */
char *dirs_home(const char *rest);
char *dirs_state(const char *rest);
char *dirs_config(const char *rest);
/* $TMPDIR/rest, or /tmp/rest. */
char *dirs_temporary(const char *rest);

#endif
