#!/usr/bin/env bash
# Two clients that were written for pi drive pi-rpc, with the real pi-llm and a mock provider.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/outside/npm.sh"

npm_install clients @earendil-works/pi-coding-agent@1.10.0 pi-acp@0.0.34
export npm_config_offline=true

# The provider calls bash for "run COMMAND", and repeats the last line of anything else.
before_each() {
	mkfifo started gate
	ln -s "$modules" node_modules
	cat >provider.jq <<-'END'
		(.messages[-1].content | strings // .[0].text) as $text
		| if $text | startswith("run ") then
			{finish_reason: "tool_calls", delta: {tool_calls: [{index: 0, id: "call_\(.messages | length)",
				function: {name: "bash", arguments: {command: $text[4:]} | tojson}}]}}
		else {finish_reason: "stop", delta: {content: "heard \($text | rtrimstr("\n") | split("\n")[-1])"}} end
		| "200\nContent-Type: text/event-stream\n\ndata: \({choices: [.]})\n\ndata: [DONE]\n"
	END
	serve http
	respond_with any "exec jq -r -f '$dir/provider.jq'"
	mkdir -p ~/.pi/agent
	jq -n --arg url "$url/v1" '{providers: {mock: {baseUrl: $url, api: "openai-completions", apiKey: "none",
		models: [{id: "one"}, {id: "two", reasoning: true}]}}}' >~/.pi/agent/models.json
}

test_pis_own_client_runs_a_tool_steers_aborts_and_reloads() {
	echo 'require("child_process").spawnSync("pi-rpc", process.argv.slice(2), {stdio: "inherit"})' >shim.cjs
	cat >client.mjs <<-'END'
		import { readFile, writeFile } from "node:fs/promises";
		import { RpcClient } from "./node_modules/@earendil-works/pi-coding-agent/dist/modes/rpc/rpc-client.js";

		async function connect(...args) {
			const client = new RpcClient({ cliPath: "shim.cjs", provider: "mock", model: "one", args });
			await client.start();
			return client;
		}
		let client = await connect();
		const events = await client.promptAndWait("run echo $((6 * 7))");
		console.log(events.filter(e => e.type == "tool_execution_end").length, await client.getLastAssistantText());

		const steered = client.waitForIdle();
		await client.prompt("run echo >started; cat gate");
		await readFile("started");
		console.log(await client.steer("turn left"), (await client.getState()).isStreaming);
		await writeFile("gate", "");
		await steered;
		console.log(await client.getLastAssistantText());

		await client.prompt("run echo $$ >pid; echo >started; cat gate");
		await readFile("started");
		await client.abort();
		const state = await client.getState();
		console.log(state.isStreaming, (await client.bash("echo aside")).output.trim());
		const before = JSON.stringify(await client.getMessages());
		await client.stop();

		client = await connect("--session", state.sessionFile);
		console.log(before == JSON.stringify(await client.getMessages()), (await client.cycleModel()).model.id);
		await client.promptAndWait("back");
		console.log(await client.getLastAssistantText());
		await client.stop();
	END
	run node client.mjs
	assert_status 0
	assertEquals '1 heard 42
queued true
heard turn left
false aside
true two
heard back' "$(<out)"
	assertTrue 'the aborted command has ended' "has_ended $(<pid)"
	assert_jq '["two",true]' '.[0] | [.model, (.messages | tojson | contains("turn left"))]' "http/body.$(request_count)"
}

start_adapter() {
	rm -f requests && mkfifo requests
	: >out 2>err
	PI_MODEL=mock/one PI_ACP_PI_COMMAND=pi-rpc "$modules/.bin/pi-acp" <requests >out 2>err &
	track
	exec 7>requests
	request initialize '{"protocolVersion":1,"clientCapabilities":{}}'
}

# post METHOD PARAMS, then await_answer; or request METHOD PARAMS. The answer is in the file answer.
post() {
	echo "{\"jsonrpc\":\"2.0\",\"id\":$((++last_id)),\"method\":\"$1\",\"params\":$2}" >&7
}

await_answer() {
	eventually "no answer: $(<err)" grep "^{\"jsonrpc\":\"2.0\",\"id\":$last_id," out >answer
	assert_lacks answer '"error"'
}

request() {
	post "$@"
	await_answer
}

post_prompt() {
	post session/prompt "{\"sessionId\":$session,\"prompt\":[{\"type\":\"text\",\"text\":\"$1\"}]}"
}

# The adapter has no steering: it holds a second prompt itself.
test_the_acp_adapter_runs_a_tool_aborts_and_reloads() {
	local place="\"cwd\":\"$dir\",\"mcpServers\":[]" updates='map(.params.update | values)'
	start_adapter
	request session/new "{$place}"
	assert_jq '["mock/one","mock/two"]' '.[0].result.models.availableModels | map(.modelId)' answer
	session=$(jq .result.sessionId answer)

	post_prompt 'run echo $((6 * 7))'
	await_answer
	assert_jq end_turn '.[0].result.stopReason' answer
	assert_jq completed "$updates | map(select(.toolCallId))[-1].status"
	assert_has out 'heard 42'

	post_prompt 'run echo $$ >pid; echo >started; cat gate'
	await started
	echo "{\"jsonrpc\":\"2.0\",\"method\":\"session/cancel\",\"params\":{\"sessionId\":$session}}" >&7
	await_answer
	assert_jq cancelled '.[0].result.stopReason' answer
	assertTrue 'the aborted command has ended' "has_ended $(<pid)"
	exec 7>&-
	finish "$pid"

	start_adapter
	request session/load "{\"sessionId\":$session,$place}"
	assert_has out 'heard 42'
	request session/set_config_option "{\"sessionId\":$session,\"configId\":\"model\",\"value\":\"mock/two\"}"
	post_prompt back
	await_answer
	assert_has out 'heard back'
	assert_jq '["two",true]' '.[0] | [.model, (.messages | tojson | contains("heard 42"))]' "http/body.$(request_count)"
	exec 7>&-
	finish "$pid"
}

. shunit2
