#!/usr/bin/env bash
# --checkpoint, and pi-ctl diff, undo and redo.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/screen.sh"
. "$root/tests/support/undo.sh"

after_each() {
	close_screen
}

test_every_kind_of_change_is_undone_and_redone() {
	mkdir -p p/folder p/nested && git init -q p/nested
	(cd p && touch folder/x nested/x file private $'odd\n\xff "*' ./-n && chmod 600 private b &&
		printf '\0\1\r\n' >binary && ln -s a link)
	local before after
	before=$(picture)
	agent 'mkdir -p new/deep; echo >new/deep/x; rm private odd* ./-n; mv a renamed; chmod 775 b
		printf "\0\2" >binary; ln -sfn b link; rm -r folder file; ln -s new folder; mkdir file; echo >file/x
		echo >nested/x; git init -q clone; echo >clone/x; printf x >"$(printf "n\t\376")"'
	after=$(picture)
	ctl undo
	assertEquals "$before" "$(picture)"
	assertFalse '[ -e p/new ]'
	assert_transcript ''
	ctl redo
	assertEquals "$after" "$(picture)"
	assert_transcript 'user:go assistant: toolResult:(no output) assistant:done'
}

test_permissions_are_undone_on_files_that_had_long_been_still() {
	touch p/private && chmod 600 p/private
	local before change
	before=$(picture)
	agent true
	sleep 3 # until no file counts as recent
	agent true
	for change in 'rm private' 'chmod 640 a' 'echo 1 >>b; chmod 600 b'; do
		agent "$change"
		ctl undo
		assertEquals "$change" "$before" "$(picture)"
	done
}

test_the_diff_is_a_patch_of_what_the_run_did() {
	cp -r p copy
	agent 'echo 1 >>a; mv b c; printf "\0" >binary'
	echo mine >p/mine
	ctl diff
	git -C copy apply <out
	assertEquals 'Only in p: mine' "$(diff -r p copy)"
}

test_a_diff_cannot_hide_a_line_from_a_terminal() {
	agent 'printf "harm\033[2K\rnone\n" >>a'
	open_screen 80 'pi-ctl -s s.jsonl diff'
	see '+harm\u001b[2K\u000dnone'
}

test_many_files_are_stored_as_a_pack_and_restored() {
	printf '%s\n' p/a-file-with-a-rather-long-name-{1..400} | awk '{ print >$0; close($0) }'
	cp -r p copy
	agent 'rm ./*'
	assertEquals 1 "$(find "$HOME" -name '*.pack' | wc -l)"
	ctl undo
	assertEquals '' "$(diff -r p copy)"
}

test_undo_takes_back_a_run_that_waits_and_redo_makes_it_wait_again() {
	echo 'allow bash touch new' >rules
	script "$(bash_calls 'touch new')" "$(bash_calls 'touch later')"
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" -C p --checkpoint --gate rules go
	assert_status 4
	ctl undo && ctl pending
	assertEquals 'a b' "$(cat out; cd p && echo *)"
	ctl redo && ctl pending
	assert_jq 'touch later' '.[].args.command'
	ctl approve
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" -C p --checkpoint --gate rules </dev/null
	assertEquals 'a b later new' "$(cd p && echo *)"
	ctl undo
	assertEquals 'a b' "$(cd p && echo *)"
}

test_undo_goes_back_a_prompt_at_a_time() {
	agent 'echo 1 >>a' first
	echo mine >p/b
	agent 'echo 2 >>a' second
	ctl undo
	assertEquals 'one 1' "$(xargs <p/a)"
	ctl undo
	assertEquals 'one mine' "$(cat p/a p/b | xargs)"
	ctl undo 1
	ctl redo && ctl redo
	assertEquals 'one 1 2' "$(xargs <p/a)"
	ctl redo 1
	ctl undo
	agent 'echo 3 >>a' third
	ctl redo 1
	assertEquals 'first third' "$(pi-ctl -s s.jsonl messages | jq -r "select(.role == \"user\") | $TEXT" | xargs)"
}

test_an_edit_of_the_users_is_never_lost() {
	local edit now
	agent 'echo 1 >>a; rm b; mkdir b; echo >b/x; echo >new'
	cp -a p after
	for edit in 'echo mine >>a' 'chmod 600 a' 'rm a' 'echo mine >new' 'echo mine >b/mine'; do
		(cd p && eval "$edit")
		now=$(picture && cat s.jsonl)
		ctl undo 1
		assert_has err 'would lose the edits'
		assertEquals "$edit" "$now" "$(picture && cat s.jsonl)"
		rm -r p && cp -a after p
	done
	ctl undo
	echo mine >p/new
	ctl redo 1
	assertEquals mine "$(cat p/new)"
}

