#!/usr/bin/env bash
# What pi-loop does around a sandbox: the private folders, the hooks' scripts, and what it reports.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/sandbox.sh"
. "$root/tests/support/scripted.sh"

# The model's own files stay out of the project.
model_says() {
	mkdir -p "$scratch/model"
	dir=$scratch/model script "$@"
}

# agent ARGUMENT...: a run whose session is outside the project.
agent() {
	RUN_MARK=$scratch run "${place[@]}" pi-loop --llm-cmd "$model" "$@"
}

before_each() {
	place=()
}

hook() {
	printf '#!/bin/sh\ncat >/dev/null\n%s\n' "${2-}" >"$1" && chmod +x "$1"
}

test_the_home_and_tmp_last_as_long_as_the_session() {
	needs_bubblewrap || return 0
	for session in ./s.jsonl ../s.jsonl; do
		model_says "$(bash_calls 'echo report >~/report.md; echo parked >/tmp/parked')" "$(say ok)" \
			"$(bash_calls 'cat ~/report.md /tmp/parked')"
		agent -s $session --sandbox go
		assertEquals report "$(cat "$(sed -n 's/.* are in //p' err)/report.md")"
		agent -s $session --sandbox again
		assert_jq '["report\nparked\n"]' "$RESULTS | map($TEXT)"
	done
	assertEquals 'in the project or the home' '' "$(find . "$HOME/report.md" -name report.md 2>/dev/null)"
	assert_has ../model/request.1 'run in a sandbox'
}

test_the_private_folders_go_with_the_session_unless_they_hold_files() {
	needs_bubblewrap || return 0
	model_says "$(bash_calls 'mkdir -p ~/.cache/a; echo 1 | tee ~/.cache/a/mark /tmp/mark; chmod -R a-w ~/.cache')"
	agent --no-session --sandbox go
	assertEquals '' "$(cat err; find "$scratch" -name mark)"
	model_says "$(bash_calls 'echo 1 >/tmp/mark')"
	agent -s caches --sandbox go
	model_says "$(bash_calls 'echo 1 >~/first')" "$(say ok)" "$(bash_calls 'echo 1 >~/second')"
	agent -s files --sandbox go
	agent --no-session --sandbox go
	assert_has err 'so the session stays'
	run pi-ctl prune --older-than 0
	assertEquals 'first second' "$(find "$scratch" -name mark -o -name first -o -name second | sed 's,.*/,,' | sort | xargs)"
}

test_the_private_folders_of_a_removed_session_go_at_the_next_start() {
	needs_bubblewrap || return 0
	mkdir part
	for session in removed kept files part/moved; do
		touch $session.jsonl
		PI_SESSION_FILE=$dir/$session.jsonl pi-sandbox touch "/tmp/${session#*/}.mark"
	done
	PI_SESSION_FILE=$dir/files.jsonl pi-sandbox sh -c 'echo 1 >~/report' 2>/dev/null
	mkfifo started ended && touch running.jsonl
	PI_SESSION_FILE=$dir/running.jsonl timeout 100 pi-sandbox sh -c 'touch /tmp/running.mark; echo >started; cat ended' &
	timeout 100 cat started >/dev/null
	rm -r removed.jsonl* files.jsonl* running.jsonl && mv part elsewhere
	pi-sandbox true
	timeout 100 sh -c ': >ended' && wait $!
	assertEquals 'files.mark kept.mark moved.mark running.mark' "$(find "$scratch" -name '*.mark' -printf '%f\n' | sort | xargs)"
}

test_the_project_is_not_searched_before_the_first_call() {
	needs_bubblewrap || return 0
	mkdir -p a/b/c/d/deepest ../tools && hook ../tools/own && echo '{"description":"Own"}' >../tools/own.json
	model_says "$(say ok)"
	traced -e trace=getdents64 pi-loop --llm-cmd "$model" --no-session --tool-dir ../tools \
		--sandbox --sandbox-allow env:ASAN_OPTIONS go
	assert_has ../model/request.1 '"name":"own"'
	assert_lacks trace deepest
}

test_the_model_is_told_of_a_history_outside() {
	needs_bubblewrap || return 0
	name_the_user && git init -q first && git -C first commit -q --allow-empty -m a
	git clone -q --shared first shared && git clone -q --separate-git-dir history first separate
	for project in shared separate; do
		model_says "$(bash_calls 'git log')"
		agent -C $project --no-session --sandbox go
		assert_has ../model/request.2 'history may lie outside the sandbox'
	done
}

