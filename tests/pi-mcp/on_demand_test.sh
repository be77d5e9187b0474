#!/usr/bin/env bash
# Tools on demand, and what a server says of itself.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/mcp.sh"
. "$root/tests/support/scripted.sh"

declared='[.[0].tools[].name | select(test("^mcp|search"))]'

# server COUNT [MORE OF ITS ENTRY]: writes mcp.json, for a server with so many tools beside do and echo.
server() {
	jq -n --argjson count "$1" --argjson more "${2:-"{}"}" '
		{initialize: {result: {instructions: "Keeps a zoo.\nFeed at noon."}}, tools: [
			{name: "deleteAnimal", description: "Take an animal off the books"},
			(range($count - 1) | {name: "chore_\(.)", description: ("Sweep pen number \(.). " * 30),
				inputSchema: {properties: {broom: {type: "string"}}}})]} as $settings
		| {mcpServers: {zoo: ({command: "mcp-server", args: [$settings | tojson]} + $more)}}' >mcp.json
}

agent() {
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" --tool-cmd pi-tool \
		--tool-cmd 'resident:pi-mcp --config mcp.json' "$@" go
}

test_a_few_tools_are_declared_and_the_servers_instructions_reach_the_model() {
	server 2
	script "$(say ok)"
	agent
	assert_jq 4 "$declared | length" request.1
	assert_jq '[true,["description","name","parameters"]]' \
		'.[0] | [(.systemPrompt | test("Keeps a zoo.\nFeed at noon.")), (.tools[-1] | keys)]' request.1
}

test_a_hundred_tools_add_under_3_kb_to_a_request() {
	server 100
	script "$(say ok)" "$(say ok)"
	agent
	run pi-loop --no-session --llm-cmd "$model" go
	assert_jq '["tool_search"]' "$declared" request.1
	assert_has request.1 'zoo (102 tools): Keeps a zoo.'
	assertTrue "[ $(($(wc -c <request.1) - $(wc -c <request.2))) -lt 3000 ]"
}

test_a_tool_that_is_found_is_declared_for_the_rest_of_the_session_and_needs_no_rule() {
	server 30
	echo 'allow zoo' >rules
	script "$(calls tool_search '{"query":"remove some animals"}')" "$(calls mcp__zoo__chore_7 '{}')" \
		"$(calls tool_search '{"query":"chore_12"}')" "$(say ok)" "$(say ok)"
	agent --gate rules --max-turns 3
	assert_status 3
	assert_jq '["tool_search","mcp__zoo__deleteAnimal"]' "$declared" request.2
	assert_has request.2 'Feed at noon'
	assert_jq 'chore_7 {}' '.[0].messages[-1].content[0].text' request.3
	agent
	agent
	assert_jq '["tool_search","mcp__zoo__deleteAnimal","mcp__zoo__chore_12"]' "${declared}[:3]" request.5
}

test_an_entry_or_the_tools_option_decides_whatever_the_size() {
	script "$(say ok)" "$(say ok)" "$(say ok)"
	server 2 '{"exposure":"codemode","toolExposure":{"echo":"direct"}}'
	agent
	assert_jq '["mcp__zoo__echo","tool_search"]' "$declared" request.1
	server 30 '{"exposure":"direct"}'
	agent
	assert_jq 32 "$declared | length" request.2
	server 30 '{"exposure":"deferred"}'
	agent -t read,mcp__zoo__chore_3
	assert_jq '["mcp__zoo__chore_3"]' "$declared" request.3
}

test_a_server_that_was_down_is_tried_again_at_the_next_prompt() {
	jq -n '{mcpServers: {up: {command: "mcp-server"}, late: {command: "sh", args: ["-c", "test -e ready && exec mcp-server"]}}}' >mcp.json
	script "$(say ok)" "$(say ok)"
	pi-loop --serve -s s.jsonl --llm-cmd "$model" --tool-cmd 'resident:pi-mcp --config mcp.json' &>served &
	track
	run timeout 20 pi-queue push -s s.jsonl --wait one
	touch ready
	run timeout 20 pi-queue push -s s.jsonl --wait two
	assert_lacks request.1 mcp__late__echo
	assert_has request.2 mcp__late__echo
}

test_a_listing_does_not_wait_again_for_a_server_that_hung() {
	jq -n '{mcpServers: {up: {command: "mcp-server"},
		hung: {command: "sh", args: ["-c", "test -e ready && exec mcp-server; cat >/dev/null"], timeout: 0.5}}}' >mcp.json
	start_bridge --config mcp.json
	echo "$list" >&7
	eventually 'no first listing' grep -q mcp__up__echo out
	touch ready
	eventually 'the server was never listed' lists_hung_server
	assert_jq '[true,true]' '.[:2] | map(.incomplete)'
	end_bridge
}

lists_hung_server() {
	echo "$list" >&7
	grep -q mcp__hung__echo out
}

test_a_search_for_a_full_name_declares_only_that_tool() {
	server 30
	script "$(calls tool_search '{"query":"mcp__zoo__chore_12"}')" "$(say ok)"
	agent
	assert_jq '["tool_search","mcp__zoo__chore_12"]' "$declared" request.2
}

. shunit2
