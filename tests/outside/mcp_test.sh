#!/usr/bin/env bash
# pi-mcp against the reference servers, and against a stateless one made with the official SDK.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/mcp.sh"
. "$root/tests/outside/npm.sh"

npm_install mcp @modelcontextprotocol/server-{filesystem,everything}@2026.8.31 \
	@modelcontextprotocol/server@2.6.0
PATH=$PATH:$modules/.bin
long_operation=trigger-long-running-operation

# serve_on_loopback SCRIPT [ARGUMENT...]: whatever it asks for, it gets a free port of 127.0.0.1.
serve_on_loopback() {
	mkfifo address
	ADDRESS_FILE=address node --require "$root/tests/outside/loopback.cjs" "$@" >server.log 2>&1 &
	track
	url=http://$(timeout 30 cat address)/mcp
	assertEquals 'the server did not start' http://127.0.0.1 "${url%:*}" || exit 1
}

test_the_filesystem_server_writes_reads_and_refuses() {
	mkdir allowed
	start_bridge -- mcp-server-filesystem "$dir/allowed"
	echo "$list" >&7
	ask a write_file "{\"path\":\"$dir/allowed/note\",\"content\":\"héllo\"}"
	ask b read_text_file "{\"path\":\"$dir/allowed/note\"}"
	ask c read_text_file "{\"path\":\"$dir/requests\"}"
	end_bridge
	assert_status 0
	assert_jq '["path"]' '.[0].tools[] | select(.name == "read_text_file").parameters.required'
	assertEquals héllo "$(<allowed/note)"
	assert_jq héllo "${texts}[1]"
	assert_jq '[false,false,true]' '.[1:] | map(.isError)'
	assertEquals 'stderr' '' "$(<err)"
}

# exercise_everything ARGUMENT...
exercise_everything() {
	start_bridge "$@"
	call endless $long_operation '{"duration":300,"steps":3000}' >&7
	ask long $long_operation '{"duration":0.3,"steps":3}'
	ask sum get-sum '{"a":2,"b":0.5}'
	ask wrong get-sum '{"a":"two"}'
	ask image get-tiny-image
	ask links get-resource-links '{"count":2}'
	ask shaped get-structured-content '{"location":"Chicago"}'
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	jq -s 'map(select(.type == "result")) | INDEX(.toolCallId)' out >results
	assert_jq '["1/3","2/3","3/3"]' 'map(select(.toolCallId == "long").partialResult.content[0].text | values)'
	assert_jq 'The sum of 2 and 0.5 is 2.5.' '.[0].sum.content[0].text' results
	assert_jq '["wrong","endless"]' '.[0] | map(select(.isError).toolCallId)' results
	assert_jq image/png '.[0].image.content[].mimeType | values' results
	assert_jq 2 '.[0].links.content | map(select(.text | startswith("[resource "))) | length' results
	assert_jq number '.[0].shaped.details.structuredContent.humidity | type' results
}

test_the_everything_server_works_on_stdio_and_is_not_left_behind() {
	exercise_everything -- sh -c 'echo $$ >pid; exec mcp-server-everything stdio'
	assertTrue 'the server has ended' "has_ended $(<pid)"
}

test_the_everything_server_works_on_http_and_its_session_is_ended() {
	serve_on_loopback "$modules/.bin/mcp-server-everything" streamableHttp
	exercise_everything --url "$url"
	assert_has server.log 'session termination request'
}

write_stateless_server() {
	ln -s "$modules" node_modules
	cat >stateless.mjs <<-'END'
		import http from "node:http";
		import { McpServer, createMcpHandler, fromJsonSchema } from "@modelcontextprotocol/server";
		import { serveStdio } from "@modelcontextprotocol/server/stdio";

		function create() {
			const server = new McpServer({ name: "stateless", version: "1" });
			const properties = { place: { type: "string", "x-mcp-header": "Place" } };
			server.registerTool("greet", { inputSchema: fromJsonSchema({ type: "object", properties }) },
				({ place }) => ({ content: [{ type: "text", text: `hello ${place}` }] }));
			return server;
		}
		const handler = createMcpHandler(create, { legacy: "reject" });
		async function respond(body, out) {
			const { method, headers } = body;
			const response = await handler.fetch(
				new Request("http://127.0.0.1/mcp", { method, headers, body, duplex: "half" }));
			out.writeHead(response.status, [...response.headers].flat()).end(await response.text());
		}
		if (process.argv[2] == "http") http.createServer(respond).listen();
		else serveStdio(create, { legacy: "reject" });
	END
}

test_a_server_of_the_stateless_revision_works_on_both_transports() {
	write_stateless_server
	call a greet '{"place":"Zürich"}' >request
	run pi-mcp node stateless.mjs <request
	assert_jq '["hello Zürich"]' "$texts"
	serve_on_loopback stateless.mjs http
	run pi-mcp --url "$url" <request
	assert_jq '["hello Zürich"]' "$texts"
}

. shunit2
