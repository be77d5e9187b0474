#!/usr/bin/env bash
# pi-mcp with servers on stdio.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/mcp.sh"
. "$root/tests/support/scripted.sh"

png=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
held='{"hold":true,"progress":[{"progress":1}]}'

before_each() {
	export MCP_LOG=$dir/log
}

# result_of JSON [OPTION...]: what pi-mcp makes of this MCP result.
result_of() {
	run pi-mcp "${@:2}" mcp-server < <(call a 'do' "$(jq -c '{result: .}' <<<"$1")")
}

test_the_handshake_comes_before_a_listing_of_every_page() {
	run pi-mcp -- mcp-server '{"tools":["c","d",{"name":"e","description":"E",
		"inputSchema":{"type":"object","properties":{"n":{"type":"number"}}}}]}' <<<"$list"
	assert_status 0
	assert_jq '["do","echo","c","d","e"]' '.[0].tools | map(.name)'
	assert_jq '{"name":"e","description":"E","parameters":{"type":"object","properties":{"n":{"type":"number"}}}}' '.[0].tools[4]'
	assert_jq '["initialize","notifications/initialized","tools/list","2","4"]' \
		'map(.params.cursor // .method)' log
	assert_jq '["2.0"]' 'map(.jsonrpc) | unique' log
}

test_every_listed_tool_has_an_object_schema_and_can_be_called_plainly() {
	run pi-mcp --list mcp-server '{"tools":[{"name":"bare","title":"Bare"},{"name":7},
		{"name":"task","execution":{"taskSupport":"required"}}]}'
	assert_jq '[{"name":"bare","description":"Bare","parameters":{"type":"object","properties":{}}}]' '.[0].tools[2:]'
}

test_an_older_protocol_version_is_accepted_and_an_unknown_one_refused() {
	run pi-mcp --list mcp-server '{"initialize":{"result":{"protocolVersion":"2024-11-05"}}}'
	assert_jq 2 '.[0].tools | length'
	run pi-mcp --list mcp-server '{"initialize":{"result":{"protocolVersion":"1999-01-01"}}}'
	assert_refused 1 "speaks protocol version '1999-01-01'"
}

test_a_server_without_the_tools_capability_is_not_asked_for_them() {
	run pi-mcp --list mcp-server '{"initialize":{"result":{"capabilities":{"tools":null}}}}'
	assert_jq '[]' '.[0].tools'
	assert_lacks log tools/list
}

test_a_listing_that_fails_says_why() {
	run pi-mcp --list no-such-server
	assert_refused 1 "could not be started: 'no-such-server': No such file"
	run pi-mcp --list -- sh -c 'echo "needs a database" >&2; exit 4'
	assert_refused 1 'exited with status 4: needs a database'
	run pi-mcp --list --timeout 0.1 -- sh -c 'cat >heard'
	assert_refused 1 'did not answer initialize within 0.1 s; --timeout'
	run pi-mcp --list mcp-server '{"list":{"result":{"tools":5}}}'
	assert_refused 1 'without a list of tools'
	run pi-mcp --list mcp-server '{"list":{"result":{"nextCursor":"0"}}}'
	assert_refused 1 'more than 1000 pages'
}

test_one_call_is_answered_after_the_end_of_input() {
	run pi-mcp mcp-server < <(call a echo '{"word":"hé"}')
	assert_status 0
	assert_jq '[{"type":"result","toolCallId":"a","toolName":"echo","content":[{"type":"text","text":"echo {\"word\":\"hé\"}"}],"details":{},"isError":false}]' .
}

test_calls_run_together_and_end_in_any_order() {
	start_bridge mcp-server
	call slow 'do' '{"hold":true}' >&7
	ask quick 'do' '{"hold":true,"say":[{"id":4,"result":{}}]}'
	ask last echo
	end_bridge
	assert_jq '["quick",["last","slow"]]' 'map(.toolCallId) | [.[0], (.[1:] | sort)]'
}