test_undo_names_the_files_since_an_edit_during_the_run_goes_with_it() {
	mkfifo started edited
	script "$(bash_calls 'echo 1 >>a; echo >../started; cat ../edited')"
	pi-loop -C p -s "$session" --llm-cmd "$model" --checkpoint go >/dev/null &
	track
	await started
	echo mine >p/b
	release edited
	finish "$pid"
	ctl undo
	grep -q "during that run to a, b; 'pi-ctl -s [^ ]* redo' brings" err || fail "$(<err)"
	ctl redo
	assertEquals mine "$(cat p/b)"
}

test_an_ignored_folder_is_left_alone_even_if_the_run_unignores_it() {
	agent true
	printf '%s\n' b 'build/' >p/.gitignore
	git config --global core.excludesFile "$dir/global" && echo '*.swp' >global
	mkdir p/build && echo 1 >p/build/x
	agent 'rm .gitignore; echo 2 | tee b build/x a.swp'
	ctl diff
	assertEquals '.gitignore a.swp b' "$(git apply --numstat <out | cut -f 3 | xargs)"
	ctl undo
	assertEquals 'two 2' "$(cat p/b p/build/x | xargs)"
	assertFalse '[ -e p/a.swp ]'
}

test_a_file_that_git_tracks_is_not_ignored_even_in_a_worktree() {
	local place
	git init -q p && mkdir p/build && touch p/build/empty && echo 1 | tee p/build/kept >p/kept.log
	git -C p add . && git -C p -c user.name=a -c user.email=a@example.org commit -qm all
	git -C p worktree add -q ../tree
	printf '%s\n' build/ '*.log' >p/.git/info/exclude
	for place in p p tree; do
		agent 'rm build/empty; echo 2 | tee build/kept build/new kept.log new.log'
		ctl undo
		assertEquals "$place" '1 2 1' "$(cd $place && cat build/* ./*.log | xargs)"
		assertTrue "[ -e $place/build/empty ]"
	done
}

test_the_projects_repository_is_untouched_and_runs_nothing() {
	git init -q p && git -C p add a
	echo '* filter=x text eol=crlf' >p/.gitattributes
	for scope in --local --global; do
		for key in filter.x.clean filter.x.smudge core.fsmonitor diff.external; do
			git -C p config $scope $key "touch $dir/ran; cat"
		done
	done
	local before
	before=$(find p/.git -type f -exec cksum {} +)
	GIT_INDEX_FILE=$dir/p/.git/index agent 'echo 1 >>a'
	ctl diff && ctl undo
	assertEquals one "$(cat p/a)"
	assertEquals "$before" "$(find p/.git -type f -exec cksum {} +)"
	assertFalse '[ -e ran ]'
}

test_in_a_subfolder_the_projects_ignore_files_count_unless_they_ignore_all_of_it() {
	git init -q p && mkdir -p p/sub/obj p/skipped/x && printf '%s\n' obj skipped >p/.gitignore
	place=p/sub agent 'touch x obj/x.o ../outside'
	ctl diff
	assertEquals x "$(git apply --numstat <out | cut -f 3)"
	ctl undo
	assertEquals 'obj x.o' "$(ls p/sub) $(ls p/sub/obj)"
	place=p/skipped agent 'touch x/y'
	ctl undo
	assertEquals '' "$(ls p/skipped/x)"
}

test_the_session_and_the_runs_output_are_no_part_of_a_snapshot() {
	place=. agent 'echo 1 >>p/a; pi-ctl -s other.jsonl set name x'
	ctl undo
	assertEquals one "$(cat p/a)"
	assertTrue '[ -e out ] && [ -e other.jsonl.d/settings.json ]'
}

# killed_run SIGNAL: changes a, and is killed during its call. Its pi-checkpoint gets the signal.
killed_run() {
	mkfifo started
	script "$(bash_calls 'echo 1 >>a; echo >../started; sleep 600')"
	env -C p pi-loop -s "$session" --llm-cmd "$model" --checkpoint go >/dev/null &
	track
	await started
	ctl undo 75
	kill -"$1" "$(pgrep -P "$pid" -x pi-checkpoint)"
	kill -KILL "$pid"
	finish "$pid"
} 2>/dev/null

