# shellcheck shell=bash
# For the suites of --checkpoint. The project is the folder p.
# shellcheck disable=SC2154 # the variables are shared with harness.sh and the suites

before_each() {
	mkdir p
	echo one >p/a
	echo two >p/b
	session=$dir/s.jsonl
	git config --global user.name a
	git config --global user.email a@example.org
	git config --global init.defaultBranch main
}

# play REPLY...: a run in p, or in $place, with these replies.
play() {
	script "$@"
	run pi-loop -C "${place:-p}" -s "$session" --llm-cmd "$model" --checkpoint "${prompt:-go}"
	assert_status 0
}

# agent COMMAND [PROMPT]: a run whose one call is COMMAND.
agent() {
	prompt=${2-} play "$(bash_calls "$1")"
}

# writes PATH TEXT: a reply that calls write.
writes() {
	calls write "$(jq -nc --arg path "$1" --arg content "$2" '$ARGS.named')"
}

# ctl COMMAND [STATUS]
ctl() {
	# shellcheck disable=SC2086 # COMMAND may have options
	run pi-ctl -s "$session" $1
	assert_status "${2:-0}"
}

# Only Linux gives a file's time of birth and its extended attributes.
needs_linux_calls() {
	[[ ${CPPFLAGS-} != *PI_POSIX* ]] && [ "$(stat -c %W .)" != 0 ] || ! skip 'files have no time of birth here'
}

# Makes p a repository that ignores .env, *.db and data/, with all else committed.
commit_all() {
	printf '%s\n' .env '*.db' data/ >p/.gitignore
	git init -q p && git -C p add -A && git -C p commit -qm all
}

picture() {
	find p -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort | cat -v
}

# git_picture [FOLDER]: a repository's branch, refs and index.
git_picture() {
	git -C "${1:-p}" symbolic-ref -q HEAD
	git -C "${1:-p}" rev-parse -q --verify HEAD
	git -C "${1:-p}" for-each-ref refs/heads refs/tags
	git -C "${1:-p}" ls-files --stage
}