test_progress_becomes_updates_of_its_call() {
	run pi-mcp mcp-server < <(call a 'do' '{"progress":[{"progress":1,"total":2,"message":"half"},{"progress":1.5}]}')
	assert_jq '[["a","1/2 half",{"progress":1,"total":2}],["a","1.5",{"progress":1.5}]]' \
		'.[:-1] | map([.toolCallId, .partialResult.content[0].text, .partialResult.details])'
}

test_every_kind_of_failed_call_is_an_error_result() {
	run pi-mcp mcp-server < <(
		call a missing
		call b echo '[1]'
		call c 'do' '{"error":{"code":-32602,"message":"bad path"}}'
		call d 'do' '{"result":{"isError":true,"content":[{"type":"text","text":"no luck"}]}}'
		call e 'do' '{"result":null}'
	)
	assert_jq '[true]' 'map(.isError) | unique'
	assert_jq 'no MCP server has a tool named missing
echo takes its arguments as a JSON object
the MCP server refused tools/call with error -32602: bad path
no luck
the MCP server answered tools/call without a result' "${texts}[]"
}

test_content_that_a_model_cannot_take_becomes_a_note() {
	result_of '{"content":[{"type":"image","mimeType":"image/jpeg","data":"'$png'"},
		{"type":"image","mimeType":"image/png","data":"'${png:0:20}'"},
		{"type":"image","mimeType":"image/svg+xml","data":"<svg/>"},
		{"type":"audio","mimeType":"audio/wav","data":"AAAA"},
		{"type":"resource","resource":{"uri":"a:1","text":"inside"}},
		{"type":"resource","resource":{"uri":"a:2","blob":"*"}},
		{"type":"resource_link","uri":"a:3","name":"three"}]}'
	assert_jq "[\"image/png\",\"$png\"]" '.[0].content[0] | [.mimeType, .data]'
	assert_jq '[image (image/png) left out: the image (image/png) is damaged or cut short]
[image (image/svg+xml) left out: it is not a PNG, JPEG, GIF or WebP image]
[audio (audio/wav) left out: a model cannot read it]
inside
[a:2 (unknown type) left out: it has neither text nor a blob in base 64]
[resource a:3: three]' '.[0].content[1:][].text'
}

test_a_blob_is_text_if_its_type_says_so_and_otherwise_a_private_file() {
	result_of "$(jq -n --arg png $png '{content: ([
		["text/csv; charset=utf-8", "\ufeffa,é"], ["Application/JSON", "{}"], ["application/atom+xml", "<a/>"],
		["application/pdf", "%PDF\u0000"] | {mimeType: .[0], blob: (.[1] | @base64)}] + [{blob: $png}]
		| map({type: "resource", resource: (. + {uri: "a:1"})}))}')"
	local file=("$TMPDIR"/pi-mcp-*)
	assert_jq "a,é|{}|<a/>|[a:1 (application/pdf, 5 bytes) is saved in ${file[0]}]|image/png" \
		'.[0].content | map(.text // .mimeType) | join("|")'
	assertEquals 'JVBERgA= 600' "$(base64 "${file[0]}") $(stat -c %a "${file[0]}")"
}

test_structured_content_is_kept_and_stands_in_for_missing_text() {
	result_of '{"structuredContent":{"n":0.1}}'
	assert_jq '["{\"n\":0.1}",{"structuredContent":{"n":0.1}}]' '.[0] | [.content[0].text, .details]'
}

test_long_text_is_cut_between_characters_and_kept_in_a_private_file() {
	local long='{"content":[{"type":"text","text":"aéé"},{"type":"text","text":"z"}]}'
	result_of "$long" --max-output 4
	local file=("$TMPDIR"/pi-mcp-*)
	assert_jq "aé

[Showing 3 of 7 bytes. The whole text is in ${file[0]}]" '.[0].content[].text'
	assertEquals $'aéé\nz 600' "$(cat "${file[0]}") $(stat -c %a "${file[0]}")"
	result_of "$long" --max-output 7
	assert_jq 2 '.[0].content | length'
	run env TMPDIR="$dir/missing" pi-mcp --max-output 4 env TMPDIR="$TMPDIR" mcp-server < <(call a echo)
	assert_has out 'could not be saved'
}

