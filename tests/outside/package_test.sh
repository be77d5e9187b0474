#!/usr/bin/env bash
# Installed from the package, the tarball or a clone, with the source gone, the agent works for an
# ordinary user. Each takes a whole build.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/make.sh"
. "$root/tests/support/mock_model.sh"

# The user's home is outside $scratch, which only its owner can enter.
before_each() {
	home=$(TMPDIR=/tmp mktemp -d)
	become=()
	[ "$(id -u)" != 0 ] || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	mock_model
}

after_each() {
	rm -rf "$home"
	forget_mock_model
}

# as_user SCRIPT: in that home, with nothing of this checkout on PATH.
as_user() {
	[ ${#become[@]} = 0 ] || chown -R 65534:65534 "$home"
	timeout 600 "${become[@]}" env -i -C "$home" HOME="$home" PATH="$home/.local/bin:/usr/bin:/bin" \
		PI_MODEL="$PI_MODEL" LLAMA_BASE_URL="$LLAMA_BASE_URL" bash -ec "$1" >out 2>err
	status=$?
	assert_status 0
}

assert_main_job_runs() {
	as_user 'test "$(id -u)" != 0
		pi-queue push -q -f -s job "And once more"
		pi-loop -p -s job "Run a command"
		pi-ctl -s job messages >messages'
	assertEquals 'The mock model read: mock-42' "$(cat out)"
	assert_jq 'Run a command,mock-42,And once more,mock-42' \
		'map(select(.role != "assistant").content[0].text | rtrimstr("\n")) | join(",")' "$home/messages"
	as_user 'pi-loop -p --llm-cmd ~/.local/share/pi-toolkit/examples/demo-model Greet'
	assert_has out 'Hello, world'
	assert_guards_hold
}

assert_guards_hold() {
	needs_bubblewrap || return 0
	mkdir "$home/project"
	printf '%s\n' 'deny bash touch denied' 'allow bash' >"$home/project/rules"
	as_user 'echo private >private && cd project
		pi-queue push -q -f -s guarded "$ touch denied"
		pi-queue push -q -f -s guarded "$ cat $HOME/private"
		pi-loop -p -s guarded --gate rules --sandbox "$ touch allowed"
		pi-ctl -s guarded messages >../messages'
	assert_jq '[false,true,true]' 'map(select(.role == "toolResult").isError)' "$home/messages"
	assert_has "$home/messages" "rule 'deny bash touch denied' forbids"
	assert_has out 'private: No such file'
	assertEquals 'allowed rules' "$(cd "$home/project" && echo *)"
}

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
