#!/usr/bin/env bash
# Undo takes back the agent's changes alone, and never removes the only copy of anything.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/undo.sh"

# assert_round_trip COMMAND: undo and redo each give the project exactly as it was.
assert_round_trip() {
	local before after
	before=$(picture)
	agent "$1"
	after=$(picture)
	ctl undo
	assertEquals "undo of: $1" "$before" "$(picture)"
	ctl redo
	assertEquals "redo of: $1" "$after" "$(picture)"
	ctl undo
	assertEquals "second undo of: $1" "$before" "$(picture)"
}

test_a_tracked_file_in_an_ignored_folder_follows_the_folders_move() {
	needs_linux_calls || return 0
	mkdir p/data && echo 1 | tee p/data/{kept,changed} >p/data/ignored && commit_all
	git -C p add -f data/kept data/changed
	local before after
	before=$(picture)
	agent 'mv data old; echo 2 >old/changed'
	after=$(picture)
	ctl undo
	assertEquals "$before" "$(picture)"
	ctl redo
	assertEquals "$after" "$(picture)"
	echo mine >p/old/kept
	ctl undo 1
	assertEquals mine "$(cat p/old/kept)"
}

test_what_was_moved_in_from_an_unseen_place_stays_and_is_named() {
	needs_linux_calls || return 0
	mkdir p/data && echo only | tee p/data/{x,y} >outside && git init -q lib && commit_all
	sleep 0.1 # a file that is younger than a tick of the clock may be the run's own
	agent 'mv data/x ../outside ../lib .; mv data/y a; cp -p b copy'
	ctl undo 1
	assert_has err "not moved back: a (now only in 'pi-checkpoint saved'), lib/.git (left here), outside (left here), x (left"
	assertEquals 'one only only' "$(cat p/a p/x p/outside | xargs)"
	assertTrue '[ -e p/lib/.git/HEAD ] && [ ! -e p/copy ]'
}

test_a_large_file_that_was_moved_and_changed_can_be_redone() {
	truncate -s 40M p/huge
	agent 'mv huge other; echo >>other'
	ctl undo 1
	ctl redo
	assertEquals 'a b other' "$(cd p && echo *)"
}

test_small_ignored_files_are_restored() {
	commit_all
	echo secret >p/.env && echo rows >p/dev.db
	assert_round_trip 'mv .env .env.bak'
	assert_round_trip 'echo bad >.env; rm dev.db'
}

test_what_was_moved_is_moved_back_though_it_was_never_copied() {
	commit_all
	mkdir -p p/data/deep p/app && echo rows >p/data/deep/x && truncate -s 40M p/big
	git init -q p/app && echo code >p/app/c
	assert_round_trip 'mv data data_old; mv big app/big; mv app moved'
	assertTrue '[ -d p/app/.git ]'
	assert_round_trip 'mv data data_old; mkdir data; echo new >data/y'
	assertTrue 'nothing large was stored' "(($(du -sk "$HOME" | cut -f 1) < 2000))"
}

test_a_loss_is_named_and_the_rest_is_restored() {
	commit_all
	mkdir p/data && echo rows >p/data/x && truncate -s 5M p/big.db && truncate -s 40M p/huge
	agent 'echo 1 >>a; rm -r data big.db; echo >>huge'
	ctl undo 1
	assert_has err 'not restored, as no copy was kept of big.db, data/, huge;'
	assertEquals one "$(cat p/a)"
	assertTrue '[ -s p/huge ]'
	assert_transcript ''
}

test_changes_in_an_ignored_folder_are_no_error() {
	commit_all
	agent 'mkdir data; echo 1 >data/x'
	agent 'echo 2 >data/x'
	ctl undo && ctl undo
	assert_has err 'left as it is: data/ (not looked into)'
	assertEquals 2 "$(cat p/data/x)"
}

test_any_file_that_write_touches_is_kept() {
	commit_all
	mkdir p/data && echo rows >p/data/x && echo far >outside && truncate -s 40M p/huge
	local before
	before=$(picture)
	play "$(writes data/x new)" "$(writes ../outside new)" "$(writes huge new)" "$(writes data/new/deep/y new)" \
		"$(bash_calls 'echo more >>data/x')"
	ctl undo
	assertEquals "$before" "$(picture)"
	assertEquals far "$(cat outside)"
}

test_a_nested_repository_has_its_own_rules() {
	commit_all
	mkdir -p p/lib/data p/lib/cache && git init -q p/lib && echo cache >p/lib/.git/info/exclude
	echo 1 | tee p/lib/data/x >p/lib/cache/x
	agent 'echo 2 | tee lib/data/x lib/cache/x'
	ctl undo
	assertEquals '1 2' "$(cat p/lib/data/x p/lib/cache/x | xargs)"
}