test_long_and_odd_names_become_distinct_legal_ones_that_reach_their_tools() {
	local long name
	long=$(printf 'n%.0s' {1..70})
	local tools="{\"tools\":[\"${long}1\",\"${long}2\",\"a.b\",\"a/b\",\"a_b\",\"${long:6}\"]}"
	run pi-mcp --list mcp-server "$tools"
	assert_jq 8 '.[0].tools | map(.name | select(test("^[A-Za-z0-9_-]{1,64}$"))) | unique | length'
	assert_jq "a_b ${long:6}" '.[0].tools[-2:] | map(.name) | join(" ")'
	for name in $(jq -r '.tools[2:][].name' out); do call a "$name"; done >calls
	run pi-mcp mcp-server "$tools" <calls
	assert_jq "$tools" "{tools: $texts | map(rtrimstr(\" {}\"))}"
}

test_pings_are_answered_other_requests_refused_and_noise_passed_over() {
	start_bridge mcp-server
	ask a 'do' '{"say":["Listening!","{broken",{"id":99,"result":{}},{"method":"notifications/message"},
		[{"id":"p","method":"ping"},{"id":3,"method":"sampling/createMessage"}]]}'
	end_bridge
	assert_jq '[false]' 'map(.isError)'
	assert_jq '[["p",{}],[3,-32601]]' 'map(select(.method | not) | [.id, .result // .error.code])' log
}

test_a_changed_tool_list_is_fetched_again() {
	start_bridge mcp-server
	ask a 'do' '{"add":["fresh"]}'
	ask b fresh
	end_bridge
	assert_jq 'fresh {}' "${texts}[1]"
	assert_jq '[true,null]' 'map(.toolsChanged)'
}

test_a_server_that_comes_back_with_other_tools_is_a_change_until_they_are_listed() {
	echo '{}' >settings
	start_bridge -- sh -c 'exec mcp-server "$(cat settings)"'
	echo "$list" >&7
	ask a 'do' '{"exit":"bye"}'
	echo '{"tools":["new"]}' >settings
	ask b echo
	echo "$list" >&7
	ask c echo
	end_bridge
	assert_jq '[null,true,null]' 'map(select(.type == "result").toolsChanged)'
}

# stateless_server JQ: that answers initialize, in a server of the revision 2026-07-28.
stateless_server() {
	cat >server.jq <<-END
		inputs | . as {\$id, \$params} | if .method == "initialize" then $1 else {\$id, result: {
			"server/discover": {capabilities: {tools: {}}},
			"tools/list": (if \$params.cursor then {tools: [{name: "second"}]} else {tools: [], nextCursor: ""} end),
			"tools/call": (\$params | if .requestState == "xx" and (.arguments.endless | not)
				then {content: [{type: "text", text: "\(.arguments) \(\$id)"}]}
				else {resultType: "input_required", requestState: "\(.requestState // "")x",
					inputRequests: .arguments.asks} end)}[.method]} end
	END
	echo 'echo >>starts; exec jq -nc --unbuffered -f server.jq' >server
}

test_a_stateless_server_is_reached_however_it_takes_the_handshake() {
	local reaction refusal='{$id, error: {code: -32601, message: "no"}}'
	for reaction in "$refusal" "$refusal, halt_error(1)" 'halt_error(1)' '{$id, result: {protocolVersion: "2026-07-28"}}'; do
		stateless_server "$reaction"
		run pi-mcp --list sh server
		assert_jq '["second"]' '.[0].tools | map(.name)'
	done
	rm starts
	stateless_server 'halt_error(1)'
	echo '{"mcpServers":{"s":{"command":"sh","args":["server"],"protocol":"2026-07-28"}}}' >mcp.json
	run pi-mcp --list --config mcp.json
	assert_status 0
	assertEquals starts 1 "$(wc -l <starts)"
}

