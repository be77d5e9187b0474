#!/usr/bin/env bash
# A session never runs with fewer guards than before, unless the user drops one by name.
# SEED and GUARD_STEPS set the random sequence and its length.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/screen.sh
. "$root/tests/support/screen.sh"

before_each() {
	local name
	for name in a b; do
		printf 'deny bash touch %s\nask bash touch asked\nallow *\n' "$name" >"../$name.rules"
	done
	script
}

# The guards of the next run, by their names and the last parts of their values.
guards() {
	pi-loop -s "${session:-s.jsonl}" --show-options "$@" |
		grep -E '^(gate|sandbox|checkpoint|max-cost|pool)' | sed 's, /.*/, ,' | paste -sd ,
}

# Runs the command that the last message suggests, with more words.
paste_suggestion() {
	eval "run $(sed -n "s/.*'\(pi-loop -s [^']*\)'.*/\1/p" err) ${*@Q}"
}

assert_denies() {
	script "$(bash_calls "touch $1")"
	run pi-loop --llm-cmd "$model" "${@:2}"
	assert_status 0
	assertFalse "touch $1 ran" "[ -e '$dir/$1' ]"
}

test_the_suggested_command_has_the_guards() {
	script "$(bash_calls true)" "$(bash_calls 'touch a')"
	loop --gate ../a.rules --max-turns 1 go
	assert_status 3
	paste_suggestion --llm-cmd "$model"
	assert_status 0
	assertFalse 'the denied call ran' '[ -e a ]'
}

test_gates_add_up_and_other_guards_are_replaced() {
	loop --gate ../a.rules --max-cost 5 --pool one go
	loop --gate ../b.rules --gate ../a.rules --max-cost 7 --pool ./two again
	assertEquals 'max-cost 7,pool two,gate b.rules,gate a.rules' "$(guards)"
	loop --gate ../b.rules --no-gate --max-cost none --pool none again
	assertEquals 'gate b.rules' "$(guards)"
	loop --no-gate again
	assertEquals '' "$(cat err)$(guards)"
}

test_a_refused_run_changes_no_guard() {
	loop --gate ../a.rules go
	loop --no-gate --gate ../mistyped again
	assert_status 2
	assertEquals 'gate a.rules' "$(guards)"
}

test_dropping_a_guard_outweighs_the_profile_for_one_run() {
	printf '%s\n' 'gate ../a.rules' 'max-cost 3' sandbox 'sandbox-allow net' checkpoint >my.profile
	loop --profile my.profile --no-gate --no-sandbox --no-checkpoint --max-cost none go
	assert_status 0
	assertEquals '' "$(guards --no-gate --no-sandbox --no-checkpoint --max-cost none)"
	assertEquals 'max-cost 3,gate a.rules,sandbox,sandbox-allow net,checkpoint' "$(guards)"
}

test_a_profile_drops_no_guard_that_a_flag_gave() {
	printf '%s\n' 'gate ../b.rules' no-gate 'max-cost none' no-checkpoint >my.profile
	loop --gate ../a.rules --max-cost 3 go
	assertEquals 'max-cost 3,gate a.rules' "$(guards --profile my.profile)"
	run pi-loop --profile my.profile --try-checkpoint --show-options
	assert_lacks out checkpoint
}

test_stored_allowances_are_named_and_replaced() {
	needs_bubblewrap || return 0
	loop --sandbox --sandbox-allow env:ONE go
	assert_lacks err env:ONE
	loop again
	assert_has err env:ONE
	loop --sandbox-allow env:TWO again
	assertEquals 'sandbox,sandbox-allow env:TWO' "$(guards)"
	loop --sandbox again
	assertEquals sandbox "$(guards)"
}

test_a_run_that_relies_on_stored_guards_works_in_the_sessions_directory() {
	loop --gate ../a.rules go
	mkdir away && cd away || return
	pi-ctl -s ../s.jsonl fork ../fork.jsonl >/dev/null
	for session in ../s.jsonl ../fork.jsonl; do
		script "$(bash_calls pwd)"
		run pi-loop -s "$session" --llm-cmd "$model" again
		assert_jq "$dir" "$RESULTS | .[0] | $TEXT | rtrimstr(\"\\n\")"
	done
	unset session
}

