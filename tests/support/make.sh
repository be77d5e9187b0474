# shellcheck shell=bash
# For suites that drive the Makefile.
# shellcheck disable=SC2154 # harness.sh sets $root and $build

# run_make ARGUMENT...: as `run`. It takes the programs as they are, since other suites use them.
run_make() {
	run make -s -C "$root" --assume-old=all BUILD="$build" "$@"
}

# shellcheck disable=SC2034 # for the suites
mapfile -t programs < <(ls "$root/cmd")
