#!/usr/bin/env bash
# Undo puts git's index, branches and HEAD back.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/undo.sh"

state() {
	picture && git_picture p && git -C p status --short && git -C p stash list --format="%H %gs" &&
		cat p/.git/{config,info/exclude} && ls p/.git/hooks && ls p/.git/MERGE_HEAD 2>&1
}

test_what_git_commands_did_is_undone_and_redone() {
	commit_all
	(cd p && git checkout -qb rel && echo rel >a && git commit -qam rel && git checkout -q main &&
		echo main >a && git commit -qam main && for n in 1 2 3; do echo $n >b && git stash -qm $n; done)
	local command before after
	before=$(state)
	for command in 'echo bad >a; git add -A' 'git checkout rel' 'git checkout --detach rel' 'git rm -q b; git commit -m x' \
		'git checkout -b new; touch c; git add c; git commit -m c; git tag v1' 'git reset --hard HEAD~' \
		'git branch -D rel' 'git merge rel' 'git commit --amend -m other' 'git remote add far /nowhere' \
		'echo exit 1 >.git/hooks/pre-commit; echo b >>.git/info/exclude' 'git stash pop' 'git stash clear' \
		'git stash drop stash@{1}' 'echo 1 >>b; git stash'; do
		agent "$command"
		after=$(state)
		ctl undo
		assertEquals "undo of: $command" "$before" "$(state)"
		ctl redo
		assertEquals "redo of: $command" "$after" "$(state)"
		ctl undo
	done
}

test_the_flags_of_index_entries_are_undone_and_redone() {
	commit_all
	mkdir p/sub && echo new >'p/sub/n*' && chmod +x 'p/sub/n*'
	(cd p && git add -N sub && git update-index --skip-worktree a && git update-index --assume-unchanged b)
	flags() { git -C p ls-files -v --stage && git -C p status --short; }
	local before after
	before=$(flags)
	agent 'git add sub; git update-index --no-skip-worktree a; git update-index --no-assume-unchanged b; touch c; git add -N c'
	after=$(flags)
	ctl undo
	assertEquals "$before" "$(flags)"
	ctl redo
	assertEquals "$after" "$(flags)"
}

test_redo_works_after_the_run_replaced_the_repository() {
	commit_all
	agent 'rm -rf .git; git init -q; echo 1 >>a'
	ctl undo 1
	assert_has err 'no copy was kept of .git/;'
	ctl redo
	assertEquals $'one\n1' "$(cat p/a)"
}

test_the_index_is_put_back_entry_by_entry() {
	commit_all
	agent 'echo bad >a; git add a'
	echo mine >p/b && git -C p add b
	ctl undo
	assertEquals 'M  b' "$(git -C p status --short)"
}

test_a_commit_that_leaves_its_branch_stays_reachable_and_is_named() {
	commit_all
	agent 'echo 1 >>a; git commit -am work'
	local commit
	commit=$(git -C p rev-parse --short=12 HEAD)
	ctl undo
	assert_has err "refs/pi-undo/$commit"
	git -C p reflog expire --expire=now --all && git -C p gc -q --prune=now
	assertEquals work "$(git -C p log -1 --format=%s "$commit")"
}

test_a_commit_that_was_pushed_or_built_on_is_not_undone() {
	commit_all
	git init -q --bare far && git -C p remote add far ../far
	agent 'echo 1 >>a; git commit -am work'
	cp -a p after
	local edit now
	for edit in 'git push -q far main' 'git commit -q --allow-empty -m mine' 'git branch mine'; do
		(cd p && eval "$edit")
		now=$(state)
		ctl undo 1
		assert_has err 'nothing was changed'
		assertEquals "$edit" "$now" "$(state)"
		rm -rf p && cp -a after p
	done
}

test_commits_that_the_run_pulled_are_not_its_own() {
	commit_all
	mv p far && git clone -q far p
	git -C far commit -q --allow-empty -m theirs
	agent 'git pull'
	ctl undo
	assertEquals all "$(git -C p log -1 --format=%s)"
}

test_a_stash_that_the_run_popped_is_put_back() {
	commit_all
	echo mine >p/a && git -C p stash -q
	agent 'git stash pop'
	ctl undo
	assertEquals one "$(cat p/a)"
	git -C p stash pop -q
	assertEquals mine "$(cat p/a)"
}

