# shellcheck shell=bash
# A scripted model. After `script REPLY...`, $model is an --llm-cmd that gives the replies in turn,
# then "done" for ever. It saves request N as $dir/request.N. A reply that starts with "!" is shell
# code to run instead.
# shellcheck disable=SC2154,SC2034 # the variables are shared with harness.sh and the suites

script() {
	local number=0 reply
	rm -f "$dir"/reply.* "$dir"/request.*
	for reply; do
		number=$((number + 1))
		printf '%s\n' "$reply" >"$dir/reply.$number"
	done
	model="scripted-model '$dir'"
}

say() {
	jq -nc --arg text "$1" '{type: "done", message: {content: [{type: "text", text: $text}]}}'
}

# calls NAME ARGUMENTS [NAME ARGUMENTS]...: the ids are c1, c2...
calls() {
	local number=0 blocks=
	while [ $# -gt 0 ]; do
		blocks+="${blocks:+,}{\"type\":\"toolCall\",\"id\":\"c$((++number))\",\"name\":\"$1\",\"arguments\":$2}"
		shift 2
	done
	printf '{"type":"done","message":{"content":[%s]}}\n' "$blocks"
}

# bash_calls COMMAND...
bash_calls() {
	jq -nc '{type: "done", message: {content: [$ARGS.positional | to_entries[] |
		{type: "toolCall", id: "c\(.key + 1)", name: "bash", arguments: {command: .value}}]}}' --args "$@"
}

# costs DOLLARS REPLY
costs() {
	jq -c --argjson total "$1" '.message.usage.cost.total = $total' <<<"$2"
}

# fails MESSAGE [KIND [RETRY_AFTER_MS]]
fails() {
	printf '{"type":"error","error":{"errorMessage":"%s"},"errorKind":"%s","retryAfterMs":%s}\n' \
		"$1" "${2-final}" "${3-null}"
}

# loop ARGUMENT...: one run on the session s.jsonl, as `run` leaves it.
loop() {
	RUN_MARK=$scratch run pi-loop -s s.jsonl --llm-cmd "$model" "$@"
}

# start_loop ARGUMENT...: the same in the background, as $pid, writing to events and loop.err.
start_loop() {
	RUN_MARK=$scratch pi-loop -s s.jsonl --llm-cmd "$model" "$@" >events 2>loop.err &
	track
}

# A reply whose call announces itself on the FIFO `started` and ends when `go` is released.
held_call() {
	mkfifo "$dir/started" "$dir/go" 2>/dev/null
	bash_calls "echo >'$dir/started'; cat '$dir/go'"
}

# For jq: a message's text, and the messages that a run's events end.
TEXT='(.content | if type == "string" then . else map(.text // empty) | join("") end)'
ENDED='map(select(.type == "message_end").message)'
RESULTS="$ENDED | map(select(.role == \"toolResult\"))"

# assert_transcript 'user:hi assistant:done' [SESSION]
assert_transcript() {
	assertEquals transcript "$1" \
		"$(pi-ctl -s "${2:-s.jsonl}" messages | jq -rs "map(.role + \":\" + (.summary // ($TEXT)? // \"\")) | join(\" \")")"
}

# The processes of this test's runs, known by a variable that they all inherit.
run_processes() {
	grep -lzxF "RUN_MARK=$scratch" /proc/[0-9]*/environ 2>/dev/null | cut -d / -f 3
}

nothing_runs() {
	[ -z "$(run_processes)" ]
}

assert_nothing_left() {
	# shellcheck disable=SC2046 # a word for each process
	eventually 'processes of the run were left' nothing_runs || kill -KILL $(run_processes)
}

# The types of a run's events, without the deltas and queue notices.
OUTLINE='map(.type | select(. != "message_update" and . != "queue_update")) | join(" ")'

# For `eventually`: whether that many runs have ended in the file `events`.
has_settled() {
	[ "$(grep -c '"agent_settled"' events)" -ge "$1" ]
}

is_served() {
	[ -n "$(find "/proc/$pid/fd" -lname '*/s.jsonl.d/wake' 2>/dev/null)" ]
}

# start_server ARGUMENT...: `start_loop --serve`, until the server takes messages.
start_server() {
	start_loop --serve "$@"
	eventually 'the server did not start' is_served
}

# ask_agent ARGUMENT...: pushes a message and waits for its answer, as `run` leaves it.
ask_agent() {
	run pi-queue push -s s.jsonl --wait "$@"
}

assert_answered() {
	assert_status 0
	assertEquals answer "$1" "$(cat out)"
}

# The texts of the queued messages.
queued() {
	pi-queue list -s s.jsonl | jq -r ".message | $TEXT" | xargs
}
