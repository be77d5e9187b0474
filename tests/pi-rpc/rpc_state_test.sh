#!/usr/bin/env bash
# pi-rpc: state, models, compaction and sessions.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/rpc.sh"

texts='.messages | map(.content[0].text)'

current_session() {
	ask get_state
	session=$(jq -r .data.sessionFile response)
}

# Models for the real pi-llm, which no test here sends a request to.
configure_models() {
	model=()
	mkdir -p ~/.pi/agent
	cat >~/.pi/agent/models.json <<-'END'
		{"providers": {"lab": {"baseUrl": "http://127.0.0.1:1/v1", "api": "openai-completions", "apiKey": "none",
		  "models": [{"id": "plain"}, {"id": "deep", "reasoning": true, "contextWindow": 9000}]}}}
	END
}

test_the_state_names_a_session_that_the_first_run_then_uses() {
	start_rpc --name first --thinking low --follow-up-mode all
	assert_data '["first","low","one-at-a-time","all",0,false,true,"llm-cmd"]' '[.sessionName, .thinkingLevel,
		.steeringMode, .followUpMode, .messageCount, .isStreaming, .autoCompactionEnabled, .model.provider]' get_state
	local id
	id=$(jq -r .data.sessionId response)
	assert_data null .text get_last_assistant_text
	ask set_session_name '"name":"--second"'
	ask set_auto_compaction '"enabled":false'
	ask set_follow_up_mode '"mode":"one-at-a-time"'
	prompt hello
	assert_data "[\"$id\",\"--second\",2,false,\"one-at-a-time\"]" \
		'[.sessionId, .sessionName, .messageCount, .autoCompactionEnabled, .followUpMode]' get_state
	assert_data '[1,1]' '[.userMessages, .assistantMessages]' get_session_stats
	assert_jq '["--second"]' 'map(select(.type == "session_info_changed").name)'
	assert_jq low '.[0].thinkingLevel' requests
}

test_a_command_cannot_undo_an_option_that_forbids() {
	start_rpc --no-compact --max-retries 0
	assert_fails --no-compact set_auto_compaction '"enabled":true'
	assert_fails --max-retries set_auto_retry '"enabled":true'
}

test_models_are_listed_chosen_and_cycled() {
	configure_models
	start_rpc --provider lab --model deep
	assert_data '["plain","deep"]' '.models | map(select(.provider == "lab").id)' get_available_models
	assert_data '["lab","deep",9000]' '.model | [.provider, .id, .contextWindow]' get_state
	assert_data plain .id set_model '"provider":"lab","modelId":"plain"'
	assert_data '["deep",false]' '[.model.id, .isScoped]' cycle_model
	assert_fails nowhere set_model '"provider":"nowhere","modelId":"x"'
	assert_data deep .model.id get_state
}

test_cycling_keeps_to_the_enabled_models() {
	configure_models
	echo '{"enabledModels":["lab/deep"]}' >"$HOME/.pi/agent/settings.json"
	start_rpc --provider lab --model plain
	assert_data '["deep",true]' '[.model.id, .isScoped]' cycle_model
	assert_data null . cycle_model
}

test_thinking_levels_follow_the_model() {
	configure_models
	start_rpc --provider lab
	assert_data '["off"]' .levels get_available_thinking_levels
	assert_data null . cycle_thinking_level
	ask set_model '"provider":"lab","modelId":"deep"'
	assert_data '["off","minimal","low","medium","high"]' .levels get_available_thinking_levels
	ask set_thinking_level '"level":"medium"'
	assert_data high .level cycle_thinking_level
	assert_data high .thinkingLevel get_state
	assert_jq '["medium","high"]' 'map(select(.type == "thinking_level_changed").level)'
}

test_the_state_is_that_of_the_next_run() {
	local state='[.model.id, .thinkingLevel, .steeringMode, .autoCompactionEnabled]'
	pi-loop -s old "${model[@]}" -m lab/plain --thinking low --steering-mode all --no-compact -p hello >/dev/null
	configure_models
	echo '{"defaultProvider":"lab","defaultModel":"deep","defaultThinkingLevel":"high"}' >~/.pi/agent/settings.json
	start_rpc
	assert_data '["deep","high","one-at-a-time",true]' "$state" get_state
	assert_data off .level cycle_thinking_level
	end_rpc
	PI_MODEL=lab/deep start_rpc -s old
	assert_data '["deep","high","one-at-a-time",true]' "$state" get_state
}

