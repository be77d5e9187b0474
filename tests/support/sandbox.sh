# shellcheck shell=bash
# For the suites of pi-sandbox. $KIND chooses bubblewrap (the default) or landlock, and $AS_USER
# another user's id.
# shellcheck disable=SC2154,SC2034 # the variables are shared with harness.sh and the suites

# A place like most containers, where no user namespace can be made.
container=(bwrap --dev-bind / / --unshare-user --disable-userns)

# Sets $as, the words that run a command as that user in that place, and $sandbox.
choose_sandbox() {
	local program=pi-sandbox
	as=()
	if [ -n "${AS_USER-}" ]; then
		chmod a+x "$SHUNIT_TMPDIR" "$SHUNIT_TMPDIR/.." "$scratch"
		mkdir -p "$scratch/bin" && cp "$build"/bin/pi-{sandbox,ctl,queue} "$scratch/bin"
		as=(setpriv --reuid="$AS_USER" --regid="$AS_USER" --clear-groups)
		program=$scratch/bin/pi-sandbox
	fi
	sandbox=("${as[@]}" "$program")
	[ "${KIND-}" != landlock ] || sandbox=("${as[@]}" "${container[@]}" "$program" --allow landlock)
}

# A suite that needs more defines its own.
before_each() {
	choose_sandbox
}

hand_over() {
	[ -z "${AS_USER-}" ] || chown -hR "$AS_USER:$AS_USER" "$scratch"
}

needs_landlock() {
	local why
	needs_bubblewrap || return 1
	why=$(cd "$dir" && "${container[@]}" pi-sandbox --allow landlock --check 2>&1) && return
	case $why in
	*'too old'* | bwrap:*) ! skip "$why" ;;
	*) fail "$why" && return 1 ;;
	esac
}

# inside [OPTION...] SCRIPT
inside() {
	hand_over
	run "${sandbox[@]}" "${@:1:$#-1}" bash -c "${*: -1}"
}

# assert_fails_inside [OPTION...] -- SCRIPT...: in one sandbox, which must itself work.
assert_fails_inside() {
	local options=()
	while [ "$1" != -- ]; do options+=("$1") && shift; done
	inside "${options[@]}" "for try in ${*@Q}; do ! bash -c \"\$try\" &>/dev/null || echo \"\$try\"; done"
	assert_status 0
	assertEquals 'what worked' '' "$(cat out)"
}

# assert_same [OPTION...] SCRIPT: it succeeds, and prints the same, outside and then inside.
assert_same() {
	local expected actual
	hand_over
	expected=$(timeout 300 "${as[@]}" bash -ec "${*: -1}" 2>&1) || fail "outside: $expected"
	actual=$(timeout 300 "${sandbox[@]}" "${@:1:$#-1}" bash -ec "${*: -1}" 2>&1) || fail "inside: $actual"
	assertEquals "in ${PWD#"$scratch"/}: ${*: -1}" "$expected" "$actual"
}

# repeat_as VARIABLE=VALUE...: runs this suite again with those settings.
repeat_as() {
	[ -z "${AS_USER-}${KIND-}" ] || return 0
	if [[ $* == *AS_USER=* ]]; then
		[ "$(id -u)" = 0 ] || return 0
		setpriv --reuid=65534 --regid=65534 --clear-groups bwrap --unshare-all --ro-bind / / --proc /proc true ||
			{ skip 'bubblewrap works only for root' && return; }
	fi
	env "$@" TMPDIR=/tmp bash "$SHUNIT_PARENT" >out 2>&1 || fail "$(grep -B1 -E '^(ASSERT|shunit2)' out || cat out)"
}

name_the_user() {
	printf '[user]\n\tname = Test User\n\temail = test@example.org\n' >"$HOME/.gitconfig"
}

# make_layouts: from the files in ./seed, makes the folders that $layouts names.
make_layouts() {
	name_the_user
	mkdir -p plain mono/part super && cp -a seed/. plain && cp -a seed/. mono/part && echo top >mono/README
	for layout in plain mono super; do
		git init -q $layout && git -C $layout add -A && git -C $layout commit -q --allow-empty -m first
	done
	git -C plain worktree add -q ../linked
	git -C super -c protocol.file.allow=always submodule -q add ../plain module
	layouts=(plain mono/part linked super/module)
}

# Commits a change, and prints who did and what it holds.
COMMIT='echo $RANDOM$$ >>notes; git add -A .; git commit -qm change; git log -1 --format="%an %ae" --name-only; git status -s .'
