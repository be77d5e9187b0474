#!/usr/bin/env bash
# The validator against the JSON Schema Test Suite.
. "$(dirname "$0")/../support/harness.sh"

corpus=${SHARED:-$root/../shared}/corpus/schema

test_every_case_of_drafts_7_and_2020_12_gets_the_right_verdict() {
	[ -d "$corpus" ] || { skip "no $corpus" && return; }
	run "$build/tests/unit/lib/schema_suite" "$corpus"/*/*.json
	assert_status 0
	assertEquals '1504 right, 0 wrong' "$(cat out)"
}

. shunit2