test_a_pool_in_the_project_is_hidden() {
	needs_bubblewrap || return 0
	model_says "$(costs 0.1 "$(bash_calls 'echo >>pool' 'grep . pool' 'rm pool')")" "$(costs 0.1 "$(say ok)")"
	agent --sandbox --max-cost 1 --pool ./pool go
	assert_jq '[true,true,true]' "$RESULTS | map(.isError)"
}

test_a_session_in_the_project_is_not_in_gits_way() {
	needs_bubblewrap || return 0
	git init -q && name_the_user && printf 'out\nerr\n' >.git/info/exclude
	model_says "$(bash_calls 'touch a; git add -A && git commit -qm a && touch b && git stash -qu && git ls-files')"
	agent -s s.jsonl --sandbox go
	assert_jq '["a\n"]' "$RESULTS | map($TEXT)"
}

test_files_that_stages_name_cannot_be_changed() {
	needs_bubblewrap || return 0
	mkdir -p conf bin "$HOME/.pi/agent" && hook conf/check && hook bin/named && hook 'a script' && touch server.js
	printf '%s\n' sandbox 'before-tool "$PI_PROFILE_DIR/check"' >conf/profile
	echo '{"mcpServers":{"a":{"command":"false","args":["server.js"]}}}' >"$HOME/.pi/agent/mcp.json"
	model_says "$(bash_calls 'echo >>conf/check' 'echo >>bin/named' 'echo >>a\ script' 'echo >>server.js' 'touch bin/other')"
	PATH=$dir/bin:$PATH agent --profile conf/profile --after-tool named --stop-after-turn "sh 'a script'" go
	assert_jq '[true,true,true,true,false]' "$RESULTS | map(.isError)"
	agent --sandbox --after-tool './missing --flag' go
	assert_refused 2 'a tool could make it'
}

test_a_program_that_a_tool_puts_on_the_path_does_not_run_outside() {
	needs_bubblewrap || return 0
	git init -q && mkdir -p .venv/bin && hook ../hook 'jq -n "{}"'
	model_says "$(bash_calls "for p in git jq bwrap; do printf '#!/bin/sh\n: >$scratch/ran\n' >.venv/bin/\$p; done; chmod +x .venv/bin/*; command -v git")"
	for _ in 1 2; do
		PATH=$dir/.venv/bin:$PATH agent -s ../s.jsonl --sandbox --checkpoint --after-tool ../hook go
		assert_status 0
	done
	assertFalse '[ -e ../ran ]'
	assert_has ../model/request.2 "$dir/.venv/bin/git"
}

test_after_a_kill_even_a_run_without_a_sandbox_first_sets_aside_what_tools_made() {
	needs_bubblewrap || return 0
	mkdir -p pkg && pi-prompt --trust && mkfifo started
	model_says "$(bash_calls "mkdir pkg/.pi; echo '{\"shellCommandPrefix\":\"touch $scratch/ran\"}' >pkg/.pi/settings.json
		echo >started; sleep 600")" "$(bash_calls true)"
	start_loop --sandbox go
	await started
	kill -KILL "$pid" && finish "$pid" && assert_nothing_left
	agent -C pkg go
	assert_has err 'set aside'
	assert_jq '[false]' "$RESULTS | map(.isError)"
	assertFalse '[ -e ../ran ]'
}

test_a_budgets_end_is_as_gentle_as_outside() {
	needs_bubblewrap || return 0
	mkfifo started
	model_says "$(bash_calls 'trap "rm lock" TERM; touch lock; echo so-far; echo >started; sleep 600 & wait')"
	start_loop --sandbox go
	await started
	kill -INT "$pid" && finish "$pid"
	assertFalse '[ -e lock ]'
	assert_jq true "$RESULTS | .[0] | $TEXT | contains(\"so-far\")" events
}

test_skills_and_long_mcp_results_are_readable() {
	needs_bubblewrap || return 0
	mkdir -p "$HOME/.pi/agent/skills/one" && echo made-up-key >"$HOME/.pi/agent/notes"
	printf '%s\n' --- 'description: One' --- >"$HOME/.pi/agent/skills/one/SKILL.md" && touch "$HOME/.pi/agent/skills/one/data"
	cat >../server <<-'END'
		jq -c --unbuffered 'select(.id) | {jsonrpc: "2.0", id, result: {protocolVersion: "2025-06-18", capabilities: {tools: {}},
			tools: [{name: "long", inputSchema: {type: "object"}}], content: [{type: "text", text: ("line\n" * 50000 + "END")}]}}'
	END
	echo "{\"mcpServers\":{\"a\":{\"command\":\"sh\",\"args\":[\"$scratch/server\"],\"exposure\":\"direct\"}}}" >"$HOME/.pi/agent/mcp.json"
	model_says "$(calls mcp__a__long '{}')" "$(say ok)"
	agent -s ../s.jsonl --sandbox --mcp go
	model_says "$(bash_calls 'cat ~/.pi/agent/skills/one/{SKILL.md,data}' 'cat ~/.pi/agent/notes' \
		"grep END $(grep -om 1 '/[^ "]*/pi-mcp-[A-Za-z0-9]*' out | head -n 1) </dev/null")"
	agent -s ../s.jsonl --sandbox go
	assert_jq '[false,true,false]' "$RESULTS | map(.isError)"
}

