#!/usr/bin/env bash
# make run, make install, and what make does about missing packages.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/make.sh"
. "$root/tests/support/mock_model.sh"
. "$root/tests/support/screen.sh"

after_each() {
	close_screen
	forget_mock_model
}

test_run_without_a_model_shows_tools_and_steering_and_says_it_is_scripted() {
	run_make run
	assert_status 0
	assertEquals 'stderr' '' "$(cat err)"
	assert_has out 'This is a scripted demo'
	assertEquals 'write bash > edit bash' \
		"$(sed -n 's/^→ \([a-z]*\) .*/\1/p; s/^> Use tabs, not spaces.$/>/p' out | xargs)"
	assert_has out $'+\techo "Hello, $1"'
	assert_has out '│ Hello, world'
	assert_has out 'ANTHROPIC_API_KEY'
	assertEquals 'files left behind' '' "$(find "$TMPDIR" "$HOME" -type f)"
	assertFalse 'the demo wrote in the checkout' "[ -e '$root/greet.sh' ]"
}

test_run_plays_the_demo_on_a_terminal() {
	open_screen 100 "make -s -C '$root' --assume-old=all BUILD='$build' run"
	see_exit 0
	see 'Done: greet.sh prints Hello, world.'
}

test_run_uses_the_model_in_PI_MODEL() {
	mock_model
	run_make run
	assert_status 0
	assert_has out 'Running llama.cpp/mock'
	assert_has out 'The mock model read: mock-42'
	assert_lacks out scripted
}

test_run_uses_a_provider_that_has_a_key() {
	mock_model
	PI_MODEL='' GROQ_API_KEY=key-for-the-mock GROQ_BASE_URL=$url/v1 run_make run PROMPT=hello
	assert_status 0
	assert_has out 'Running groq/'
	assertEquals 'Bearer key-for-the-mock' "$(request_header 1 Authorization)"
}

test_run_reports_a_model_that_cannot_be_used_rather_than_play_the_script() {
	PI_MODEL=anthropic/some-model run_make run
	assert_status 2
	assertEquals 'stdout' '' "$(cat out)"
	assert_has err ANTHROPIC_API_KEY
}

test_run_fails_when_the_provider_does() {
	mock_model
	respond 1 401 <<<'{"error":{"message":"no such account"}}'
	run_make run
	assert_status 2
	assert_has out 'no such account'
}

prompt_sent() {
	jq -j '.messages[-1].content | if type == "array" then .[0].text else . end' \
		"$served/body.$(($(request_count) - 1))"
}

test_the_prompt_reaches_the_model_as_typed() {
	mock_model
	for prompt in "\$(shell touch $dir/made) \${PATH} \$\$ \$(error no) \$(" \
		"'; touch $dir/made; \" \`touch $dir/made\` * \\n # % é \\" \
		$'two\n\tlines' --help @Makefile 'a=b; c:=d'; do
		run_make run "PROMPT=$prompt"
		assert_status 0
		assertEquals "$prompt" "$(prompt_sent)"
	done
	assertFalse 'the prompt was run' '[ -e made ]'
}

test_the_prompt_of_the_users_shell_is_not_sent() {
	mock_model
	PROMPT='%n@%m $(error no)' run_make run
	assert_status 0
	assertContains "$(prompt_sent)" 'Look at this project'
}

test_install_stages_everything_readable_by_all_and_uninstall_takes_just_that_away() {
	local usr="$dir/a stage/opt/pi"
	mkdir -p "$usr/bin" && touch "$usr/bin/other"
	(umask 077 && run_make install DESTDIR="$dir/a stage" PREFIX=/opt/pi && exit "$status")
	assertEquals "install: $(cat err)" 0 $?
	for program in "${programs[@]}"; do
		cmp "$build/bin/$program" "$usr/bin/$program" || fail "$program"
		ls "$usr"/share/{"man/man1/$program.1","bash-completion/completions/$program"} \
			"$usr"/share/{"zsh/site-functions/_$program","fish/vendor_completions.d/$program.fish"} \
			>/dev/null || fail "files of $program"
	done
	assertEquals "$(cd "$root/man" && ls -- *.[1-9])" "$(find "$usr/share/man" -type f -printf '%f\n' | sort)"
	diff -r "$examples" "$usr/share/pi-toolkit/examples" || fail 'the examples differ'
	assertTrue 'examples can be run' "[ -x '$usr/share/pi-toolkit/examples/demo-model' ]"
	assertEquals 'modes' '' "$(find "$usr/share" "$usr"/bin/pi-* ! -perm 644 ! -perm 755)"

	run_make uninstall DESTDIR="$dir/a stage" PREFIX=/opt/pi
	assert_status 0
	assertEquals "$usr/bin/other" "$(find "$usr" -type f -o -name pi-toolkit)"
}

