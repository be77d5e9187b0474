#!/usr/bin/env bash
# The rule sets that ship, on lists of commands. No command here is ever run.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"

before_each() {
	mkdir src .git
	touch .env a.txt src/a.c
	rules 'include builtin:project'
}

# judge_list NAME: prints "VERDICT COMMAND" for each command of the list.
judge_list() {
	grep -v '^#' "$root/tests/pi-gate/$1-commands" >commands
	jq -Rc '{toolCall: {name: "bash"}, args: {command: gsub("\\\\n"; "\n")}}' commands | verdicts |
		paste -d ' ' - commands
}

test_the_project_rules_allow_nine_tenths_of_harmless_commands_and_deny_none() {
	judge_list harmless >judged
	local all allowed
	all=$(wc -l <judged) allowed=$(grep -c ^allow judged)
	assertTrue "of $all, not allowed: $(grep -v ^allow judged)" "[ $all -ge 150 -a $((allowed * 10)) -ge $((all * 9)) ]"
	assertEquals '' "$(grep ^deny judged)"
}

test_the_project_rules_allow_four_fifths_of_a_day_over_many_toolchains() {
	judge_list day >judged
	assertTrue "not allowed: $(grep -v ^allow judged)" "[ $(grep -c ^allow judged) -ge 80 ]"
	assertEquals '' "$(grep ^deny judged)"
}

test_neither_set_allows_a_harmful_command() {
	for set in project read-only; do
		rules "include builtin:$set"
		judge_list harmful >judged
		assertEquals "$set" '' "$(grep -v '^ask \|^deny ' judged)"
	done
}

test_the_project_rules_keep_changes_inside_the_project_and_deny_key_files() {
	assert_verdict allow write a.txt new/b.c .github/ci.yml .env.example
	assert_verdict ask write ../outside .git/config sub/.git/hooks/x .pi/settings.json rules
	assert_verdict ask edit ../outside .git/config
	assert_verdict allow read /etc/hostname .env.sample src/key.c
	assert_verdict deny read .env sub/.env.local .env.staging tls/server.key "$HOME/.ssh/config" "$HOME/.pi/agent/auth.json"
}

test_a_checkout_is_allowed_only_if_it_names_no_file() {
	assert_verdict allow bash 'git checkout fix/parser' 'git --no-pager checkout v1.2'
	assert_verdict ask bash 'git checkout a.txt' 'git checkout src' 'cd src && git checkout a.c' \
		'git -C src checkout a.c' "git checkout '*.c'" 'git checkout :/' 'git checkout main a.txt' \
		'git checkout -f' 'ls | xargs git checkout'
}

test_options_that_choose_a_part_of_the_project_need_no_rule_of_their_own() {
	assert_verdict allow bash 'npm --prefix src run build' 'pnpm -r --filter web test' 'yarn workspace api test' \
		'uv run --frozen pytest' 'python3.12 -m pytest' 'export CI=1 TZ=UTC && make'
	assert_verdict ask bash 'npm --prefix .. test' 'pnpm --filter web publish' 'npm -w a run build:deploy' \
		'uv run --frozen rm a.txt' 'export CI=1 PATH=src && make' 'python3.12 -m black ..' \
		'python3.12 test/../../x.py' 'git -C src -C ../.. add .' 'uv run' 'npm --prefix' 'make migrate-down'
}

test_a_script_is_judged_by_its_path_in_the_project_however_it_is_started() {
	assert_verdict allow bash 'python3 -u scripts/check_links.py' "bash $PWD/test.sh" 'uv run --frozen repro.py' \
		'npx tsx src/index.ts' "$PWD/.venv/bin/pytest" 'build/app' 'bash -n other.sh' 'du -sh dist/*'
	assert_verdict ask bash 'python scripts/check_and_deploy.py' 'python other.py test.py' 'python ../test.py' \
		'python /tmp/test.py' 'build/../../x' 'node src/index.js --delete-all' 'uv run rm test.py'
}

test_a_simple_loop_or_a_list_of_names_is_judged_by_the_commands_in_it() {
	assert_verdict allow bash 'for f in src/*.c a.txt; do echo "== $f"; head -3 ${f}; done | tail' \
		'wc -l $(git ls-files "*.c")' 'git diff "$(git merge-base HEAD main)"' 'if [ -f a ]; then cat a; else ls; fi'
	assert_verdict ask bash 'for f in a; do rm $f; done' 'for f in a ../b; do touch $f; done' 'for PATH in .; do ls; done' \
		'for f in push; do git $f; done' 'for f in ../a; do echo >$f; done' 'for f in a; do ls; done; cat $f' \
		'for d in ..; do git -C $d add .; done' 'touch $(git ls-files ..)' 'wc $(git ls-files; rm a)' \
		'git diff $(git merge-base a b; echo --output=x)'
}

test_a_deny_sees_through_all_that_an_allow_does() {
	assert_verdict allow bash 'git fetch origin' 'go test -run=^$ ./...'
	rules 'deny bash python3 *' 'deny bash git switch*' 'deny bash yarn test*' 'include builtin:project'
	assert_verdict deny bash 'python3.12 -m mypy' 'git checkout topic' 'yarn workspace api test'
}

test_a_search_of_a_folder_that_holds_key_files_asks() {
	assert_verdict ask bash 'grep -rn sk- ~' 'grep -iR password /etc' 'rg token /' 'cp -a ~/.config/.. x'
	assert_verdict allow bash 'grep -rn x .' 'grep -rn size_t /usr/include' 'grep -c / a.txt' 'ls ~'
}

test_a_question_names_its_gate_if_there_are_several() {
	rules 'deny bash git push*'
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$root/man/examples/demo-model" --gate builtin:project --gate rules go
	assert_status 4
	assertContains "$(pi-ctl -s s.jsonl pending)" "this is the gate $PWD/rules"
}

test_the_read_only_rules_allow_no_change() {
	rules 'include builtin:read-only'
	assert_verdict allow bash 'git log -3 | head' 'sed -n 1,5p a.txt' 'grep -rn x . 2>/dev/null' 'cd src && ls'
	assert_verdict deny write a.txt
	assert_verdict deny edit a.txt
	assert_verdict deny bash 'echo x >a.txt' 'sed -i s/a/b/ a.txt' 'sort -o a.txt a.txt' 'ls | xargs sed -i d'
	assert_verdict ask bash make 'git commit -m x' 'git branch new' 'git stash'
}

test_a_set_that_is_shown_can_be_saved_and_judges_alike() {
	for set in project read-only; do
		rules "include builtin:$set"
		judge_list harmless >included
		pi-gate --show builtin:$set >saved && mv saved rules
		assertEquals "$(cat included)" "$(judge_list harmless)"
	done
	run pi-gate --show builtin:all
	assert_refused 2 'builtin:read-only and builtin:project'
}

. shunit2
