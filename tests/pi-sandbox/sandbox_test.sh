#!/usr/bin/env bash
# What a command in pi-sandbox can and can't reach. Run by root, it repeats itself as another user.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/sandbox.sh"

test_a_c_project_is_built_tested_and_committed_inside() {
	needs_bubblewrap || return 0
	git init -q
	printf '#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n' >a.c
	printf 'test: a\n\t./a | grep built\n' >Makefile
	inside 'make -s test && git add a.c && git -c user.name=a -c user.email=a@example.org commit -qm a && exit 7'
	assert_status 7
	assertEquals built "$(./a)"
}

test_only_the_working_directory_and_a_private_tmp_can_be_written() {
	needs_bubblewrap || return 0
	assert_fails_inside -- 'test -w /usr' 'test -w /etc' 'test -w /' 'test -w /proc/sys/kernel/hostname' \
		'test -w "$(command -v pi-ctl)"' 'grep CapEff.*[1-9] /proc/self/status'
	inside "touch kept && touch /tmp/${scratch##*/}; touch ../beside"
	assertTrue "[ -e kept ] && [ ! -e ../beside ] && [ ! -e /tmp/${scratch##*/} ]"
}

test_there_is_no_home_directory_key_or_other_process() {
	needs_bubblewrap || return 0
	echo private >"$HOME/key" && ln -s "$HOME/key" link
	MY_KEY=made-up assert_fails_inside -- "cat $HOME/key" 'cat link' 'cat /etc/shadow' \
		'grep -a MY_KE[Y]= /proc/*/environ' "grep -a sandbox_tes[t] /proc/*/cmdline" 'test -e /dev/fd/7' 7<./link
}

test_a_home_directory_is_hidden_in_the_working_directory_and_refused_as_it() {
	needs_bubblewrap || return 0
	mkdir -p home "$HOME/.pi/agent" && echo private | tee home/key >"$HOME/.pi/agent/auth.json"
	HOME=$dir/home assert_fails_inside -- 'cat home/key' 'touch home/new' 'mv home other'
	cd "$HOME" || return
	inside true
	assert_refused 2 'or allow write:.'
	assert_fails_inside --allow write:. -- 'cat .pi/agent/auth.json' 'mkdir -p .config/pi-toolkit/tools' \
		'mkdir -p .local/state/pi-toolkit/sessions' 'mv .config other'
}

test_tokens_and_key_folders_stay_hidden_in_an_allowed_home() {
	needs_bubblewrap || return 0
	local folder tries=()
	for folder in .local/state/pi-toolkit/tokens .ssh .gnupg .aws .azure .config/gcloud; do
		mkdir -p "$HOME/$folder" && touch "$HOME/$folder/key" && tries+=("cat $HOME/$folder/key")
	done
	assert_fails_inside --allow "read:$HOME" -- "${tries[@]}"
	inside --allow "read:$HOME/.aws" "cat $HOME/.aws/key"
	assert_status 0
}

test_a_providers_file_of_credentials_is_hidden_in_the_working_directory() {
	needs_bubblewrap || return 0
	echo made-up-key | tee google.json >aws
	GOOGLE_APPLICATION_CREDENTIALS=$dir/google.json AWS_SHARED_CREDENTIALS_FILE=aws \
		assert_fails_inside -- 'grep made-up google.json' 'grep made-up aws' 'rm aws'
}

test_there_is_no_network_unless_it_is_allowed() {
	needs_bubblewrap || return 0
	serve http
	assert_fails_inside -- ": </dev/tcp/127.0.0.1/$port"
	inside --allow net ": </dev/tcp/127.0.0.1/$port"
	assert_status 0
}

test_paths_and_variables_can_be_allowed() {
	needs_bubblewrap || return 0
	mkdir "$HOME"/{notes,cache} docs && echo note >"$HOME/notes/a" && ln -s notes "$HOME/alias"
	MY_KEY=made-up inside --allow 'read:~/alias' --allow "write:$HOME/cache" --allow env:MY_KEY \
		"echo \$MY_KEY | cat $HOME/alias/a - >$HOME/cache/b"
	assertEquals $'note\nmade-up' "$(cat "$HOME/cache/b")"
	assert_fails_inside --allow "read:$HOME/notes" --allow read:docs -- "touch $HOME/notes/b" 'touch docs/b'
	ln -s "$HOME" planted
	for what in read:planted write:planted read:missing network env:A=1; do
		inside --allow $what 'touch ran'
		assert_refused 2 "${what#*:}"
	done
}

test_the_session_and_its_mailbox_are_out_of_reach() {
	needs_bubblewrap || return 0
	pi-ctl -s sub/s.jsonl append '{"role":"user","content":"hi"}'
	PI_SESSION_FILE=$dir/sub/s.jsonl assert_fails_inside -- 'echo >>sub/s.jsonl' 'rm sub/s.jsonl' \
		'ln sub/s.jsonl hard' 'mv sub other' 'mv sub/s.jsonl.d other' 'touch sub/s.jsonl.d/new' \
		'pi-ctl -s sub/s.jsonl set model a/b' 'pi-queue push -s sub/s.jsonl hi' 'pi-ctl -s sub/s.jsonl approve'
	PI_SESSION_FILE=$dir/new.jsonl assert_fails_inside -- 'echo >new.jsonl' 'mkdir -p new.jsonl.d/spool'
}

test_what_names_commands_cannot_be_changed() {
	needs_bubblewrap || return 0
	git init -q && mkdir -p conf/deep .pi && touch conf/deep/rules .pi/settings.json
	assert_fails_inside --protect conf/deep/rules -- 'git config a.b c' 'echo >>.git/config' \
		'mkdir -p .git/hooks/x' 'mv .git other' 'mkdir -p .pi/x' 'rmdir .pi' 'echo >conf/deep/rules' \
		'rm conf/deep/rules' 'mv conf other' 'mv conf/deep other'
}

test_a_link_to_what_is_protected_cannot_be_replaced() {
	needs_bubblewrap || return 0
	mkdir conf && touch rules && ln -s ../rules conf/link && ln -s rules top
	assert_fails_inside --protect conf/link -- 'rm conf/link' 'echo >rules'
	inside --protect top true
	assert_refused 2 'a link that a tool could replace'
}

test_without_a_bubblewrap_that_works_nothing_runs() {
	mkdir bin ../broken
	printf '#!/bin/sh\n: >ran\n' >bin/bwrap
	printf '#!/bin/sh\necho no namespaces >&2; exit 1\n' >../broken/bwrap
	chmod +x bin/bwrap ../broken/bwrap
	run env PATH="$dir/bin" "$build/bin/pi-sandbox" /bin/touch ran
	assert_refused 2 'install the package bubblewrap'
	run env PATH="$scratch/broken" "$build/bin/pi-sandbox" /bin/touch ran
	assert_refused 2 'no namespaces'
	assertFalse '[ -e ran ]'
}

test_nothing_inside_outlives_an_abort_or_a_kill() {
	needs_bubblewrap || return 0
	mkfifo held
	for signal in INT KILL; do
		script "$(bash_calls "trap '' TERM HUP; exec >held; setsid sleep 600 & echo; wait")"
		start_loop --tool-cmd 'resident:pi-sandbox pi-tool' go
		timeout 30 sh -c "exec <held; read -r _; kill -$signal $pid; exec cat" ||
			fail "a command outlived SIG$signal"
		finish "$pid"
	done 2>/dev/null
}

test_all_of_it_holds_for_an_ordinary_user() {
	repeat_as AS_USER=65534
}

. shunit2