test_a_repository_of_dotfiles_is_not_the_project() {
	git init -q . && printf '%s\n' '*' '!*/' '!.bashrc' >.gitignore
	truncate -s 5M p/large
	assert_round_trip 'rm a large'
}

test_what_the_user_does_while_no_command_runs_is_left_alone() {
	play "!echo mine >b; echo mine >before; echo '$(writes a new)'" \
		"!echo mine >between; echo '$(bash_calls 'touch made')'" "!echo mine >after; echo '$(say ok)'"
	ctl undo
	assertEquals 'a after b before between' "$(cd p && echo *)"
	assertEquals 'one mine' "$(cat p/a p/b | xargs)"
}

test_what_another_session_writes_during_a_command_is_left_alone() {
	mkfifo started go
	script "$(bash_calls 'echo 1 >>a; echo >../started; cat ../go')" "$(writes b theirs)" "$(say ok)" "$(writes c too)"
	start_loop -C p --checkpoint go
	await started
	run pi-loop -s other.jsonl -C p --llm-cmd "$model" --checkpoint go
	run pi-loop -s plain.jsonl -C p --llm-cmd "$model" go
	release go
	finish "$pid"
	ctl undo
	assert_has err "b (another session's)"
	assertEquals 'one theirstoo' "$(cat p/a p/b p/c | xargs)"
}

test_folders_links_owners_and_attributes_are_kept() {
	needs_linux_calls || return 0
	mkdir -m 700 p/private && mkdir p/uploads && echo x >p/private/x && ln p/a linked
	setfattr -n user.note -v kept p/b || { skip 'no extended attributes here' && return; }
	((EUID)) || chown 1234:1234 p/b p/private/x
	local owners
	owners=$(stat -c %u:%g p/b p/private/x)
	assert_round_trip 'rm -r private; touch uploads/new; echo 1 >>a; echo 2 >>b'
	assertEquals "$owners" "$(stat -c %u:%g p/b p/private/x)"
	assertEquals 'one 2' "$(cat linked) $(stat -c %h linked)"
	assertEquals kept "$(getfattr --only-values -n user.note p/b)"
}

test_what_was_removed_comes_back_with_its_attributes() {
	needs_linux_calls || return 0
	mkdir p/folder
	setfattr -n user.note -v kept p/{a,b,folder} || { skip 'no extended attributes here' && return; }
	agent 'rm -r a b folder; echo new >b'
	ctl undo
	assertEquals keptkeptkept "$(getfattr --only-values -n user.note p/{a,b,folder})"
}

test_a_kill_does_not_tear_a_file_with_hard_links() {
	seq 100000 >p/a && ln p/a linked && cp p/a whole
	agent 'seq 2 100000 >a'
	# Whoever writes the file is stopped halfway.
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -fqq -o trace -P "$dir/p/a" -e trace=write -e inject=write:signal=STOP:when=2 \
		pi-checkpoint -s s.jsonl undo &
	track
	eventually 'the file was not written' grep -qs 'stopped by SIGSTOP' trace
	kill -KILL "$(pgrep -P "$pid")"
	kill -CONT "$(awk '/stopped by/ { print $1; exit }' trace)"
	finish "$pid"
	assertTrue 'cmp whole linked'
	ctl undo
} 2>/dev/null

test_undo_says_which_files_it_removed() {
	play "$(writes a changed)" "$(writes new made)"
	ctl undo
	assertEquals "restored a in $dir/p removed new in $dir/p" "$(cut -d ' ' -f 2- err | xargs)"
}

test_a_change_among_many_still_files_is_seen() {
	mkdir -p p/{1..3}/deep && touch p/{1..3}/{1..300} p/{1..3}/deep/x
	agent true && agent true && agent 'echo 1 | tee 1/1 2/deep/new 3/300; rm 3/deep/x'
	ctl diff
	assertEquals '1/1 2/deep/new 3/300 3/deep/x' "$(git apply --numstat <out | cut -f 3 | xargs)"
}

test_a_link_that_the_run_made_is_not_written_through() {
	mkdir p/folder far && echo x >p/folder/x && echo far | tee far/x >linked
	assert_round_trip 'rm -r folder; ln -s ../far folder; ln -f ../linked a'
	assertEquals 'far far' "$(cat far/x linked | xargs)"
}

test_what_undo_removes_can_be_had_after_later_prompts() {
	agent 'echo new >a; truncate -s 40M huge'
	echo mine >>p/a
	ctl undo 1
	ctl 'undo --force'
	agent 'echo 2 >>b'
	run pi-checkpoint -s s.jsonl saved
	assert_jq 'a huge' 'map(.path) | join(" ")'
	assertEquals 'new mine' "$(pi-checkpoint -s s.jsonl saved "$(jq -rs '.[0].id' out)" | xargs)"
	assertEquals $((40 << 20)) "$(pi-checkpoint -s s.jsonl saved "$(jq -rs '.[1].id' out)" | wc -c)"
}