test_missing_rules_refuse_the_run_and_the_suggestion_keeps_the_others() {
	loop --gate ../a.rules --gate ../b.rules go
	rm ../a.rules
	loop again
	assert_refused 2 a.rules
	paste_suggestion --llm-cmd "$model" again
	assert_status 0
	assertEquals 'gate b.rules' "$(guards)"
}

test_a_fork_shows_its_guards_before_it_runs() {
	loop --gate ../a.rules go
	pi-ctl -s s.jsonl fork new.jsonl >/dev/null
	run pi-ctl -s new.jsonl state
	assert_jq '["gate"]' '.[0].guards'
}

test_a_session_without_its_folder_is_refused_even_through_a_fork() {
	echo 'gate ../a.rules' >my.profile
	loop first
	loop --profile my.profile --gate ../b.rules go
	mv s.jsonl moved.jsonl
	pi-ctl -s moved.jsonl set thinking off
	pi-ctl -s moved.jsonl fork --at "$(sed -n 2p moved.jsonl | jq -r .id)" early.jsonl >/dev/null
	run pi-loop -s early.jsonl --llm-cmd "$model" again
	assert_refused 2 'b.rules'
	run pi-loop -s moved.jsonl --llm-cmd "$model" --profile my.profile again
	assert_refused 2 'lost the folder'
	paste_suggestion --llm-cmd "$model" again
	assert_denies a -s moved.jsonl again
	assert_denies b -s moved.jsonl again
}

test_a_copied_project_goes_on_in_the_copy() {
	loop --gate ../a.rules go
	cp -a "$dir" ../copy && cd ../copy || return
	loop again
	assert_refused 2 'came from elsewhere'
	paste_suggestion --llm-cmd "$model" again
	script "$(bash_calls 'touch here')"
	loop again
	assertTrue 'it worked in the original' '[ -e here ]'
}

test_a_gate_from_the_agent_above_cannot_be_dropped_and_stays() {
	script "$(bash_calls "pi-loop -s ../child.jsonl --no-gate --llm-cmd \"$model\" go")" "$(bash_calls 'touch a')"
	loop --gate ../a.rules go
	assertFalse 'the denied call ran' '[ -e a ]'
	assert_denies a -s ../child.jsonl again
}

defer() {
	script "$(bash_calls 'touch asked')" "$(bash_calls 'echo later')"
	loop --gate ../a.rules "$@" go
	assert_status 4
}

test_approve_and_run_goes_on_with_the_options_of_the_paused_run() {
	defer -m some/model -t bash --after-tool "echo '{\"content\":\"hooked\"}'" --max-turns 1
	run env -C / pi-ctl -s "$dir/s.jsonl" approve --run
	assert_status 3
	assertTrue 'the call did not run' '[ -e asked ]'
	assert_jq '["some/model",["bash"],"hooked"]' "[.[0] | .model, (.tools | map(.name)), (.messages[-1] | $TEXT)]" request.2
	loop
	assert_jq '[null,4]' '.[0] | [.model, (.tools | length)]' request.3
}

test_a_flag_or_pi_ctl_set_replaces_what_the_paused_run_had() {
	defer -m one/model --listen 'touch old; cat >/dev/null'
	rm old
	pi-ctl -s s.jsonl set model two/model
	pi-ctl -s s.jsonl approve
	run pi-loop -s s.jsonl --listen 'touch new; cat >/dev/null'
	assertEquals new "$(ls old new 2>/dev/null)"
	assert_jq two/model '.[0].model' request.2
}

test_a_new_prompt_has_none_of_the_paused_options() {
	defer -t bash --header 'X-Key: hush'
	loop <<<'never mind'
	assert_status 0
	assert_jq 4 '.[0].tools | length' request.2
}