test_a_killed_run_is_undone_with_the_run_that_finished_it() {
	killed_run TERM
	eventually 'no snapshot came after the kill' grep -q '"after"' s.jsonl.d/checkpoints.json
	echo mine >p/b
	script "$(bash_calls 'echo 2 >>a')"
	run env -C p pi-loop -s "$session" --llm-cmd "$model" --checkpoint </dev/null
	assertEquals 'one 1 2' "$(xargs <p/a)"
	ctl undo
	assertEquals 'one mine' "$(cat p/a p/b | xargs)"
	assert_transcript ''
}

test_after_a_power_cut_undo_says_what_it_cannot_know() {
	killed_run KILL
	echo mine >p/b
	ctl undo
	assert_has err 'whose end was not seen'
	assertEquals one "$(cat p/a)"
	ctl redo
	assertEquals mine "$(cat p/b)"
}

test_what_an_undo_took_back_can_be_had_after_later_prompts() {
	agent 'echo mine >b' first
	local answer
	answer=$(pi-ctl -s s.jsonl tree | jq -rs '.[-1].id')
	ctl undo
	agent 'echo 2 >>a' second
	pi-ctl -s s.jsonl branch --at "$answer"
	pi-ctl -s s.jsonl diff | git -C p apply
	assertEquals 'one 2 mine' "$(cat p/a p/b | xargs)"
}

test_a_prompt_that_had_no_checkpoint_is_not_undone() {
	agent 'echo 1 >>a'
	loop --no-checkpoint again
	ctl undo 1
	assert_has err 'without --checkpoint'
}

test_an_undo_that_restores_nothing_says_so() {
	mkdir p/data && commit_all
	agent 'touch data/x'
	ctl undo
	assert_has err 'no file was restored'
}

test_undo_works_from_a_subfolder_even_of_a_project_that_was_moved() {
	needs_linux_calls || return 0
	mkdir p/sub && commit_all
	agent 'echo 1 >>a'
	run env -C p/sub pi-ctl diff
	assert_has out '+1'
	mv p moved
	run env -C moved/sub pi-ctl -s "$session" undo
	assertEquals "$(cat err)" one "$(cat moved/a)"
}

test_old_snapshots_and_unused_repositories_are_pruned() {
	mkdir other && place=other session=$dir/other.jsonl agent true
	agent 'echo 1 >>a'
	local stores=$HOME/.local/state/pi-toolkit/checkpoints store
	for store in "$stores"/*; do
		touch -d '40 days ago' "$store/place"
		mkdir "$store/refs/days/1" && find "$store/refs/days" -type f -exec mv {} "$store/refs/days/1" \; 2>/dev/null
	done
	echo later >p/a
	agent 'echo 2 >>b'
	assertEquals 1 "$(find "$stores" -name place | wc -l)"
	ctl undo
	ctl undo 1
	assert_has err 'kept for 30 days'
}

test_without_a_snapshot_nothing_runs() {
	script "$(bash_calls ': >ran')"
	mkdir broken && ln -s /bin/false broken/git
	PATH=$dir/broken:$PATH loop -C p --checkpoint go
	assert_status 1
	assertFalse '[ -e p/ran ]'
}

test_a_run_that_took_up_waiting_calls_belongs_to_their_prompt_even_if_it_was_steered() {
	script "$(bash_calls 'echo new >a')"
	local command=(pi-loop -C p -s "$session" --llm-cmd "$model" --checkpoint)
	run "${command[@]}" --before-tool "jq '{defer: true}'" go
	pi-queue push -q -s "$session" 'by the way'
	ctl approve
	run "${command[@]}"
	assertEquals new "$(cat p/a)"
	ctl undo
	assertEquals one "$(cat p/a)"
	assert_transcript ''
}

test_snapshots_of_the_last_release_still_diff_undo_and_redo() {
	export XDG_STATE_HOME=$dir/state
	rm -r p && tar -xpf "$root/tests/pi-checkpoint/released/snapshots.tar"
	printf '%s\0' "$dir/p" sub/ >"$(echo state/pi-toolkit/checkpoints/*)/place"
	local after
	after=$(picture)
	ctl diff
	assertEquals 'a link private' "$(git apply --numstat <out | cut -f 3 | xargs)"
	ctl undo
	assertEquals 'one 1 600' "$(xargs <p/sub/a) $(stat -c %a p/sub/private)"
	ctl undo
	assertEquals 'one a private' "$(cd p/sub && echo "$(cat a)" *)"
	ctl redo && ctl redo
	assertEquals "$after" "$(picture)"
	place=p/sub agent 'echo 3 >>a'
	ctl undo
	assertEquals "$after" "$(picture)"
	unset XDG_STATE_HOME
}

. shunit2
