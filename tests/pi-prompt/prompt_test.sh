#!/usr/bin/env bash
# The system prompt, skills, templates and trust, as pi-prompt reads them from pi's files.
# shellcheck disable=SC2016 # templates have dollar signs
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/pi_setup.sh"

# assert_order TEXT...: out has each of them once, in this order.
assert_order() {
	assertEquals "$*" "$(grep -oF "$(printf '%s\n' "$@")" out | xargs -d '\n')"
}

assert_commands() {
	run pi-prompt --list
	assert_jq "$1" 'map(.name) | join(" ")'
}

test_the_parts_come_in_order() {
	put "$pi/SYSTEM.md" '[base]'
	put "$pi/APPEND_SYSTEM.md" '[appended]'
	put "$pi/AGENTS.md" '[mine]'
	put ../CLAUDE.md '[outer]'
	put AGENTS.md '[inner]'
	skill "$pi/skills/one" 'description: "[skill]"'
	run pi-prompt --append-system-prompt '[flag]'
	assert_order '[base]' '[appended]' '[flag]' '[mine]' '[outer]' '[inner]' '[skill]' "directory: $dir"
	assert_lacks out 'coding agent'
	assertEquals '' "$(cat err)"
	run pi-prompt --system-prompt Brief. --no-context-files --no-skills
	assertEquals $'Brief.\n\n[appended]' "$(cat out)"
	run pi-prompt --bare
	assert_has out 'coding agent'
	assert_lacks out '['
}

test_the_default_text_gives_the_day_on_which_the_session_began() {
	echo '{"type":"session","version":3,"id":"a","timestamp":"2020-02-03T04:05:06.000Z","cwd":"/"}' >s.jsonl
	PI_SESSION_FILE=$dir/s.jsonl run pi-prompt
	assert_order 'starts afresh' 2020-02-03 "$(uname -sm)" "directory: $dir"
}

test_a_folder_gives_its_first_context_file() {
	local name names=(AGENTS.override.md AGENTS.md AGENTS.MD CLAUDE.md CLAUDE.MD)
	for name in "${names[@]}"; do put "$name" "in $name"; done
	for name in "${names[@]}"; do
		assertEquals "in $name" "$(pi-prompt | grep '^in ')"
		rm "$name" && mkdir "$name"
	done
}

test_a_context_file_that_links_out_of_its_folder_is_left_out() {
	put ~/key hunter2
	put docs/rules.md 'Use tabs'
	ln -s ~/key docs/via
	pi-prompt --trust
	for target in ~/key ../home/key docs/via; do
		ln -sfn "$target" AGENTS.md
		for from in . docs; do
			run env -C $from pi-prompt
			assert_lacks out hunter2
			assert_has err "left out $dir/AGENTS.md: it links out of its folder"
		done
	done
	ln -sfn docs/rules.md AGENTS.md
	put ~/dotfiles/mine.md 'Be kind'
	ln -s ~/dotfiles/mine.md "$pi/AGENTS.md"
	run pi-prompt
	assert_order 'Be kind' 'Use tabs'
}

test_no_file_is_read_through_a_link_out_of_a_confined_folder() {
	skill ~/private 'description: hunter2'
	mkdir -p .pi .agents/skills
	ln -s ~/private .agents/skills/stolen
	ln -s ~/private/SKILL.md notes.md
	ln -s ../notes.md .pi/SYSTEM.md
	ln -s "$dir/notes.md" "$pi/AGENTS.md"
	pi-prompt --trust
	assertEquals 3 "$(pi-prompt 2>/dev/null | grep -c hunter2)"
	run pi-prompt --confine .
	assert_lacks out hunter2
	assertEquals 3 "$(grep -c 'links out of the sandbox' err)"
}

test_a_project_counts_only_once_it_is_trusted() {
	put .pi/SYSTEM.md '[project base]'
	put .pi/APPEND_SYSTEM.md '[project more]'
	put "$pi/APPEND_SYSTEM.md" '[user more]'
	put .pi/prompts/p.md text
	put .pi/settings.json '{"defaultProjectTrust":"always"}'
	skill .agents/skills/s 'description: "[project skill]"'
	run pi-prompt
	assert_lacks out '[project'
	assert_has out '[user more]'
	assertEquals 1 "$(grep -c 'skipped .pi/settings.json, .pi/SYSTEM.md, .*trust.json' err)"
	assertEquals '[null,5]' "$(pi-prompt --status 2>/dev/null | jq -c '[.trusted, (.files | length)]')"
	assert_commands ''

	pi-prompt --trust ..
	run pi-prompt
	assert_order '[project base]' '[project more]' '[project skill]'
	assert_lacks out '[user more]'
	assert_commands 'p skill:s'
	pi-prompt --distrust
	assert_commands ''
	assert_jq "{\"$scratch\":true,\"$dir\":false}" '.[0]' "$pi/trust.json"
}

