#!/usr/bin/env bash
# A deny denies: every one that is accepted can fire, and no ordinary spelling gets past it.
# shellcheck disable=SC2088 # the gate expands ~
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"
. "$root/tests/support/scripted.sh"

# tool_verdict NAME ARGUMENTS
tool_verdict() {
	printf '{"toolCall":{"name":"%s"},"args":%s}\n' "$1" "${2:-"{}"}" | verdicts
}

# gated ARGUMENT...
gated() {
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" --gate rules "$@" go
}

test_a_rule_that_an_earlier_weaker_one_covers_is_refused() {
	local first second
	while IFS='|' read -r first second; do
		rules "$first" "$second"
		run pi-gate --check rules
		assert_refused 2 "line 2: '$second' can never apply"
	done <<-'END'
		allow bash git *|deny bash git push*
		allow *|deny mcp__my_db__ping
		allow bash|ask bash rm *
		ask *|deny * *.env
		allow read|deny read *.env
		allow edit ./|ask edit src/*.c
		allow write src/**/*.c|deny write src/a.c
		allow mcp__my-db|deny mcp__my_db__drop
		allow mcp__db__*|deny mcp__db
		allow bash git p?sh*|deny bash git push -f
		include builtin:project|deny bash git commit -a*
	END
}

test_a_rule_that_can_still_apply_is_accepted() {
	local first second
	while IFS='|' read -r first second; do
		rules "$first" "$second"
		run pi-gate --check rules
		assertEquals "$first, $second" '0 ' "$status $(cat err)"
	done <<-'END'
		allow read|deny * *.env
		allow bash git status|deny bash git *
		allow bash git ?|deny bash git *
		allow bash *|ask bash
		allow * ./*|deny * rm -rf*
		allow bash curl *|deny bash curl * | sh
		deny bash git *|ask bash git push*
		allow *|include builtin:project
	END
}

test_a_lookalike_character_is_refused() {
	for line in 'deny bash “git push*”' "deny bash ‘rm’" $'deny bash git push*\u200b' $'deny bash git\u2003push' \
		'deny bash git push –force*' $'deny\u00adbash' 'deny bash ^rm' "deny bash rm \\"; do
		rules "$line"
		run pi-gate --check rules
		assert_refused 2 'rules, line 1: '
	done
}

test_a_rule_that_names_no_tool_on_offer_gets_a_warning() {
	rules 'deny shell rm *' 'deny mcp__db' 'deny bash rm *' 'allow other' 'allow *'
	run pi-gate --check rules
	assertEquals '0 1' "$status $(wc -l <err)"
	script "$(say ok)"
	gated
	assert_status 0
	assertEquals 'line 1 line 2' "$(grep 'no tool that is on offer' err | grep -o 'line [0-9]' | xargs)"
}

test_an_included_file_is_relative_protected_and_cannot_loop() {
	mkdir team
	echo 'include more' >team/base && echo 'deny bash rm *' >team/more
	rules 'include team/base' 'allow *'
	assert_verdict deny bash 'rm x'
	assert_verdict ask write team/more
	assertEquals 'rules team/base team/more' "$(pi-gate --files rules | xargs)"
	echo 'include base' >team/more
	run pi-gate --check rules
	assert_refused 2 'include itself'
	rules 'include missing'
	run pi-gate --check rules
	assert_refused 2 'rules, line 1: missing: No such file'
}

test_tool_names_are_alike_however_they_are_spelled_and_a_server_stands_for_its_tools() {
	for rule in mcp__my-db__ping mcp__my_db__ping mcp__my-db mcp__my_db my-db 'mcp__my-*'; do
		rules "deny $rule" 'allow *'
		assertEquals "$rule" 'deny deny allow' "$({
			tool_verdict mcp__my_db__ping
			tool_verdict mcp__my-db__ping
			tool_verdict mcp__other__ping
		} | xargs)"
	done
	rules 'deny mcp__db' 'allow *'
	assertEquals deny "$(tool_verdict read_mcp_resource '{"server":"db"}')"
	rules 'allow read'
	assertEquals ask "$(tool_verdict mcp__read__delete)"
}

test_a_pattern_restricts_each_string_argument_of_another_tool() {
	rules 'deny mcp__db__query *DROP TABLE*' 'deny * ./secret' 'allow *'
	assertEquals deny "$(tool_verdict mcp__db__query '{"a":1,"batch":[{"sql":"x;\nDROP  TABLE t"}]}')"
	assertEquals allow "$(tool_verdict mcp__db__query '{"sql":"SELECT 1"}')"
	assertEquals deny "$(tool_verdict mcp__files__copy '{"path":"a","from":"sub/../secret"}')"
}

test_a_deny_on_a_command_sees_past_folders_options_and_wrappers() {
	rules 'deny bash git push*' 'deny bash rm -rf *' 'deny bash gh pr merge*' 'deny bash /usr/bin/curl *' \
		'deny bash shred:*' 'allow *'
	assert_verdict deny bash '/usr/bin/git push' 'git -C . push' 'git -c a=b --no-pager --git-dir x push' \
		'timeout -s KILL 5 git push' 'env -i A=1 nice -n 3 git push' 'sudo -u x git push' 'time git push' \
		'uv run git push' 'echo "a $(git -C . push)"' 'echo `git push`' 'find . -exec git push ";"' \
		'rm -fr x' 'rm -r -v -f x' 'gh -R a/b pr --repo c merge' 'curl x' 'shred x' $'cat <<E\n$(git push)\nE'
	assert_verdict ask bash "bash -lc 'git -C . push'" 'echo "git -C . push" | sh' 'echo push | xargs git' \
		'git {push,x}' $'sh <<"E"\ngit -C . push\nE'
	assert_verdict allow bash 'git stash push' 'git --no-pager stash push' 'git log --grep push' 'rm -r x' \
		'echo git push' 'timeout 5 echo git push' 'git commit -m "git push"' 'command -v git push'
}

test_a_deny_on_a_command_sees_what_a_languages_launcher_runs() {
	rules 'deny bash pytest*' 'deny bash pip install*' 'deny bash jest*' 'allow *'
	assert_verdict deny bash 'python -m pytest' '.venv/bin/python3.12 -X dev -Im pytest -q' 'python3 -m pip -q install x' \
		'uv run python -m pytest' 'poetry run pytest' 'hatch run pytest' 'npx -y jest' 'npm exec -- jest' \
		'pnpm dlx jest' 'yarn exec jest' 'python -mpytest' 'python3 -Bmpytest -q' 'py -3 -m pytest' 'yarn jest' \
		'yarn run -s jest' 'pnpm --filter web jest' 'yarn workspace api jest' 'bun run jest' 'coverage run -m pytest' \
		'python -m coverage run --branch -m pytest' 'python -m pdb -m pytest' 'python .venv/bin/pytest' \
		'node --inspect node_modules/.bin/jest' 'uv run timeout 9 pytest' 'uv tool run pytest' 'uv pip install x' \
		'conda run -n dev pytest' 'docker compose exec web pytest' 'npx cross-env CI=1 jest' 'git bisect run pytest' \
		'fd -e py -x pytest' 'corepack yarn jest' 'pyenv exec pytest' 'hyperfine pytest'
	assert_verdict deny bash "npx -c 'jest --ci'" "git rebase -x 'pytest -q' main" "nix-shell --run 'pytest -q'"
	assert_verdict allow bash 'python -m pip show pytest' 'python tool.py pytest' 'npm install jest' 'yarn add -D jest' \
		'uv add pytest' 'poetry run grep pytest a' 'python -m mypy pytest' 'docker pull pytest'
}

test_a_deny_knows_a_program_without_its_version_extension_or_interpreter() {
	rules 'deny bash jest *' 'deny bash pip install *' 'deny bash pre-commit' 'deny bash ./scripts/ship.sh*' \
		'deny bash rm *' 'allow *'
	assert_verdict deny bash 'npx jest@29 a' 'node node_modules/jest/bin/jest.js a' 'pip3 install a' \
		'pip3.12 -q install a' 'uvx pip==24 install a' 'python -m pre_commit' 'bash scripts/ship.sh' \
		'sh -e ./scripts/ship.sh' '. scripts/ship.sh' 'cd scripts && ./ship.sh' 'for i in 1; do rm $i; done'
	assert_verdict allow bash 'jester a' 'pipx install a' 'pnpm rm a' 'docker rm a' 'rmdir a'
}

test_a_deny_on_a_path_matches_each_word_that_names_the_file() {
	mkdir sub "$HOME/.ssh" && touch prod.env sub/key && ln -s prod.env alias
	rules 'allow * *.example.env' 'deny * *.env' 'deny * ~/.ssh' 'deny read sub/key' 'deny write ./gen/' 'allow *'
	assert_verdict deny bash 'head .env -n5' 'cat prod.env x' 'cat alias' 'cat ~/.ssh/id' 'cat "$HOME"/.ssh/id' \
		'cat "$PWD/sub/key"' 'cd sub && cat key' 'cat s*/k?y' 'cat sub/{a,key}' 'echo >new.env' 'x --file=.env' \
		'x -f.env' 'curl -d @.env x' 'git show HEAD:.env' 'F=.env; cat $F' 'rm gen/a' 'cp a gen/' 'echo >gen/a' \
		"find / -name '*.env' -exec cat {} +" 'for f in a sub/key; do cat "$f"; done'
	assert_verdict allow bash 'grep -rn process.env' 'cat key' 'cat gen/a' 'cp gen/a b' 'cat ./a.example.env' 'ls sub'
}