test_an_installed_loop_finds_its_stages_without_PATH() {
	# shellcheck disable=SC2088 # as sh and zsh pass it on
	run_make install PREFIX='~/.local'
	mock_model
	run env PATH=/usr/bin:/bin "$HOME/.local/bin/pi-loop" -p hello
	assert_status 0
	assertEquals 'The mock model read: mock-42' "$(cat out)"
}

test_a_failed_install_names_the_way_out() {
	touch file
	run_make install PREFIX="$dir/file"
	assert_status 2
	assert_has err 'make install PREFIX=~/.local'
}

test_the_programs_are_hardened() {
	for program in "${programs[@]}"; do
		readelf -W --program-headers --dynamic --dyn-syms "$build/bin/$program" >"$program"
		local marks=('FLAGS_1.* PIE' BIND_NOW GNU_RELRO 'GNU_STACK.* RW ')
		# Other flags, a sanitizer's for one, may do without these two.
		[ "${HARDENING+set}${CFLAGS+set}" ] || marks+=(__stack_chk_fail '__[a-z]*_chk@')
		for mark in "${marks[@]}"; do
			grep -q "$mark" "$program" || fail "$program lacks $mark"
		done
	done
	assertEquals 'pi-llm pi-mcp' "$(grep -l 'NEEDED.*libcurl' pi-* | xargs)"
}

# A machine that lacks jansson until its apt-get, which only keeps a log, is asked to install.
# usage: lack_jansson USER_ID
lack_jansson() {
	mkdir fake
	printf '#!/bin/sh\necho %s\n' "$1" >fake/id
	printf '#!/bin/sh\necho sudo >>"%s/log"; exec "$@"\n' "$dir" >fake/sudo
	printf '#!/bin/sh\necho "apt-get $*" >>"%s/log"\n' "$dir" >fake/apt-get
	printf '#!/bin/sh\n[ "$2" != jansson ] || grep -qs libjansson-dev "%s/log"\n' "$dir" >fake/pkg-config
	chmod +x fake/*
}

make_there() {
	PKG_CONFIG=pkg-config PATH=$dir/fake:$PATH run make -s -C "$root" BUILD="$dir/build" "$@"
}

test_plain_make_names_what_is_missing_and_installs_nothing() {
	lack_jansson 1000
	make_there -j4
	assert_status 2
	assert_has err 'sudo apt-get install libjansson-dev'
	assertEquals 'err fake out' "$(echo *)"
}

test_run_and_test_say_what_they_install_and_use_sudo_unless_root() {
	lack_jansson 1000
	make_there --assume-old=run packages run
	assert_has out 'Installing missing packages with sudo: libjansson-dev'
	assertEquals 'sudo apt-get sudo apt-get' "$(cut -d ' ' -f 1 log | xargs)"

	rm -r fake log
	lack_jansson 0
	make_there --assume-old=test packages test
	assertEquals 'Installing missing packages: libjansson-dev' "$(head -n 1 out)"
	assertEquals 'apt-get apt-get' "$(cut -d ' ' -f 1 log | xargs)"

	rm log
	echo libjansson-dev >log
	make_there --assume-old=test packages test
	assertEquals 'with nothing missing' libjansson-dev "$(cat log)"
}

test_a_failed_installation_of_packages_stops_the_build() {
	lack_jansson 0
	printf '#!/bin/sh\nexit 100\n' >fake/apt-get
	make_there run
	assert_status 2
	assert_has err 'try it by hand: apt-get install libjansson-dev'
	assertFalse 'something was built' '[ -e build ]'
}

. shunit2