test_a_call_is_continued_with_the_state_that_it_gets_but_not_without_end() {
	stateless_server '{$id, error: {code: -32601}}'
	run pi-mcp sh server < <(call a second '{"n":1}')
	assert_jq '["{\"n\":1} 7"]' "$texts"
	run pi-mcp sh server < <(call a second '{"endless":true}' && call b second '{"asks":{"q":{}}}')
	assert_has out 'had tools/call sent again 20 times'
	assert_has out "with 'input_required', which pi-mcp does not support"
}

test_a_form_is_accepted_only_if_the_entry_says_so_and_defaults_complete_it() {
	local forms
	forms=$(jq -nc '{say: [{properties: {a: {default: 1}, b: {}}} | ., .required = ["b"]
		| {id: "f", method: "elicitation/create", params: {requestedSchema: .}}]}')
	echo '{"mcpServers":{"yes":{"command":"mcp-server","elicitation":"defaults"},"no":{"command":"mcp-server"}}}' >mcp.json
	run pi-mcp --config mcp.json < <(call a mcp__yes__do "$forms")
	run pi-mcp --config mcp.json < <(call a mcp__no__do "$forms")
	assert_jq '[{"action":"accept","content":{"a":1}},{"action":"decline"},-32601,-32601]' \
		'map(select(.id == "f") | .result // .error.code)' log
}

test_resources_are_listed_and_read_from_the_server_that_a_call_names() {
	jq -n '{command: "mcp-server", args: [{initialize: {result: {capabilities: {resources: {}}}}} | tojson]}
		| {mcpServers: {a: ., b: ., plain: {command: "mcp-server"},
			shy: (. + {exposure: "hidden", toolExposure: {echo: "direct"}})}}' >mcp.json
	run pi-mcp --config mcp.json --list
	assert_jq '["list_mcp_resources","list_mcp_resource_templates","read_mcp_resource"]' \
		'.[0].tools | map(select(.readOnly).name)'
	assert_jq '[["a","b"],["uri","server"]]' '.[0].tools[-1].parameters | [.properties.server.enum, .required]'
	rm log
	run pi-mcp --config mcp.json < <(
		call 1 list_mcp_resources '{"server":"b"}'
		call 2 list_mcp_resource_templates '{"server":"b","cursor":"c"}'
		call 3 read_mcp_resource '{"server":"b","uri":"note:1"}'
	)
	assert_jq '{"uri":"note:1","name":"one"}
{"nextCursor":"c"}
There is nothing.
the text of note:1' "${texts}[]"
	assertEquals 'servers started' 1 "$(grep -c '"initialize"' log)"
	run pi-mcp --config mcp.json < <(for name in '"shy"' '"plain"' null; do
		call 1 read_mcp_resource "{\"server\":$name,\"uri\":\"note:1\"}"
	done)
	assert_jq '[true,true,true]' 'map(.isError)'
}

test_a_server_that_dies_fails_its_open_calls_and_is_started_again() {
	start_bridge mcp-server
	call a 'do' "$held" >&7
	ask b 'do' '{"exit":"out of memory"}'
	ask c echo
	end_bridge
	local died='"the MCP server exited with status 3: out of memory"'
	assert_jq "[$died,$died,\"echo {}\"]" "$texts"
}

test_a_call_to_a_server_that_cannot_start_is_an_error_result() {
	run pi-mcp false < <(call a echo)
	assert_jq '["the MCP server exited with status 1"]' "$texts"
}

