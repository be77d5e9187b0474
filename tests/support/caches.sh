# shellcheck shell=bash
# Plays a long session, and tells how much of it each provider would read from its cache.
# shellcheck disable=SC2154,SC2034,SC2016 # $root is the caller's, and the rest are jq's

cached_models=(anthropic/claude-opus-5-5 amazon-bedrock/us.anthropic.claude-opus-5-5
	google-vertex/claude-opus-5-5 openrouter/~anthropic/claude-opus-latest openrouter/moonshotai/kimi-k2.7-code
	openai/gpt-6.2-sol azure/gpt-6.2-sol xai/grok-4.7 google/gemini-4-argon deepseek/deepseek-v4-pro
	mistral/mistral-medium-latest fireworks/accounts/fireworks/models/kimi-k3 baseten/zai-org/GLM-5.3
	cloudflare-workers-ai/@cf/zai-org/glm-5.3 cloudflare-ai-gateway/gpt-5.5)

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
	# Whether each request goes on from the one before, with the same tools.
	jq -nc '[foreach inputs as $request ({count: 0};
		(($request.keep // 0) + ($request.messages | length)) as $count
		| {could: (.count > 0 and $count > .count and .tools == $request.tools), $count, tools: $request.tools};
		.could)]' requests >could
}

# cache_share PROVIDER/ID: prints the percentage for that session.
cache_share() (
	export AZURE_OPENAI_RESOURCE_NAME=r GOOGLE_CLOUD_API_KEY=k CLOUDFLARE_ACCOUNT_ID=a CLOUDFLARE_GATEWAY_ID=g
	jq -c --arg name "$1" --argjson model "$(pi-llm --dry-run -m "$1" <<<'{"type":"describe"}')" '.model = $name
		| (.messages[] | select(.role == "assistant")) += {provider: $model.provider, api: $model.api, model: $model.id}' requests |
		pi-llm --dry-run |
		jq -s -L "$root/tests/support" --arg model "$1" --slurpfile could could 'include "caches"; share_read($model; $could[0])'
)
