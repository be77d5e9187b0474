#!/usr/bin/env bash
# The input that a run accepts: prompts, files, --context, and the repeat of --finish.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script "$(say first)" "$(say second)"
}

assert_other_input() {
	assert_refused 2 "--finish'"
}

test_finish_refuses_other_words_and_other_piped_input() {
	loop --finish -p Review <<<one
	loop --finish -p Review <<<two
	assert_other_input
	loop --finish -p Approve <<<one
	assert_other_input
	loop --finish -p --no-stdin Review
	assert_other_input
	loop --finish -p Review <<<one
	assertEquals first "$(cat out)"
	loop --finish -p
	assertEquals first "$(cat out)"
	assertFalse '[ -e request.2 ]'
}

test_finish_lets_an_unfinished_task_change_its_files_but_not_a_finished_one() {
	echo old | tee a >b
	script "$(bash_calls 'echo new >a; rm b')" "$(fails broken)"
	loop --finish @a @b Mend
	loop --finish @a @b Break
	assert_other_input
	loop --finish @a @b Mend
	assert_status 0
	loop --finish @a @b Mend
	assert_refused 2 'other file contents'
	echo old | tee a >b
	loop --finish @a @b Mend
	assert_status 0
}

test_finish_knows_the_first_prompt_after_a_compaction_and_forgets_it_at_a_reset() {
	loop "$(seq 3000)"
	loop two
	loop --compact --compact-cmd "echo '{\"summary\":\"short\"}'"
	loop --finish two
	assert_other_input
	loop --finish "$(seq 3000)"
	assert_status 0
	pi-ctl -s s.jsonl reset
	loop --finish two
	assert_transcript 'user:two assistant:done'
}

test_finish_refuses_other_context_and_other_json() {
	loop --finish --context - go < <(user plan)
	loop --finish --context - go < <(user plan)
	assert_status 0
	loop --finish --context - go < <(user another much longer plan)
	assert_other_input
	loop --finish --prompt-json < <(user stop)
	assert_other_input
	assert_transcript 'user:plan user:go assistant:first'
}

test_context_refuses_a_run_that_failed_was_cut_short_or_printed_nothing() {
	run pi-loop --no-session --llm-cmd "$model" Plan
	mv out good
	script "$(fails 'no key')"
	run pi-loop --no-session --llm-cmd "$model" Plan
	mv out failed
	grep -v agent_settled failed >unsettled
	head -n 4 good >killed
	: >empty
	script
	for input in failed unsettled killed empty; do
		loop --context - Implement <$input
		assert_refused 2 'nothing was run'
		loop --context <(cat $input) Implement
		assert_refused 2 'nothing was run'
	done
	assertFalse '[ -e request.1 ]'
	loop --context failed 'Why did that fail?'
	assert_status 0
}

test_a_chain_of_three_agents_passes_on_the_whole_conversation() {
	local agent="pi-loop --no-session --llm-cmd \"$model\""
	run bash -c "$agent Plan | $agent --context - Implement | $agent --context - Review"
	assert_status 0
	assert_jq 'Plan first Implement second Review' ".[0].messages | map($TEXT) | join(\" \")" request.3
}

test_imported_messages_cost_nothing() {
	script "$(say dear | jq -c '.message.usage.cost.total = 3')" "$(say cheap | jq -c '.message.usage.cost.total = 0.25')"
	pi-loop --no-session --llm-cmd "$model" Plan >plan
	loop --context - --max-cost 1 Implement <plan
	assert_status 0
	assert_jq 0.25 '.[0].cost' <(pi-ctl -s s.jsonl stats)
}

test_text_in_another_encoding_is_pointed_out() {
	script
	printf 'one\ncaf\351\n' >latin
	user $'caf\351' >latin.jsonl
	for job in 'pi-loop @latin' 'pi-loop <latin' 'pi-loop --system-prompt latin go' \
		'pi-loop --context latin.jsonl go' 'cp latin AGENTS.md; pi-loop go'; do
		run bash -c "$job --llm-cmd \"$model\""
		assert_status 0
		assertEquals "$job" 1 "$(grep -c 'line [12]: not UTF-8' err)"
	done
	for job in 'pi-queue push -q -s s.jsonl <latin' 'pi-ctl -s s.jsonl append <latin.jsonl' \
		'pi-llm --dry-run -m ollama/m --system-prompt latin go'; do
		run bash -c "$job"
		assertEquals "$job" 1 "$(grep -c 'line [12]: not UTF-8' err)"
	done
	user café | iconv -t UTF-16 >wide
	run pi-ctl -s s.jsonl append <wide
	assert_status 2
	assert_has err 'save it as UTF-8'
}

test_a_mistyped_prompt_file_is_not_taken_for_the_prompt() {
	for job in 'pi-loop --llm-cmd true go --system-prompt' 'pi-ctl -s s.jsonl set system-prompt' \
		'pi-llm --dry-run -m ollama/m go --system-prompt'; do
		run bash -c "$job prompts/reveiw.md"
		assert_refused 2 'prompts/reveiw.md: No such file'
	done
}

. shunit2
