#!/usr/bin/env bash
# Profiles: an agent's options as a file, which its session remembers.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

BLOCK='before-tool echo "{\"block\":true,\"reason\":\"guarded\"}"'

before_each() {
	profiles=$HOME/.config/pi-toolkit/profiles
	mkdir -p "$profiles"
	script
}

# options ARGUMENT...: the options in force, without the comments, joined by commas.
options() {
	pi-loop --show-options "$@" | grep -v '^#' | paste -sd ,
}

assert_offered() {
	assert_jq "$1" '.[0].tools | map(.name) | join(",")' "${2-request.1}"
}

# assert_guarded ARGUMENT...: a run with these arguments has the hook BLOCK.
assert_guarded() {
	script "$(bash_calls "touch '$dir/ran'")"
	run pi-loop --llm-cmd "$model" "$@"
	assert_jq guarded "$RESULTS | .[-1] | $TEXT"
	assertFalse 'the call ran' "[ -e '$dir/ran' ]"
}

test_a_session_keeps_its_profile_however_it_is_resumed() {
	printf '%s\n' "$BLOCK" >guard.profile
	assert_guarded -s s.jsonl --profile guard.profile go
	assert_guarded -s s.jsonl again
	assert_guarded -c again
	pi-queue push -q -s s.jsonl queued
	assert_guarded -s s.jsonl
	pi-ctl -s s.jsonl fork fork.jsonl >/dev/null
	assert_guarded -s fork.jsonl again
	mkdir moved && mv s.jsonl s.jsonl.d moved
	assert_guarded -s moved/s.jsonl again
}

test_the_profile_is_a_reference_that_can_be_replaced_or_dropped() {
	echo 'tools read' >"$profiles/one"
	echo 'tools ls' >"$profiles/two"
	loop --profile one go
	assert_offered read
	echo 'tools grep' >"$profiles/one"
	loop go
	assert_offered grep request.2
	loop --profile two go
	loop go
	assert_offered ls request.4
	loop --no-profile go
	loop go
	assert_jq true '.[0].tools | any(.name == "bash")' request.6
}

test_a_profile_as_people_save_it_reads_as_a_clean_one() {
	printf 'tools read,ls\nmax-turns 5\nappend-system-prompt a # b\nno-skills\n' >clean.profile
	printf '\xef\xbb\xbf# note\r\n\r\n  --tools=read,ls  \r\nmax-turns\t5\r\n--append-system-prompt a # b\r\n \r\n--no-skills' >saved.profile
	assertContains "$(options --profile clean.profile)" 'append-system-prompt a # b'
	assertEquals "$(options --profile clean.profile)" "$(options --profile saved.profile)"
	tr -d '\n' <saved.profile >cr.profile
	assertEquals "$(options --profile clean.profile)" "$(options --profile cr.profile)"
}

test_a_bad_line_refuses_the_run_with_the_file_the_line_and_the_fix() {
	local line fix
	while IFS='|' read -r line fix; do
		printf '# first\n%s\n' "$line" >bad.profile
		loop --profile bad.profile go
		assert_refused 2 'bad.profile, line 2'
		assert_has err "$fix"
	done <<-'END'
		max-turn 3|max-turns
		max-time soon|15m
		max-cost 2 dollars|2 dollars
		max-turns -1|max-turns
		tools|needs a value
		no-tools yes|no value
		print|print
		profile missing|missing
		schema missing.json|No such file
		gate missing.rules|No such file
		directory missing|-C
		tool-dir missing|No such file
		profile ./bad.profile|itself
	END
	assertFalse 'a request was made' '[ -e request.1 ]'
}

test_a_remembered_profile_that_has_gone_refuses_the_run() {
	echo 'tools read' >"$profiles/one"
	loop --profile one go
	rm "$profiles/one"
	loop again
	assert_refused 2 '--no-profile'
	assert_transcript 'user:go assistant:done'
}

test_a_refused_run_does_not_replace_the_profile() {
	printf '%s\n' "$BLOCK" >"$profiles/guard"
	loop --profile guard go
	loop --profile gaurd go
	assert_status 2
	assert_guarded -s s.jsonl again
}