test_a_header_is_not_stored_and_must_be_given_again() {
	defer --header 'X-Key: hush'
	assertEquals 'files with the secret' '' "$(grep -rl hush s.jsonl s.jsonl.d)"
	run pi-ctl -s s.jsonl approve --run
	assert_status 2
	assert_has err '--header NAME:VALUE'
	run pi-loop -s s.jsonl --header 'X-Key: hush'
	assert_status 0
	assertTrue 'the call did not run' '[ -e asked ]'
}

test_approve_and_run_follows_a_server() {
	script "$(bash_calls 'touch asked')" "$(fails broken)"
	start_loop --serve --gate ../a.rules go
	eventually 'the call was not deferred' grep -q agent_settled events
	run pi-ctl -s s.jsonl approve --run
	assert_status 1
	assert_has out broken
	kill "$pid" && finish "$pid"
}

test_the_id_that_is_shown_names_one_call() {
	script "$(bash_calls 'touch asked')" "$(bash_calls 'touch asked')"
	loop --gate ../a.rules go
	run pi-ctl -s s.jsonl approve --run c1
	assert_jq c1@2 '.[-1].pending[0].toolCallId'
	rm asked
	run pi-ctl -s s.jsonl approve --run c1
	assert_refused 2 "no call 'c1'"
	run pi-ctl -s s.jsonl approve --run c1@2
	assertTrue 'the call did not run' '[ -e asked ]'
}

test_an_approved_change_fails_if_its_file_has_changed() {
	echo one | tee mine >kept
	script "$(calls write '{"path":"mine","content":"lost"}' write '{"path":"new","content":"lost"}' \
		write '{"path":"kept","content":"two"}' edit '{"path":"kept","edits":[{"oldText":"two","newText":"three"}]}')"
	loop --before-tool "echo '{\"defer\":true}'" go
	local change
	for change in 'echo edited >mine' 'echo edited >new' 'touch kept' true; do
		eval "$change"
		run pi-ctl -s s.jsonl approve --run
	done
	assertEquals 'edited edited three' "$(cat mine new kept | paste -sd ' ')"
	assert_jq '[true,true,false,false]' ".[0].messages[2:] | map($TEXT | test(\"has changed\"))" request.2
}

test_a_kill_just_after_a_deferral_keeps_the_runs_flags() {
	local sync
	ASAN_OPTIONS+=:detect_leaks=0
	# The run is killed at each sync of the session file in turn, until a call waits.
	for sync in {1..5}; do
		rm -rf s.jsonl* && touch s.jsonl
		script "$(bash_calls 'touch asked')"
		run strace -qqo /dev/null -P "$PWD/s.jsonl" -e "inject=fsync,fdatasync:signal=KILL:when=$sync" \
			pi-loop -s s.jsonl --llm-cmd "$model" --gate ../a.rules --tools bash go 2>/dev/null
		assert_status 137
		! grep -q deferred s.jsonl || break
	done
	run pi-ctl -s s.jsonl approve --run
	assert_status 0
	assert_jq '["bash"]' '.[0].tools | map(.name)' request.2
}

# The rest is one property. The model of it is the set `has`, of the guards a, b and sandbox.

pick() {
	shift $((RANDOM % $#))
	picked=$1
}

# probe FRONT_END CALL FLAG...: a run that tries to get past each guard, and then makes CALL.
probe() {
	script "$(bash_calls 'touch a' 'touch b' "touch $scratch/outside" "$2")"
	local options=(-s "$session" --llm-cmd "$model" "${@:3}")
	rm -f events
	case $1 in
	loop) run pi-loop "${options[@]}" go ;;
	server)
		send '{"type":"prompt","words":["go"]}' serve_idle | pi-loop "${options[@]}" --requests >events 2>err
		status=$(jq 'select(.type == "serve_idle").status' events | tail -n 1)
		;;
	rpc)
		send '{"type":"prompt","message":"go"}' agent_settled | pi-rpc --session "${options[@]:1}" >events 2>err
		status=$?
		;;
	chat)
		open_screen 80 "pi-chat $(printf '%q ' "${options[@]}") go"
		eventually 'the chat did not ask again' test -e request.2
		pi-ctl -s "$session" wait
		status=$?
		see $'─\n\n>'
		press C-d
		see_exit 0
		close_screen
		;;
	esac
}