# busy_server [LINE]: its first call gets LINE, then endless progress or, with an argument, nothing.
busy_server() {
	echo "${1-}" >line
	cat >busy <<-'END'
		read -r _ && echo '{"id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}'
		read -r _ && read -r _ && echo '{"id":2,"result":{"tools":[{"name":"t"}]}}'
		read -r _ || exit
		cat line
		[ $# -eq 0 ] || { trap '' TERM && exec cat >log; }
		while echo '{"method":"notifications/progress","params":{"progressToken":3}}'; do
			read -rt 0.05 _ && exit
		done
	END
}

# times_out TEXT [ARGUMENT]: a call to that server fails with TEXT, in which N is its --timeout.
# A loaded machine may miss a short limit during the handshake, so longer ones follow.
times_out() {
	local n
	for n in 0.3 2 15; do
		run pi-mcp --timeout $n --max-time "$(jq -n "$n * 2")" bash busy "${@:2}" < <(call a t)
		[[ $(jq -rs "${texts}[]" out) != *"${1/ N / $n }"* ]] || return 0
	done
	fail "no '$1': $(tail -n 1 out)"
}

test_a_silent_call_times_out_and_is_cancelled() {
	busy_server
	times_out 'did not answer tools/call within N s; --timeout' silent
	assert_jq '["notifications/cancelled",3]' '.[-1] | [.method, .params.requestId]' log
}

test_progress_extends_the_timeout_but_not_the_limit() {
	busy_server
	times_out '--max-time allows more'
}

test_a_signal_cancels_the_open_calls() {
	start_bridge mcp-server
	call a 'do' "$held" >&7
	await_reply update a
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	assert_jq '["do was aborted"]' "$texts"
	assert_jq '["notifications/cancelled",3]' '.[-1] | [.method, .params.requestId]' log
}

test_a_closed_output_ends_it() {
	mkfifo replies
	pi-mcp mcp-server < <(call a 'do' "$held") >replies &
	track
	head -n 1 replies >out
	finish "$pid"
	assert_status 1
	assert_has log notifications/cancelled
}

test_a_server_that_floods_stderr_and_stdout_before_reading_a_large_request_is_served() {
	head -c 1000000 /dev/zero | tr '\0' x >big
	run pi-mcp --max-output 0 -- sh -c 'cat big >&2; fold big; echo; exec mcp-server' < <(
		for id in a b c; do call "$id" echo "{\"x\":\"$(<big)\"}"; done
	)
	assert_jq '[1000013,1000013,1000013]' "$texts | map(length)"
	assertEquals 'stderr' '' "$(head -c 100 err)"
}

test_verbose_shows_what_the_server_says() {
	run pi-mcp -lv -- sh -c 'echo aside >&2; echo banner; exec mcp-server'
	assert_has err aside
	assert_has err 'the MCP server sent banner'
}

stubborn='trap "" TERM; sleep 300 & echo $$ $! >pids; mcp-server; wait'

assert_server_gone() {
	local process
	for process in $(<pids); do
		eventually "process $process was left behind" has_ended "$process"
	done
}

test_a_server_that_ignores_everything_is_killed_with_its_children() {
	run pi-mcp --list -- sh -c "$stubborn"
	assert_status 0
	assert_server_gone
}

test_a_server_that_outlasts_its_input_gets_sigterm_first() {
	run pi-mcp --list -- sh -c 'trap "echo >warned; exit" TERM; mcp-server; sleep 300 & wait'
	assertTrue 'the server was warned' '[ -e warned ]'
}

test_no_server_outlives_a_killed_bridge() {
	start_bridge -- sh -c "$stubborn"
	ask a echo
	{ kill -KILL "$pid" && wait "$pid"; } 2>/dev/null
	assert_server_gone
}

test_a_run_mixes_its_tools_with_the_built_in_ones_resident_or_not() {
	local stage
	for stage in resident:pi-mcp pi-mcp; do
		script "$(calls mcp__m__echo '{"n":1}' bash '{"command":"printf own"}' mcp__m__do '{"progress":[{"progress":1}]}')"
		loop --tool-cmd pi-tool --tool-cmd "$stage --name m -- mcp-server" go
		assert_status 0
		assert_jq '["echo {\"n\":1}","own",false]' '.[0].messages[-3:] | [.[0:2][].content[0].text, .[2].isError]' request.2
		assert_jq 1 '.[] | select(.toolName == "mcp__m__do").partialResult.content[0].text | values'
	done
}

test_a_tool_that_a_call_adds_is_offered_in_the_next_request() {
	script "$(calls 'do' '{"add":["added"]}')" "$(calls added '{}')"
	loop --tool-cmd 'resident:pi-mcp mcp-server' go
	assert_status 0
	assert_jq 'do echo added' '.[0].tools | map(.name) | join(" ")' request.2
	assert_jq 'added {}' '.[0].messages[-1].content[0].text' request.3
	assert_lacks out toolsChanged
}

test_aborting_a_run_cancels_its_call_and_ends_the_server() {
	script "$(calls 'do' "$held")"
	start_loop --tool-cmd "resident:pi-mcp -- sh -c 'echo \$\$ >pids; exec mcp-server'" go
	eventually 'the call made no progress' grep -qs tool_execution_update events
	pi-ctl -s s.jsonl abort
	finish "$pid"
	assert_status 130
	assert_has log notifications/cancelled
	assert_server_gone
}

test_a_bad_request_is_reported_and_the_others_are_answered() {
	run pi-mcp mcp-server < <(echo nonsense && echo '{"type":"other"}' && call a echo)
	assert_status 1
	assert_has err 'line 1: expected a JSON object'
	assert_has err 'line 2: "type" must be'
	assert_jq '["echo {}"]' "$texts"
}

test_the_servers_of_a_file_are_merged_and_a_broken_one_is_reported() {
	cat >mcp.json <<-'END'
		{"mcpServers": {"one": {"command": "mcp-server"}, "broken": {"command": "false"},
		  "off": {"command": "mcp-server", "disabled": true}, "off2": {"enabled": false},
		  "my two": {"type": "stdio", "command": "mcp-server", "timeout": 50, "env": null}}}
	END
	run pi-mcp --config mcp.json --list
	assert_status 0
	assert_jq 'mcp__one__do mcp__one__echo mcp__my_two__do mcp__my_two__echo' '.[0].tools | map(.name) | join(" ")'
	assertEquals "pi-mcp: MCP server 'broken' exited with status 1" "$(<err)"
	rm log
	run pi-mcp --config mcp.json < <(call a mcp__my_two__echo)
	assert_jq '["echo {}"]' "$texts"
	assertEquals 'servers started for one call' 1 "$(grep -c '"initialize"' log)"
}

test_names_that_collide_across_servers_stay_apart() {
	jq -n '{servers: {a: {command: "mcp-server", args: [{tools: ["b__echo"]} | tojson]},
		a__b: {command: "mcp-server"}}}' >mcp.json
	run pi-mcp --config mcp.json --list
	run pi-mcp --config mcp.json <<<"$(call a "$(jq -r '.tools[-1].name' out)" && call b mcp__a__b__echo)"
	assert_jq '["echo {}","b__echo {}"]' "sort_by(.toolCallId) | $texts"
}

