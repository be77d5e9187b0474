# shellcheck shell=bash
# Sourced right after harness.sh by suites that drive programs from npm.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pi-toolkit-test
SHARED=${SHARED:-$root/../shared}

# npm_install FOLDER PACKAGE@VERSION...: once, and sets $modules. Call it outside any test, where
# HOME is still the user's. Without the shared folder, it skips the whole suite.
npm_install() {
	local folder=$cache/$1
	shift
	# shellcheck disable=SC2034 # for the suites
	modules=$folder/node_modules
	if [ ! -d "$SHARED" ]; then
		printf 'test_needs_the_shared_folder\nSKIP: no %s\nRan 0 tests.\n' "$SHARED"
		exit 0
	fi
	[ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
	mkdir -p "$folder"
	npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund "$@" || exit
	echo "$*" >"$folder/installed"
}
