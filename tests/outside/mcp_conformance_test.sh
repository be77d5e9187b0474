#!/usr/bin/env bash
# pi-mcp in every client scenario of the official MCP conformance suite.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/outside/npm.sh"

npm_install mcp-conformance @modelcontextprotocol/conformance@0.1.16
if [ "$(node -p 'parseInt(process.versions.node)')" -lt 22 ]; then
	[ -x "$cache/node22/bin/node" ] ||
		micromamba create -qy -p "$cache/node22" -c conda-forge nodejs=22 || exit
	PATH=$cache/node22/bin:$PATH
fi

conformance() {
	timeout 150 node --require "$root/tests/outside/loopback.cjs" "$modules/.bin/conformance" client \
		--command "$root/tests/outside/mcp-user" --timeout 120000 "$@" >out 2>err
	status=$?
}

test_every_untimed_scenario_passes_without_a_warning() {
	conformance --suite all
	assertEquals 'scenarios that failed' '' "$(grep '^✗' out | grep -v sse-retry)"
	assertEquals 'scenarios that passed' 25 "$(grep '^✓' out | grep -cv sse-retry)"
}

# It allows 200 ms of lateness, so it runs alone, and a busy machine gets more tries.
test_the_timed_scenario_passes() {
	for _ in 1 2 3 4; do
		conformance --scenario sse-retry
		[ "$status" != 0 ] || break
	done
	assert_status 0
	assert_has err 'Passed: 3/3, 0 failed, 0 warnings'
}

. shunit2
