#!/usr/bin/env bash
# pi-render in pipes. Its terminal side is in render_screen_test.sh.
# shellcheck disable=SC2016 # backticks here are Markdown
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/events.sh"
. "$root/tests/support/scripted.sh"

# renders EXPECTED [OPTION...] <EVENTS, with colour sequences written as <1;31> and <>
renders() {
	local expected=$1
	shift
	run pi-render "$@"
	assert_status 0
	assertEquals "$expected" "$(sed -E 's/\x1b\[0;?([0-9;]*)m/<\1>/g; s/(^─| ·) [0-9]+\.[0-9]s$/\1 T/' out)"
}

test_print_gives_the_last_answer_and_nothing_else() {
	renders '**final**' --print < <(
		event agent_start
		reply first
		call_start 1 bash '{command: "ls"}'
		call_end 1 listing
		delta hmm thinking
		reply '**final**'
		event message_end '{message: {role: "user", content: "later"}}'
		event agent_settled
	)
	assertEquals 'one line' 1 "$(wc -l <out)"
}

test_print_joins_text_blocks_and_takes_replies_entries_and_bare_messages() {
	local message='{role: "assistant", content: [{type: "thinking", thinking: "no"},
		{type: "text", text: "a"}, {type: "text", text: "b\n"}]}'
	renders $'a\nb' -p < <(event 'done' "{message: $message}")
	renders $'a\nb' -p < <(event message "{message: $message}")
	renders $'a\nb' -p < <(jq -n "$message")
	renders plain -p <<<'{"role":"assistant","content":"plain"}'
}

test_print_keeps_every_byte_in_a_pipe_and_prints_nothing_without_an_answer() {
	reply $'a\e[2J\r\tb' | pi-render -p >out
	assertEquals $'a\e[2J\r\tb' "$(cat out)"
	reply '' | pi-render -p >out
	assertEquals 0 "$(wc -c <out)"
}

test_a_pipe_gets_plain_text_with_its_markdown_and_long_lines_intact() {
	local text
	text=$'# Title\n\n- **bold** '$(seq -s ' ' 600)$'\n```\n\tcode\n\n```'
	renders "$text" < <(reply "$text")
}

test_streamed_text_is_shown_once_and_completed_from_the_final_message() {
	renders $'(thinking)\nhmm\n\nHello there' < <(
		event message_start
		delta hmm thinking
		delta Hel
		delta lo
		reply 'Hello there'
	)
	renders 'the middle' < <(delta 'the middle' && reply 'from the middle')
}

test_text_is_not_held_back_while_input_waits() {
	mkfifo in shown
	pi-render <in >shown &
	track
	exec 3>in 4<shown
	delta 'no newline yet' >&3
	read -r -t 30 -N 14 -u 4 text
	assertEquals 'no newline yet' "$text"
	exec 3>&-
	finish "$pid"
	exec 4<&-
}

test_markdown_becomes_styles() {
	renders '<1;4>Title<>
<1>Small<>

<1>b<> <3>i <1;3>both<> <36>*c*<> <9>no<> <4>text<> <2>(url)<> *
<2>• <>item
  <2>2. <>two
<2>│ <>quote
<2>────────────────────────<>
<2>```c<>
<36># **x**<>

<2>```<>
| *a* |' --color always < <(reply '# Title
### Small


**b** *i **both*** `*c*` ~~no~~ [text](url) \*
- item
  2. two
> quote
---
```c
# **x**

```
| *a* |')
}

test_marks_that_are_not_markdown_stay() {
	local text='snake_case_name 2*3*4 a * b * c src/*.c lib/*.h __init__ a[i](x) `open **never C:\dir ~/x #1'
	renders "$text" --color always < <(reply "$text")
}

test_three_backticks_that_close_on_their_line_open_no_block() {
	renders $'<36>make<> it\n<1>now<>' --color always < <(delta '```make' && delta $'``` it\n**now**')
}

test_rows_break_between_words_under_their_list_mark_and_count_wide_characters() {
	renders '- one two
  three
日本語の文
字列
abcdefghijk
lm' --width 12 < <(reply $'- one two three\n日本語の文字列\nabcdefghijklm')
}

