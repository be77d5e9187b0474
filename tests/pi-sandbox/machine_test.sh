#!/usr/bin/env bash
# Inside the sandbox, the user's own tools give the same results as outside, or a clear error.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/sandbox.sh"
. "$root/tests/support/scripted.sh"

# program PATH SCRIPT
program() {
	mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"
}

test_a_c_project_builds_and_commits_in_every_layout() {
	needs_bubblewrap || return 0
	mkdir seed "$HOME/.config" "$HOME/.config/git" && echo 'local.cfg' >"$HOME/.config/git/ignore"
	printf '#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n' >seed/a.c
	printf 'test: a\n\t./a\n' >seed/Makefile && echo /a >seed/.gitignore
	make_layouts
	for layout in "${layouts[@]}"; do
		cd "$dir/$layout" && echo private >local.cfg
		assert_same "rm -f a; make -s test; $COMMIT; git config user.name; pwd; ls -A"
	done
	cd "$dir/mono/part" && assert_fails_inside -- '! grep top ../README' 'echo >>../README'
}

test_toolchains_in_the_home_are_the_ones_that_run() {
	needs_bubblewrap || return 0
	program "$HOME/.pyenv/shims/perl" "exec $HOME/.pyenv/versions/\${PYENV_VERSION:-\$(cat ../.python-version)}/bin/perl"
	program "$HOME/.pyenv/versions/9/bin/perl" 'echo nine' && program "$HOME/.pyenv/versions/8/bin/perl" 'echo eight'
	program "$HOME/.nvm/versions/v26/bin/awk" 'cat "${0%/*}/../lib/version"'
	mkdir "$HOME/.nvm/versions/v26/lib" && echo 26 >"$HOME/.nvm/versions/v26/lib/version"
	program "$HOME/.cargo/bin/rustup" 'cat ~/.rustup/settings' && mkdir "$HOME/.rustup" && echo stable >"$HOME/.rustup/settings"
	program "$HOME/.local/share/pipx/tool/bin/make" 'cat "$(dirname "$(realpath "$0")")/../lib/text"'
	mkdir "$HOME/.local/"{bin,share/pipx/tool/lib} && echo linked >"$HOME/.local/share/pipx/tool/lib/text"
	ln -s ../share/pipx/tool/bin/make "$HOME/.local/bin/make"
	program "$HOME/pythons/3.9/bin/python3" 'echo 3.9' && program "$HOME/pythons/3.9/lib/python3.9/os.py" ''
	mkdir -p .venv/bin && ln -s "$HOME/pythons/3.9/bin/python3" .venv/bin/python3
	echo 9 >../.python-version && echo private | tee "$HOME/.local/share/diary" >"$HOME/.cargo/credentials.toml"
	local PATH=$HOME/.pyenv/shims:$HOME/.nvm/versions/v26/bin:$HOME/.cargo/bin:$HOME/.local/bin:$PATH
	assert_same 'perl; awk; rustup; make; PATH=$PWD/.venv/bin:$PATH python3'
	PYENV_VERSION=8 assert_same perl
	assert_fails_inside -- "cat $HOME/.local/share/diary" "cat $HOME/.cargo/credentials.toml" "touch $HOME/.pyenv/x"
}

test_a_virtual_environment_keeps_its_python_wherever_it_lies() {
	needs_bubblewrap || return 0
	local number=0
	git init -q && mkdir part
	for folder in env part/deep/.tox/py; do
		program "$HOME/$((++number))/bin/python3" "echo $number" && program "$HOME/$number/lib/python3/os.py" ''
		mkdir -p $folder/bin && touch $folder/pyvenv.cfg && ln -s "$HOME/$number/bin/python3" $folder/bin
	done
	program "$HOME/private/bin/other" 'echo private' && ln -s "$HOME/private/bin/other" env/bin
	cd part && assert_same '../env/bin/python3; deep/.tox/py/bin/python3'
	assert_fails_inside -- ../env/bin/other
}

