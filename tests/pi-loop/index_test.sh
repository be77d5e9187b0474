#!/usr/bin/env bash
# FILE.d/index spares a run the compacted part of a session, and changes nothing else.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/http.sh
. "$root/tests/support/http.sh"

# All that a run needs from before the compaction comes ahead of 2 MB of text.
before_each() {
	script "$(say first | jq -c '.message.usage.cost.total = 0.75')"
	pi-queue push -q -s s.jsonl --id once early
	cp -r s.jsonl.d/spool delivered
	loop
	cat >>s.jsonl <<-END
		{"type":"thinking_level_change","id":"t","thinkingLevel":"high"}
		{"type":"session_info","id":"n","name":"named"}
		{"type":"model_change","id":"m","provider":"some","modelId":"model"}
		damaged
		{"type":"message","id":"big","message":{"role":"user","content":"$(printf %02000000d 0)"}}
		{"type":"message","id":"kept","message":{"role":"user","content":"kept"}}
		{"type":"message","id":"aside","parentId":"big","message":{"role":"user","content":"aside"}}
		{"type":"message","id":"reply","parentId":"kept","message":{"role":"assistant","content":"ok"}}
		{"type":"compaction","id":"c","summary":"short","firstKeptEntryId":"kept"}
	END
	script
	loop
	assertTrue 'an index was saved' '[ -s s.jsonl.d/index ]'
}

bytes_read() {
	traced -P s.jsonl -e trace=read pi-loop -s s.jsonl --llm-cmd "$model" "$@"
	awk '{ sum += $NF } END { print sum + 0 }' trace
}

test_a_run_skips_what_was_compacted_and_so_does_the_next() {
	local prompt
	for prompt in one two; do
		assertTrue $prompt "(($(bytes_read $prompt) < 500000))"
	done
	assert_transcript 'compactionSummary:short user:kept assistant:ok user:one assistant:done user:two assistant:done' 2>err
}

# What pi-ctl reads and prints, asked by a tool of a run that has just changed the session.
ask_during_a_run() {
	cat >ask <<-'END'
		for command in stats pending messages 'list --here --json'; do
			ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -f -o trace -P "$PI_SESSION_FILE" -e trace=read pi-ctl $command >>said 2>&1
			awk '{ sum += $NF } END { print sum + 0 }' trace >>sizes
		done
		cp "$PI_SESSION_FILE" whole.jsonl
	END
	script "$(bash_calls 'sh ask' | jq -c '.message.usage.cost.total = 0.5')"
	loop go
	assertTrue "bytes read: $(<sizes)" "(($(sort -n sizes | tail -n 1) < 500000))"
	assertEquals "$(pi-ctl -s whole.jsonl stats 2>&1 | grep -o '"tokens.*')" "$(grep -o '"tokens.*' said)"
	assert_has said '"cost":1.25'
	assert_has said '"title":"named"'
}

test_readers_skip_the_compacted_part_during_a_run() {
	ask_during_a_run
}

test_they_do_so_in_the_first_run_after_the_index_was_lost() {
	rm s.jsonl.d/index
	ask_during_a_run
}

test_an_older_index_is_not_trusted_during_a_run() {
	cp s.jsonl.d/index older
	sh -c "$change_the_cost" 2>err
	script "$(bash_calls 'cp older s.jsonl.d/index; pi-ctl stats >said')"
	loop go
	assert_jq 9.75 '.[0].cost' said
}

# Everything that a run shows of the session, without the times.
observe() {
	cp delivered/* "$1.d/spool"
	script "$(bash_calls 'pi-ctl state | jq -c "[.cost, .sessionName]"')"
	run pi-loop -s "$1" --llm-cmd "$model" go
	jq -c 'del(.. | .timestamp?, .durationMs?, .sessionId?)' request.2
	sed "s/$1//" err
}

test_a_run_with_the_index_is_the_run_without() {
	cp s.jsonl whole.jsonl && mkdir -p whole.jsonl.d/spool
	observe s.jsonl >with
	assertEquals "$(observe whole.jsonl)" "$(<with)"
	for fact in 0.75 named '"high"' 'skipped 1 damaged'; do
		assert_has with "$fact"
	done
	assert_lacks with early
	assert_lacks with aside
}

test_a_message_that_was_delivered_long_ago_stays_known_from_run_to_run() {
	loop one
	cp s.jsonl.d/index before
	cp delivered/* s.jsonl.d/spool
	loop two
	assert_transcript 'compactionSummary:short user:kept assistant:ok user:one assistant:done user:two assistant:done' 2>err
	assertEquals 'the ids' "$(sed 1d before)" "$(sed 1d s.jsonl.d/index)"
}

test_what_was_spent_before_the_compaction_still_counts() {
	loop --max-cost 0.75 go
	assert_status 3
}

test_the_model_from_before_the_compaction_is_the_default() {
	serve
	respond any 200 < <(sse '{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}')
	mkdir -p ~/.pi/agent
	jq -n --arg url "$url" '{providers: {some: {baseUrl: $url, api: "openai-completions", apiKey: "none",
		models: [{id: "first"}, {id: "model"}]}}}' >~/.pi/agent/models.json
	run pi-loop -s s.jsonl go
	assert_jq model "$ENDED | last.model"
}

test_a_branch_to_a_skipped_entry_is_followed() {
	echo '{"type":"custom","id":"back","parentId":"t"}' >>s.jsonl
	loop go
	assert_jq '["early","first","go"]' ".[0].messages | map($TEXT)" request.1
}

change_the_cost='printf 9 | dd of=s.jsonl bs=1 conv=notrunc seek=$(grep -ob "0\.75" s.jsonl | cut -d : -f 1)'

test_a_change_that_keeps_the_size_and_the_time_is_noticed() {
	touch -r s.jsonl before
	sh -c "$change_the_cost" 2>err
	touch -r before s.jsonl
	loop --max-cost 5 go
	assert_status 3
}

test_such_a_change_during_a_run_is_noticed_by_the_next() {
	script "!sleep 0.02; $change_the_cost; echo '$(say changed)'" # file times move in ticks
	loop go
	loop --max-cost 5 go
	assert_status 3
}

test_a_damaged_index_is_ignored_and_replaced() {
	truncate -s -5 s.jsonl.d/index
	assertTrue "(($(bytes_read) > 2000000))"
	truncate -s 50 s.jsonl.d/index
	assertTrue "(($(bytes_read one) > 2000000))"
	assertTrue "(($(bytes_read two) < 500000))"
	assert_transcript 'compactionSummary:short user:kept assistant:ok user:one assistant:done user:two assistant:done' 2>err
}

test_entries_without_ids_keep_their_places() {
	echo '{"type":"message","message":{"role":"user","content":"bare"}}' >>s.jsonl
	loop --max-cost 0.1
	assertTrue "(($(bytes_read) > 2000000))"
}

test_a_compaction_in_the_run_that_made_the_session_is_indexed() {
	printf %0300000d 0 >long
	script "$(bash_calls true | jq -c '.contextWindow = 10000 | .message.usage.input = 9900')"
	run pi-loop -s new.jsonl --llm-cmd "$model" --compact-cmd "echo '{\"summary\":\"short\"}'" <long
	assertTrue '[ -s new.jsonl.d/index ]'
}

. shunit2