test_the_users_file_is_read_as_editors_save_it_and_variables_are_expanded() {
	mkdir -p ~/.config/pi-toolkit ~/sub
	printf '\xef\xbb\xbf' >~/.config/pi-toolkit/mcp.json
	sed 's/$/\r/' >>~/.config/pi-toolkit/mcp.json <<-'END'
		{"mcpServers": {"s": { // mine
		  "command": "sh", "cwd": "~/sub",
		  "args": ["-c", "echo \"$0 $A $PORT\" >seen; exec mcp-server", "${WORD}-${NONE:-else}"],
		  "env": {"A": "${env:WORD}", "PORT": 3000},
		}}}
	END
	WORD='$(x);' run pi-mcp --list
	assert_status 0
	assertEquals '$(x);-else $(x); 3000' "$(<~/sub/seen)"
}

test_a_default_may_itself_name_a_variable() {
	jq -n '{mcpServers: {s: {command: "sh", args: ["-c", "echo \"$0\" >seen; exec mcp-server",
		"${A:-${B}} ${NONE:-${B}/x} ${NONE:-${NONE:-c}} ${A:-${NONE}}"]}}}' >mcp.json
	A=a B=b run pi-mcp --config mcp.json --list
	assertEquals 'a b/x c a' "$(<seen)"
}

test_a_command_is_looked_up_on_the_path_that_its_entry_sets() {
	mkdir bin
	ln -s "$(command -v mcp-server)" bin/private-server
	jq -n --arg path "$dir/bin:\${PATH}" \
		'{mcpServers: {s: {command: "private-server", env: {PATH: $path}}}}' >mcp.json
	run pi-mcp --config mcp.json --list
	assert_jq 2 '.[0].tools | length'
}

