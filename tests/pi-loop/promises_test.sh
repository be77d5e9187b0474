#!/usr/bin/env bash
# Promises that rest on one line of the loop, the spool, the session or the abort.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

user() {
	printf '{"role":"user","content":"%s"}\n' "$@"
}

queued() {
	pi-queue list -s s.jsonl | jq -r ".message | $TEXT" | xargs
}

before_each() {
	script
}

# The loop

test_a_model_that_can_keep_gets_everything_after_the_transcript_was_replaced() {
	user a b c d >fresh
	cat >llm <<-END
		tee requests | jq -c --unbuffered 'if .messages[0].content[0]?.text? // false then
			$(bash_calls 'pi-ctl messages --replace <fresh') else $(say over) end + {canKeep: true}'
	END
	run pi-loop --llm-cmd 'resident:sh llm' --stop-after-turn "jq '{stop: (.turn == 2)}'" go
	assert_jq '[null,["a","b","c","d"]]' '.[1] | [.keep, (.messages | map(.content))]' requests
}

test_a_follow_up_waits_until_the_results_are_answered() {
	script "$(bash_calls 'pi-queue push -f later; printf result')"
	loop go
	assert_transcript 'user:go assistant: toolResult:result assistant:done user:later assistant:done'
}

test_steering_waits_for_no_reply_when_it_was_queued_before_the_prompt() {
	pi-queue push -q -s s.jsonl early
	loop go
	assert_transcript 'user:go user:early assistant:done'
}

test_the_last_result_alone_cannot_terminate_the_run() {
	local mode
	for mode in parallel sequential; do
		script "$(bash_calls : true)"
		loop --tool-execution $mode --after-tool "jq -c '{terminate: (.args.command == \"true\")}'" go
		assertTrue "$mode" '[ -e request.2 ]'
	done
}

test_no_call_of_a_failed_reply_runs() {
	script "$(bash_calls 'touch ran' | jq -c '{type: "error", error: (.message + {errorMessage: "cut"})}')"
	loop go
	assert_status 1
	assertFalse '[ -e ran ]'
	assert_transcript 'user:go assistant:'
}

test_a_setting_changed_during_a_compaction_applies_to_the_request_after_it() {
	user "$(printf %040000d 0)" | pi-ctl -s s.jsonl append
	script "$(bash_calls true | jq -c '.contextWindow = 10000 | .message.usage.input = 9900')"
	loop --compact-cmd "pi-ctl set system-prompt changed; echo '{\"summary\":\"short\"}'" go
	assert_has request.2 short
	assert_jq changed '.[0].systemPrompt' request.2
}

test_a_failed_run_leaves_the_queues_when_a_hook_failed_it() {
	script "$(bash_calls 'pi-queue push kept')"
	loop --stop-after-turn false go
	assert_status 1
	assertEquals kept "$(queued)"
}

test_the_first_failure_is_the_one_that_is_told() {
	script "$(bash_calls true)"
	loop --stop-after-turn "pi-ctl append '$(user late)'; echo >>s.jsonl; exit 7" go
	assert_status 1
	assert_jq '[true,false]' "$ENDED"' | last.errorMessage | [test("status 7"), test("another program")]'
}

# The spool and the session

# steps COMMAND...: its syncs, and the changes of names in the spool.
steps() {
	traced -e trace=fsync,fdatasync,renameat,renameat2,unlinkat "$@"
	sed -nE 's/.*sync\([0-9]+<[^>]*\/([^/>0-9]*)[0-9]*>.*/sync:\1/p
		s/.*(rename|unlink)at.*\.(steer|append)".*/\1/p' trace | xargs
}

test_a_message_is_synced_in_the_spool_and_leaves_it_only_once_synced_in_the_session() {
	assertEquals 'sync:work sync:s.jsonl.d sync:.draft. rename sync:spool' "$(steps pi-queue push -q -s s.jsonl one)"
	assertEquals 'sync:s.jsonl sync:work unlink' "$(steps pi-loop -s s.jsonl --llm-cmd "$model")"
	assertEquals 'sync:.draft. rename sync:spool sync:s.jsonl sync:work unlink' \
		"$(steps pi-ctl -s s.jsonl append "$(user two)")"
}

