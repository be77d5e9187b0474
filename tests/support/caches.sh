# shellcheck shell=bash
# Plays a long session, and tells how much of it each provider would read from its cache.
# Sourced after llm.sh.
# shellcheck disable=SC2154,SC2034,SC2016 # $root is the caller's, and the rest are jq's

# Each model, with the variable that moves its provider to a mock.
cached_models=(anthropic/claude-opus-5-5=ANTHROPIC amazon-bedrock/us.anthropic.claude-opus-5-5=AWS_BEDROCK
	google-vertex/claude-opus-5-5=GOOGLE_CLOUD openrouter/~anthropic/claude-opus-latest=OPENROUTER
	openrouter/moonshotai/kimi-k2.7-code=OPENROUTER openai/gpt-6.2-sol=OPENAI azure/gpt-6.2-sol=AZURE_OPENAI
	xai/grok-4.7=XAI google/gemini-4-argon=GEMINI deepseek/deepseek-v4-pro=DEEPSEEK mistral/mistral-medium-latest=MISTRAL
	fireworks/accounts/fireworks/models/kimi-k3=FIREWORKS baseten/zai-org/GLM-5.3=BASETEN
	cloudflare-workers-ai/@cf/zai-org/glm-5.3=CLOUDFLARE cloudflare-ai-gateway/gpt-5.5=CLOUDFLARE_GATEWAY)

# play_session TURNS: leaves the loop's requests in the file requests. The session has wide batches,
# steering, a resume, an approval, a tool found by search and a compaction, or else this fails.
play_session() {
	local agent sign
	echo 'a line of a source file' >input
	jq -n --arg command "$root/tests/helpers/mcp-server" '{mcpServers: {s: {$command, exposure: "deferred"}}}' >servers.json
	: >requests
	cat >model.jq <<-'END'
		def call($name; $arguments): {type: "toolCall", $name, $arguments};
		def reply($turn): ($turn * 20 / $turns) as $at
			| if $turn >= $turns or $at == 6 then [{type: "text", text: "Done."}]
			elif $at == 9 then [call("bash"; {command: "true to be approved"})]
			elif $at == 12 then [call("tool_search"; {query: "echo"})]
			elif $turn % 20 == 3 then [call("bash"; {command: "pi-queue push steered"})]
			else [range(if $turn % 10 == 7 then 14 else $turn % 3 + 1 end) | call("read"; {path: "input"})] end
			| [{type: "thinking", thinking: "Turn \($turn).", thinkingSignature: "c2ln"}]
				+ [to_entries[] | .value.id = "call\($turn)x\(.key)" | .value];
		foreach inputs as $request ($past; . + 1;
			if . * 20 == $turns * 15 then {type: "error", errorKind: "overflow", error: {errorMessage: "too long"}}
			else {type: "done", canKeep: true, message: {content: reply(.), provider: "?", api: "?", model: "?"}} end)
	END
	agent=(pi-loop --no-stdin -s played.jsonl --tool-cmd pi-tool --tool-cmd 'resident:pi-mcp --config servers.json'
		--before-tool "resident:jq -c --unbuffered '{defer: (.args.command == \"true to be approved\")}'"
		--compact-cmd "jq -c '{summary: \"So far, so good.\"}'"
		--llm-cmd "resident:past=\$(wc -l <requests); tee -a requests |
			jq -nc --unbuffered --argjson past \$past --argjson turns $1 -f model.jq")
	{
		"${agent[@]}" 'Begin.'
		"${agent[@]}" 'Go on.'
		pi-ctl -s played.jsonl approve && "${agent[@]}"
	} >played.events 2>played.err
	for sign in steered 'Go on' 'to be approved' '"name":"mcp__s__echo"' 'So far, so good'; do
		grep -qF "$sign" requests || ! echo "the session lacks $sign: $(cat played.err)" >&2 || return
	done
	[ "$(wc -l <requests)" = "$1" ] || ! echo "the session ended early: $(cat played.err)" >&2 || return
	jq -nc '[foreach inputs as $request ({count: 0};
		(($request.keep // 0) + ($request.messages | length)) as $count
		| {goes_on: (.count > 0 and $count > .count), $count}; .goes_on)]' requests >goes-on
}

# cache_share PROVIDER/ID=VARIABLE: pi-llm sends that session to the latest server. What the server
# received must break no rule of strict.jq. Prints what share_read in caches.jq gives.
cache_share() (
	local name=${1%=*} model api first number received=()
	export AZURE_OPENAI_RESOURCE_NAME=r CLOUDFLARE_ACCOUNT_ID=a CLOUDFLARE_GATEWAY_ID=g "${1#*=}_API_KEY=k"
	model=$(pi-llm --dry-run -m "$name" <<<'{"type":"describe"}') api=$(jq -r .api <<<"$model")
	first=$(($(request_count) + 1))
	respond any 200 < <(whole "$api")
	jq -c --arg name "$name" --argjson model "$model" '.model = $name
		| (.messages[] | select(.role == "assistant")) |= . + {provider: $model.provider, api: $model.api, model: $model.id}
		| (.messages[].content[]? | select(.type == "thinking").thinkingSignature) |= {"openai-completions": "reasoning_content",
			"openai-responses": ({type: "reasoning", summary: [], encrypted_content: .} | tojson)}[$model.api] // $model.api' requests |
		env "${1#*=}_BASE_URL=$url" pi-llm --api "$api" >replies || return
	for number in $(seq "$first" "$(request_count)"); do
		received+=("$served"/{head,body}."$number")
	done
	awk 1 "${received[@]}" | jq -rnR -L "$root/tests/support" --arg model "$name" --arg api "$api" --slurpfile goes_on goes-on '
		include "caches"; include "strict";
		[foreach inputs as $line ({};
			if $line[:5] == "POST " then {}
			elif $line[:1] == "{" then .body = ($line | fromjson)
			else ($line | rtrimstr("\r") | split(": ")) as [$name, $value] | .headers[$name // ""] = $value end;
			select(.body))]
		# Two rules of strict.jq are not for these models: only Mistral has a template, and Claude signs.
		| (map(.body | complaints($api) | select(test("signature field") or
			(test("role") and ($model | startswith("mistral/") | not)) | not)) | unique) as $complaints
		| if $complaints == [] then share_read($model; $goes_on[0]) else $complaints | join("; ") | error end'
)