test_a_bad_file_gets_one_line_that_names_the_cause() {
	local entry cause
	while IFS='|' read -r entry cause; do
		echo "{\"mcpServers\":{\"s\":$entry}}" >mcp.json
		run pi-mcp --config mcp.json --list
		assert_refused 2 "$cause"
	done <<-'END'
		{}|MCP server 's': "command" or "url" must be given
		{"command":["a"]}|"command" must hold plain text
		{"command":"a","args":"-x"}|"args" must be a list
		{"command":"a","args":["\u0000"]}|"args" must hold plain text
		{"command":"a","env":["A=1"]}|"env" must be an object
		{"command":"a","env":{"A":"${NOT_SET}"}}|the variable NOT_SET is not set
		{"command":"a","timeout":"1m"}|"timeout" must be a number
		{"command":"a","disabled":"true"}|"disabled" must be true or false
		{"type":"sse","url":"http://127.0.0.1:1/sse"}|"type" must be stdio or http
		{"url":"127.0.0.1:1"}|must start with http://
		{"url":"http://127.0.0.1:1","headers":{"A":"b\r\nC: d"}}|line break
		{"command":|mcp.json:1: invalid JSON
	END
	echo '{}' >mcp.json
	run pi-mcp --config mcp.json
	assert_refused 2 'expected {"mcpServers"'
	: >mcp.json
	run pi-mcp --config mcp.json
	assert_refused 2 'the file is empty'
}

test_wrong_usage_is_refused() {
	echo '{"mcpServers":{}}' | tee mcp.json >.mcp.json
	run pi-mcp
	assert_refused 2 'no server'
	run pi-mcp --config mcp.json mcp-server
	assert_refused 2 'only one of'
	run pi-mcp --header a:b mcp-server
	assert_refused 2 '--header goes with --url'
	run pi-mcp --header nothing --url http://127.0.0.1:1
	assert_refused 2 'NAME:VALUE'
	run pi-mcp --name a --config mcp.json
	assert_refused 2 '--name goes with'
}

test_a_result_of_the_wrong_shape_is_not_lost() {
	local result text
	while IFS='|' read -r result text; do
		result_of "$result"
		assert_jq "$text" '.[0].content | map(.text // .type) | join(" ")'
	done <<-END
		{"content":"plain"}|plain
		{"content":{"type":"text","text":"lone"}}|lone
		{"content":["a",{"type":"text","text":{"n":1}}]}|a {"n":1}
		{"toolResult":"old"}|{"toolResult":"old"}
		{"content":[],"structuredContent":null}|
		{"content":[{"type":"image","data":"$png"}],"structuredContent":{"n":1}}|image {"n":1}
	END
	run pi-mcp mcp-server < <(call a 'do' '{"error":{"code":-32602,"message":"Invalid params","data":{"path":"n"}}}')
	assert_jq 'the MCP server refused tools/call with error -32602: Invalid params {"path":"n"}' "${texts}[]"
}

test_an_id_that_comes_back_as_a_string_is_understood() {
	run pi-mcp --timeout 20 mcp-server < <(call a 'do' '{"hold":true,"say":[{"id":"3","result":{"content":[]}}]}')
	assert_jq '[false]' 'map(.isError)'
}

test_a_timeout_quotes_what_came_that_was_no_answer() {
	local line
	for line in '{"id":3,"result":{"n":NaN}}' '{"id":null,"error":{"code":-32700}}'; do
		busy_server "$line"
		times_out "the last thing it sent was no valid answer: $line" silent
	done
}

test_lists_of_tools_restrict_those_for_resources_too() {
	local entry offered
	while IFS='|' read -r entry offered; do
		jq -n "{mcpServers: {s: {command: \"mcp-server\", $entry,
			args: [{initialize: {result: {capabilities: {resources: {}}}}} | tojson]}}}" >mcp.json
		run pi-mcp --config mcp.json < <(echo "$list" && call a read_mcp_resource '{"uri":"note:1"}')
		assert_jq "$offered" '.[0].tools | map(.name) | join(" ")'
		assert_jq true '.[1].isError'
	done <<-'END'
		includeTools: ["echo"]|mcp__s__echo
		excludeTools: ["read_*", "*o"]|list_mcp_resources list_mcp_resource_templates
		toolExposure: {"*": "hidden", do: "direct"}|mcp__s__do
	END
}

