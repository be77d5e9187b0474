#!/usr/bin/env bash
# pi-llm against recordings of real providers.
. "$(dirname "$0")/../support/harness.sh"

check=${SHARED:-$root/../shared}/corpus/check-streams

test_every_recording_gives_its_message_whole_in_pieces_and_with_crlf() {
	[ -x "$check" ] || { skip "no $check" && return; }
	assertEquals '240 passed, 0 failed' "$("$check" --bin "$build/bin" 2>&1)"
}

. shunit2
