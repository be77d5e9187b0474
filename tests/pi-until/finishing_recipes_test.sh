#!/usr/bin/env bash
# The recipes in man/examples that see a job through.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

PATH=$examples:$PATH

enter_repository() {
	git init -q project && cd project || return
	printf 'out\nerr\n' >.gitignore
	git add . && git -c user.name=test -c user.email=test@example.org commit -qm start
}

test_each_is_under_fifteen_lines() {
	assertEquals '' "$(cd "$examples" && wc -l fix-until attempts batch | awk '$1 >= 15 && $2 != "total"')"
}

test_fix_until_goes_on_after_its_budget_and_can_be_undone() {
	needs_bubblewrap || return 0
	script "$(costs 5 "$(say soon)")" "$(costs 0 "$(bash_calls "touch fixed ~/escaped")")" "$(costs 0 "$(say fixed)")"
	enter_repository
	run fix-until 'test -e fixed' --llm-cmd "$model"
	assert_status 3
	run fix-until 'test -e fixed' --llm-cmd "$model" --max-cost 9
	assert_status 0
	assertEquals fixed "$(cat out)"
	assertTrue '[ -e fixed ] && [ ! -e ~/escaped ]'
	run pi-ctl undo
	assertFalse '[ -e fixed ]'
}

test_attempts_keeps_the_cheapest_worktree_that_passes() {
	# The first attempt is dear, the second is cheap and never passes, and the third is in between.
	costs 0.9 "$(bash_calls 'echo first >fixed')" >1.json
	costs 0.01 "$(say no)" >2.json
	costs 0.2 "$(bash_calls 'echo third >fixed')" >3.json
	model="[ -e fixed ] && cat $dir/2.json || cat $dir/\$(basename \"\$PWD\").json"
	enter_repository
	run attempts 'test -e fixed' 'Fix it' --llm-cmd "$model"
	assert_status 0
	assertEquals third "$(cat "$(cat out)/fixed")"
	assertEquals 2 "$(git worktree list | wc -l)"
	run attempts false 'Fix it' --llm-cmd "cat $dir/2.json"
	assert_status 1
	assertEquals 2 "$(git worktree list | wc -l)"
}

test_batch_resumes_and_shares_one_budget() {
	command -v parallel >/dev/null || { skip 'GNU parallel is not installed' && return; }
	printf '\xef\xbb\xbf@a\r\n\r\n$(touch bad) {}\r\nccc\r\n' >records
	echo '{"type":"string"}' >schema.json
	model="echo >>served; jq -c '{type: \"done\", message: {usage: {cost: {total: 1}},
		content: (.messages[0] | $TEXT | split(\"\n\")[0] | tojson)}}'"
	run batch records schema.json 'Repeat it' --llm-cmd "$model" --max-cost 0
	assertEquals 'all three are over budget' 3 "$status"
	run batch records schema.json 'Repeat it' --llm-cmd "$model"
	assert_status 0
	# shellcheck disable=SC2016 # a record
	assertEquals "$(printf '%s\t"%s"\n' 1 @a 2 '$(touch bad) {}' 3 ccc)" "$(cat out)"
	assert_has err 100%
	mv out first
	run batch records schema.json 'Repeat it' --llm-cmd "$model"
	assertEquals "$(cat first)" "$(cat out)"
	assertEquals '3 3' "$(wc -l <served) $(pi-ctl stats --pool records.work/pool | jq .cost)"
}

# shellcheck source=/dev/null
. shunit2