test_after_a_full_disk_each_file_is_old_or_new_and_undo_can_be_repeated() {
	seq 150000 | tee p/large >p/linked && ln p/linked other-name
	local before
	before=$(picture)
	agent 'echo 1 >>a; echo small | tee large linked'
	limited 100 pi-ctl -s s.jsonl undo
	assert_status 1
	assert_has err 'not restored: large (File too large), linked'
	assertEquals 'one small small' "$(cat p/a p/large p/linked | xargs)"
	ctl undo
	assertEquals "$before" "$(picture)"
	ctl redo
	assertEquals 'one 1 small small' "$(cat p/a p/large p/linked | xargs)"
}

test_a_copy_of_a_project_never_changes_the_original() {
	session=$dir/p/s.jsonl agent 'echo 1 >>a; touch made'
	cp -a p copy
	run pi-ctl -s copy/s.jsonl undo
	assert_refused 1 "the run was in $dir/p"
	run env -C copy pi-ctl -s ./s.jsonl undo
	assert_status 0
	assert_has err "$dir/copy"
	assertEquals 'one 1 one' "$(cat p/a copy/a | xargs)"
	assertTrue '[ -e p/made ] && [ ! -e copy/made ]'
}

test_a_project_that_was_moved_is_undone_where_it_is() {
	session=$dir/p/s.jsonl agent 'echo 1 >>a'
	mv p moved
	assertEquals a "$(pi-ctl -s moved/s.jsonl diff | git apply --numstat | cut -f 3)"
	run env -C moved pi-ctl -s ./s.jsonl undo
	assertEquals one "$(cat moved/a)"
}

test_runs_stay_apart_when_the_session_is_edited() {
	agent 'touch one' "first $(printf 'key%.0s' {1..1000})"
	agent 'touch two' && agent 'touch three'
	sed -i 's/\(key\)\{1000\}//' s.jsonl
	ctl undo
	assertEquals 'a b one two' "$(cd p && echo *)"
}

test_the_home_directory_and_the_root_are_refused() {
	script
	for folder in "$HOME" /; do
		loop -C "$folder" --checkpoint go
		assert_refused 2 'would copy all of'
	done
	loop -C "$HOME" --try-checkpoint go
	assert_status 0
	assert_has err 'Undo is off'
}

test_a_run_that_goes_on_without_its_snapshots_is_not_undone() {
	script "$(bash_calls 'touch ran')"
	mkdir broken && ln -s /bin/false broken/git
	PATH=$dir/broken:$PATH loop -C p --try-checkpoint go
	assert_status 0
	assertTrue '[ -e p/ran ]'
	ctl undo 1
	assert_has err 'Undo was off'
}

test_a_run_that_only_reads_takes_no_snapshot() {
	play "$(calls read '{"path":"a"}')"
	assertFalse "[ -e '$HOME/.local/state/pi-toolkit/checkpoints' ]"
	ctl undo
	assert_transcript ''
}

test_locks_that_a_killed_git_left_stop_no_snapshot() {
	agent true
	local store
	store=$(echo "$HOME"/.local/state/pi-toolkit/checkpoints/*/)
	touch "$store"/{config,HEAD,index,packed-refs}.lock
	assert_round_trip 'echo 1 >>a'
}

test_diff_names_a_large_binary_file_and_shows_the_whole_session() {
	head -c 2000000 /dev/urandom >p/binary && truncate -s 100M p/huge
	agent 'echo 1 >>a'
	agent 'echo 2 >>b; echo >>binary; echo >>huge'
	ctl diff
	assert_has out 'Changed (not kept): "huge"'
	assert_has out 'Binary files a/binary and b/binary differ'
	assert_lacks out a/a
	ctl 'diff --all'
	assertEquals 'a b binary' "$(git apply --numstat <out | cut -f 3 | xargs)"
}

test_a_second_signal_ends_a_run_whose_last_snapshot_is_slow() {
	mkdir slow && mkfifo started go
	printf '#!/bin/sh\n[ ! -e %q ] || { rm %q; echo >%q; cat %q; }\nexec %q "$@"\n' \
		"$dir/p/slow" "$dir/p/slow" "$dir/started" "$dir/go" "$(command -v git)" >slow/git
	chmod +x slow/git
	script "$(bash_calls 'echo 1 >>a; touch slow')"
	PATH=$dir/slow:$PATH start_loop -C p --checkpoint go
	await started
	kill -TERM "$pid" && kill -HUP "$pid"
	finish "$pid"
	assert_has loop.err 'in the background'
	release go
	ctl undo
	assertEquals one "$(cat p/a)"
}

. shunit2
