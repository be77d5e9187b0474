#!/usr/bin/env bash
# Many sessions: their outcomes and costs, pruning, and what is shared with pi.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

DEFER=(--before-tool "jq -c '{defer: true}'")

before_each() {
	script
	sessions=$HOME/.local/state/pi-toolkit/sessions
}

# job SESSION REPLY [OPTION...]: one run, whose model gives that reply first.
job() {
	script "$2"
	run pi-loop -s "$1" --llm-cmd "$model" "${@:3}" go 2>/dev/null
}

# costs DOLLARS [MODEL]
costs() {
	say paid | jq -c ".message += {provider: \"p\", model: \"${2:-m}\", usage: {input: 1, cost: {total: $1}}}"
}

# assert_listed 'NAME:OUTCOME...' [OPTION...]
assert_listed() {
	run pi-ctl list --json "${@:2}"
	assert_jq "$1" 'map("\(.sessionFile | split("/")[-1] | rtrimstr(".jsonl")):\(.outcome)") | sort | join(" ")'
}

one_of_each_outcome() {
	job a "$(costs 2)"
	job b "$(fails 'no luck')"
	job c "$(bash_calls 'pi-ctl abort; sleep 30')"
	job d "$(bash_calls 'kill -9 $PI_LOOP_PID')"
	job e "$(bash_calls true)" --stop-after-turn "jq -c '{stop: true}'"
	job f "$(bash_calls true)" --max-turns 1
	job g "$(bash_calls true)" "${DEFER[@]}"
	job h "$(bash_calls true)" "${DEFER[@]}"
	pi-ctl -s h approve
}

test_list_tells_every_outcome_apart_and_prune_removes_only_the_done() {
	one_of_each_outcome
	assert_listed 'a:done b:error c:aborted d:killed e:stopped f:budget g:waiting h:approved'
	assert_jq '[[2,null],[0,"no luck"]]' 'sort_by(.sessionFile)[:2] | map([.cost, .errorMessage])'
	assert_listed 'b:error g:waiting' --outcome error,waiting
	run pi-ctl list --outcome failed
	assert_refused 2 approved
	assertEquals 'done 2.00' "$(pi-ctl list --outcome 'done' | awk 'NR > 1 { print $6, $7 }')"
	run pi-ctl prune --older-than 0
	assertEquals "0 $sessions/a.jsonl" "$status $(cat out err)"
	assertFalse 'its folder is left' "[ -e '$sessions/a.jsonl.d' ]"
	assert_listed 'b:error c:aborted d:killed e:stopped f:budget g:waiting h:approved'
}

test_a_session_that_waits_is_listed_however_it_was_named() {
	job ./far.jsonl "$(bash_calls true)" "${DEFER[@]}"
	script "$(bash_calls true)"
	run pi-loop --no-session --llm-cmd "$model" "${DEFER[@]}" go
	job later "$(say ok)"
	assert_listed 'far:waiting pi-toolkit-temporary:waiting' --outcome waiting
	pi-ctl -s ./far.jsonl approve
	assert_listed far:approved --outcome approved
	run pi-loop -s ./far.jsonl
	job later "$(say ok)"
	assert_listed 'later:done pi-toolkit-temporary:waiting'
}

test_the_recipe_gives_one_notice_for_each_call_that_waits() {
	job 'one two' "$(bash_calls 'echo $(touch ran)')" "${DEFER[@]}"
	job finished "$(say ok)"
	run "$examples/approval-notice" false
	run "$examples/approval-notice" echo
	assertEquals 1 "$(grep -c 'one two.jsonl" waits: .*touch ran' out)"
	job ./far.jsonl "$(bash_calls true)" "${DEFER[@]}"
	run "$examples/approval-notice" echo
	assertEquals '1 1' "$(wc -l <out) $(grep -c far.jsonl out)"
	assertFalse 'a notice was run as a command' '[ -e ran ]'
}

test_a_kept_summary_follows_the_file() {
	job large "$(costs 1)"
	assert_listed large:done
	assertTrue 'no summary was kept' "[ -s '$sessions/../summaries' ]"
	assert_listed large:done
	costs 2 | jq '.message.role = "assistant"' | pi-ctl -s large append
	pi-ctl -s large append '{"role":"user","content":"and now?"}'
	assert_listed large:null
	assert_jq 3 '.[0].cost'
	rm -r "$sessions"/large.jsonl*
	assert_listed ''
	assert_lacks "$sessions/../summaries" large
}