test_markdown_does_not_depend_on_how_it_was_cut() {
	run "$build/tests/unit/pi-render/markdown"
	assertEquals "$(cat out)" 0 "$status"
}

test_escape_sequences_become_visible_wherever_they_come_from() {
	local evil=$'\e]52;c;eA==\a\e[2J\xc2\x9b\xe2\x80\xae' json
	json=$(jq -n --arg text "$evil" '$text')
	{
		event message_end "{message: {role: \"user\", content: $json}}"
		delta $'\e'
		delta '[2J'
		delta "$evil" thinking
		reply '' "{stopReason: \"error\", errorMessage: $json}"
		event tool_execution_start "{toolCallId: \"1\", toolName: $json, args: {($json): 1}}"
		call_end 1 "$evil" false "{diff: $json}"
		event queue_update "{steering: [$json]}"
	} >events
	run pi-render events
	assertEquals 'neutralised' 7 "$(grep -c '␛\[2J' out)"
	assertEquals 'left' 0 "$(LC_ALL=C grep -cE $'\e|\a|\xc2\x9b|\xe2\x80\xae' out)"
}

test_a_call_shows_its_subject_and_the_tail_of_its_output() {
	renders '→ bash make
       ls
  │ … 17 earlier lines
  │ 18
  │ 19
  │ 20
  │ warning
  │ 100%
→ read a.c:10
→ grep x in src
→ weather city="Oslo" days=2
  │ rain' < <(
		call_start 1 bash '{command: "make\nls", timeout: 5}'
		call_end 1 "$(seq 20)"$'\n\e[01;35m\e[Kwarning\e[m\n10%\r100%\r\n'
		call_start 2 read '{path: "a.c", offset: 10}'
		call_end 2 'the whole file'
		call_start 3 grep '{pattern: "x", path: "src"}'
		call_end 3 ''
		call_start 4 weather '{city: "Oslo", days: 2}'
		call_end 4 rain
	)
}

test_parallel_calls_keep_their_own_output() {
	renders '→ bash slow
→ bash quick
→ write f
✗ bash quick
  │ from quick
✓ bash slow · T
  │ from slow
✗ write f · no result' < <(
		call_start 1 bash '{command: "slow"}'
		call_start 2 bash '{command: "quick"}'
		call_start 3 write '{path: "f"}'
		call_output 1 from
		call_end 2 'from quick' true
		call_end 1 'from slow' | jq -c '.durationMs = 2500'
	)
}

test_an_edit_is_a_coloured_diff_of_bounded_length() {
	renders '<33>→ <1>edit<> a.c
<2>  │ @@ -1 +1 @@<>
<2>  │ <31>-old<>
<2>  │ <32>+new<>' --color always < <(
		call_start 1 edit '{path: "a.c"}'
		call_end 1 'done' false '{diff: "--- a.c\n+++ a.c\n@@ -1 +1 @@\n-old\n+new\n"}'
	)
	call_end 1 'done' false '{diff: ("+x\n" * 100)}' | pi-render >out
	assertEquals '  │ … 60 more lines' "$(tail -1 out)"
}

test_a_long_changed_line_wraps_past_its_sign() {
	renders '→ tool
  │ +total = first
  │  - second' --width 19 < <(call_end 1 'done' false '{diff: "+total = first - second\n"}')
}

test_a_diff_hides_no_part_of_a_line() {
	local long
	long=$(printf 'ab%.0s' {1..5000})
	renders $'→ tool\n  │ +wipe(); ␛[8m// fine' < <(call_end 1 'done' false '{diff: "+wipe(); \r\u001b[8m// fine\r\n"}')
	event render_note "{kind: \"diff\", text: \"+$long\"}" | pi-render --width 40 >out
	assertEquals "$long" "$(tr -dc ab <out)"
}

test_a_partial_read_counts_only_the_lines_of_the_file() {
	seq 9 >file
	renders '✓ read · 3 lines' < <(pi-tool read '{"path":"file","limit":3}' | jq -c '.role = "toolResult"')
}