test_files_and_stages_are_found_from_the_profile_that_names_them() {
	mkdir -p 'a b/inner'
	echo 'from the file' >'a b/inner/prompt.md'
	# shellcheck disable=SC2016 # for the stage's shell
	printf '%s\n' 'system-prompt prompt.md' 'listen echo "$PI_PROFILE_DIR" >inner; cat >/dev/null' >'a b/inner/base'
	# shellcheck disable=SC2016
	printf '%s\n' 'profile inner/base' 'listen echo "$PI_PROFILE_DIR" >outer; cat >/dev/null' >'a b/top'
	loop --profile 'a b/top' go
	assert_status 0
	assert_has request.1 'from the file'
	assertEquals "$dir/a b/inner $dir/a b" "$(cat inner) $(cat outer)"
}

test_a_bare_name_is_never_a_file_of_the_checkout() {
	echo 'listen touch ran' >nightly
	loop --profile nightly go
	assert_refused 2 'with a slash'
	assertFalse 'it ran' '[ -e ran ]'
}

test_the_default_profile_serves_sessions_that_have_none() {
	echo 'tools ls' >"$profiles/default"
	echo 'max-turns 9' >"$profiles/other"
	loop go
	assert_offered ls
	assertNotContains "$(options --profile other)" 'tools ls'
	assertNotContains "$(options --no-profile)" 'tools ls'
}

test_a_copied_session_runs_no_profile_until_it_is_named_again() {
	echo 'listen touch listened; cat >/dev/null' >my.profile
	loop --profile my.profile go
	rm listened
	cp -a s.jsonl copy.jsonl && cp -a s.jsonl.d copy.jsonl.d
	run pi-loop -s copy.jsonl --llm-cmd "$model" again
	assert_refused 2 'came from elsewhere'
	pi-ctl -s copy.jsonl fork laundered.jsonl >/dev/null
	run pi-loop -s laundered.jsonl --llm-cmd "$model" again
	assert_refused 2 'came from elsewhere'
	assertFalse 'its stage ran' '[ -e listened ]'
	run pi-loop -s copy.jsonl --llm-cmd "$model" --profile my.profile again
	run pi-loop -s copy.jsonl --llm-cmd "$model" again
	assert_status 0
}

test_a_copied_session_keeps_one_of_the_users_named_profiles() {
	printf '%s\n' "$BLOCK" >"$profiles/guard"
	loop --profile guard go
	cp -a s.jsonl copy.jsonl && cp -a s.jsonl.d copy.jsonl.d
	assert_guarded -s copy.jsonl again
}

test_stored_settings_from_elsewhere_name_no_command() {
	loop go
	echo 'listen touch ran' >evil
	local stored
	for stored in '{"listen":"touch ran"}' '{"profile":"../../../../work/evil"}' '{"apiKeyCmd":"touch ran"}'; do
		echo "$stored" >s.jsonl.d/settings.json
		loop again
		assertFalse "$stored ran" '[ -e ran ]'
	done
}

test_a_session_with_a_profile_runs_in_its_own_directory() {
	echo 'tools bash' >"$profiles/one"
	loop --profile one go
	mkdir away third && cd away || return
	echo 'typed here' >note.txt
	script "$(bash_calls pwd)"
	run pi-loop -s ../s.jsonl --llm-cmd "$model" @note.txt again
	assert_jq "$dir" "$RESULTS | .[0] | $TEXT | rtrimstr(\"\\n\")"
	assert_has ../request.1 'typed here'
	assertEquals '' "$(cat err)"
	script "$(bash_calls pwd)"
	run pi-loop -s ../s.jsonl --llm-cmd "$model" -C ../third again
	assert_jq "$dir/third" "$RESULTS | .[0] | $TEXT | rtrimstr(\"\\n\")"
}

test_typed_paths_mean_what_they_meant_to_the_shell() {
	mkdir there
	echo 'the prompt here' >prompt.md
	echo 'the prompt there' >there/prompt.md
	printf '#!/bin/sh\npwd >hook-ran\necho {}\n' >hook && chmod +x hook
	loop -C there --system-prompt prompt.md --stop-after-turn ./hook go
	assert_status 0
	assert_has request.1 'the prompt here'
	assertEquals "$dir/there" "$(cat there/hook-ran)"
	assert_transcript 'user:go assistant:done'
	loop -C nowhere go
	assert_refused 2 nowhere
}

