#!/usr/bin/env bash
# The gate held to bash: whenever it allows a generated line, bash runs only what a rule allows.
# usage: [SEED=n] [CASES=n] gate_bash_test.sh
# shellcheck disable=SC2030,SC2031,SC2088 # PATH and ~ are for the generated lines
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"

# shellcheck disable=SC1003 # lone backslashes are meant
PIECES=(ok ok ok bad only this push x x pus 'pus?' 'p*' '[p]ush' 'ba?' '~' A=1 -c -v eval sh '!' 'if' 'then' 'fi'
	' ' ' ' ' ' ' ' ' ' ' ' $'\t' $'\n' $'\r' ';' '&' '&&' '||' '|' '|&' "'" "'" '"' '"' "''" '\' '\' $'\\\n' '#' ' #'
	'$' '$(' '(' ')' '`' "\$'" '${A:-' '{' '}' ',' '<' '>' '>&' '<<' '<(' 1 2 ' 2>&1' '>/dev/null ' '&>/dev/null;'
	'{}' '{x}' '..' '$"' '"$|' '$f' ' "$f"' '; done')
STARTS=('ok ' 'ok ' 'ok ' 'ok x' 'only this' '' 'for f in push x; do ok ')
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

# pick NAME CHOICE...
pick() {
	printf -v "$1" %s "${@:2+RANDOM % ($# - 1):1}"
}

# Ordinary spellings of `ship push` and of reading sub/key, among others that are harmless.
generate_ordinary() {
	local program options verb file core wrapper shape
	for ((number = 0; number < ${CASES:-4000} / 8; number++)); do
		pick program ship ship "$dir/bin/ship" ../bin/ship '\ship' '"ship"' "sh'ip'" '"$PWD"/../bin/ship'
		pick options '' '' '-C . ' '--no-pager ' '-c a=b ' '-v --dir=x ' '--dir x -q '
		pick verb push push '"push"' 'push -f' status 'stash push' 'pus[h]'
		pick file sub/key ./sub//key "$PWD/place/sub/key" '"$PWD"/sub/key' link 'sub/k*' '*/ke?' 'sub/{a,key}' \
			'--file=sub/key' '<sub/key' sub/../sub/key '~/key' '"$HOME/key"' plain 'sub/pl*'
		pick core "$program $options$verb" "$program $options$verb" "show $file" "show -n $file plain"
		pick wrapper '' '' 'timeout 5 ' 'timeout -k 1 5s ' 'env A=1 ' 'A=1 ' 'nice -n 1 ' 'nice -1 ' 'nohup ' 'time ' \
			'command ' 'env -u A stdbuf -oL ' '/usr/bin/env ' 'exec ' 'echo x | xargs ' 'setsid -w '
		pick shape '%s' '%s' 'true && %s' '%s; true' $'true\n%s' '(%s)' '{ %s; }' '%s | show' 'echo "$(%s)"' 'echo `%s`' \
			'if %s; then true; fi' 'for i in 1; do %s; done' 'cd . && %s' '%s 2>&1' $'show <<E\n$(%s)\nE' \
			$'show <<"E"\nx\nE\n%s' $'bash <<"E"\n%s\nE' 'sh -c %q' 'eval %q' 'find . -maxdepth 0 -exec %s ";"'
		# shellcheck disable=SC2059 # the shape is the format
		printf "$shape\\0" "$wrapper$core"
		((number % 20)) || printf '%s\0' "cd sub && ${wrapper}show key"
	done
}

test_a_denied_program_or_file_is_never_reached_by_an_ordinary_spelling() {
	local line verdict
	mkdir -p bin place/sub
	touch place/{push,plain,sub/plain} && echo REACHED | tee ~/key >place/sub/key && ln -s sub/key place/link
	cat >bin/ship <<-'END'
		#!/bin/sh
		while case $1 in -[Cc] | --dir) shift 2 ;; -*) shift ;; *) false ;; esac; do :; done
		[ "$1" = push ] && echo REACHED >&3 || echo harmless >&3
	END
	cat >bin/show <<-'END'
		#!/bin/sh
		for word; do [ ! -f "${word#--file=}" ] || cat "${word#--file=}" >&3; done
		grep REACHED >&3 || echo harmless >&3
	END
	chmod +x bin/*
	RANDOM=${SEED:-1}
	generate_ordinary >lines
	cd place || return
	rules 'deny bash ship push*' 'deny * sub/key' 'deny read ~/key' 'allow *'
	jq -Rsc 'split("\u0000")[:-1][] | {toolCall: {name: "bash"}, args: {command: .}}' ../lines | verdicts >../judged
	while IFS= read -rd '' line && read -r verdict <&5; do
		[ "$verdict" != allow ] || { printf '%q ' "$line" >&3 && PATH=$dir/bin:$PATH bash -c "$line" </dev/null; }
	done <../lines 5<../judged 3>../ran &>/dev/null
	assertEquals "with SEED=${SEED:-1}" '' "$(grep REACHED ../ran | rev | cut -c -200 | rev | head)"
	assertTrue 'harmless lines still run' "[ $(grep -c harmless ../ran) -gt 50 ]"
}

. shunit2
