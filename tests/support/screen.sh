# shellcheck shell=bash
# shellcheck disable=SC2119,SC2120 # arguments are optional
# A terminal for tests: a tmux server of the test's own, typed at and read as a user would.

term() {
	tmux -u -S "${scratch:?}/tmux" -f /dev/null "$@"
}

# open_screen COLUMNS COMMAND: the shell command's exit status goes to the file `status`.
open_screen() {
	rm -f status
	SHELL=/bin/sh term new-session -d -x "$1" -y "${rows:-24}" -c "$PWD" \
		"trap : INT; $2; echo \$? >status.new; mv status.new status; exec cat >/dev/null"
}

# Hangs up on whatever still runs there.
close_screen() {
	term kill-server 2>/dev/null
	rm -f "$scratch/tmux"
}

# All that was shown, scrollback included, without the figures that vary. Takes capture-pane's flags.
screen() {
	term capture-pane -p -S - "$@" | sed -E 's/[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/@/g; s/ · [0-9.]+s$//; s/^─ [0-9.]+s$/─/'
}

shows() {
	[[ $(screen) == *"$1"* ]]
}

ends_with() {
	[[ $(screen) == *"$1" ]]
}

# see TEXT, see_at_end TEXT: wait until the screen has it.
see() {
	eventually "the screen lacks '$1'" shows "$1" || screen
}

see_at_end() {
	eventually "the screen does not end with '$1'" ends_with "$1" || screen
}

# see_exit STATUS
see_exit() {
	eventually 'the program did not exit' test -e status || screen
	assertEquals 'exit status' "$1" "$(cat status)"
}

type_text() {
	term send-keys -l -- "$1"
}

press() {
	term send-keys "$@"
}

enter() {
	term send-keys -l -- "$1" \; send-keys Enter
}