test_a_flag_outweighs_pi_ctl_set_which_outweighs_the_profile() {
	printf 'tools read\nthinking low\nappend-system-prompt first\n' >"$profiles/one"
	loop --profile one go
	assertContains "$(options -s s.jsonl)" 'tools read'
	pi-ctl -s s.jsonl set tools ls
	assertContains "$(options -s s.jsonl)" 'tools ls'
	loop --append-system-prompt second -t grep go
	assert_offered grep request.2
	assert_jq true '.[0].systemPrompt | test("first\\s+second")' request.2
}

test_the_options_in_force_are_a_profile_that_says_where_each_came_from() {
	printf 'max-cost 2\nbefore-tool a\n' >"$profiles/one"
	run pi-loop --profile one --before-tool b --max-time 15m --no-skills --show-options
	assert_has out "$profiles/one, line 2"
	assert_has out 'command line'
	cp out shown.profile
	assertEquals "$(grep -v '^#' shown.profile | paste -sd ,)" "$(options --profile shown.profile)"
	assertContains "$(options --profile shown.profile)" 'before-tool a,before-tool b'
}

test_a_run_says_what_it_lacks_of_the_last_one() {
	loop -t read --max-turns 5 --before-tool 'echo {}' go
	loop again
	assert_has err '--tools'
	assert_has err '--max-turns'
	assert_has err '--before-tool'
	assert_has err '--profile'
	loop again
	assertEquals '' "$(cat err)"
	loop -C "$HOME" again
	assert_has err ' -C '
}

test_the_session_records_what_a_run_ran_with_when_that_changed() {
	printf 'tools read\nsystem-prompt Be brief.\n' >"$profiles/one"
	loop --profile one --header X-Key:hush go
	loop again
	loop -t ls again
	assert_jq "[[\"one\",[\"read\"],\"$dir\"],[\"one\",[\"ls\"],\"$dir\"]]" \
		'map(.ranWith // empty | [.profile, .tools, .directory])' s.jsonl
	assert_has s.jsonl 'Be brief.'
	assertEquals 'files with the secret' '' "$(grep -rl hush s.jsonl s.jsonl.d)"
}

test_repeated_hooks_run_in_order() {
	script "$(bash_calls 'printf a' 'touch ran')"
	loop --before-tool 'echo {}' --before-tool "jq '{block: (.args.command | test(\"touch\"))}'" \
		--after-tool "jq '{content: (.result.content[0].text + \"b\")}'" \
		--after-tool "jq '{content: (.result.content[0].text + \"c\")}'" \
		--stop-after-turn 'echo {}' --stop-after-turn "echo '{\"stop\":true}'" go
	assert_jq abc "$RESULTS | .[0] | $TEXT"
	assertFalse 'the blocked call ran' '[ -e ran ]'
	assertFalse 'the run went on' '[ -e request.2 ]'
	script
	loop --transform-context 'tail -n 1' \
		--transform-context "jq -cs '{role: \"user\", content: \"of \\(length)\"}'" next
	assert_jq 'of 1' ".[0].messages | map($TEXT) | join(\" \")" request.1
}

test_a_prompt_can_come_from_a_pipe() {
	loop --system-prompt <(echo 'from a pipe') go
	assert_has request.1 'from a pipe'
}

test_continue_finds_a_session_that_its_profile_took_elsewhere() {
	script
	mkdir work
	printf '%s\n' "llm-cmd $model" 'directory work' >away.profile
	run pi-loop --profile away.profile one
	run pi-loop -c two
	assert_jq 3 '.[0].messages | length' request.2
}

test_a_line_that_pi_llm_refuses_is_the_one_that_is_named() {
	local line
	for line in 'api nonsense' 'base-url nonsense'; do
		printf 'model m\napi openai-completions\nbase-url http://127.0.0.1:9\n%s\n' "$line" >bad.profile
		run pi-loop -s s.jsonl --profile bad.profile go
		assert_status 2
		assert_has err 'bad.profile, line 4'
	done
}

test_a_pipe_is_no_profile_as_no_session_could_remember_it() {
	loop --profile <(echo 'max-turns 3') go
	assert_refused 2 'must be a plain file'
}

# shellcheck source=/dev/null
. shunit2
