# shellcheck shell=bash
# shellcheck disable=SC2016 # the variables are jq's and awk's
# The inputs of tests/bench/commands. Each make_KIND SIZE fills the working directory.

# print_session PROMPTS: a prompt, its call, the result and the answer take about 3 KB.
print_session() {
	awk -v count="$1" -v cwd="$PWD" '
	function entry(id, message) {
		printf "{\"type\":\"message\",\"id\":\"%s\",\"parentId\":%s,\"timestamp\":\"2026-01-31T12:00:00.000Z\",", id, parent
		print "\"message\":{" message "}}"
		parent = "\"" id "\""
	}
	function text(words) { return "\"content\":[{\"type\":\"text\",\"text\":\"" words "\"}]" }
	BEGIN {
		print "{\"type\":\"session\",\"version\":3,\"id\":\"id\",\"timestamp\":\"2026-01-31T12:00:00.000Z\",\"cwd\":\"" cwd "\"}"
		parent = "null"
		for (i = 0; i < 30; i++)
			file = file "a line of some source file, with \\\"quotes\\\" and\\ta tab in it, 64 B\\n"
		reply = "\"role\":\"assistant\",\"provider\":\"local\",\"model\":\"mock\",\"usage\":{\"input\":90,\"output\":10,\"cost\":{\"total\":0.01}},"
		for (i = 1; i <= count; i++) {
			entry("u" i, "\"role\":\"user\"," text("prompt " i))
			entry("c" i, reply "\"stopReason\":\"toolUse\",\"content\":[{\"type\":\"toolCall\",\"id\":\"t" i "\",\"name\":\"read\",\"arguments\":{\"path\":\"" i ".c\"}}]")
			entry("r" i, "\"role\":\"toolResult\",\"toolCallId\":\"t" i "\",\"toolName\":\"read\",\"isError\":false," text(file "result " i))
			entry("a" i, reply "\"stopReason\":\"stop\"," text("The **answer " i "** is in `main.c`."))
		}
	}'
}

make_session() {
	print_session "$1" >first.jsonl
	# shellcheck disable=SC2094 # the first is a command
	pi-ctl -s first.jsonl messages >messages
}

# Ten prompts are kept. The session has had a run since, as it has after any compaction of ours.
make_compacted() {
	local count=$(($1 * 340))
	print_session $count >s.jsonl
	echo '{"type":"compaction","id":"c","parentId":"a'$count'","summary":"short","firstKeptEntryId":"u'$((count - 9))'"}' >>s.jsonl
	loop go >/dev/null
}

# Each prompt has an answer that was left behind.
make_branches() {
	jq -nc --argjson count "$1" '{type: "session", version: 3}, (range($count) |
		["u\(.)", "a\(. - 1)", "user"], ["x\(.)", "u\(.)", "assistant"], ["a\(.)", "u\(.)", "assistant"] |
		{type: "message", id: .[0], parentId: .[1], message: {role: .[2], content: "hi"}})' >s.jsonl
}

# Copies of a session that a run has finished, each with an id of its own.
make_sessions() {
	local folder=$HOME/.local/state/pi-toolkit/sessions
	print_session 10 >s.jsonl
	XDG_STATE_HOME=$PWD/elsewhere loop go >/dev/null
	mkdir -p "$folder" && seq -f "$folder/%g.jsonl.d" "$1" | xargs mkdir -p
	seq "$1" | awk -v folder="$folder" '
		BEGIN { while ((getline line <"s.jsonl") > 0) text = text line "\n"; getline note <"s.jsonl.d/lock" }
		{ copy = text; sub(/"id":"/, "&" $0, copy); path = folder "/" $0 ".jsonl"
		printf "%s", copy >path; close(path); printf "%s", note >(path ".d/lock"); close(path ".d/lock") }'
}

make_pool() {
	yes '{"time":1,"cost":0.0001,"session":"/some/session.jsonl","model":"mock"}' | head -n "$1" >pool
}

make_queue() {
	seq -f '{"role":"user","content":"message %g"}' "$1" >messages
	pi-queue push -q -s ./full.jsonl --json <messages
}

fill_queue() {
	rm -rf s.jsonl s.jsonl.d && cp -a full.jsonl.d s.jsonl.d
}

# A file for each script of `scripted`. The model makes those calls for a prompt, and then answers.
make_calls() {
	local reply='{type: "done", message: {stopReason: "toolUse", content: [range($count) as $id
		| {type: "toolCall", id: "c\($id)", $name, $arguments}]}}'
	write_calls() {
		jq -nc --argjson count "$2" --arg name "$3" --argjson arguments "$4" "$reply" >"$1"
	}
	write_calls jobs "$1" bash '{"command": "true", "background": "job"}'
	write_calls subagents "$1" subagent '{"task": "help"}'
	write_calls services "$1" bash '{"command": "sleep 600", "background": "service"}'
	cat >model <<-'END'
		if mv next taken 2>/dev/null; then
			cat >/dev/null && cat taken
		elif [ -p started ]; then
			echo >started && exec sleep 600
		else
			cat >/dev/null && echo '{"type":"done","message":{"content":"done"}}'
		fi
	END
}