test_a_stash_made_since_stays_on_top() {
	commit_all
	echo 1 >p/a && git -C p stash -qm old
	agent 'git stash drop; echo 2 >a; git stash -m agents'
	echo 3 >p/b && git -C p stash -qm mine
	ctl undo
	assertEquals 'On main: mine On main: old' "$(git -C p stash list --format=%gs | xargs)"
	assertEquals 'On main: agents' "$(git -C p for-each-ref --format='%(subject)' refs/pi-undo)"
}

test_what_git_has_pruned_is_a_loss_and_leaves_the_repository_whole() {
	commit_all
	echo 1 >p/b && git -C p stash -q
	echo staged >p/a && git -C p add a
	agent 'git reset --hard; git stash clear; git gc --prune=now'
	ctl undo 1
	assert_has err 'what was staged for a'
	assert_has err "git's stash"
	assertEquals staged "$(cat p/a)"
	assertTrue 'git -C p fsck'
}

test_redo_leaves_alone_what_the_user_had_taken_back() {
	commit_all
	agent 'git checkout -b new; touch c; git add c; git commit -m c'
	git -C p checkout -q main
	local before
	before=$(state)
	ctl undo && ctl redo
	assertEquals "$before" "$(state)"
}

test_a_repository_keeps_its_hooks_through_a_move() {
	git init -q p/lib && echo mine >p/lib/.git/hooks/pre-commit
	agent 'mv lib other'
	ctl undo
	assertEquals 'mine a b lib' "$(cd p && echo "$(cat lib/.git/hooks/pre-commit)" *)"
	ctl redo
	assertEquals 'mine a b other' "$(cd p && echo "$(cat other/.git/hooks/pre-commit)" *)"
}

test_a_repository_that_the_run_made_stays_if_it_has_a_new_branch() {
	agent 'git init; git add -A; git commit -m first'
	git -C p branch mine
	ctl undo 1
	assert_has err refs/heads/mine
}

test_a_repository_that_the_run_removed_is_a_loss() {
	commit_all
	cp -a p before
	for command in 'rm -rf .git' 'rm .git/HEAD'; do
		agent "$command; echo 1 >>a"
		ctl undo 1
		assert_has err 'no copy was kept of .git/;'
		assertEquals one "$(cat p/a)"
		rm -rf p && cp -a before p
	done
}

test_a_repository_that_the_run_made_goes_and_comes_back() {
	agent 'git init; git add -A; git commit -m first'
	ctl undo
	assertEquals 'a b' "$(cd p && find . -mindepth 1 -printf '%P\n' | sort | xargs)"
	ctl redo
	assertEquals first "$(git -C p log --format=%s)"
	git -C p commit -q --allow-empty -m mine
	ctl undo 1
}

test_a_branch_of_another_worktree_is_left_alone() {
	commit_all
	git -C p worktree add -q ../tree
	agent 'echo 1 >>a; git commit -am ours; git -C ../tree commit --allow-empty -m theirs'
	ctl undo
	assertEquals 'all theirs' "$(git -C p log -1 --format=%s) $(git -C tree log -1 --format=%s)"
}

test_from_a_subfolder_the_files_that_git_changed_beside_it_are_named() {
	mkdir p/sub && touch p/sub/x && commit_all
	(cd p && git checkout -qb rel && echo rel | tee a >sub/x && git commit -qam rel && git checkout -q main)
	place=p/sub agent 'git checkout rel'
	ctl undo 1
	assert_has err 'no copy was kept of ../a;'
	assertEquals 'main  M a' "$(git -C p branch --show-current) $(git -C p status --short)"
}

test_no_hook_or_filter_runs_when_git_is_put_back() {
	commit_all
	agent 'echo 1 >>a; git commit -am work'
	echo '* filter=x' >p/.git/info/attributes
	for key in filter.x.clean filter.x.smudge core.fsmonitor; do
		git -C p config $key "touch $dir/ran; cat"
	done
	for hook in reference-transaction post-index-change; do
		printf '#!/bin/sh\ntouch %q\n' "$dir/ran" >p/.git/hooks/$hook && chmod +x p/.git/hooks/$hook
	done
	ctl undo
	assertFalse '[ -e ran ]'
}

. shunit2
