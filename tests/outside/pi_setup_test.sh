#!/usr/bin/env bash
# Given the same files, pi 1.10.0 and pi-loop ask the same model the same thing.
# shellcheck disable=SC2016 # templates have dollar signs
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/pi_setup.sh"
. "$root/tests/outside/pi.sh"

# The two differ in their own words, so the files' texts are known by <<marks>>.
FACTS='def text: .content | if type == "array" then map(.text) | add else . end;
	(.messages[0] | text) as $system
	| {model, effort: .reasoning_effort, tools: [.tools[]?.function.name] | sort,
		marks: [$system | scan("<<[^>]*>>")],
		skills: [$system | match("<skill>.*?</skill>"; "gp").string | gsub("\\s+"; " ")] | sort,
		prompt: (.messages[-1] | text | sub("^(?<tag><skill .*\n).*"; .tag))}'

start_provider() {
	serve
	sse '{"choices":[{"index":0,"delta":{"content":"ok"},"finish_reason":"stop"}]}' '[DONE]' |
		respond any 200 'Content-Type: text/event-stream'
	jq -n --arg url "$url/v1" '{providers: {mock: {baseUrl: $url, api: "openai-completions", apiKey: "none",
		models: ["one", "two", "org/three:8b"] | map({id: ., reasoning: true})}}}' >"$pi/models.json"
	requests=0
}

# assert_alike PROMPT: leaves the facts in $scratch/ours.
assert_alike() {
	PI_OFFLINE=1 run node "$package/dist/bundle/cli.js" --no-session -p "$1" </dev/null
	assert_status 0
	jq "$FACTS" "$served/body.$((++requests))" >"$scratch/theirs"
	run pi-loop --no-session -p "$1" </dev/null
	assert_status 0
	jq "$FACTS" "$served/body.$((++requests))" >"$scratch/ours"
	assertEquals "$1" '' "$(diff "$scratch/theirs" "$scratch/ours")"
	assert_has "$scratch/ours" prompt
}

test_the_same_model_level_and_tools_are_chosen() {
	local settings default='"defaultProvider":"mock","defaultModel"'
	start_provider
	for settings in "$default"':"two"' "$default"':"org/three:8b","defaultThinkingLevel":"low","defaultTools":["-edit","+ls"]' \
		"$default"':"two","defaultThinkingLevel":"low","modelThinkingLevels":{"mock/two":"high"},"defaultTools":[]' \
		"$default"':"one","enabledModels":["MOCK/t*:low"]' "$default"':"two","enabledModels":["one","tw"]' \
		'"enabledModels":["thre"],"defaultTools":["read","grep"]'; do
		put "$pi/settings.json" "{$settings}"
		assert_alike "$settings"
	done
	put .pi/settings.json '{"enabledModels":["two"],"defaultTools":["+bash"]}'
	assert_alike untrusted
	pi-prompt --trust
	assert_alike trusted
	assert_jq 'two bash,grep,read' '.[0] | "\(.model) \(.tools | join(","))"' "$scratch/ours"
}

test_the_same_files_and_skills_are_in_the_prompt() {
	start_provider
	put "$pi/AGENTS.md" '<<user>>'
	put "$pi/APPEND_SYSTEM.md" '<<user appends>>'
	put CLAUDE.md '<<outer>>'
	mkdir -p repo/.git repo/sub
	put repo/AGENTS.md '<<overridden>>' && put repo/AGENTS.override.md '<<override>>'
	printf '\357\273\277<<inner>>\r\n' >repo/sub/AGENTS.md
	put repo/sub/.pi/SYSTEM.md '<<project base>>' && put repo/sub/.pi/APPEND_SYSTEM.md '<<project appends>>'
	for folder in .agents/skills/above repo/.agents/skills/parent repo/sub/.pi/skills/twice ~/.agents/skills/shared \
		"$pi"/skills/{twice,a/b/deep,a/b/deep/inside,.dot,node_modules/dep,ignored,Odd_Name} ~/more/{listed,dropped}; do
		skill "$folder"
	done
	skill "$pi/skills/folded" 'name: "renamed"' 'description: >' "  It's <b> &" '  "more"'
	sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' "$pi/skills/folded/SKILL.md"
	skill "$pi/skills/hidden" 'description: d' 'disable-model-invocation: true'
	skill "$pi/skills/bad" 'description: Use when: asked'
	put "$pi/skills/top.md" --- 'name: top' 'description: d' ---
	put "$pi/skills/.gitignore" ignored/
	put "$pi/settings.json" '{"skills":["~/more","!dropped"]}'
	cd repo/sub || return
	assert_alike untrusted
	pi-prompt --trust
	assert_alike trusted
	assert_jq '[6,8]' '.[0] | [.marks, .skills] | map(length)' "$scratch/ours"
}

test_templates_and_skills_expand_alike() {
	start_provider
	put "$pi/prompts/d.md" '$1|$2|${3:-none}|${@:2}|$0|$10|$ARGUMENTS|${@:0:2}|${@:-no}|\$1|$5.00|${1}|$HOME'
	printf -- '---\r\ndescription: T\r\n---\r\n\r\nDo $@\r\nnow\r\n' >"$pi/prompts/t.md"
	skill "$pi/skills/s"
	for prompt in '/d a "b c" d' /d "/d don't '\$2' \"\" z" '/d "x \"y\"" "z w' $'/t a\nb' '/skill:s  do $1 ' '/none a'; do
		assert_alike "$prompt"
	done
}

. shunit2