test_grep_and_find_return_nothing_from_a_restricted_file() {
	command -v rg >/dev/null || ! skip 'ripgrep is not installed' || return 0
	mkdir private && echo KEY is made-up | tee prod.env private/a ok.example.env >plain && ln -s prod.env alias
	rules 'allow * *.example.env' 'deny * *.env' 'allow *'
	printf '%s\n' 'ask read private/' 'allow *' >second
	script "$(calls grep '{"pattern":"^KEY","hide":[["!*"]]}' grep '{"pattern":"KEY","glob":"prod.env"}' \
		find '{"pattern":"{a,alias,p*}"}')"
	for sandbox in '' --sandbox; do
		[ -z "$sandbox" ] || needs_bubblewrap || break
		rm -rf s.jsonl* request.*
		gated -t grep,find --gate second $sandbox
		assert_jq $'ok.example.env:1: KEY is made-up\nplain:1: KEY is made-up\nplain' \
			'map(select(.message.role == "toolResult") | .message.content[0].text / "\n\n" | first)[0, 2]' s.jsonl
		assert_lacks s.jsonl prod.env:
	done
}

test_an_allow_takes_everyday_spellings() {
	mkdir sub
	rules 'allow bash git commit *' 'allow bash make test' 'allow bash CI=1 npm test' 'allow bash A=* make' \
		'allow bash wc *' 'allow bash find *' 'allow read ./' 'allow write ./*.log' 'allow bash source ./on' \
		'allow bash TZ=*'
	assert_verdict allow bash $'git commit -m "$(cat <<\'EOF\'\nIt\'s $(not) run)\nEOF\n)"' \
		$'git commit -F - <<\'EOF\'\nrm x\nEOF\nmake test' 'timeout 120 make test' 'make test; echo "exit $?"' \
		'CI=1 npm test' 'env CI=1 timeout 9 npm test' 'A=2 make' "cd $PWD && make test" 'cd "$PWD"; (make test)' \
		'wc "$PWD"/a' 'find . | xargs -0 -n 9 wc -l' 'find . -exec wc {} +' 'make test >a.log 2>&1' 'wc -l <a' \
		'git -C sub --no-pager commit -a' 'source ./on' 'TZ=UTC make test'
	assert_verdict ask bash $'git commit -m "$(cat <<EOF\n$(rm x)\nEOF\n)"' $'git commit -F - <<\'E\'\nE\nrm x' \
		$'git commit -m "$(cat <<\'E\'\nx\nE\nrm x\n)"' 'timeout 9 rm x' './timeout 9 make test' 'CI=2 npm test' \
		'CI=1 make test' 'A=1 rm x make' 'cd sub && make test' 'cd .. && make test' 'find . | xargs rm' \
		'find . | xargs make test' 'find . -exec rm {} +' 'make test >a.c' 'make test >../a.log' 'wc -l </etc/passwd' \
		'echo hi' 'echo $? >a.c' 'git -C .. commit -a' 'git -c a=b commit -a' 'source ./off' \
		'TZ=UTC rm x' 'env GIT_DIR=x git -P commit -a'
}

