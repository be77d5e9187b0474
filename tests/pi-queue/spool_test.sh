#!/usr/bin/env bash
# The spool and the session: a message is in one of them, once, whatever fails.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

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

. shunit2
