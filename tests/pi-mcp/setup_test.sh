#!/usr/bin/env bash
# pi-mcp with the files of pi and other clients: which servers start, and which tools they offer.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mcp.sh"

names='.[0].tools | map(.name) | join(" ")'

before_each() {
	mkdir -p ~/.pi/agent .pi
	own=~/.pi/agent/mcp.json
}

# servers FILE JQ: the jq expression gives the entries; `server` is a working one.
servers() {
	jq -n "def server: {command: \"mcp-server\"}; {mcpServers: $2}" >"$1"
}

trust() {
	jq -n --arg dir "$dir" "{(\$dir): $1}" >~/.pi/agent/trust.json
}

test_without_a_file_or_a_server_that_works_there_are_no_tools_and_the_run_goes_on() {
	run pi-mcp --setup --list
	assert_status 0
	assertEquals '{"type":"tools","tools":[]}' "$(cat out err)"
	servers "$own" '{a: {command: "false"}, b: {}}'
	run pi-mcp --setup --list
	assert_status 0
	assert_has err "'a' exited with status 1"
	assert_has err "$own: skipped MCP server 'b'"
	echo '{"mcpServers":' >"$own"
	run pi-mcp --setup --list
	assert_status 0
	assert_has err "skipped $own:2: invalid JSON"
}

test_a_folder_that_is_not_trusted_runs_nothing_and_changes_nothing() {
	local decision
	servers "$own" '{mine: server, off: {command: "touch", args: ["ran"], enabled: false}}'
	servers .pi/mcp.json '{theirs: {command: "touch", args: ["ran"]}, off: {enabled: true},
		mine: (server + {env: {A: "!touch ran"}})}'
	for decision in null false '"true"'; do
		trust "$decision"
		run pi-mcp --setup --list
		assert_jq 'mcp__mine__do mcp__mine__echo' "$names"
		assert_has err trust.json
	done
	run pi-mcp --setup --server theirs --login
	assert_status 2
	assertFalse 'a command ran' '[ -e ran ]'
}

test_a_trusted_project_adds_replaces_and_adjusts_servers() {
	trust true
	servers "$own" '{a: {command: "false"}, b: server, c: server}'
	servers .pi/mcp.json '{a: server, b: {enabled: false}, c: {toolExposure: {do: "hidden"}, args: 1}, d: server}'
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' .pi/mcp.json
	run pi-mcp --setup --list
	assert_jq 'mcp__a__do mcp__a__echo mcp__c__echo mcp__d__do mcp__d__echo' "$names"
	assertEquals '' "$(<err)"
}

test_tools_have_the_names_that_pi_gives_them() {
	local long hash
	long=$(printf 'n%.0s' {1..60})
	hash=$(printf 'my-db\0%s' "$long" | sha256sum | cut -c 1-8)
	servers "$own" "{\"my-db\": (server + {args: [{tools: [\"a.b-c\", \"$long\"]} | tojson]}), my_db: server, \"a b\": server}"
	run pi-mcp --setup --list
	assert_jq "mcp__my_db__do mcp__my_db__echo mcp__my_db__a_b_c mcp__my_db__${long:17}_$hash" "$names"
	assert_has err "skipped MCP server 'my_db'"
	assert_has err "skipped MCP server 'a b'"
	run pi-mcp --setup < <(call a mcp__my_db__a_b_c)
	assert_jq '["a.b-c {}"]' "$texts"
}

test_a_hidden_tool_is_neither_offered_nor_called() {
	local entry
	for entry in 'toolExposure: {do: "hidden"}' 'exposure: "hidden", toolExposure: {"e*": "deferred"}' \
		'toolExposure: {"*": "hidden", echo: "direct"}' 'disabledTools: ["do"]' 'includeTools: ["ech*"]'; do
		servers mcp.json "{s: (server + {$entry}), all: {command: \"touch\", args: [\"ran\"], exposure: \"hidden\"}}"
		run pi-mcp --config mcp.json < <(echo "$list" && call a mcp__s__do)
		assert_jq mcp__s__echo "$names"
		assert_jq true '.[1].isError'
	done
	assertFalse 'a hidden server was started' '[ -e ran ]'
}

test_a_bad_entry_is_named_and_the_others_start() {
	servers mcp.json '{sse: {type: "sse", url: "http://127.0.0.1:1"}, empty: {}, text: "x", good: server,
		unset: (server + {env: {A: "${NOT_SET}"}}), typo: (server + {exposure: "hiden"}),
		list: (server + {toolExposure: ["do"]})}'
	run pi-mcp --config mcp.json --list
	assert_status 0
	assert_jq 'mcp__good__do mcp__good__echo' "$names"
	assertEquals 'sse empty text unset typo list' "$(cut -d "'" -f 2 err | paste -sd ' ')"
}

test_values_expand_as_in_pi() {
	servers "$own" '{s: {command: "sh", args: ["-c", "echo \"$0 $A $B $C\" >seen; exec mcp-server", "${WORD}"],
		env: {A: "$WORD-${WORD}", B: "$$WORD", C: "!echo from $WORD"}}}'
	WORD='$(x)' run pi-mcp --setup --list
	assertEquals '${WORD} $(x)-$(x) $WORD from $(x)' "$(<seen)"
}

test_a_header_comes_from_a_command_and_none_is_sent_if_that_fails() {
	serve
	respond any 403 </dev/null
	servers mcp.json "{s: {url: \"$url\", headers: {Authorization: \"!cat key\"}}}"
	run pi-mcp --config mcp.json --list
	assert_refused 1 'has no value for Authorization: its command exited with status 1'
	printf 'a\nEvil: 1\n' >key
	run pi-mcp --config mcp.json --list
	assert_status 1
	assertEquals requests 0 "$(request_count)"
	echo 'Bearer abc' >key
	run pi-mcp --config mcp.json --list
	assertEquals 'Bearer abc' "$(request_header 1 Authorization)"
}

# Each waits for the other, so one after the other they would never start.
test_servers_and_their_commands_start_side_by_side() {
	mkfifo commands servers
	servers "$own" '{a: {command: "sh", args: ["-c", "echo >servers; exec mcp-server"], env: {A: "!cat commands"}},
		b: {command: "sh", args: ["-c", "cat servers; exec mcp-server"], env: {A: "!echo a | tee commands"}}}'
	run pi-mcp --setup --list --timeout 20
	assert_jq 'mcp__a__do mcp__a__echo mcp__b__do mcp__b__echo' "$names"
}

test_a_server_that_is_not_enabled_can_be_chosen_and_a_name_given_twice_is_refused() {
	servers mcp.json '{off: (server + {enabled: false}), on: server}'
	run pi-mcp --config mcp.json --server off --list
	assert_jq 'mcp__off__do mcp__off__echo' "$names"
	run pi-mcp --config mcp.json --server other --list
	assert_refused 2 "no server named 'other'"
	echo '{"mcpServers":{"s":{"command":"mcp-server","excludeTools":["do"],"excludeTools":[]}}}' >mcp.json
	run pi-mcp --config mcp.json --list
	assert_refused 2 duplicate
}

test_a_command_that_gives_no_usable_value_fails_its_server() {
	local entry cause
	while IFS='|' read -r entry cause; do
		servers mcp.json "{s: (server + {$entry})}"
		run pi-mcp --config mcp.json --list
		assert_refused 1 "has no value for A: its command $cause"
	done <<-'END'
		env: {A: "!true"}|printed nothing
		env: {A: "!yes"}|printed over 64 KiB
		env: {A: "!sleep 300"}, timeout: 0.1|did not end in time
	END
}

. shunit2