test_a_broken_trust_file_trusts_nothing_and_is_not_overwritten() {
	put .pi/prompts/p.md text
	put "$pi/settings.json" '{"defaultProjectTrust":"always"}'
	assert_commands p
	put "$pi/trust.json" "{\"$dir\":true"
	assert_commands ''
	assert_has err 'no folder is trusted'
	run pi-prompt --trust
	assert_refused 1 trust.json
	assertEquals "{\"$dir\":true" "$(cat "$pi/trust.json")"
}

test_skills_are_found_where_pi_looks_and_the_first_of_a_name_wins() {
	mkdir -p repo/.git repo/sub && pi-prompt --trust
	skill .agents/skills/above-the-repository
	skill repo/.agents/skills/parent
	skill repo/sub/.pi/skills/twice
	skill "$pi/skills/twice"
	skill "$pi/skills/a/b/deep"
	skill "$pi/skills/a/b/deep/inside"
	for name in .dot node_modules/dep ignored kept; do skill "$pi/skills/$name"; done
	put "$pi/skills/.gitignore" '# notes' 'ignored/' 'ke*' '!kept'
	put "$pi/skills/top.md" --- 'name: top' 'description: d' ---
	put "$pi/skills/README.md" 'No skill'
	ln -s . "$pi/skills/loop"
	skill ~/.agents/skills/shared
	skill ~/more/listed && skill ~/more/dropped
	put "$pi/settings.json" '{"skills":["~/more","!dropped","gone"]}'
	cd repo/sub || return
	assert_commands 'skill:twice skill:parent skill:listed skill:deep skill:kept skill:top skill:shared'
	assert_jq project '.[0].sourceInfo.scope'
	assert_has err "left out $pi/skills/twice/SKILL.md"
	assert_has err 'ignored "gone" in skills'
	assertEquals 2 "$(wc -l <err)"
}

test_a_skill_is_listed_as_text_and_expands_to_its_body() {
	skill "$pi/skills/a" 'description: >' '  Uses <b> &' '  "more"'
	skill "$pi/skills/hidden" 'description: d' 'disable-model-invocation: true'
	run pi-prompt
	assert_has out '<description>Uses &lt;b&gt; &amp; &quot;more&quot;'
	assert_has out "<location>$pi/skills/a/SKILL.md</location>"
	assert_lacks out hidden
	assert_lacks out 'Body of'
	run pi-prompt -t edit,write
	assert_lacks out available_skills
	run pi-prompt '/skill:hidden  do $1 '
	assertEquals "<skill name=\"hidden\" location=\"$pi/skills/hidden/SKILL.md\">
Its paths start at $pi/skills/hidden.

Body of hidden, for \$1
</skill>

do \$1" "$(cat out)"
}

test_what_cannot_be_used_is_named_once_for_a_session() {
	skill "$pi/skills/good"
	skill "$pi/skills/colon" 'description: Use when: asked'
	skill "$pi/skills/empty" 'name: empty'
	skill "$pi/skills/Odd_Name"
	mkdir s.jsonl.d "$pi/skills/fifo" && mkfifo "$pi/skills/fifo/SKILL.md"
	printf 'a\0b' >AGENTS.md
	put "$pi/extensions/gate.ts" ''
	put "$pi/settings.json" '{"packages":["x"],"theme":"dark","retry":{"maxRetries":"3"}}'
	export PI_SESSION_FILE=$dir/s.jsonl
	run pi-prompt
	assert_status 0
	assertEquals 2 "$(grep -c '<skill>' out)"
	for text in 'colon/SKILL.md, line 2' empty/SKILL.md "'Odd_Name' should" 'not a regular file' AGENTS.md \
		"$pi/extensions" packages retry.maxRetries; do
		assert_has err "$text"
	done
	assertEquals 8 "$(wc -l <err)"
	run pi-prompt
	assertEquals '' "$(cat err)"
	unset PI_SESSION_FILE
}

test_templates_take_their_arguments_as_in_pi() {
	local case
	put "$pi/prompts/d.md" '$1|$2|${3:-none}|${@:2}'
	put "$pi/prompts/e.md" '$0|$10|$ARGUMENTS|${@:0:2}|${@:-no}|\$1|$5.00|${1}|$HOME|${@:2:99999999999999999999}'
	for case in '/d a "b c" d=a|b c|d|b c d' '/d=||none|' "/d don't '\$2' \"\" z=don't|\$2|none|\$2  z" \
		'/d "x \"y\"" "z w=x "y"|"z|w|"z w' $'/d a\nb=a|b|none|b' '/e=||||no|\|.00|${1}|$HOME|' \
		'/e a b c=||a b c|a b|a b c|\a|.00|${1}|$HOME|b c' '/nope $1=/nope $1' ' /d a= /d a' '/=/'; do
		assertEquals "${case#*=}" "$(pi-prompt "${case%%=*}")"
	done
	assertEquals '/d a' "$(pi-prompt --no-prompt-templates /d a)"
}