test_notices_and_the_closing_line() {
	renders '✗ overloaded
↻ retry 1 of 3 in 1m05s
◆ compacting
◆ compacted 150.0k tokens to about 900
✗ no summary
■ compaction aborted

one sentence

↳ queued: use tabs
↳ queued for later: then test
! the reply was cut off at its length limit
■ aborted
─ 2.0M in (25% cached) · 1.2k out · $0.0500 · T' < <(
		event agent_start
		reply '' '{stopReason: "error", errorMessage: "overloaded"}'
		event auto_retry_start '{attempt: 1, maxAttempts: 3, delayMs: 65000}'
		event compaction_start
		event compaction_end '{result: {tokensBefore: 150000, estimatedTokensAfter: 900,
			usage: {output: 200, cost: {total: 0.02}}}}'
		event compaction_end '{errorMessage: "no summary"}'
		event compaction_end '{aborted: true}'
		event agent_start
		delta 'one '
		event queue_update '{steering: ["use tabs"], followUp: []}'
		event queue_update '{steering: ["use tabs"], followUp: ["then test"]}'
		delta sentence
		reply 'one sentence' '{stopReason: "length",
			usage: {input: 1500000, cacheRead: 500000, output: 1000, cost: {total: 0.03}}}'
		reply '' '{stopReason: "aborted"}'
		event agent_settled '{aborted: true}'
	)
}

test_a_session_is_found_by_its_name() {
	pi-ctl -s named append '{"role":"user","content":"remember me"}'
	run pi-render -s named
	assert_status 0
	assertEquals '> remember me' "$(cat out)"
	run pi-render -s unnamed
	assert_refused 1 'sessions/unnamed.jsonl'
}

test_a_stored_session_is_replayed() {
	jq -nc '{type: "session", version: 3, id: "s"}, ([
		{type: "model_change", provider: "p", modelId: "m"},
		{message: {role: "user", content: [{type: "text", text: "look"}, {type: "image"}]}},
		{message: {role: "assistant", usage: {input: 10, output: 5, cost: {total: 1.5}}, content: [
			{type: "toolCall", id: "a", name: "read", arguments: {path: "x"}},
			{type: "toolCall", id: "b", name: "write", arguments: {path: "y", content: "1\n"}}]}},
		{message: {role: "toolResult", toolCallId: "a", content: "1\n2\n"}},
		{message: {role: "toolResult", toolCallId: "b", content: "written"}},
		{message: {role: "toolResult", toolCallId: "c", toolName: "stray", content: "?"}},
		{message: {role: "bashExecution", command: "false", output: "", exitCode: 1}},
		{type: "compaction", tokensBefore: 15},
		{type: "custom_message", content: "hidden", display: false},
		{type: "custom_message", content: "shown", display: true},
		{type: "label", parentId: "1"},
		{parentId: null, message: {role: "compactionSummary"}}
	] | to_entries[] | {type: "message", id: "\(.key)", parentId: "\(.key - 1)"} + .value)' >s.jsonl
	renders '◆ model p/m

> look
  [image]

✓ read x · 2 lines
✓ write y · 1 line
  │ 1
✓ stray
  │ ?
✗ ! false

◆ compacted 15 tokens
◆ shown
◆ back to an earlier point
◆ reset
◆ earlier messages were summarised
─ 10 in · 5 out · $1.50' s.jsonl
}

test_a_long_prompt_is_shortened() {
	jq -nc '{role: "user", content: ("line\n" * 500)}' | pi-render >out
	assertEquals '13   … 500 lines in all' "$(wc -l <out) $(tail -1 out)"
}

test_a_reply_of_pi_llm_is_shown() {
	renders $'Hi\n\n✗ no key' < <(
		event start
		event text_start
		event text_delta '{delta: "Hi"}'
		event error '{error: {errorMessage: "no key"}}'
	)
}

test_a_bad_line_is_named_and_the_rest_is_shown() {
	run pi-render < <(reply before && echo oops && event unknown && reply after)
	assert_status 1
	assertEquals $'before\n\nafter' "$(cat out)"
	assert_has err 'standard input, line 2'
}