test_a_sum_has_no_stray_digits() {
	job a "$(costs 0.1)"
	job a "$(costs 0.2)"
	{ pi-ctl -s a stats && pi-ctl -s a state && pi-ctl list --json && pi-ctl stats --all; } >out
	assertEquals 4 "$(grep -c '"cost":0.3[,}]' out)"
}

test_many_sessions_are_each_listed_once() {
	local number
	job 0 "$(costs 1)"
	for number in {1..99}; do
		echo "$sessions/$number.jsonl"
	done | xargs sh -c 'tee "$@" <"$0" >/dev/null' "$sessions/0.jsonl"
	for _ in uncached cached; do
		run pi-ctl list --here --json
		assert_jq '[100,100]' '[(map(.sessionFile) | unique | length), (map(select(.title == "go").cost) | add)]'
	done
}

test_here_tells_long_sessions_of_other_directories_from_its_own() {
	mkdir other
	job far "$(say "$(printf %070000d 0)")" -C other
	job near "$(say "$(printf %070000d 0)")"
	assert_listed near:done --here
	assert_listed 'far:done near:done'
	assert_listed near:done --here
}

test_a_session_that_is_moved_during_a_run_is_found_only_under_its_new_name() {
	script "$(held_call)"
	pi-loop -s old --llm-cmd "$model" go >/dev/null &
	track
	await started
	mv "$sessions/old.jsonl" "$sessions/new.jsonl" && mv "$sessions/old.jsonl.d" "$sessions/new.jsonl.d"
	assert_listed new:null
	assert_jq "[true,$pid]" '.[0] | [.running, .pid]'
	run pi-queue push lost
	assert_refused 2 'name a session'
	release go
	finish "$pid"
}

