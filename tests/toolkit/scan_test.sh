#!/usr/bin/env bash
# The in-place JSON scanner, held to jansson.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

test_the_scanner_agrees_with_jansson_on_random_json() {
	run "$build/tests/unit/lib/scan" "${SEED:-1}" 50000
	assert_status 0
}

. shunit2
