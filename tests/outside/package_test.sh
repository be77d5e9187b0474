#!/usr/bin/env bash
# Installed from the package, the tarball or a clone, with the source gone, the agent works for an
# ordinary user. Each takes a whole build.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/installed.sh"
. "$root/tests/support/make.sh"

install_and_remove() {
	as_user "make -C $1 -s -j$(getconf _NPROCESSORS_ONLN) install PREFIX=~/.local && rm -rf $1"
}

test_installed_from_the_tarball() {
	run_make dist BUILD="$dir"
	assert_status 0
	tar -xzf pi-toolkit-*.tar.gz -C "$home"
	assertEquals 'tracked files that the tarball lacks' '' \
		"$(git -C "$root" ls-files | sort | comm -23 - <(tar -tzf pi-toolkit-*.tar.gz | cut -d / -f 2- | sort))"
	install_and_remove 'pi-toolkit-*'
	assert_main_job_runs
}

test_installed_from_a_clone() {
	git clone -q "file://$root" "$home/clone"
	assertEquals 'the top level' 'Makefile README.md cmd lib man tests' "$(cd "$home/clone" && echo *)"
	install_and_remove clone
	assert_main_job_runs
}

# The package is unpacked, not installed, so the machine stays as it is; see .ci/fresh-debian.
test_unpacked_from_the_package() {
	git clone -q "file://$root" "$home/clone"
	git -C "$home/clone" config user.name 'Test Suite'
	git -C "$home/clone" config user.email suite@example.org
	as_user "make -C clone -s -j$(getconf _NPROCESSORS_ONLN) deb && mv clone/build/*.deb . && rm -rf clone
		dpkg-deb -x ./*.deb tree && mv tree/usr .local"
	local package=("$home"/*.deb)

	assertEquals 'Test Suite <suite@example.org>' "$(dpkg-deb -f "${package[0]}" Maintainer)"
	dpkg-deb -f "${package[0]}" Depends >depends
	for needed in libc6 libcurl libedit libjansson libpcre2-8 libutf8proc ca-certificates; do
		assert_has depends $needed
	done
	assert_lacks depends -dev
	run apt-get --simulate install "${package[0]}"
	assert_status 0
	assertEquals 'owners' root/root "$(dpkg-deb -c "${package[0]}" | cut -d ' ' -f 2 | sort -u)"
	ls "$home"/.local/share/{man/man1/pi-loop.1.gz,zsh/vendor-completions/_pi-loop} >/dev/null ||
		fail 'files are not where Debian looks'
	assert_main_job_runs
}

. shunit2