# scripted SCRIPT OPTION...
scripted() {
	rm -rf s.jsonl s.jsonl.d && cp "$1" next
	[ "$1" = services ] || rm -f started
	pi-loop --no-stdin -s s.jsonl --llm-cmd 'sh model' "${@:2}" go
}

start_services() {
	rm -f started && mkfifo started
	scripted services >/dev/null &
	timeout 60 cat started
}

make_project() {
	git init -q project && cd project || return
	seq $(($1 / 20)) | xargs mkdir
	seq "$1" | awk '{ path = int(($0 + 19) / 20) "/" $0 ".c"; print "file " $0 >path; close(path) }'
	git -c core.bigFileThreshold=1 add . # into one pack, which is quicker
	git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0 commit -qm all
}

make_text() {
	seq -f 'line %g of a text, with `code` and **bold** words in it.' "$1" >text
	jq -Rsc '{type: "toolCall", id: "c", name: "write", arguments: {path: "copy", content: .}}' text >./write
	jq -c '{toolCall: {id, name}, args: .arguments}' write >request
	{
		echo '{"type":"message_start","message":{"role":"assistant","content":[]}}'
		sed 's/.*/{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"&\\n"}}/' text
	} >events
}

make_rules() {
	seq -f 'deny bash program%g run *' "$1" >rules
	seq -f '{"toolCall":{"id":"c","name":"bash"},"args":{"command":"cd src && program%g run all"}}' 20 >requests
	{ seq -f 'cat %g.c' "$1" && echo 'program1 run all'; } | jq -Rsc '{toolCall: {id: "c", name: "bash"}, args: {command: .}}' >long
}

make_setup() {
	local agent=$HOME/.pi/agent
	mkdir -p tools "$agent/prompts" && seq -f "$agent/skills/skill%g" "$1" | xargs mkdir -p
	seq "$1" | awk -v agent="$agent" '
		function write(path, text) { print text >path; close(path) }
		{ write(agent "/skills/skill" $0 "/SKILL.md", "---\nname: skill" $0 "\ndescription: Does job " $0 "\n---\nDo it.")
		write(agent "/prompts/template" $0 ".md", "Review $1")
		write("tools/tool" $0, "#!/bin/sh")
		write("tools/tool" $0 ".json", "{\"description\": \"Does job " $0 "\"}") }'
	chmod -R +x tools
	seq -f model-%g "$1" | jq -Rn '{providers: {local: {api: "openai-completions", baseUrl: "http://127.0.0.1:1",
		apiKey: "none", models: [{id: inputs}]}}}' >"$agent/models.json"
	seq -f stored-%g "$1" | jq -Rn '{groq: {lastModified: 4000000000000, models: [inputs | {id: ., name: ., api: "openai-completions", provider: "groq",
		contextWindow: 1000, maxTokens: 100, cost: {input: 1, output: 1}}]}}' >catalog
	seq -f '{"type":"toolCall","id":"%g","name":"tool1","arguments":{}}' "$1" >calls
	echo "exec jq -c --unbuffered --argjson count $1 -f server.jq" >server
	cat >server.jq <<-'END'
		select(.id) | {jsonrpc: "2.0", id, result: (
			if .method == "initialize" then {protocolVersion: "2025-11-25", capabilities: {tools: {}}}
			elif .method == "tools/list" then {tools: [{name: "tool\(range($count) + 1)", description: "Toss a coin"}]}
			else {content: [{type: "text", text: "heads"}]} end)}
	END
}

little_endian() {
	local number
	for number; do
		printf '%b' "$(printf '\\x%02x' $((number & 255)) $((number >> 8 & 255)) $((number >> 16 & 255)) $((number >> 24)))"
	done
}

# A square BMP of 24 bits a pixel.
make_image() {
	local side
	side=$(awk "BEGIN { print int(sqrt($1) / 4) * 4 }")
	{
		printf BM && little_endian $((54 + 3 * side * side)) 0 54 40 "$side" "$side" $((1 | 24 << 16)) 0 0 0 0 0 0
		seq 100000000 | head -c $((3 * side * side))
	} >image.bmp
}