test_stats_all_counts_each_request_once() {
	job a "$(costs 1)"
	pi-ctl -s a fork b >/dev/null
	job b "$(costs 2 other)"
	pi-ctl -s b fork c >/dev/null
	cp "$sessions/a.jsonl" "$sessions/copy.jsonl"
	job copy "$(costs 4)"
	job imports "$(costs 8)" --context "$sessions/a.jsonl"
	pi-ctl -s imports messages | pi-ctl -s imports messages --replace
	pi-ctl -s parent append '{"role":"toolResult","content":"","usage":{"cost":{"total":24},"costBeneath":8}}' \
		'{"role":"toolResult","content":"","usage":{"cost":{"total":8}},"details":{"sessionFile":"imports"}}'
	run pi-ctl stats --all
	assert_jq '{"sessions":6,"cost":31}' '.[0]'
	run pi-ctl stats --all --by model
	assert_jq '[[null,16],["p/m",13],["p/other",2]]' 'map([.model, .cost])'
	sed -i -E 's/"timestamp":"[0-9-]{10}T/"timestamp":"2020-01-02T/' "$sessions"/*.jsonl
	sed -i s/2020-01-02T/2020-01-01T/ "$sessions/parent.jsonl"
	rm -r "$sessions"/a.jsonl* "$sessions"/copy.jsonl*
	run pi-ctl stats --all --by day
	assert_jq '[["2020-01-01",16],["2020-01-02",11]]' 'map([.day, .cost])'
}

test_stats_all_counts_a_request_once_if_the_source_of_a_fork_is_not_listed() {
	job a "$(costs 1)"
	job other "$(costs 2)"
	cp "$sessions/a.jsonl" copy.jsonl
	pi-ctl -s copy.jsonl fork b >/dev/null
	rm -r copy.jsonl*
	run pi-ctl stats --all
	assert_jq 3 '.[0].cost'
}

is_serving() {
	pi-ctl list | grep -q '^serving'
}

test_prune_keeps_what_is_new_in_use_or_named_by_a_path() {
	local name
	for name in old new queued served running ./path.jsonl; do
		job $name "$(say ok)"
	done
	ln -s "$dir/path.jsonl" "$sessions/link.jsonl"
	pi-queue push -q -s queued later
	pi-loop -s served --serve --llm-cmd "$model" >/dev/null &
	track
	eventually 'the server did not start' is_serving
	script "$(held_call)"
	pi-loop -s running --llm-cmd "$model" go >/dev/null &
	track
	await started
	touch -d '3 days ago' path.jsonl "$sessions"/{old,queued,served,running}.jsonl
	run pi-ctl prune --older-than 30
	assert_refused 2 'needs a unit, as in 30d'
	run pi-ctl prune --older-than 2d --dry-run
	assertEquals "$sessions/old.jsonl" "$(cat out)"
	assertTrue 'a dry run removed it' "[ -e '$sessions/old.jsonl' ]"
	run pi-ctl prune --older-than 2d
	assertEquals "0 $sessions/old.jsonl" "$status $(cat out)"
	assert_has err 'messages are still queued'
	assert_listed 'new:done path:done queued:done running:null served:done'
	release go
	run pi-ctl prune
	assert_refused 2 --older-than
	run pi-ctl -s new prune --older-than 0
	assert_refused 2 'no -s'
}

test_prune_keeps_a_session_whose_sandbox_home_has_files() {
	needs_bubblewrap || return 0
	job report "$(bash_calls 'echo kept >~/report.md')" --sandbox
	job nothing "$(bash_calls 'echo gone >/tmp/scratch')" --sandbox
	run pi-ctl prune --older-than 0
	assertEquals "$sessions/nothing.jsonl" "$(cat out)"
	assert_has err "sandbox's home has files"
}

test_prune_clears_what_rm_left_of_a_session() {
	local private=$sessions/../sandbox/private name
	job half "$(say ok)"
	pi-ctl -s unused set thinking low
	rm "$sessions/half.jsonl"
	touch there.jsonl
	for name in gone there report; do
		mkdir -p "$private/$name/"{home,tmp} && ln -s "$dir/$name.jsonl" "$private/$name/session"
	done
	echo kept >"$private/report/home/report.md"
	pi-ctl prune --older-than 0 --dry-run >out
	assertEquals 'gone report there' "$(cd "$private" && echo *)"
	run pi-ctl prune --older-than 0
	assertEquals 'report there' "$(cd "$private" && echo *)"
	assertEquals unused.jsonl.d "$(ls "$sessions")"
}

test_a_push_that_races_prune_is_kept_or_refused() {
	local number
	job 0 "$(say ok)"
	for number in {1..40}; do
		cp "$sessions/0.jsonl" "$sessions/$number.jsonl"
		cp -r "$sessions/0.jsonl.d" "$sessions/$number.jsonl.d"
	done
	seq 40 | xargs -P 8 -I{} sh -c 'pi-queue push -q -s {} hello 2>/dev/null && echo {}; exit 0' >accepted &
	track
	run pi-ctl prune --older-than 0
	finish "$pid"
	assertEquals "$(wc -l <accepted)" "$(pi-ctl list --json | jq -s 'map(.pendingMessageCount) | add')"
}

# as_pi FIELDS: appends an entry to s.jsonl, as pi would.
as_pi() {
	jq -sc "{id: \"p\(length)\", parentId: .[-1].id} + $1" s.jsonl >entry && cat entry >>s.jsonl
}

# assert_choices NAME MODEL
assert_choices() {
	assertEquals "$1 $2 $1" "$(pi-ctl -s s.jsonl state | jq -r '"\(.sessionName) \(.model)"') $(pi-ctl list --here --json | jq -r .title)"
}

test_the_later_name_and_model_win_whether_ours_or_those_of_pi() {
	pi-ctl -s s.jsonl set name Early
	loop one
	assert_jq Early 'map(select(.type == "session_info"))[-1].name' s.jsonl
	pi-ctl -s s.jsonl set name Ours
	pi-ctl -s s.jsonl set model ollama/ours
	assert_jq '["Ours","ollama","ours"]' '[.[-2].name, .[-1].provider, .[-1].modelId]' s.jsonl
	as_pi '{type: "session_info", name: "Theirs"}'
	as_pi '{type: "model_change", provider: "ollama", modelId: "theirs"}'
	assert_choices Theirs ollama/theirs
	run pi-loop -s s.jsonl --show-options
	assert_has out 'model ollama/theirs'
	script "$(bash_calls 'pi-ctl state >during')"
	loop two
	assert_jq Theirs '.[0].sessionName' during
	script "$(bash_calls 'pi-ctl set name Newest; { pi-ctl state; pi-ctl list --here --json; } >during')"
	loop three
	assert_jq '["Newest","Newest"]' 'map(.sessionName // .title)' during
	pi-ctl -s s.jsonl set name Ours
	pi-ctl -s s.jsonl set model ollama/ours
	assert_choices Ours ollama/ours
	pi-ctl -s s.jsonl unset model
	run pi-loop -s s.jsonl --show-options
	assert_lacks out ollama/ours
}

test_a_session_of_pi_opens_by_its_id() {
	local folder=$HOME/.pi/agent/sessions/--elsewhere-- id
	loop one
	id=$(jq -rn input.id s.jsonl)
	mkdir -p "$folder"
	mv s.jsonl "$folder/2026-01-01T00-00-00-000Z_$id.jsonl"
	assert_transcript 'user:one assistant:done' "$id"
	assert_transcript 'user:one assistant:done' "${id:0:8}"
}

. shunit2
