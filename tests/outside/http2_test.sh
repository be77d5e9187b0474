#!/usr/bin/env bash
# pi-llm against a server that speaks only HTTP/2: Node's.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

server='
const { readFileSync, appendFileSync } = require("node:fs");
const server = require("node:http2").createSecureServer(
	{ key: readFileSync("server.key"), cert: readFileSync("server.pem") });
let count = 0;
server.on("stream", (stream) => {
	let size = 0;
	stream.on("error", () => {}).on("data", (bytes) => (size += bytes.length)).on("end", () => {
		appendFileSync("log", `${size} ${stream.session.socket.remotePort}\n`);
		stream.respond({ ":status": 200 });
		// Every other response is left open after its last event.
		stream[count++ % 2 ? "write" : "end"](readFileSync("reply"));
	});
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));'

test_large_requests_and_long_replies_share_one_connection() {
	command -v node >/dev/null || { skip 'no node' && return; }
	served=$PWD
	make_certificates
	{ yes "$(opening openai-completions 0123456789)"$'\n' | head -n 40000 && closing openai-completions; } >reply
	mkfifo ready
	node -e "$server" >ready &
	track
	read_port ready
	CURL_CA_BUNDLE=ca.pem run pi-llm --base-url "https://127.0.0.1:$port" -m m \
		< <(printf '{"messages":[{"role":"user","content":"%03000000d"}]}\n' 1 2 3 4)
	assert_status 0
	assertEquals 4 "$(grep -F '"done"' out | jq '.message.content[0].text | length' | grep -cx 200000)"
	assertEquals 4 "$(grep -c '^3000' log)"
	assertEquals 1 "$(connection_count)"
}

. shunit2
