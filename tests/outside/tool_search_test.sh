#!/usr/bin/env bash
# tool_search on the real tools of three public MCP servers. Their tools are only listed, never called.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/outside/npm.sh"

npm_install tool-search @modelcontextprotocol/server-{filesystem@2026.8.31,github@2025.4.8} @playwright/mcp@0.0.83
PATH=$PATH:$modules/.bin

test_a_plain_description_finds_the_right_tool_among_five_nine_times_in_ten() {
	local query arguments=()
	jq -n '{mcpServers: {files: {command: "mcp-server-filesystem", args: ["."]}, github: {command: "mcp-server-github"},
		browser: {command: "playwright-mcp"}}}' >mcp.json
	grep -v '^#' "${QUERIES:-$root/tests/outside/tool-queries}" >queries
	while IFS=$'\t' read -r _ query; do
		arguments+=(tool_search "{\"query\":\"$query\"}")
	done <queries
	script "$(calls "${arguments[@]}")" "$(say ok)"
	loop --tool-cmd 'resident:pi-mcp --config mcp.json' go
	assert_status 0
	assertTrue 'the tools in a request' "[ $(jq -c .tools request.1 | wc -c) -lt 3000 ]"
	jq -r '.messages[] | select(.role == "toolResult") | .details.tools | join(" ")' request.2 | paste queries - |
		awk -F '\t' '$3 " " !~ "__(" $1 ") "' >missed
	echo "missed $(wc -l <missed) of $(wc -l <queries)" && cat missed
	assertTrue "[ $(($(wc -l <missed) * 10)) -le $(wc -l <queries) ]"
}

. shunit2
