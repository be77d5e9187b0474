# shellcheck shell=bash
# For suites that install the programs in ~/.local of an ordinary user, and run the main job there.
# shellcheck disable=SC2154,SC2034,SC2016 # harness.sh sets $root and reads $status; as_user expands
. "$root/tests/support/http.sh"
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
	assert_check_decides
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

# The first check fails once, and passes only where the user's files are hidden: in the sandbox.
# The second never passes.
assert_check_decides() {
	needs_bubblewrap || return 0
	as_user 'cd project
		pi-loop -p -s checked --gate rules --sandbox "$ touch begun" \
			--until "! rm begun && test ! -e $HOME/private"
		pi-ctl -s checked messages >../messages
		pi-loop -p --gate rules --sandbox --max-turns 4 --until false go || echo "exit $?"'
	assert_jq 'user,user' 'map(.role | select(. == "user")) | join(",")' "$home/messages"
	assert_has out 'exit 3'
}