test_git_keeps_other_worktrees_and_the_users_attributes() {
	needs_bubblewrap || return 0
	mkdir -p seed "$HOME/.config/git" && echo a >seed/a && make_layouts
	echo 'a eol=crlf' >"$HOME/.config/git/attributes"
	cd plain && assert_same 'git worktree prune -v; git worktree list; git check-attr -a a'
	assert_fails_inside -- 'cat ../linked/a'
	"${as[@]}" sh -c 'git remote add origin ../mono && git update-ref refs/remotes/origin/theirs HEAD'
	inside 'git checkout -q theirs'
	assertEquals '0 ' "$status $(cat err)"
}

test_a_worktree_that_is_added_during_the_run_is_not_pruned() {
	needs_bubblewrap || return 0
	mkdir seed && echo a >seed/a && make_layouts
	cd mono && inside true && assertFalse "[ -e .git/worktrees ]"
	mkfifo started added && hand_over
	timeout 100 "${sandbox[@]}" bash -c "echo >started; read <added; $(command -v git) -c alias.p='worktree prune' p" 2>/dev/null &
	timeout 100 cat started >/dev/null && "${as[@]}" git worktree add -q ../late
	timeout 100 sh -c 'echo >added'
	wait $!
	assertEquals late "$("${as[@]}" git -C ../late branch --show-current)"
}

test_in_a_subfolder_a_checkout_is_whole_or_fails() {
	needs_bubblewrap || return 0
	mkdir seed && echo a >seed/a && make_layouts && cd mono || return
	local number=0 change
	for change in 'echo 1 >README' 'rm README' 'touch added' true; do
		git checkout -qb b$((++number)) && echo b >part/a && eval "$change" && git add -A && git commit -qm b && git checkout -q -
	done
	program .git/hooks/post-checkout 'echo "after ${0##*/.git/}"' && program .git/hooks/pre-commit 'echo before'
	cd part && echo mine >untracked && printf 'out\nerr\n' >../.git/info/exclude
	inside 'state() { git status -sb; cat a; }; before=$(state)
		for to in b1 b2 b3 "--detach b1"; do ! git checkout -q $to && [ "$(state)" = "$before" ] || echo "$to"; done'
	assertEquals 'half done' '' "$(cat out)"
	assert_has err 'start at the top'
	inside 'git checkout -q b4 && git commit -q --allow-empty -m a && cat a'
	assertEquals 'b after hooks/post-checkout before' "$(cat out err | xargs)"
}

test_the_users_global_hooks_run() {
	needs_bubblewrap || return 0
	name_the_user && git init -q
	program "$HOME/scripts/check" 'echo checked'
	for folder in .githooks .config/git/hooks; do
		mkdir -p "$HOME/$folder" && ln -s "$HOME/scripts/check" "$HOME/$folder/pre-commit"
		git config --global core.hooksPath \~/$folder
		inside 'git commit -q --allow-empty -m a'
		assertEquals '0 checked' "$status $(cat err)"
	done
}

test_a_history_in_another_folder_is_named_and_can_be_allowed() {
	needs_bubblewrap || return 0
	mkdir seed && echo a >seed/a && make_layouts
	git clone -q --shared plain shared && git clone -q --separate-git-dir history plain separate
	for pair in "shared read:$dir/plain/.git/objects" "separate write:$dir/history"; do
		cd "$dir/${pair%% *}" && inside 'git log'
		assert_has err "${pair#*:}"
		assert_same --allow "${pair#* }" "rm -f out err; $COMMIT"
	done
}

test_a_program_is_never_replaced_in_silence() {
	needs_bubblewrap || return 0
	program "$HOME/private/perl" 'echo mine' && mkdir bin && ln -s "$HOME/private/perl" bin/perl
	PATH=$dir/bin:$PATH inside perl
	assert_refused 2 "allow read:$HOME/private"
	PATH=$dir/bin:$PATH assert_same --allow "read:$HOME/private" perl
}

test_the_system_is_there_and_nothing_of_ours_is_in_gits_way() {
	needs_bubblewrap || return 0
	mkdir seed && echo a >seed/a && make_layouts
	assert_same 'ls /etc /opt /sys; cat /etc/hostname /etc/profile'
	cd plain && assert_same 'echo b >>a; touch new; git stash -q -u; ls -A; git stash drop -q; touch new; git clean -fd'
	mkdir ../empty && cd ../empty || return
	assert_same --allow read:../plain 'git clone -q ../plain .; ls -A; rm -rf .git a'
}

. "$root/tests/support/sandbox_repeats.sh"
. shunit2
