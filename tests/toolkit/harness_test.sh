#!/usr/bin/env bash
# The harness itself.
. "$(dirname "$0")/../support/harness.sh"

test_a_suite_stops_when_its_server_announces_no_port() {
	local server name=test_it # shunit2 would take it for a test of this suite
	for server in 'exit 1' 'echo' 'echo cannot listen'; do
		cat >suite <<-END
			. '$root/tests/support/harness.sh'; . '$root/tests/support/http.sh'
			http-server() { $server; }
			$name() { serve; touch '$dir/went-on'; }
			. shunit2
		END
		run bash suite
		assertNotEquals 0 "$status"
		assert_has out 'the server did not start'
		assertFalse "went on after '$server'" '[ -e went-on ]'
	done
}

. shunit2
