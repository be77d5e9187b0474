#!/usr/bin/env bash
# With -C, all that is about the project looks there, and never in the shell's directory.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	mkdir "$scratch/project"
	project=$scratch/project
}

test_the_session_and_the_running_agent_belong_to_the_project() {
	script "$(bash_calls 'pi-ctl list --json >listed')"
	user earlier >context
	loop -C "$project" --context context go
	assert_jq "$project" '.[0].cwd' s.jsonl
	assert_jq "$project" '.[0].cwd' "$project/listed"
	run env -C "$project" pi-loop -c --llm-cmd "$model" again
	assert_has s.jsonl again
}

test_the_projects_env_file_is_masked_for_any_tool_stage() {
	echo 'MY_TOKEN=Zq8vX2mK7pL4nR9sT1wY' >"$project/.env"
	script "$(bash_calls true)"
	loop -C "$project" --after-tool "jq -Rs '{content: .}' .env" go
	assert_has request.2 'key hidden'
}

test_an_approved_write_fails_if_the_projects_file_has_changed() {
	echo 'ask *' >rules
	script "$(calls write '{"path":"file","content":"new"}')"
	loop -C "$project" --gate rules go
	assert_status 4
	echo mine >"$project/file"
	pi-ctl -s s.jsonl approve >/dev/null 2>&1
	loop
	assert_has request.2 'file has changed'
	assertEquals mine "$(cat "$project/file")"
}

. shunit2