test_a_message_that_the_session_has_no_room_for_stays_queued() {
	pi-queue push -q -s s.jsonl "$(printf %09000d 0)"
	limited 8 pi-loop -s s.jsonl --llm-cmd "$model"
	assert_status 1
	assert_has err 'cannot write to the session'
	assertEquals "$(printf %09000d 0)" "$(queued)"
}

test_a_message_stays_queued_when_the_session_cannot_be_synced() {
	pi-queue push -q -s s.jsonl kept
	traced -e trace=fsync -e inject=fsync:error=EIO pi-loop -s s.jsonl --llm-cmd "$model"
	assert_status 1
	assertEquals kept "$(queued)"
	loop
	assertEquals 1 "$(pi-ctl -s s.jsonl messages | grep -c kept)"
}

test_a_known_id_is_skipped_among_new_messages() {
	pi-queue push -q -s s.jsonl old
	cp -r s.jsonl.d/spool unacknowledged
	loop
	cp unacknowledged/* s.jsonl.d/spool
	pi-queue push -q -s s.jsonl new
	loop --steering-mode all
	assert_transcript 'user:old assistant:done user:new assistant:done'
}

test_messages_keep_their_order_when_the_clock_is_set_back() {
	pi-queue push -q -s s.jsonl first
	mv s.jsonl.d/spool/* s.jsonl.d/spool/099999999999999-00000000.steer
	pi-queue push -q -s s.jsonl second
	assertEquals 'first second' "$(queued)"
}

test_the_draft_of_a_killed_push_is_removed_by_the_next() {
	pi-queue push -q -s s.jsonl first
	echo half >s.jsonl.d/spool/.draft.1
	pi-queue push -q -s s.jsonl second
	assertFalse '[ -e s.jsonl.d/spool/.draft.1 ]'
}

test_a_replacement_that_was_partly_applied_goes_on_where_it_stopped() {
	user old | pi-ctl -s s.jsonl append
	user a b | tee change >s.jsonl.d/spool/000000000000001-00000000.replace
	user lost | pi-ctl -s s.jsonl append
	sed -i '/"content":"b"/,$d' s.jsonl
	cp change s.jsonl.d/spool/000000000000001-00000000.replace
	loop
	assert_transcript 'user:a user:b assistant:done'
}

test_a_message_comes_before_a_change_that_was_made_after_it() {
	script "$(bash_calls "pi-queue push older; pi-ctl append '$(user newer)'; printf result")"
	loop go
	assert_transcript 'user:go assistant: toolResult:result user:older user:newer assistant:done'
}

test_neither_an_ack_nor_a_key_reaches_outside_the_spool() {
	pi-queue push -q -s s.jsonl --id a first
	echo mine >victim.steer
	echo '{"type":"ack","ids":["../../victim.steer"]}' | pi-queue serve -s s.jsonl >/dev/null
	ln -s ../../victim.steer s.jsonl.d/keys/62
	echo planted >s.jsonl.d/keys/62.new
	run pi-queue push -s s.jsonl --id b second
	assert_refused 1 'not queued'
	assertEquals mine "$(cat victim.steer)"
}

test_a_torn_last_line_is_ended_once() {
	loop go
	printf '{"type":"mess' >>s.jsonl
	loop again
	assertEquals 'lines that are no entries' '{"type":"mess|' "$(grep -v '}$' s.jsonl | tr '\n' '|')"
}

# Abort

is_stopped() {
	[ -s stage ] && [[ $(ps -o stat= -p "$(<stage)") == T* ]]
}

test_a_stopped_stage_is_woken_to_clean_up() {
	script '!trap "touch cleaned; exit" TERM; echo $$ >stage; kill -STOP $$'
	start_loop go
	eventually 'the stage never stopped' is_stopped
	kill -INT "$pid"
	finish "$pid"
	assertTrue '[ -e cleaned ]'
}

test_a_second_signal_cuts_the_grace_short_and_the_first_gives_the_status() {
	script '!trap "kill -TERM $PI_LOOP_PID; sleep 1.8; touch outstayed" TERM; sleep 600 & kill -INT $PI_LOOP_PID; wait'
	loop go
	assert_status 130
	assertFalse '[ -e outstayed ]'
}

. shunit2