test_bad_files_and_flags_are_refused() {
	run pi-render missing
	assert_refused 1 'cannot read missing'
	run pi-render .
	assert_refused 1 'Is a directory'
	run pi-render --color blue
	assert_refused 2 'auto|always|never'
	reply hi | pi-render >/dev/full 2>err
	assertEquals 1 $?
	assert_has err 'cannot write'
}

test_it_ends_quietly_when_its_reader_goes_even_while_idle() {
	mkfifo in shown
	pi-render <in >shown 2>err &
	track
	exec 3>in 4<shown 4<&-
	finish "$pid"
	exec 3>&-
	assert_status 141
	assertEquals '' "$(cat err)"
}

test_a_pause_is_acknowledged_when_printing_too() {
	run pi-render -p --ack-fd 3 3>ack < <(event render_pause && event render_resume && reply hi)
	assertEquals '{} hi' "$(cat ack) $(cat out)"
}

test_frames_hold_finished_text_and_the_footer() {
	mkfifo in frames
	pi-render --frames --color never <in >frames &
	track
	exec 3>in 4<frames
	event render_resize '{columns: 10}' >&3
	delta 'one two three' >&3
	read -r -t 30 -u 4 frame
	assertEquals '{"text":"one two\n","footer":"three\n"}' "$frame"
	exec 3>&-
	assertEquals '{"text":"three\n","footer":""}' "$(cat <&4)"
	exec 4<&-
}

test_invisible_characters_are_shown_but_emoji_and_scripts_keep_their_joiners() {
	renders 'a�b�c�d�e�f�g�h�' < <(reply $'a\u200eb\u061cc\u2066d\u200be\ufefff\U000e0041g\u200dh\u2028')
	local joined=$'\U1f468\u200d\U1f469 \u2764\ufe0f \u0645\u06cc\u200c\u062e'
	renders "$joined" < <(reply "$joined")
}

test_calls_that_share_an_id_end_in_order() {
	renders $'→ bash a\n→ bash b\n✗ bash a\n✓ bash b' < <(
		call_start 1 bash '{command: "a"}'
		call_start 1 bash '{command: "b"}'
		call_end 1 '' true
		call_end 1 ''
	)
}

# The limit on CPU time is some thirty times what is needed, and a quadratic cost is far beyond it.
test_many_open_calls_cost_linear_time() {
	jq -nc '(range(100000) | {type: "tool_execution_start", toolCallId: "c\(.)"}),
		(range(100000) | {type: "tool_execution_end", toolCallId: "c\(99999 - .)", result: {}})' >events
	(ulimit -t 20 && pi-render events >out)
	assertEquals 199999 "$(wc -l <out)"
}

test_a_line_that_starts_like_a_table_row_is_not_held_for_ever() {
	{ delta '|' && delta "$(printf 'word %.0s' {1..500})" && event render_pause; } | pi-render --frames --width 80 >out
	assert_jq true '.[:(map(.paused) | index(true)) + 1] | any(.text | contains("word"))'
}

test_a_table_is_aligned_and_wrapped_to_fit_wide_characters_included() {
	local table=$'| Name | Size | Note |\n|---|--:|:-:|\n| 日本語 | 1 | `a` and **some** more words |\n| b | 200 |\nafter'
	renders 'Name   │ Size │            Note
───────┼──────┼────────────────────────────
日本語 │    1 │ `a` and **some** more words
b      │  200 │
after' --width 200 < <(reply "$table")
	reply "$table" | pi-render --width 28 --color always | sed 's/\x1b[^m]*m//g' >out
	assertEquals 'Name   │ Size │    Note
───────┼──────┼────────────
日本語 │    1 │ a and some
       │      │ more words
b      │  200 │
after' "$(cat out)"
	renders "$table" < <(reply "$table")
	renders $'| a |\n|---|\n| b | extra |' --width 80 < <(reply $'| a |\n|---|\n| b | extra |')
}