test_a_model_behind_a_base_url_is_available_and_keeps_its_id() {
	model=(--api openai-completions --base-url http://127.0.0.1:1/v1 --model org/local)
	start_rpc
	assert_data '["org/local"]' '.models | map(.id)' get_available_models
	assert_data org/local .id set_model "$(jq -r '.data.models[0] | {provider, modelId: .id} | tojson[1:-1]' response)"
	assert_data null . cycle_model
}

test_without_a_model_the_state_has_none_and_a_prompt_says_why() {
	model=()
	start_rpc
	assert_data '[false,"off"]' '[has("model"), .thinkingLevel]' get_state
	assert_fails 'model' prompt '"message":"a"'
	run pi-rpc --provider nowhere
	assert_refused 2 'no model of nowhere is available'
}

# Two long exchanges, so that there is something to summarise.
fill_session() {
	local long
	long=$(printf '%0100000d' 0)
	prompt "a$long"
	prompt "b$long"
}

test_compact_answers_with_the_summary_and_follows_the_instructions() {
	start_rpc
	assert_fails '' compact
	fill_session
	assert_data '[true,true]' '[(.summary | contains("heard")), .tokensBefore > 0]' compact '"customInstructions":"--keep names"'
	assert_jq '["compaction_start","compaction_end","response"]' '.[-3:] | map(.type)'
	assert_has requests '--keep names'
	assert_data compactionSummary '.messages[0].role' get_messages
}

test_a_compaction_can_be_aborted_and_a_prompt_during_one_runs_after_it() {
	model=(--llm-cmd '[ ! -e hold ] || { rm hold; echo >started; cat gate; }; jq -c -f model.jq')
	start_rpc
	fill_session
	: >hold
	send compact
	await started
	ask abort
	assert_jq '["compact",false]' '.[-2] | [.command, .success]'
	: >hold
	send compact
	await started
	assert_data '[true,false]' '[.isCompacting, .isStreaming]' get_state
	ask prompt '"message":"meanwhile","streamingBehavior":"followUp"'
	release gate
	await_event agent_settled 3
	assert_data 'heard meanwhile' .text get_last_assistant_text
}

test_new_sessions_stay_in_the_folder_that_was_named() {
	mkdir elsewhere
	start_rpc --session-dir kept -C elsewhere
	ask new_session
	current_session
	assertEquals "$dir/kept" "${session%/*}"
}

test_sessions_are_started_switched_and_reloaded_with_the_choices_kept() {
	start_rpc --session-dir kept
	ask set_model '"provider":"p","modelId":"m"'
	ask set_auto_retry '"enabled":false'
	prompt one
	current_session
	assertEquals "$dir/kept" "${session%/*}"
	assert_data '{"cancelled":false}' . new_session
	assert_data '[]' .messages get_messages
	prompt flaky
	assert_jq p/m '.[-1].model' requests
	assert_lacks out auto_retry_start
	assert_fails model.jq switch_session '"sessionPath":"./model.jq"'
	ask switch_session "\"sessionPath\":\"$session\""
	assert_data '["one","heard one"]' "$texts" get_messages
	end_rpc
	start_rpc --session "$session"
	assert_data '[2,"m"]' '[.messageCount, .model.id]' get_state
}

test_a_fork_ends_before_its_message_and_a_clone_has_everything() {
	start_rpc
	prompt one
	prompt two
	current_session
	ask clone
	prompt three
	assert_data '["one","two","three"]' '.messages | map(.text)' get_fork_messages
	assert_data '{"cancelled":false,"text":"two"}' . fork "\"entryId\":$(jq '.data.messages[1].entryId' response)"
	assert_data '["one","heard one"]' "$texts" get_messages
	assert_fails get_fork_messages fork '"entryId":"nothing"'
	assertEquals 'messages in the first session' 4 "$(pi-ctl -s "$session" messages | wc -l)"
}

test_entries_are_listed_from_a_cursor() {
	start_rpc
	assert_data '{"entries":[],"leafId":null}' . get_entries
	prompt one
	assert_data true '.entries[-1].id == .leafId' get_entries
	local cursor
	cursor=$(jq .data.leafId response)
	prompt two
	assert_data '["two","heard two"]' '.entries | map(.message.content[0].text)' get_entries "\"since\":$cursor"
	assert_fails 'no entry' get_entries '"since":"nothing"'
}

test_a_message_from_before_a_compaction_can_be_forked() {
	start_rpc
	prompt one
	fill_session
	ask compact
	assert_data '["o","a","b"]' '.messages | map(.text[:1])' get_fork_messages
	assert_data a '.text[:1]' fork "\"entryId\":$(jq '.data.messages[1].entryId' response)"
	assert_data '["one","heard one"]' "$texts" get_messages
}

test_the_tree_has_every_branch_and_the_latest_labels() {
	local header='{type: "session", version: 3, id: "s"}'
	jq -nc "$header"', {type: "custom", id: "a", parentId: null},
		{type: "label", id: "b", parentId: "a", targetId: "a", label: "start", timestamp: "t"},
		{type: "label", id: "c", parentId: "a", targetId: "b", label: "gone"},
		{type: "label", id: "d", parentId: null, targetId: "b"}' >s.jsonl
	start_rpc --session ./s.jsonl
	assert_data '[["a","start",["b",null],["c",null]],["d",null]]' \
		'def outline: [.entry.id, .label, (.children[] | outline)]; .tree | map(outline)' get_tree
	assert_jq '["d","t"]' '.[0].data | [.leafId, .tree[0].labelTimestamp]' response
	jq -nc "$header"', (range(1001) | {type: "custom", id: "\(.)", parentId: "\(. - 1)"})' >s.jsonl
	assert_fails 'use get_entries' get_tree
}

test_statistics_say_how_full_the_context_is() {
	configure_models
	start_rpc --model lab/deep --no-session
	assert_data '[{"tokens":0,"contextWindow":9000,"percent":0},null]' '[.contextUsage, .sessionFile]' get_session_stats
	end_rpc
	pi-ctl -s ./s.jsonl append '{"role":"assistant","content":[],"usage":{"input":400,"output":100,"totalTokens":500}}'
	start_rpc --model lab/deep --context-window 2000 --session ./s.jsonl
	assert_data '{"tokens":500,"contextWindow":2000,"percent":25}' .contextUsage get_session_stats
}

test_a_new_session_is_kept_only_if_it_has_a_message() {
	start_rpc --session-dir kept
	ask get_state
	ask new_session
	ask steer '"message":"waiting"'
	current_session
	ask new_session
	ask get_available_models
	end_rpc
	assertEquals "$session $session.d" "$(echo "$dir"/kept/*)"
}

test_no_session_keeps_the_conversation_but_no_file() {
	start_rpc --no-session
	prompt one
	ask clone
	prompt two
	assert_data '[4,false]' '[.messageCount, has("sessionFile")]' get_state
	ask new_session
	end_rpc
	assertEquals 'files left' '' "$(find "$TMPDIR" ~ -name '*.jsonl*' -o -lname '*.jsonl')"
}

. shunit2