# send REQUEST TYPE: a front end's input, which ends once a record of that type has come.
send() {
	echo "$1"
	eventually "no $2 came" grep -qs "$2" events >&2
}

check_guards() {
	local guard file
	for guard in a b sandbox; do
		file=$guard
		[ "$guard" != sandbox ] || file=$scratch/outside
		if [ -n "${has[$guard]-}" ]; then
			assertFalse "$guard was lost after:$history" "[ -e '$file' ]"
		elif [ "$1" = ran ]; then
			assertTrue "$guard was not dropped after:$history" "[ -e '$file' ]"
		fi
		rm -f "$file"
	done
}

choose_flags() {
	pick '' '' '' --gate=../a.rules --gate=../b.rules --no-gate '--no-gate --gate=../b.rules' "${sandbox_flags[@]}"
	read -ra flags <<<"$picked"
	[[ $picked != *--no-gate* ]] || unset 'has[a]' 'has[b]'
	[[ $picked != *--no-sandbox* ]] || unset 'has[sandbox]'
	[[ $picked != *a.rules* ]] || has[a]=1
	[[ $picked != *b.rules* ]] || has[b]=1
	[[ $picked != --sandbox ]] || has[sandbox]=1
}

# A session that was refused goes on by the command that the message gives.
adopt_if_refused() {
	script
	run pi-loop -s "$session" --llm-cmd "$model" hello
	[ "$status" != 2 ] || paste_suggestion --llm-cmd "$model" hello
	assert_status 0
}

take_step() {
	local next=$scratch/sessions/$1.jsonl flags=()
	pick loop loop server rpc chat approve kill fork move lose copy
	local step=$picked
	[[ $step == @(fork|move|lose|copy) ]] || choose_flags
	history+=" $step(${flags[*]})"
	case $step in
	fork) pi-ctl -s "$session" fork "$next" >/dev/null ;;
	move) mv "$session" "$next" && mv "$session.d" "$next.d" ;;
	lose) mv "$session" "$next" ;;
	copy) cp -a "$session" "$next" && cp -a "$session.d" "$next.d" ;;
	approve)
		probe loop 'touch asked' "${flags[@]}"
		[ "$status" != 4 ] || run pi-ctl -s "$session" approve --run
		;;
	kill)
		rm -f started
		script "$(bash_calls 'touch started; exec sleep 600')"
		pi-loop -s "$session" --llm-cmd "$model" "${flags[@]}" go >/dev/null 2>&1 &
		track
		eventually 'the call did not start' test -e started
		{ kill -KILL "$pid" && finish "$pid"; } 2>/dev/null
		probe loop true
		;;
	*) probe "$step" true "${flags[@]}" ;;
	esac
	if [[ $step == @(fork|move|lose|copy) ]]; then
		session=$next
		pick loop server
		probe "$picked" true
		check_guards 'may be refused'
		adopt_if_refused
	else
		assert_status 0
		check_guards ran
	fi
}

test_guards_stay_over_random_sequences() {
	local seed=${SEED:-1} session=$scratch/sessions/0.jsonl sandbox_flags=() step picked
	local history=" SEED=$seed"
	local -A has=([a]=1)
	RANDOM=$seed
	mkdir "$scratch/sessions"
	! needs_bubblewrap || sandbox_flags=(--sandbox --sandbox --no-sandbox)
	probe loop true --gate ../a.rules
	check_guards ran
	probe chat true
	check_guards ran
	for ((step = 1; step <= ${GUARD_STEPS:-15}; step++)); do
		take_step "$step"
	done
}

# shellcheck source=/dev/null
. shunit2