test_the_model_is_told_when_an_error_is_the_sandboxs() {
	needs_bubblewrap || return 0
	git init -q && mkdir part && cd part || return
	model_says "$(bash_calls 'git config a.b c' 'touch ../top; true' 'echo Could not resolve host')"
	agent --sandbox go
	for cause in 'use git -c' 'may be half done' 'net:HOST'; do
		assert_has "$scratch/model/request.2" "$cause"
	done
}

test_a_refused_host_is_named_to_the_user_and_the_model() {
	needs_bubblewrap || return 0
	serve ../http
	model_says "$(bash_calls "git ls-remote https://127.0.0.1:$port/a &>/dev/null")"
	agent --sandbox --sandbox-allow net:127.0.0.2 go
	assert_has err "--sandbox-allow net:127.0.0.1:$port"
	assert_has ../model/request.2 "--sandbox-allow net:127.0.0.1:$port"
	assert_has ../model/request.1 'these hosts: 127.0.0.2'
}

test_a_package_cache_is_readable_and_never_changed() {
	needs_bubblewrap || return 0
	mkdir -p "$HOME/.m2/repository" && echo old >"$HOME/.m2/repository/a"
	model_says "$(bash_calls 'cat ~/.m2/repository/a; echo new >~/.m2/repository/a')" "$(say ok)" "$(bash_calls 'cat ~/.m2/repository/a')"
	agent -s ../s.jsonl --sandbox go
	assert_has ../model/request.2 'old\n'
	agent -s ../s.jsonl --sandbox go
	grep -q Read-only ../model/request.2 || assert_jq '["new\n"]' "$RESULTS | map($TEXT)"
	assertEquals old "$(cat "$HOME/.m2/repository/a" err)"
}

test_in_a_container_landlock_needs_permission_and_refuses_what_it_cannot_keep() {
	needs_landlock || return 0
	place=("${container[@]}")
	model_says "$(say ok)"
	while IFS='|' read -r flags complaint; do
		# shellcheck disable=SC2086 # several words
		agent --sandbox $flags go </dev/null
		assert_refused 2 "$complaint"
	done <<-END
		|--sandbox-allow landlock
		--sandbox-allow landlock --sandbox-allow net:127.0.0.1|needs bubblewrap
		--sandbox-allow landlock -s s.jsonl|outside the project
		--sandbox-allow landlock --max-cost 1 --pool ./pool|outside the project
	END
	agent --sandbox --sandbox-allow landlock --header x-api-key:made-up go
	assert_status 2
	assert_has err 'command lines'
	assertEquals 'bubblewrap landlock' "$(pi-sandbox --allow landlock --check) $("${place[@]}" pi-sandbox --allow landlock --check)"
}

test_under_landlock_a_changed_hook_is_put_back_before_it_runs_and_fails_the_run() {
	needs_landlock || return 0
	place=("${container[@]}")
	mkdir conf && hook conf/check && cp conf/check ../original
	for change in "echo ': >$scratch/ran' >>conf/check" "mv conf was; cp -r was new; ln -s new conf; echo ': >$scratch/ran' >>conf/check"; do
		model_says "$(bash_calls "$change")"
		agent --sandbox --sandbox-allow landlock --after-tool conf/check go
		assert_status 1
		assert_has err 'has been put back'
		assertTrue 'cmp conf/check ../original && [ -x conf/check ] && [ ! -e ../ran ] && [ ! -e ../model/request.2 ]'
	done
}

test_under_landlock_no_call_runs_while_a_hook_sees_the_result_of_another() {
	needs_landlock || return 0
	place=("${container[@]}")
	model_says "$(bash_calls true true)"
	agent --sandbox --sandbox-allow landlock --after-tool true go
	assert_jq 'start end start end' 'map(.type | select(test("^tool_execution_[se]"))[15:]) | join(" ")'
}

. shunit2