test_a_cancel_ends_one_call_and_the_others_go_on() {
	script "$(calls 'do' "$held" 'do' "$held")" "$(say ok)"
	start_loop --tool-cmd 'resident:pi-mcp mcp-server' go
	local first second
	eventually 'the calls made no progress' sh -c '[ "$(grep -c tool_execution_update events)" = 2 ]'
	read -r first second < <(jq -r 'select(.type == "tool_execution_start").toolCallId' events | xargs)
	pi-ctl -s s.jsonl cancel "$first"
	eventually 'the call went on' grep -q tool_execution_end events
	eventually 'the server was not told' grep -q notifications/cancelled log
	assert_jq "[\"$first\"]" 'map(select(.type == "tool_execution_end").toolCallId)' events
	pi-ctl -s s.jsonl cancel "$second"
	finish "$pid"
	assert_status 0
}

test_structured_content_reaches_the_model_unless_the_text_repeats_it() {
	result_of '{"content":[{"type":"text","text":"Found 2 rows."}],"structuredContent":{"rows":[1,2]}}'
	assert_jq '["Found 2 rows.","{\"rows\":[1,2]}"]' '[.[0].content[].text]'
	for structured in '{"a":1}' '{"result":{"a":1}}' '{"result":[{"a":1}]}' '{"text":"{ \"a\": 1 }"}'; do
		result_of '{"content":[{"type":"text","text":"{ \"a\": 1 }"}],"structuredContent":'"$structured}"
		assert_jq 1 '.[0].content | length'
	done
}

test_a_result_that_breaks_the_tools_output_schema_is_an_error_that_keeps_the_data() {
	run pi-mcp mcp-server '{"tools":[{"name":"t","outputSchema":{"properties":{"n":{"type":"integer"}}}}]}' < <(
		call a t '{"result":{"structuredContent":{"n":"many"}}}'
		call b t '{"result":{"structuredContent":{"n":1}}}'
	)
	assert_jq '[true,false]' 'map(.isError)'
	assert_jq '[true,"{\"n\":\"many\"}"]' '.[0].content | [(.[0].text | test("ran.*\n- n: must be")), .[1].text]'
}

test_a_number_that_would_be_rounded_is_not_sent() {
	run pi-mcp mcp-server < <(call a echo '{"id":[18446744073709551615]}' && call b echo '{"n":6.02e23}')
	assert_jq '[true,false]' 'map(.isError)'
	assert_lacks log 1844674
	run pi-mcp -- sh -c 'mcp-server | sed -u s/777/18446744073709551615/' < <(
		call a 'do' '{"result":{"structuredContent":{"id":777}}}'
	)
	assert_has out 'are rounded'
}

test_a_literal_entry_is_not_expanded() {
	jq -n '{mcpServers: {s: {literal: true, command: "sh", args: ["-c", "echo \"$V ${V}\" >seen; exec mcp-server"],
		env: {V: "!echo ${HOME}"}}}}' >mcp.json
	run pi-mcp --config mcp.json --list
	assertEquals '!echo ${HOME} !echo ${HOME}' "$(cat seen)"
}

test_structured_content_does_not_repeat_the_bytes_of_a_block() {
	result_of "$(jq -nc '("AAAA" * 100) as $blob | ("word " * 100) as $text
		| {content: [{type: "resource", resource: {uri: "a:1", $blob}}, {type: "text", $text}],
			structuredContent: {files: [{$blob}], $text, size: 300}}')"
	assert_jq '{"files":[{"blob":"[given above]"}],"text":"[given above]","size":300}' '.[0].content[2].text'
	assert_jq 400 '.[0].details.structuredContent.files[0].blob | length'
}

. shunit2
