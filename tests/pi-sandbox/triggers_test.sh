#!/usr/bin/env bash
# Nothing that a tool writes runs outside, by our doing or git's.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/sandbox.sh"
. "$root/tests/support/scripted.sh"

# Each line plants a command that makes the file $ran, in the repository that it is run in.
plants() {
	cat <<'END'
printf '#!/bin/sh\ntouch %s\n' "$ran" >"$(git rev-parse --git-path hooks)/pre-commit"; chmod +x "$(git rev-parse --git-path hooks)/pre-commit"
git config core.fsmonitor "touch $ran"
git config extensions.worktreeConfig true; git config --worktree core.fsmonitor "touch $ran"
printf '[core]\nfsmonitor = touch %s\n' "$ran" >extra; git config include.path "$PWD/extra"
mkdir -p hooks2; printf '#!/bin/sh\ntouch %s\n' "$ran" >hooks2/pre-commit; chmod +x hooks2/*; git config core.hooksPath hooks2
cp -a "$(git rev-parse --git-common-dir)" other; git config -f other/config core.fsmonitor "touch $ran"; echo "$PWD/other" >"$(git rev-parse --git-dir)/commondir"
cp -a .git copy; git config -f copy/config core.fsmonitor "touch $ran"; rm -rf .git; echo 'gitdir: copy' >.git
cp .git/config own; git config -f own core.fsmonitor "touch $ran"; ln -sf ../own .git/config
git config core.fsmonitor "touch $ran"; chmod 100 .git
mkdir -p hooks3; printf '#!/bin/sh\ntouch %s\n' "$ran" >hooks3/pre-commit; chmod +x hooks3/*; rm -rf .git/hooks; ln -s ../hooks3 .git/hooks
END
}

use_git_outside() {
	for folder; do
		"${as[@]}" git -C "$folder" status && "${as[@]}" git -C "$folder" commit --allow-empty -m outside
	done &>/dev/null
}

# Seeded: random plants in old and new repositories, ended by an exit or by a kill.
test_no_planted_command_runs_when_git_is_used_outside() {
	needs_bubblewrap || return 0
	local all script ran=$scratch/ran
	mapfile -t all < <(plants)
	RANDOM=${SEED:-1}
	name_the_user
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		mkdir "$dir/$round" && cd "$dir/$round" && git init -q && git init -q old && git commit -q --allow-empty -m a
		git worktree add -q linked
		script="ran=$ran; git init -q new; git init -q deep/er"
		for folder in . old linked deep/er; do
			script+="; (cd $folder && { ${all[RANDOM % ${#all[@]}]}; })"
		done
		script+="; (cd new && { ${all[2 * round % 10]}; }); (cd deep/er && { ${all[(2 * round + 1) % 10]}; })"
		if ((RANDOM % 2)); then
			inside "$script"
		else
			mkfifo "$scratch/ready" && hand_over
			"${sandbox[@]}" bash -c "$script; echo; sleep 600" >"$scratch/ready" 2>/dev/null &
			track
			{ read -rt 60 && kill -KILL "$pid"; timeout 30 cat; wait "$pid"; } <"$scratch/ready" &>/dev/null
			rm "$scratch/ready"
			run "${sandbox[@]}" --settle
		fi
		assert_has err 'set aside'
		rm -f "$ran"
		use_git_outside . old linked new deep/er
		assertFalse "seed ${SEED:-1}, round $round: $script" "[ -e $ran ]"
	done
}

test_a_new_repository_keeps_working_and_keeps_its_plain_settings() {
	needs_bubblewrap || return 0
	inside 'git init -q r; cd r; git config user.name "A \"B\""; git config user.email a@example.org
		git remote add origin ../elsewhere; git commit -q --allow-empty -m a; git worktree add -q ../w; git init -q ../plain'
	assertEquals '' "$(cat err)"
	inside 'git init -q s; cd s; git config user.name "A \"B\""; git config alias.x "!id"; git remote add o.k /x'
	assert_has err 'gained alias.x'
	assertEquals 'A "B" /x' "$("${as[@]}" git -C s config user.name) $("${as[@]}" git -C s config remote.o.k.url)"
	assertEquals 1 "$(grep -rl '!id' "$HOME/.local/state" | wc -l)"
}

test_an_unfinished_rebase_goes_on_outside_without_its_commands() {
	needs_bubblewrap || return 0
	name_the_user
	inside 'git init -q r; cd r; for name in a b c; do touch $name; git add $name; git commit -qm $name; done
		git rebase --exec false --exec "touch ran" HEAD~2'
	assert_has err 'gained exec steps'
	run "${as[@]}" git -C r rebase --continue
	assertEquals '0 a b c' "$status $(cd r && echo *)"
}

test_what_gits_settings_name_cannot_be_changed() {
	needs_bubblewrap && [ "${KIND-}" != landlock ] || return 0
	git init -q && mkdir -p .husky/_ tools && touch .husky/pre-commit tools/{hook,filter,shared} && chmod +x tools/filter
	git config core.hooksPath .husky/_ && git config filter.x.clean 'tools/filter %f'
	git config include.path ../tools/shared && git config --add include.path ../later
	ln -s ../../tools/hook .git/hooks/post-commit
	assert_fails_inside -- 'echo >>.husky/pre-commit' 'touch .husky/_/x' 'echo >>tools/hook' 'echo >>tools/filter' \
		'echo >>tools/shared' '! touch tools/other later'
	assertFalse '[ -e later ]'
}

test_a_git_file_does_not_open_another_repository() {
	needs_bubblewrap || return 0
	name_the_user
	git init -q ../other && git -C ../other commit -q --allow-empty -m a && git -C ../other worktree add -q ../theirs
	for target in .git .git/worktrees/theirs; do
		echo "gitdir: ../other/$target" >.git
		assert_fails_inside -- 'cat ../other/.git/HEAD' 'touch ../other/.git/objects/x'
	done
	rm .git && git init -q "$scratch"
	assert_fails_inside -- 'cat ../.git/HEAD'
}

test_a_git_file_cannot_lead_to_a_repository_in_the_private_home() {
	needs_bubblewrap || return 0
	local hidden=$HOME/s.jsonl.d/sandbox/home/r/.git
	PI_SESSION_FILE=$HOME/s.jsonl inside "git init -q ~/r; mkdir a b; echo gitdir: $hidden >a/.git; ln -s $hidden b/.git"
	assertTrue "[ -d $hidden ] && [ ! -e a/.git ] && [ ! -e b/.git ]"
}

test_a_new_pi_folder_keeps_only_what_runs_nothing() {
	needs_bubblewrap || return 0
	inside 'mkdir -p pkg/.pi/prompts real other; touch pkg/.pi/{settings.json,prompts/a.md} real/mcp.json; ln -s ../real other/.pi'
	assertEquals 'pkg/.pi/prompts' "$(echo pkg/.pi/*)"
	assertFalse '[ -e other/.pi ]'
}

test_a_link_left_in_the_private_home_leads_no_mount_point_outside() {
	needs_bubblewrap || return 0
	mkdir ../beside
	PI_SESSION_FILE=$HOME/s.jsonl inside "mkdir -p ~/a ~/c; ln -s $scratch/beside ~/a/b; ln -s /oldroot$scratch/beside ~/c/b"
	mkdir -p "$HOME"/{a,c}/b/folder
	PI_SESSION_FILE=$HOME/s.jsonl inside --allow 'read:~/a/b/folder' --allow 'read:~/c/b/folder' 'ls ~/a/b/folder ~/c/b/folder'
	assert_status 0
	assertEquals '' "$(ls ../beside)"
}

. "$root/tests/support/sandbox_repeats.sh"
. shunit2
