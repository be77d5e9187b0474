#!/usr/bin/env bash
# Unpacked from the static tarball, the agent works for an ordinary user, with its guards.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/installed.sh"

test_unpacked_from_the_static_tarball() {
	mkdir "$home/.local"
	tar -xzf "${STATIC:?}"/pi-toolkit-*.tar.gz -C "$home/.local" --strip-components=1
	assert_main_job_runs
}

. shunit2
