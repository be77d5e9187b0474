#!/usr/bin/env bash
# The static tarball in a root that has only busybox: no libraries, bash, locale or terminfo.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mock_model.sh"

before_each() {
	mock_model --tls
	mkdir -p bare/{bin,etc/ssl/certs,tmp,home,'any where'}
	cp "$(command -v busybox)" bare/bin
	for name in $(busybox --list); do ln -s busybox "bare/bin/$name" 2>/dev/null; done
	tar -xzf "${STATIC:?}"/pi-toolkit-*.tar.gz -C 'bare/any where' --strip-components=1
	echo '127.0.0.1 model.test' >bare/etc/hosts
	cp model/ca.pem bare/etc/ssl/certs/ca-certificates.crt
	inside=(bwrap --bind "$dir/bare" / --dev /dev --proc /proc --unshare-pid --as-pid-1 --die-with-parent
		--clearenv --chdir /home --setenv HOME /home --setenv PATH '/any where/bin:/bin'
		--setenv PI_MODEL "$PI_MODEL" --setenv LLAMA_BASE_URL "https://model.test:$port/v1")
}

after_each() {
	forget_mock_model
}

test_the_main_job_runs_as_process_1_over_tls() {
	run "${inside[@]}" pi-queue push -q -f -s job 'And once more'
	run "${inside[@]}" sh -c 'test $$ = 1 && exec pi-loop -p -s job "Run a command"'
	assert_status 0
	assertEquals 'The mock model read: mock-42' "$(cat out err)"
	run "${inside[@]}" pi-ctl -s job messages
	assert_jq 'Run a command,mock-42,And once more,mock-42' \
		'map(select(.role != "assistant").content[0].text | rtrimstr("\n")) | join(",")'
}

test_certificates_are_checked_against_the_roots_wherever_the_system_keeps_them() {
	mkdir -p bare/etc/pki/tls/certs
	mv bare/etc/ssl/certs/ca-certificates.crt bare/etc/pki/tls/certs/ca-bundle.crt
	run "${inside[@]}" pi-loop -p Run
	assert_status 0
	echo '127.0.0.1 wrong.test' >>bare/etc/hosts
	run "${inside[@]}" --setenv LLAMA_BASE_URL "https://wrong.test:$port/v1" pi-loop -p Run
	assert_status 1
	assert_has err wrong.test
	served=$dir/other && mkdir other && make_certificates
	cp other/ca.pem bare/etc/pki/tls/certs/ca-bundle.crt
	run "${inside[@]}" pi-loop -p Run
	assert_status 1
	assert_has err certificate
}

test_every_program_starts_and_each_library_has_its_licence() {
	run "${inside[@]}" sh -ec 'for program in /any\ where/bin/*; do "$program" --version; done'
	assertEquals "$(ls "$root/cmd")" "$(cut -d ' ' -f 1 out)"
	for name in catalog musl jansson openssl curl nghttp2 zlib pcre2 utf8proc libedit ncurses libyaml md4c libstb; do
		assert_has "bare/any where/share/pi-toolkit/licences/$name/copyright" Copyright
	done
}

screen_has() {
	tmux -S "$dir/tmux" capture-pane -p | grep -qF "$1"
}

test_the_chat_edits_and_shows_text_beyond_ascii() {
	tmux -u -S "$dir/tmux" -f /dev/null new -d -x 80 -y 24 "${inside[@]}" --setenv TERM xterm-256color \
		pi-chat --tools ''
	eventually 'there is no prompt' screen_has mock
	tmux -S "$dir/tmux" send-keys 'héllo 日本語' BSpace Left é
	eventually 'the line is garbled' screen_has 'héllo 日é本'
	tmux -S "$dir/tmux" send-keys Enter
	eventually 'the answer is garbled' screen_has 'The mock model read: héllo 日é本'
	tmux -S "$dir/tmux" kill-server
}

. shunit2