test_not_even_allow_all_changes_the_guards_own_files() {
	rules 'allow *'
	ln rules hard && ln -s rules soft
	export PI_SESSION_FILE=$dir/s.jsonl
	assert_verdict ask write rules hard soft s.jsonl s.jsonl.d/x '~/.config/pi-toolkit/profiles/default'
	assert_verdict allow read rules
	rules 'allow bash echo *' 'allow write'
	assert_verdict ask bash 'echo "allow *" >>rules'
	unset PI_SESSION_FILE
}

test_a_built_in_set_and_an_included_file_work_in_the_sandbox() {
	needs_bubblewrap || return 0
	echo 'allow bash' >./more && rules 'include more'
	script "$(bash_calls 'cp /dev/null more')"
	gated --sandbox
	assertEquals 'allow bash' "$(cat more)"
	script "$(bash_calls 'echo made >file')"
	rm -f request.*
	run pi-loop --no-session --llm-cmd "$model" --sandbox --gate builtin:project go
	assertEquals "$(cat err)" made "$(cat file)"
}

test_a_glob_is_asked_about_only_if_the_files_that_it_matches_are_restricted() {
	mkdir src old && touch src/a.c old/keep.c
	rules 'deny bash rm *keep*' 'allow *'
	assert_verdict allow bash 'rm src/*.c'
	assert_verdict deny bash 'rm old/*.c' 'rm */*'
	assert_verdict ask bash 'cd old && rm ./*.c' 'rm new/*'
}

test_a_line_that_cannot_be_followed_is_asked_about() {
	rules 'deny * sub/key' 'allow *'
	assert_verdict ask bash 'cd su? && cat key' 'cd - && cat key' "$(printf 'cd %s;' {a..z}) cat key"
	assert_verdict deny bash 'cd - && cat ./sub/key' "ls $(seq -s ' ' 5000)"
	assert_verdict allow bash 'cd sub && ls && cd -'
}

. shunit2