test_a_template_is_described_by_its_front_matter_or_first_line() {
	put "$pi/prompts/a.md" --- "description: 'It''s A'" 'argument-hint: <file>' --- '' Body ''
	put "$pi/prompts/b.md" '' 'First line' Second
	put "$pi/prompts/sub/c.md" 'Too deep'
	run pi-prompt --list
	assert_jq "[[\"a\",\"It's A\",\"<file>\",\"prompt\"],[\"b\",\"First line\",null,\"prompt\"]]" \
		'map([.name, .description, .argumentHint, .source])'
	assertEquals '{"text":"Body"}' "$(pi-prompt --json <<<'{"prompt":"/a"}')"
}

test_files_read_the_same_as_people_really_save_them() {
	local edit
	put AGENTS.md 'Use tabs.' 'Café.'
	put "$pi/APPEND_SYSTEM.md" One Two
	put "$pi/settings.json" '{' '"prompts": ["more"]' '}'
	put "$pi/trust.json" '{' "\"$dir\": true" '}'
	put "$pi/more/t.md" --- 'description: T' 'argument-hint: "[a] [b]"' --- 'Do $1' now
	skill .pi/skills/s 'name: s' 'description: |' '  Two' '  lines'
	skill .pi/skills/old && put .pi/skills/.gitignore old
	show() { pi-prompt && pi-prompt --list && pi-prompt /t it && pi-prompt /skill:s; }
	show >clean 2>&1
	assert_has clean 'Do it'
	assert_has clean '"argumentHint":"[a] [b]"'
	for edit in 's/^---$/--- /' '$s/$/\n\n/' '1s/^---/\n---/' 's/$/\r/' '1s/^/\xef\xbb\xbf/'; do
		find AGENTS.md .pi "$pi" -type f -exec sed -i "$edit" {} +
		assertEquals "$edit" "$(cat clean)" "$(show 2>&1)"
	done
}

test_bad_usage_is_refused() {
	local case
	for case in '--list --trust|only one' '--list x|unexpected' '--trust gone|gone: No such' '--confine gone|gone'; do
		# shellcheck disable=SC2086 # several words
		run pi-prompt ${case%|*}
		assert_refused 2 "${case#*|}"
	done
	run pi-prompt --json <<<'{"prompt":'
	assert_refused 2 'standard input'
}

test_a_worktree_inside_its_checkout_sends_the_instructions_once() {
	put AGENTS.md '[rules]' && put trees/a/AGENTS.md '[rules]' && put trees/AGENTS.md '[other]'
	run env -C trees/a pi-prompt
	assert_order '[other]' "$dir/trees/a/AGENTS.md" '[rules]'
}

test_installed_packages_give_their_skills_and_templates() {
	local npm=$pi/npm/node_modules/@a/b git=$pi/git/git.example/me/tools
	skill "$npm/skills/one" && skill "$npm/skills/mine" && put "$npm/prompts/two.md" Two && put "$npm/extensions/x.ts" ''
	put "$git/package.json" '{"pi":{"skills":["./s/*","!old"],"prompts":["p/**/t*.md"]}}'
	skill "$git/s/three" && skill "$git/s/old" && skill "$git/skills/undeclared"
	put "$git/p/deep/two-b.md" B && put "$git/p/other.md" O
	skill "$HOME/local/skills/none" && put "$HOME/local/prompts/kept.md" K && put "$HOME/local/prompts/dropped.md" D
	skill "$pi/skills/mine"
	for source in git:git.example/me/tools@v1 https://git.example/me/tools.git git:git@git.example:me/tools ssh://git@git.example:22/me/tools; do
		put "$pi/settings.json" '{"packages":["npm:@a/b@1.0.0","'$source'","npm:absent",7,' \
			'{"source":"../../local","skills":[],"prompts":["prompts/k*.md"]}]}'
		assert_commands 'two two-b kept skill:mine skill:one skill:three'
	done
	assert_jq '["top-level","package"]' 'map(.sourceInfo.origin)[3:5]'
	assert_has err 'the extensions of npm:@a/b@1.0.0'
	assert_has err '"npm:absent" in packages: it is not installed'
	assertEquals 1 "$(grep -c extensions err)"
}

. shunit2
