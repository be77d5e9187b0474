#!/usr/bin/env bash
# Undo destroys nothing, over random projects, runs, edits by others, kills and a full disk.
# SEED chooses the first sequence, and ROUNDS how many there are.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/undo.sh"

# The agent works on these names. The user and the other session make files named mine-*, and
# sometimes edit one of the agent's. `data` and `lib/cache` are ignored folders; `huge` is not kept.
names=(a b .env x.db binary link huge empty src src/c src/deep src/deep/d data lib lib/e new new/f 'odd name')

# Sets $picked. A subshell would lose the seed.
pick() {
	shift $((RANDOM % $#))
	picked=$1
}

make_project() {
	rm -rf p s.jsonl* other.jsonl*
	mkdir -p p/src/deep p/empty p/data p/lib/cache
	for name in a b .env x.db src/c src/deep/d data/rows lib/e lib/cache/x; do
		((RANDOM % 6 == 0)) || echo "$name $RANDOM" >"p/$name"
	done
	printf '\0\377%s' "$RANDOM" >p/binary
	ln -s a p/link
	((RANDOM % 2)) || chmod 700 p/src
	git init -q p/lib && echo cache >p/lib/.git/info/exclude
	printf '%s\n' .env '*.db' data/ huge /lib/ >p/.gitignore
	git init -q p && git -C p add -A && git -C p commit -qm all
	sed -i /lib/d p/.gitignore
	((RANDOM % 2)) || truncate -s 5M p/huge
	echo "untracked $RANDOM" >'p/odd name'
}

# Sets $reply.
choose_call() {
	local one two
	pick "${names[@]}" && one=$picked
	pick "${names[@]}" && two=$picked
	pick write write "echo $RANDOM >>'$one'" "seq $RANDOM >'$one'" "rm -rf '$one'" "mv -T '$one' '$two'" \
		"mv '$one' '$one.old'" "mkdir -p '$one'" "test -L '$one' || chmod 750 '$one'" "ln -sfn '$two' link" \
		"git add '$one'" 'git commit -qam work' "git checkout -qb b$RANDOM" 'git reset -q HEAD~'
	if [ "$picked" = write ]; then
		reply=$(writes "$one" "written $RANDOM")
	else
		reply=$(bash_calls "$picked")
	fi
}

run_agent() {
	local replies=() count
	for ((count = RANDOM % 4; count >= 0; count--)); do
		choose_call
		# The user saves a file while the model thinks.
		((RANDOM % 3)) || reply="!echo $RANDOM >mine-$count; cat <<'END'"$'\n'"$reply"$'\nEND'
		replies+=("$reply")
	done
	play "${replies[@]}"
	story+=$(jq -r '.. | .arguments? // empty | tojson' <(grep -h '^{' reply.*))$'\n'
}

others_edit() {
	pick nobody nobody user conflict session
	story+="then: $picked"$'\n'
	case $picked in
	user) echo "$RANDOM" >p/mine-later ;;
	conflict) pick a b .env && [ -f "p/$picked" ] && [ ! -L "p/$picked" ] && echo mine >>"p/$picked" && theirs=$picked ;;
	session) session=$dir/other.jsonl play "$(writes mine-other "$RANDOM")" ;;
	esac
}

# One line for each path. What lies in a folder that is ignored, under any name, is left out.
facts() {
	(cd p && find . -mindepth 1 -name .git -prune -printf '%P repository\n' -o -printf '%P %y %m %l\n' \
		-type f -exec cksum {} + | sed -E 's,^([0-9]+) [0-9]+ \./(.*),\2 \1,' | sort)
}

# The agent's part of those facts.
ours() {
	grep -vE "^(mine-|${theirs:-mine-} |data[/ ]|lib/cache/)" "$1"
}

versions() {
	find p -name .git -prune -o -type f -exec git hash-object --no-filters {} + | sort -u
}

assert_no_version_lost() {
	{ versions && pi-checkpoint -s s.jsonl saved | jq -r .id; } | sort -u >kept
	assertEquals "versions lost by $1 in: $story" '' "$(comm -23 versions.before kept)"
}

# attempt undo|redo: perhaps killed or short of room at first, and then repeated.
attempt() {
	versions >versions.before
	pick none none kill full
	story+="$1 with fault: $picked"$'\n'
	status=137
	case $picked in
	kill)
		pick renameat unlinkat mkdirat fsync
		ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 run strace -qq -o /dev/null \
			-e "inject=$picked:signal=KILL:when=$((RANDOM % 4 + 1))" pi-checkpoint -s s.jsonl "$1"
		;;
	full) limited 20 pi-ctl -s s.jsonl "$1" ;;
	esac 2>/dev/null
	assert_no_version_lost "a failed $1"
	if [ "$(wc -l <s.jsonl)" = "$lines" ]; then
		run pi-ctl -s s.jsonl "$1"
	elif ((status == 137)); then
		: >err # killed after its last step
	fi
	assert_no_version_lost "$1"
}

# Each path that differs is named, or lies in a folder that is.
assert_differences_named() {
	local path
	while read -r path; do
		[ "$path" != odd ] || continue
		while [[ $path == */* ]] && ! grep -qF -- "$path" err; do
			path=${path%/*}
		done
		grep -qF -- "$path" err || fail "$path is neither restored nor named in: $story$(cat err)"
	done < <(comm -3 <(ours facts.start) <(ours facts.undone) | awk '{ print $1 }' | sort -u)
}

one_sequence() {
	local theirs='' git_before lines
	story="SEED=$1"$'\n'
	RANDOM=$1
	make_project
	facts >facts.start && git_before=$(git_picture p)
	run_agent
	others_edit
	facts >facts.done && lines=$(wc -l <s.jsonl)
	attempt undo
	facts >facts.undone
	assertEquals "files of others in: $story" "$(grep -E "^(mine-|${theirs:-mine-} )" facts.done)" \
		"$(grep -E "^(mine-|${theirs:-mine-} )" facts.undone)"
	if grep -q 'nothing was changed' err; then
		assertNotEquals "a refusal with no edit in: $story$(cat err)" '' "$theirs"
		assertEquals "a refusal in: $story" "$(cat facts.done)" "$(cat facts.undone)"
	elif ((status == 0)) && ! grep -q 'not looked into' err; then
		assertEquals "undo in: $story" '' "$(diff <(ours facts.start) <(ours facts.undone))"
		assertEquals "git in: $story" "$git_before" "$(git_picture p)"
		lines=$(wc -l <s.jsonl)
		attempt redo
		assertEquals "redo in: $story$(cat err)" '' "$(facts | diff facts.done -)"
		undone=$((undone + 1))
	elif ((status != 137)); then
		assert_differences_named
	fi
}

test_undo_destroys_nothing() {
	local first=${SEED:-1} seed story undone=0
	for ((seed = first; seed < first + ${ROUNDS:-12}; seed++)); do
		one_sequence "$seed"
	done
	((undone || ${ROUNDS:-12} < 12)) || fail 'no sequence was undone whole'
}

. shunit2