test_a_long_edit_shows_both_sides_and_a_write_its_start() {
	call_end 1 'done' false '{diff: ("-old\n" * 100 + "+new\n" * 100)}' | pi-render | uniq -c | xargs >out
	assertEquals '1 → tool 20 │ -old 1 │ … 80 more lines 20 │ +new 1 │ … 80 more lines' "$(cat out)"
	renders $'→ write f\n  │ 1\n  │ 2\n  │ 3\n  │ 4\n  │ 5\n  │ … 4 more lines' < <(
		call_start 1 write '{path: "f", content: ([range(1; 10) | "\(.)\n"] | add)}'
		call_end 1 written
	)
}

test_the_last_output_is_shown_whole_on_request() {
	{ call_end 1 "$(seq 50)" && event render_last; } | pi-render >out
	assertEquals "$(seq 50)" "$(tail -50 out)"
	renders $'a\nb' --last < <(jq -nc '{role: "toolResult", content: ("x", "a\nb")}' && reply later)
}

test_the_answer_that_a_run_settled_on_outweighs_its_last_message() {
	renders '{"n":1}' -p < <(reply chatter && event agent_settled '{answer: "{\"n\":1}"}')
	renders stored < <(event agent_settled '{answer: "stored"}')
	renders once < <(reply once && event agent_settled '{answer: "once"}')
}

test_the_page_shows_the_current_branch_with_calls_folded_and_images_inline() {
	jq -nc '{type: "session", version: 3, id: "s"}, ([
		{parentId: null, message: {role: "user", content: [{type: "text", text: "look"}, {type: "image", data: "AAAA"}]}},
		{message: {role: "assistant", content: "abandoned"}},
		{parentId: "0", message: {role: "assistant", content: [{type: "text", text: "| a |\n|--:|\n| **b** |"},
			{type: "toolCall", id: "a", name: "edit", arguments: {path: "x"}}]}},
		{message: {role: "toolResult", toolCallId: "a", details: {diff: "-1\n+2\n"}}}
	] | to_entries[] | {type: "message", id: "\(.key)", parentId: "\(.key - 1)"} + .value)' >s.jsonl
	run pi-render --html s.jsonl
	assert_has out '<title>look</title>'
	assert_has out 'src="data:image/png;base64,AAAA"'
	assert_has out '<td class=right><strong>b</strong></td>'
	assert_has out '<b>edit</b> x</summary><pre><span class=bad>-1</span>'
	assert_lacks out abandoned
}

test_the_page_has_the_results_of_a_real_run() {
	script "$(bash_calls 'echo one-$((0 + 1))' 'echo two-$((1 + 1)); false')"
	loop go
	run pi-render --html s.jsonl
	assertEquals '✓ one-1 ✗ two-2' "$(grep -oE '✓|✗|(one|two)-[12]' out | xargs)"
	jq -nc '{role: "assistant", content: [range(2) | {type: "toolCall", id: "same", name: "t"}]},
		({role: "toolResult", toolCallId: "same", content: "result-\(range(3))"})' | pi-render --html >out
	assertEquals 'result-0 result-1 result-2' "$(grep -o 'result-.' out | xargs)"
}

test_what_did_not_end_well_never_looks_as_if_it_had() {
	local format
	for format in --html --no-thinking; do
		run pi-render $format <<<'{"role":"bashExecution","command":"sleep 9","output":"","cancelled":true}'
		assert_has out ✗
		run pi-render $format <<<'{"type":"error","error":{"errorMessage":"no key"}}'
		assert_has out '✗ no key'
		run pi-render $format < <(reply half '{stopReason: "length"}')
		assert_has out 'cut off'
	done
}

test_the_page_folds_attached_files_and_has_the_prompt_as_its_title() {
	jq -nc '{role: "user", content: "<file name=\"a<b\">\nx\n</file>\n\nfix it"}' | pi-ctl -s ./s.jsonl append
	run pi-render --html s.jsonl
	assert_has out '<title>fix it</title>'
	assert_has out '<summary><b>file</b> a&#60;b</summary>'
	assert_has out '</details>fix it</div>'
}

test_the_page_loses_no_text_to_markdown() {
	local text
	for text in $'| a |\n|---|\n| b | 42 |' '[note]: 42'; do
		reply "$text" | pi-render --html >out
		assertContains "$(sed '1,/<h1>/d' out)" 42
	done
	reply $'10. item\n    ```python\n    code\n    ```\n> 1) [a](b "c")' | pi-render --html >out
	assert_has out '<ol start=10>'
}

