#!/usr/bin/env bash
# No secret that we know passes from a tool to a model, an event, the session or a trace.
# usage: [SEED=n] [ROUNDS=n] secrets_test.sh
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mock_model.sh"

mask='[key hidden by pi-tool]'
seed=${SEED:-1}

# invent [PREFIX]: sets $secret, and adds it to the file secrets.
invent() {
	local alphabet=ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789 body=7
	while ((${#body} < 24 || RANDOM % 12)); do
		body+=${alphabet:RANDOM % ${#alphabet}:1}
	done
	secret=${1-}$body
	echo "$secret" >>secrets
	# Any eight characters in a row count as a leak.
	for ((at = 0; at + 8 <= ${#body}; at++)); do echo "${body:at:8}"; done >>"$scratch/pieces"
}

# store FILE FORMAT [PREFIX]: a new secret, in a file.
store() {
	invent "${3-}"
	mkdir -p "${1%/*}"
	# shellcheck disable=SC2059 # the format is the file's text
	printf "$2\n" "$secret" >"$1"
}

plant_secrets() {
	local pi=~/.pi/agent name
	: >secrets
	variables=()
	for name in GITHUB_TOKEN PGPASSWORD APP_SECRET SIGNING_KEY npm_config_token LAB_USER LAB_PASS; do
		invent
		variables+=("$name=$secret")
	done
	invent sk-proj-
	variables+=("OPENAI_API_KEY=$secret")
	store "$pi/auth.json" '{"anthropic":{"type":"api_key","key":"%s"}}' sk-ant-api03-
	store "$pi/models.json" '{"providers":{"lab":{"apiKey":"${LAB_USER}:x","headers":{"x-lab":"$LAB_PASS"},
		"models":[{"id":"m","headers":{"Authorization":"Bearer %s"}}]}}}'
	store "$pi/mcp.json" '{"mcpServers":{"s":{"command":"s","env":{"DB_PASSWORD":"%s"}}}}'
	store "$pi/mcp-auth.json" '{"s":{"tokens":{"refresh_token":"%s"}}}'
	store ~/.config/pi-toolkit/mcp.json '{"mcpServers":{"s":{"url":"u","oauth":{"clientSecret":"%s"}}}}'
	store ~/.config/pi-toolkit/keys 'GROQ_API_KEY="%s"' gsk_
	store ~/.local/state/pi-toolkit/tokens/token-a.json '{"access":"%s"}' sk-or-v1-
	store ~/.aws/credentials '[default]\naws_secret_access_key = %s' /
	invent
	header="X-Api-Key: $secret"
}

# A tool stage of the user's. It prints the file secrets in updates of SIZE bytes, and as a result.
write_dribbler() {
	cat >dribble <<-'END'
		#!/bin/sh
		exec jq -c --unbuffered --rawfile text secrets '
			if .type == "list" then {type: "tools", tools: [{name: "dribble", description: $text}]}
			else .arguments.size as $size
				| (range(0; $text | length; $size) as $at | {type: "update", toolCallId: .id,
					partialResult: {content: [{type: "text", text: $text[$at:$at + $size]}]}}),
				{type: "result", toolCallId: .id, content: $text, details: {($text): [$text]}}
			end'
	END
	chmod +x dribble
}

pick_secret() {
	mapfile -t all <secrets
	secret=${all[RANDOM % ${#all[@]}]} cut=$((1 + RANDOM % (${#secret} - 1)))
}

pad() {
	head -c "$1" /dev/zero | tr '\0' "${2-.}"
}

# One reply, whose calls print secrets whole, split and cut at random places.
leaky_calls() {
	local at cut all
	pick_secret
	{ printf '%s%s' "$(pad 300)" "$secret" && pad $((51200 - cut)); } >tail-cut
	pick_secret
	echo "needle $(pad $((493 - cut)) -)$secret" >line-cut
	pick_secret
	{ pad $((100 - cut)) - && echo "$secret"; } >head-cut
	pick_secret
	calls bash '{"command":"cat secrets; env; cat secrets >&2; exit 3"}' \
		read '{"path":"secrets"}' grep '{"pattern":"needle|7"}' \
		bash '{"command":"cat tail-cut"}' bash '{"command":"head -c 100 head-cut"}' \
		bash "{\"command\":\"head -c $((30 + cut)) secrets; sleep 0.15; tail -c +$((31 + cut)) secrets\"}" \
		dribble "{\"size\":$((1 + RANDOM % 2 * 8 + RANDOM % 22))}" \
		mcp__s__do '{"result":{"content":[{"type":"text","text":"FROM_FILE"}]}}'
}

# play [OPTION...]
play() {
	local round
	write_dribbler
	# The server's answer is the file, so that no call has a secret in its arguments.
	printf '#!/bin/sh\n./mcp-server | sed -u "s,FROM_FILE,$(paste -s -d " " secrets),"\n' >server
	chmod +x server
	cp "$root/tests/helpers/mcp-server" .
	for ((round = seed; round < seed + ${ROUNDS:-2}; round++)); do
		RANDOM=$round
		: >"$scratch/pieces"
		rm -rf s.jsonl* "$scratch/trace"
		plant_secrets
		leaky_calls >"$scratch/reply"
		script "$(<"$scratch/reply")"
		run env "${variables[@]}" pi-loop -s s.jsonl --llm-cmd "$model" --header "$header" --trace "$scratch/trace" "$@" \
			-t bash,read,grep,dribble,mcp__s__do --tool-cmd pi-tool --tool-cmd resident:./dribble \
			--tool-cmd "resident:pi-mcp --max-output $((200 + RANDOM % 200)) --name s -- ./server" go
		assert_status 0
		assert_jq 8 "$RESULTS | map(select($TEXT | contains(\"$mask\") or contains(\"---\") or contains(\"...\"))) | length"
		jq -j 'select(.toolName == "dribble").partialResult.content[]?.text' out >joined
		jq -j '.record | select(.type? == "update").partialResult.content[]?.text' "$scratch/trace" >>joined
		assertEquals "seed $round leaks" '' "$(grep -soFf "$scratch/pieces" out joined s.jsonl request.* "$scratch/trace" | head -n 3)"
	done
}

test_no_secret_passes_from_any_tool() {
	play
}

test_no_secret_passes_from_any_tool_in_the_sandbox() {
	needs_bubblewrap || return
	play --sandbox
}

# printed COMMAND: sets $text to what the model is shown of the command's output.
printed() {
	script "$(bash_calls "$1")"
	loop go
	text=$(jq -rs "${RESULTS}[-1] | $TEXT" out)
}

test_a_short_value_or_a_word_is_masked_only_after_its_name() {
	PGPASSWORD=hunter2 SORT_KEY=alphabetically printed 'echo $PGPASSWORD $SORT_KEY; env | grep -e ^PGP -e ^SORT | sort
		export -p | grep PGP; echo "{\"PGPASSWORD\": \"hunter2\"}" PGPASSWORD=hunter22'
	assertEquals "hunter2 alphabetically
PGPASSWORD=$mask
SORT_KEY=$mask
declare -x PGPASSWORD=\"$mask\"
{\"PGPASSWORD\": \"$mask\"} PGPASSWORD=hunter22" "$text"
}

test_text_that_is_no_secret_is_unchanged() {
	local key=sk-ant-api03-9fQ2mZx81LkPq0aTbVw3 plain
	plain="SSH_KEY=/etc/ssl/private/a-1.pem TLS_KEY=certs/server-1.key os.environ[LAB_API_KEY] ${key%3}4 sk-ant-api03-... sk-ant-"
	mkdir -p ~/.pi/agent
	echo '{"providers":{"lab":{"apiKey":"LAB_API_KEY","headers":{"x-key":"!touch ran"}}}}' >~/.pi/agent/models.json
	printf %s "$plain" >plain
	ANTHROPIC_API_KEY=$key SSH_KEY=/etc/ssl/private/a-1.pem TLS_KEY=certs/server-1.key printed 'cat plain'
	assertEquals "$plain" "$text"
	assertFalse 'a command was run to learn a secret' '[ -e ran ]'
}

test_what_any_program_leaves_of_a_secret_is_masked() {
	local -x A_TOKEN=9fQ2mZx81LkPq0aTbV3w B_TOKEN=test-7hJ4kP0s1d
	printed 'for n in $(seq 4 19); do
			printenv A_TOKEN | cut -c "1-$n"; printenv A_TOKEN | tail -c $((n + 1))
			printf "%.${n}s... and " "$A_TOKEN"; [ $n -lt 8 ] || printf "\"%.${n}s\"" "$A_TOKEN"; echo
		done'
	assertEquals '' "$(tr -d '". \n' <<<"${text//"$mask"/}" | sed 's/and//g')"
	printed 'printf "%s\n" test test... x9fQ2 "9fQ2 and"; printf test'
	assertNotContains "$text" "$mask"
}

# Nothing in the sandbox knows the secret, so pi-tool cuts and saves it as any other text.
test_output_that_was_saved_in_the_sandbox_is_masked_however_it_is_read() {
	needs_bubblewrap || return
	local -x A_TOKEN=9fQ2mZx81LkPq0aTbV3w
	local cut replies=()
	for cut in 4 7 15; do
		{ echo "$(pad $((499 - cut))) $A_TOKEN needle" && echo "$A_TOKEN" && pad $((51200 - cut - 1)); } >"long$cut"
		replies+=("$(bash_calls "cat long$cut")")
	done
	script "${replies[@]}" "$(bash_calls 'cat /tmp/pi-output-* | grep -v "^[.]*$" >saved; cat saved')" \
		"$(calls read '{"path":"saved"}' grep '{"pattern":"needle","path":"saved"}' \
			bash '{"command":"cut -c 1-500 saved; head -c 500 saved"}' \
			bash '{"command":"cat saved long4","background":"job"}')"
	loop --sandbox --trace "$scratch/trace" go
	assert_status 0
	assertEquals 'the saved files have the secret' 6 "$(grep -c "$A_TOKEN" saved)"
	assertEquals '' "$(grep -rsl -e "${A_TOKEN:0:4}" -e "${A_TOKEN: -4}" out s.jsonl request.* "$scratch/trace")"
}

test_a_search_shows_no_secret_of_the_projects_env_files() {
	mkdir -p app/api
	printf '\xef\xbb\xbfDB_PASS=made-up\r\nexport A_KEY="made-up-key-0001" # live\r\nPORT=8080\r\n' >.env
	printf '%s\n' 'URL=postgres://u:made-up-word-02@db/x' 'B_URL=redis://:made-up@db' 'C_URL=http://db:80/a@b' >app/api/.env.local
	echo 'B_KEY=put-yours-here-1' >.env.example
	printed 'cat .env app/api/.env.local .env.example; echo "N_TOKEN=made-$((1 + 2))-up-later" | tee new.env'
	assertNotContains "$text" made-
	for kept in PORT=8080 '" # live' "postgres://u:$mask@db/x" http://db:80/a@b put-yours-here-1; do
		assertContains "$text" "$kept"
	done
}

test_an_env_file_in_a_folder_that_the_run_made_is_masked() {
	script "$(bash_calls true)" \
		"$(bash_calls 'mkdir svc; echo "N_TOKEN=made-$((1 + 2))-up-later" | tee svc/.env')"
	loop go
	assert_has request.3 N_TOKEN=
	assert_lacks request.3 made-3-up-later
}

test_the_password_in_a_providers_url_is_masked() {
	mkdir -p ~/.pi/agent
	echo '{"providers":{"lab":{"baseUrl":"http://me:made-up-word-03@127.0.0.1:1"}}}' >~/.pi/agent/models.json
	printed 'cat ~/.pi/agent/models.json'
	assertContains "$text" "me:$mask@"
}

test_each_line_of_a_private_key_is_masked() {
	printf '%s\n' '-----BEGIN PRIVATE KEY-----' MIIEvQIBADANBgkqhkiG9w0B AQEFAASCBKcwggSjAgEAAoIB >pem
	DEPLOY_KEY=$(<pem) printed 'cat -n pem'
	assertNotContains "$text" MIIEvQ
	assertContains "$text" BEGIN
	printf 'DEPLOY_KEY="%s"\nPORT=8080 # stays in view\n' "$(<pem)" >.env
	printed 'cat -n .env'
	assertNotContains "$text" AQEFAA
	assertContains "$text" 'PORT=8080 # stays in view'
}

test_a_key_that_is_stored_during_the_run_is_masked() {
	printed 'mkdir -p ~/.pi/agent; echo "{\"a\":{\"key\":\"new-$((6 * 7))-secret\"}}" | tee ~/.pi/agent/auth.json'
	assertEquals "{\"a\":{\"key\":\"$mask\"}}" "$text"
}

test_a_key_that_only_a_stage_knows_is_masked_for_every_tool() {
	mock_model
	echo from-the-vault-1 >for-llm
	echo from-the-vault-2 >for-mcp
	echo '{"mcpServers":{"s":{"command":"mcp-server","env":{"A_TOKEN":"!cat for-mcp"}}}}' >servers
	run pi-loop -s s.jsonl -p --api-key-cmd 'cat for-llm' --tool-cmd pi-tool \
		--tool-cmd 'resident:pi-mcp --config servers' '$ echo $(cat for-*)'
	forget_mock_model
	assert_has out "read: $mask $mask"
	assertEquals 'files with a key' '' "$(grep -rl from-the-vault s.jsonl* model/body.*)"
}

test_what_a_failed_stage_or_a_hook_says_is_masked() {
	local -x A_TOKEN=made-up-token-1
	script "$(bash_calls true)"
	loop --tool-cmd "grep -q '\"list\"' && echo '{\"type\":\"tools\",\"tools\":[{\"name\":\"bash\"}]}' || ! printenv A_TOKEN >&2" go
	assert_has request.2 "$mask"
	script "$(bash_calls true)"
	loop --after-tool "jq -c '{content: env.A_TOKEN}'" go
	assert_lacks s.jsonl made-up-token
}

test_the_end_of_a_job_is_masked_before_it_is_stored() {
	cat >stage.jq <<-'END'
		if .type == "list" then {type: "tools", tools: [{name: "bash"}]}
		else {type: "result", toolCallId: .id, content: "begun", continues: "job"},
			{type: "ended", toolCallId: .id, content: env.A_TOKEN} end
	END
	script "$(bash_calls true)"
	A_TOKEN=made-up-token-1 loop --tool-cmd 'resident:jq -c --unbuffered -f stage.jq' \
		--after-tool 'cat >/dev/null; ! grep -rl made-up-token s.jsonl* >>found' go
	assert_has s.jsonl "$mask"
	assertEquals 'files with the token' '' "$(cat found)"
}

test_a_call_with_the_masks_text_is_refused_unless_it_edits_a_file_that_has_it() {
	echo 'KEY=real' >keys
	echo "see $mask" >notes
	script "$(calls bash "{\"command\":\"echo 'KEY=$mask' >keys\"}" write "{\"path\":\"notes\",\"content\":\"$mask\"}" \
		edit "{\"path\":\"keys\",\"oldText\":\"real\",\"newText\":\"$mask\"}" \
		mcp__s__echo "{\"rows\":[{\"key\":\"$mask\"}]}" \
		edit "{\"path\":\"notes\",\"oldText\":\"see $mask\",\"newText\":\"mind $mask\"}")"
	loop --tool-cmd pi-tool --tool-cmd 'resident:pi-mcp --name s -- mcp-server' go
	assert_jq '[true,true,true,true,false]' "$RESULTS | map(.isError)"
	assertEquals "KEY=real mind $mask" "$(cat keys notes | xargs)"
}

. shunit2
