#!/usr/bin/env bash
# The gate held to bash: whenever it allows a generated line, bash runs only what a rule allows.
# usage: [SEED=n] [CASES=n] gate_bash_test.sh
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"

# shellcheck disable=SC1003 # lone backslashes are meant
PIECES=(ok ok ok bad only this push x x pus 'pus?' 'p*' '[p]ush' 'ba?' '~' A=1 -c -v eval sh '!' 'if' 'then' 'fi'
	' ' ' ' ' ' ' ' ' ' ' ' $'\t' $'\n' $'\r' ';' '&' '&&' '||' '|' '|&' "'" "'" '"' '"' "''" '\' '\' $'\\\n' '#' ' #'
	'$' '$(' '(' ')' '`' "\$'" '${A:-' '{' '}' ',' '<' '>' '>&' '<<' '<(' 1 2 ' 2>&1' '>/dev/null ' '&>/dev/null;'
	'{}' '{x}' '..' '$"' '"$|')
STARTS=('ok ' 'ok ' 'ok ' 'ok x' 'only this' '')
JOINTS=(';' ' && ' '|' $'\n' '&' ' ' '')

generate() {
	local line part piece
	for ((number = 0; number < ${CASES:-4000}; number++)); do
		line=
		for ((part = RANDOM % 3; part >= 0; part--)); do
			line+=${STARTS[RANDOM % ${#STARTS[@]}]}
			for ((piece = RANDOM % 6; piece > 0; piece--)); do
				line+=${PIECES[RANDOM % ${#PIECES[@]}]}
			done
			((!part)) || line+=${JOINTS[RANDOM % ${#JOINTS[@]}]}
		done
		printf '%s\0' "$line"
	done
}

stand_in() {
	case $* in
	'ok push'*) ;;
	'ok '* | 'only this') echo >&3 && return ;;
	esac
	printf '%q ran %q\n' "$line" "$*" >&4
}

# With no programs on PATH, one function stands in for them all.
# shellcheck disable=SC2123,SC2317
run_line() (
	command_not_found_handle() { stand_in "$@"; }
	cd place && PATH=$dir/none && eval -- "$line"
)

test_bash_runs_only_allowed_commands_for_a_line_that_the_gate_allows() {
	rules 'deny bash ok push*' 'allow bash ok *' 'allow bash only this'
	RANDOM=${SEED:-1}
	generate >lines
	jq -Rsc 'split("\u0000")[:-1][] | {toolCall: {name: "bash"}, args: {command: .}}' lines | verdicts >judged
	mkdir place && touch place/{push,bad}
	# A subshell for each line is quicker than a new bash. The pipe waits for its jobs.
	while IFS= read -rd '' line && read -r verdict <&5; do
		[ "$verdict" != allow ] || run_line </dev/null
	done <lines 5<judged 3>allowed 4>&1 &>/dev/null | cat >forbidden
	assertEquals "with SEED=${SEED:-1}" '' "$(head forbidden)"
	assertEquals 'files after redirections' 'bad push' "$(cd place && echo *)"
	assertTrue "only $(wc -l <allowed) commands ran" "[ $(wc -l <allowed) -gt 300 ]"
}

. shunit2
