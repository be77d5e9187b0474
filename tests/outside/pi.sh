# shellcheck shell=bash
# Sourced after harness.sh by suites that run pi itself, which is then in $package.

SHARED=${SHARED:-$root/../shared}
if [ ! -d "$SHARED" ]; then
	printf 'test_needs_the_shared_folder\nSKIP: no %s\nRan 0 tests.\n' "$SHARED"
	exit 0
fi
# The race installs pi, and a Node.js that is new enough for it.
peers=${XDG_CACHE_HOME:-$HOME/.cache}/pi-race
package=$peers/node_modules/@earendil-works/pi-coding-agent
[ -d "$package" ] || "$SHARED/race/race" --setup || exit
PATH=$peers/node/bin:$PATH
