#!/usr/bin/env bash
# No program lets outside text command a terminal, reorder a line on it, or hide there.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"

export evil=$'<\u202e\u2067\u200f\u200b\U000e0041\u009b\x7f\e]2;x\a>'

# shows_harmlessly COMMAND: the file `shown` gets what the shell command writes to a terminal.
shows_harmlessly() {
	SHELL=/bin/bash timeout 60 env script -qec "$1" /dev/null </dev/null >shown
	assert_has shown ']2;x'
	assertEquals "$1" '' \
		"$(LC_ALL=C grep -aE $'\u202e|\u2067|\u200f|\u200b|\U000e0041|\u009b|\x7f|\e]|\a' shown | cat -v)"
}

# shellcheck disable=SC2016 # the terminal's shell expands these
test_messages_names_and_errors() {
	pi-queue push -q -s ./s.jsonl "$evil"
	shows_harmlessly 'pi-queue list -s ./s.jsonl'
	shows_harmlessly 'pi-ctl -s "$evil" state'
	pi-ctl -s "$evil" append '{"role":"user","content":"hi"}'
	shows_harmlessly 'pi-ctl list'
	shows_harmlessly 'pi-render "$evil"'
	pi-queue push -q -s "./$evil.jsonl" x
	shows_harmlessly 'pi-queue path -s "./$evil.jsonl"'
	script "$(jq -nc '{type: "error", error: {errorMessage: env.evil}}')" "$(say "$evil")"
	shows_harmlessly "pi-loop -p --no-session --llm-cmd ${model@Q} go"
	shows_harmlessly "pi-loop -p --no-session --llm-cmd ${model@Q} go"
	shows_harmlessly 'pi-loop -p --no-session --llm-cmd "printenv evil >&2; exit 1" go'
}

test_records_keep_their_meaning() {
	script "$(say "$evil")"
	shows_harmlessly "pi-loop --json -s ./s.jsonl --llm-cmd ${model@Q} go"
	assert_jq "$evil" "$ENDED | last | $TEXT" shown
	shows_harmlessly 'pi-ctl -s ./s.jsonl messages'
	assert_jq "$evil" "last | $TEXT" shown
	shows_harmlessly "pi-tool bash '{\"command\":\"printenv evil | tr -d \\\\\\\\033\"}'"
}

. shunit2
