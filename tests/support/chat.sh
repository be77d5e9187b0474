# shellcheck shell=bash
# shellcheck disable=SC2119,SC2120 # arguments are optional
# pi-chat in a terminal, with a model that says what the test tells it to, when it tells it to.
. "${root:?}/tests/support/screen.sh"
. "$root/tests/support/http.sh"

before_each() {
	chat_path=$PATH
	mkfifo asked
	model='cat >request.next; echo >asked; exec cat model'
}

after_each() {
	exec 3>&-
	end_chat
}

# A chat that was only hung up on could still hold the session when the next one opens.
end_chat() {
	if [ -s chat.pid ] && [ ! -e status ]; then
		kill "$(<chat.pid)" 2>/dev/null
		eventually 'the chat did not end' has_ended "$(<chat.pid)"
		eventually 'its shell did not end' eval '[ -e status ] || [ ! -e modes.before ] || ! term has-session 2>/dev/null'
	fi
	rm -f chat.pid
	close_screen
}

# start_chat COLUMNS ARGUMENT...: the chat's process id goes to the file chat.pid.
start_chat() {
	local columns=$1
	shift
	end_chat
	printf 'echo $$ >chat.pid; PATH=%q exec %q %s' "$chat_path" "${build:?}/bin/pi-chat" "${*@Q}" >launch
	open_screen "$columns" 'stty -g >modes.before; bash launch; s=$?; stty -g >modes.after; (exit $s)' 3>&-
}

launch() {
	start_chat "$@"
	see '/help'
}

# chat COLUMNS [ARGUMENT...]
chat() {
	launch "$1" -s ./s.jsonl --llm-cmd "$model" "${@:2}"
}

# Waits for the next request, which is then in the file `request`. Each reply has a FIFO of its own,
# as the model of the last one may not have seen its end yet.
begin_reply() {
	rm -f model
	mkfifo model
	if timeout 30 cat asked >/dev/null; then
		mv request.next request
		exec 3>model
	else
		fail "the model was not asked: $(screen)"
		exec 3>/dev/null
	fi
}

stream() {
	jq -nc --arg delta "$1" '{type: "text_delta", contentIndex: 0, $delta}' >&3
}

# end_reply CONTENT [STOP_REASON]
end_reply() {
	jq -nc --arg reason "${2:-stop}" \
		"{type: \"done\", \$reason, message: {content: $1, stopReason: \$reason}}" >&3
	exec 3>&-
}

says() {
	begin_reply
	end_reply "[{type: \"text\", text: \"$1\"}]"
}

# runs COMMAND: the model asks for a bash call.
runs() {
	begin_reply
	end_reply "$(jq -n --arg command "$1" --arg id "call$RANDOM" \
		'[{type: "toolCall", $id, name: "bash", arguments: {$command}}]')" toolUse
}

# see_idle [TYPED]: the closing line of a run, then the prompt.
see_idle() {
	see_at_end $'─\n\n>'"${1:+ $1}"
}

# assert_heard TEXT: the last message of the last request.
assert_heard() {
	assert_jq "$1" '.[0].messages[-1].content[0].text' request
}

paste_file() {
	term load-buffer "$1" \; paste-buffer -p
}

# talked SESSION PROMPT...: each prompt was answered with "re PROMPT".
talked() {
	jq -nc '$ARGS.positional[] | {role: "user", content: .},
		{role: "assistant", content: [{type: "text", text: "re \(.)"}], stopReason: "stop"}' --args "${@:2}" |
		pi-ctl -s "$1" append
}

# local_models MODELS: the provider "local" has these models, on a server whose process is $pid.
local_models() {
	serve
	mkdir -p ~/.pi/agent
	jq -n --arg baseUrl "${url:?}" "{providers: {local: {\$baseUrl, api: \"openai-completions\", apiKey: \"none\", models: $1}}}" >~/.pi/agent/models.json
}

# The chat then finds no fzf.
hide_fzf() {
	mkdir "$scratch/bin"
	ln -s "$(command -v cat)" "$(command -v sh)" "$scratch/bin"
	chat_path=$scratch/bin
}

paste_text() {
	term set-buffer -- "$1" \; paste-buffer -p
}

# a_png FILE: one pixel.
a_png() {
	base64 -d >"$1" <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
}