test_on_the_page_all_outside_text_stays_text() {
	jq -nc --arg text '"><script>x</script> [a](javascript:x) ![b](http://127.0.0.1/b) <http://127.0.0.1> &lt;' '
		{role: "user", from: $text, content: [{type: "text", $text}, {type: "image", data: $text}]},
		{role: "assistant", stopReason: "error", errorMessage: $text, content: [{type: "text", $text},
			{type: "thinking", thinking: "<div>\n\($text)"}, {type: "toolCall", id: "1", name: $text, arguments: {$text}}]},
		{role: "toolResult", toolCallId: "1", content: $text},
		{role: "bashExecution", command: $text, output: $text}, {role: "branchSummary", summary: $text}' >messages
	run pi-render --html messages
	assertEquals 'b details div footer h1 img meta p pre small span style summary title u' \
		"$(grep -oP '<\K\w+' out | sort -u | xargs)"
	assertEquals 'images' 1 "$(grep -o '<img' out | wc -l)"
	assert_has out '<u>a</u> <small>(javascript:x)</small>'
	assert_has out '&#38;lt;'
}

test_a_stored_call_that_is_taken_up_is_shown_once() {
	run pi-render < <(
		echo '{"role":"assistant","content":[{"type":"toolCall","id":"1","name":"bash","arguments":{"command":"ls"}}]}'
		call_start 1 bash '{command: "ls"}'
		call_end 1 listing
		reply fine
	)
	assert_has out listing
	assertNotContains "$(cat out)" 'no result'
}

test_a_deferred_call_is_not_shown_as_failed() {
	renders $'→ bash ls\n? bash ls · waits' < <(
		call_start 1 bash '{command: "ls"}'
		event agent_settled '{status: 4, reason: "deferred"}'
	)
}

test_a_table_takes_short_dashes_and_a_bar_in_code() {
	local table='| type | n |\n|-|-:|\n| `int \\| None` | 1 |\n\n```\n|-|\n```\n\n`a \\| b`'
	echo "{\"role\":\"assistant\",\"content\":\"$table\"}" >said
	run pi-render --width 40 said
	assert_has out '`int | None` │ 1'
	assert_has out '─┼─'
	run pi-render --html said
	assert_has out '<code>int | None</code></td>'
	assert_has out '<pre>|-|'
	assert_has out '<code>a \| b</code>'
}

test_the_page_leaves_thinking_out_on_request() {
	echo '{"role":"assistant","content":[{"type":"thinking","thinking":"private"},{"type":"text","text":"public"}]}' >said
	run pi-render --html --no-thinking said
	assert_has out public
	assert_lacks out private
}

test_a_fallback_a_shared_wait_and_the_end_of_a_job_are_shown() {
	renders '↻ b/two takes over
↻ the pool was told to slow down; waiting 2.0s

✗ background job
  │ make ended with 2' < <(
		event model_fallback '{from: "a/one", to: "b/two"}'
		event shared_wait '{delayMs: 2000}'
		event message_end '{message: {role: "user", from: "background job", content: "make ended with 2",
			notice: "background", background: {toolCallId: "c", kind: "job", isError: true}}}'
	)
}

test_an_earlier_result_and_the_summary_can_be_printed() {
	printf '{"role":"toolResult","content":"%s"}\n' one two three >results
	renders two --last --back 2 results
	renders '' --last --back 4 results
	renders short --summary < <(event compaction_end '{result: {summary: "short"}}')
	run pi-render --back 2 results
	assert_refused 2 'goes with --last'
}

test_a_cost_that_is_estimated_or_not_known_says_so() {
	local usage words
	while IFS='|' read -r usage words; do
		run pi-render < <(event agent_start && reply ok "{usage: $usage}" && event agent_end)
		assert_has out "$words"
	done <<-'END'
		{cost: {total: 2}, estimated: true}|─ about $2.00
		{output: 5, cost: {total: 0}, unpriced: true}|5 out · no price
		{output: 5, cost: {total: 2}, unpriced: true}|5 out · over $2.00
	END
}

. shunit2
