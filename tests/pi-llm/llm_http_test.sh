#!/usr/bin/env bash
# pi-llm on the network: statuses, connections, TLS, keys, hooks and signals.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

chat=openai-completions
key=sk-test-0123456789

serve_ok() {
	serve "$@"
	respond any 200 < <(whole $chat)
}

test_statuses_and_wording_are_classified() {
	serve
	while read -r code kind message; do
		respond any "$code" <<<"{\"error\":{\"message\":\"$message\"}}"
		ask $chat
		assert_failed "$kind" "HTTP $code: $message"
	done <<-EOF
		408 transient slow
		409 transient conflict
		429 transient Too many tokens, please wait
		429 transient Rate limit: input is too long for this minute
		500 transient oops
		529 transient Overloaded
		429 final insufficient_quota
		429 final You have reached your monthly usage limit
		401 final bad key
		403 final no
		404 final no such model
		400 final timeout must be under 500
		400 overflow Prompt is too long: 9 tokens
		400 overflow The input token count (9) exceeds the maximum
		400 overflow request (9 tokens) exceeds the available context size
		400 overflow prompt exceeds the limit of 128000
		413 overflow anything
		500 final no user query found in messages
	EOF
	assert_has out OLLAMA_CONTEXT_LENGTH
}

test_every_providers_wording_of_an_overflow_is_known() {
	serve
	local number=0 message
	while read -r message; do
		respond $((++number)) 400 <<<"{\"error\":{\"message\":\"Sorry: $message.\"}}"
	done <<-EOF
		prompt too long
		request_too_large
		your input exceeds the context window of this model
		this model's Maximum Context Length is 8192 tokens
		context_length_exceeded
		this model's maximum prompt length is 131072
		please reduce the length of the messages
		tokens to keep is greater than the context length
		the input is longer than the model's context length
		context window exceeds limit
		context window exceeded
		your request exceeded model token limit
		input is too long for requested model
		range of input length should be [1, 30720]
		exceeds the maximum allowed input length
		input length and max_tokens exceed context limit
		model_context_window_exceeded
		total message size 5000000 exceeds limit 2097152
		this model's maximum context window is 8192 tokens
		the input token count is 1200000 but model only supports up to 1048576
		\`inputs\` must have less than 4096 tokens
		the context window is full
		request body too large for this model
		the estimated number of tokens (9000) exceeded this model context window limit (8192)
		request size exceeds model context window
		total tokens of image and text exceed max message tokens
		too many total text bytes: 17000000 > 16000000
		request payload size exceeds the limit: 20971520 bytes
		the model's context length is only 8192 tokens
		input token length too long
	EOF
	run pi-llm --base-url "$url" -m m < <(yes "$hello" | head -n $number)
	assert_jq "[$number,[]]" '[length, map(select(.errorKind != "overflow").error.errorMessage)]'
}

test_error_bodies_of_any_shape_give_a_bounded_line() {
	serve
	respond any 422 <<<'{"detail":"Mistral says no"}'
	ask $chat
	assert_failed final 'Mistral says no'
	respond any 502 < <(printf '<html>\n\e[2Jgateway%0200000d' 0)
	ask $chat
	assert_failed transient gateway
	assert_last true '.errorMessage | length < 2100 and (explode | min >= 32)'
}

test_the_wait_that_a_provider_asks_for_is_passed_on() {
	serve
	waits() {
		respond any 429 "${@:2}" <<<"${body-}"
		ask $chat
		assert_jq true "last | .errorKind == \"transient\" and (.retryAfterMs | $1)"
	}
	waits '. == 250' 'retry-after-ms: 250' 'Retry-After: 9'
	waits '. == 9000' 'Retry-After: 9'
	waits '. > 20000 and . <= 55000' "Retry-After: $(date -ud '55 seconds' '+%a, %d %b %Y %T GMT')"
	body='{"error":{"message":"You exceeded your current quota; check billing","details":[{"retryDelay":"38s"}]}}' \
		waits '. == 38000'
	respond any 429 'Retry-After: 3600' </dev/null
	ask $chat
	assert_failed final 'wait 3600 s'
	respond any 500 'x-should-retry: false' </dev/null
	ask $chat
	assert_failed final 500
	assertEquals 'one attempt each' 6 "$(request_count)"
}

test_pis_settings_may_allow_a_wait_of_over_a_minute() {
	serve
	configure settings <<<'{"retry":{"maxAgentDelayMs":3600000}}'
	respond 1 429 'Retry-After: 3601' </dev/null
	respond 2 429 'Retry-After: 3600' </dev/null
	ask $chat
	assert_failed final 'wait 3601 s'
	pi-loop --no-stdin --no-session --no-tools --base-url "$url" -m m hi >events &
	track
	eventually 'the agent does not wait' grep -qs '"delayMs":3600000' events
	kill -TERM "$pid"
	finish "$pid"
}

test_a_dropped_or_silent_connection_is_transient() {
	serve
	: >http/response
	ask $chat
	assert_failed transient "no response from $url"
	respond any 200 @stall </dev/null
	ask $chat --idle-timeout 0.3
	assert_failed transient 'sent nothing for 0.3 s'
}

test_a_handshake_that_is_never_answered_times_out() {
	serve
	url=https://127.0.0.1:$port ask $chat --connect-timeout 0.2
	assert_failed transient "no response from https://127.0.0.1:$port"
	# The wording is libcurl's, and differs between its versions.
	assert_jq true 'last.error.errorMessage | test("timeout|timed out")'
}

# A connection is rightly given up if the server is slow to end a response after its last event.
uses_one_connection() {
	local before
	before=$(connection_count)
	respond $(($(request_count) + 2)) 500 </dev/null
	run pi-llm --base-url "$url" -m m < <(yes "$hello" | head -n 20)
	[ "$(connection_count)" = $((before + 1)) ]
}

test_one_connection_serves_every_turn_and_errors_too() {
	serve_ok
	eventually 'a connection was not kept' uses_one_connection
	assert_jq 19 'map(select(.type == "done")) | length'
}

test_a_large_body_is_sent_again_when_a_kept_connection_has_died() {
	serve_ok
	: >http/response.2
	run pi-llm --base-url "$url" -m m < <(echo "$hello" && printf '{"messages":[{"role":"user","content":"%02000000d"}]}' 0)
	assert_status 0
	assertEquals '2000000 ' "$(jq '.messages[0].content | length' http/body.3) $(request_header 3 expect)"
}

test_the_agent_retries_a_transient_failure() {
	serve_ok
	respond 1 503 'retry-after-ms: 1' </dev/null
	run pi-loop --no-stdin --no-session --no-tools --base-url "$url" -m m --retry-delay 1 -p hi
	assertEquals ok "$(cat out err)"
	assertEquals "$(cat http/body.1)" "$(cat http/body.2)"
}

test_tls_is_verified_against_the_authorities_that_curls_variables_name() {
	serve_ok --tls
	local bare=(env -u CURL_CA_BUNDLE -u SSL_CERT_FILE -u SSL_CERT_DIR)
	run "${bare[@]}" pi-llm --base-url "$url" -m m hi
	assert_failed final certificate
	mkdir authorities && cp http/ca.pem authorities && openssl rehash authorities
	for setting in CURL_CA_BUNDLE=http/ca.pem SSL_CERT_FILE=http/ca.pem SSL_CERT_DIR=authorities; do
		run "${bare[@]}" "$setting" pi-llm --base-url "$url" -m m hi
		assert_status 0
	done
	url=https://localhost:$port CURL_CA_BUNDLE=http/ca.pem ask $chat
	assert_failed final localhost
	assertEquals 3 "$(request_count)"
}

test_the_systems_bundle_is_read_only_if_it_is_newer_than_its_hashed_folder() {
	local bundle=/etc/ssl/certs/ca-certificates.crt folder setting
	needs_bubblewrap || return
	[ "$(curl-config --ca)" = $bundle ] || ! skip "libcurl's bundle is not $bundle" || return
	serve_ok --tls
	mkdir in-bundle in-folder
	cp http/ca.pem in-bundle/ca-certificates.crt && touch in-bundle/00000000.0 && touch -d 2020-01-01 in-bundle
	cp http/ca.pem in-folder && openssl rehash in-folder
	echo '-----BEGIN CERTIFICATE----- which libcurl would refuse' >in-folder/ca-certificates.crt && touch in-folder
	for folder in in-bundle in-folder; do
		for setting in SSL_CERT_FILE= SSL_CERT_FILE=$bundle; do
			run bwrap --dev-bind / / --ro-bind $folder ${bundle%/*} \
				env -u CURL_CA_BUNDLE -u SSL_CERT_DIR "$setting" pi-llm --base-url "$url" -m m hi
			assert_status 0
		done
	done
	assertEquals 4 "$(request_count)"
}

test_a_proxy_variable_is_obeyed() {
	export PI_PROXY_LOOPBACK=1
	serve origin
	origin=$url
	serve_ok
	http_proxy=$url run pi-llm --base-url "$origin" -m m hi
	assert_status 0
	assert_has http/log "POST $origin/chat/completions"
}

# proxy_for_tls [--tls]: a TLS server at $url, and before it a proxy at $proxy.
proxy_for_tls() {
	serve_ok --tls origin
	local origin=$url origin_port=$port
	serve "$@" proxy
	respond any 200 'Retry-After: 9' "@tunnel $origin_port" </dev/null
	proxy=$url url=$origin
	export PI_PROXY_LOOPBACK=1
}

after_each() {
	unset PI_PROXY_LOOPBACK
}

test_tls_goes_through_one_tunnel_and_the_proxy_sees_no_key() {
	proxy_for_tls
	# With no last event, each response is read to its end, and its connection is kept.
	served=origin respond any 200 < <(chunk '{"content":"ok"}' stop)
	HTTPS_PROXY=${proxy/\/\////me:word@} CURL_CA_BUNDLE=origin/ca.pem OPENAI_API_KEY=$key \
		run pi-llm --base-url "$url" -m m --on-response 'cat >>seen' < <(yes "$hello" | head -n 3)
	assert_jq '["ok","ok","ok"]' 'map(select(.type == "done").message.content[0].text)'
	assertEquals "1 1 CONNECT ${url#https://}" "$(cat proxy/log)"
	assertEquals "Basic $(printf me:word | base64)" "$(request_header 1 proxy-authorization)"
	assert_lacks proxy/head.1 $key
	assert_has origin/head.3 $key
	assert_lacks origin/head.3 Proxy-
	assert_jq '[null]' 'map(.headers["retry-after"]) | unique' seen
}

test_a_server_behind_a_proxy_is_verified_and_no_proxy_goes_round_it() {
	proxy_for_tls
	https_proxy=$proxy ask $chat
	assert_failed final certificate
	no_proxy=127.0.0.1 https_proxy=$proxy CURL_CA_BUNDLE=origin/ca.pem ask $chat
	assert_status 0
	assertEquals 'tunnels' 1 "$(request_count)"
}

test_a_proxy_that_speaks_tls_is_verified_too() {
	proxy_for_tls --tls
	https_proxy=$proxy CURL_CA_BUNDLE=origin/ca.pem ask $chat
	assert_failed final certificate
	cat origin/ca.pem proxy/ca.pem >both.pem
	https_proxy=$proxy CURL_CA_BUNDLE=both.pem ask $chat
	assert_last ok '.content[0].text'
}

test_a_proxy_that_refuses_is_named_and_only_its_outages_are_transient() {
	proxy_for_tls
	while read -r code kind; do
		respond any "$code" </dev/null
		https_proxy=${proxy/\/\////me:hunter2@} ask $chat
		assert_failed "$kind" "the proxy answered with HTTP status $code"
		assert_lacks out hunter2
	done <<-EOF
		407 final
		403 final
		503 transient
	EOF
}

test_a_redirect_is_not_followed() {
	serve_ok elsewhere
	elsewhere=$url
	serve
	respond any 307 "Location: $elsewhere/x" </dev/null
	OPENAI_API_KEY=$key ask $chat
	assert_failed final "redirects are not followed"
	assertEquals '' "$(cat elsewhere/log)"
}

test_each_provider_gets_its_own_key_in_its_own_header() {
	serve
	respond any 500 </dev/null
	local number=0
	while read -r model variable header value; do
		run env {ANTHROPIC,OPENAI,GEMINI,GROQ,AZURE_OPENAI}_API_KEY=wrong "${variable}_API_KEY=$key" \
			"${variable}_BASE_URL=$url" pi-llm -m "$model" hi
		number=$((number + 1))
		assertEquals "$model" "$value" "$(request_header $number "$header")"
		assert_lacks http/head.$number wrong
	done <<-EOF
		anthropic ANTHROPIC x-api-key $key
		openai OPENAI authorization Bearer $key
		google GEMINI x-goog-api-key $key
		groq GROQ authorization Bearer $key
		azure AZURE_OPENAI api-key $key
		ollama/m OLLAMA authorization Bearer $key
	EOF
	assert_has http/log 'POST /openai/v1/responses'
	OPENAI_API_KEY=$key OLLAMA_BASE_URL=$url run pi-llm -m ollama/m hi
	assertEquals '' "$(request_header 7 authorization)"
	ANTHROPIC_AUTH_TOKEN=$key ANTHROPIC_BASE_URL=$url/v1 run pi-llm hi
	assertEquals "Bearer $key" "$(request_header 8 authorization)"
	assert_has http/log '8 8 POST /v1/messages'
}

test_no_key_shows_in_events_errors_or_a_dry_run() {
	serve
	respond any 401 <<<"{\"error\":{\"message\":\"Incorrect key $key, and header-secret\"}}"
	export OPENAI_API_KEY=$key OTHER=header-secret
	for mode in --transport=sse --dry-run; do
		run pi-llm $mode --base-url "${url/\/\////me:password@}?key=in-query" -m m --header 'X-Mine: $OTHER' \
			--header 'X-Plain: shown' hi
		assertEquals '' "$(grep -oE "$key|header-secret|password|in-query" out err)"
		assert_has out '***'
	done
	assert_jq '["Bearer ***","***","shown"]' 'last.headers | [.authorization, .["X-Mine"], .["X-Plain"]]'
	assertEquals header-secret "$(request_header 1 x-mine)"
	unset OPENAI_API_KEY OTHER
}

test_a_key_that_a_server_echoes_is_masked_however_it_is_escaped() {
	serve
	for echoed in 'first\/half+second=' 'first\\\/half\\u002Bsecond\u003d' first%2Fhalf%2bsecond%3D \
		first%252Fhalf%252Bsecond%253D 'first&#x2F;half&#43;second&#061;' 'first\x2fhalf+second='; do
		respond any 401 <<<"{\"rejected\":\"Bearer $echoed!\"}"
		OPENAI_API_KEY=first/half+second= run pi-llm --base-url "$url" -m m hi
		assert_failed final 'Bearer ***!'
		assertEquals "$echoed" '' "$(grep -oE 'first|second' out err)"
	done
}

test_a_secret_is_masked_where_a_server_echoes_it_without_what_stood_around_it() {
	serve
	respond 1 404 <<<'Cannot POST /chat/completions?v=1&api_key=in-query as me, with in-login'
	respond 2 308 'Location: /new?api_key=in-query' </dev/null
	respond 3 401 <<<'Neither in-basic nor in-variable will do'
	MINE=in-variable run pi-llm --base-url "${url/\/\////me:in-login@}?v=1&api_key=in-query" -m m \
		--header 'X-Auth: Basic in-basic' --header 'X-Mine: token $MINE' < <(yes "$hello" | head -n 3)
	assert_jq '["404","308","401"]' 'map(.error.errorMessage[5:8])'
	assertEquals '' "$(grep -oE 'in-[a-z]+' out err)"
}

test_a_key_is_masked_before_a_long_error_is_cut() {
	serve
	for padding in 490 1925; do
		respond any 200 < <(printf "%0${padding}d%s" 0 first-half-second-half)
		OPENAI_API_KEY=first-half-second-half ask $chat
		assert_failed final '0***'
	done
}

test_no_key_shows_in_an_argument_list() {
	serve_ok
	OPENAI_API_KEY=$key run pi-loop --no-stdin --no-session --base-url "$url" -m m \
		--on-response 'ps -o args= -p "$PPID,$$,$(ps -o ppid= -p $PPID | tr -d " ")" >seen' hi
	assert_has seen pi-llm
	assertEquals '' "$(grep -l "$key" seen out err)"
}

test_a_key_cannot_add_a_header() {
	serve_ok
	OPENAI_API_KEY=$'abc\r\nX-Evil: 1' ask $chat
	assert_failed final 'one line'
	assertEquals 0 "$(request_count)"
}

test_the_key_command_is_asked_for_each_request() {
	serve_ok
	run pi-llm --base-url "$url" -m m --api-key-cmd 'cat >>asked; echo "key$(wc -l <asked)"; echo notes' \
		< <(printf '%s\n' '{"type":"describe"}' "$hello" "$hello")
	assertEquals 'Bearer key1 Bearer key2' "$(request_header 1 authorization) $(request_header 2 authorization)"
	assert_jq '{"provider":"custom","model":"m"}' first asked
	ask $chat --api-key-cmd "echo $key; exit 3"
	assert_failed final 'status 3'
	assert_lacks out $key
}

test_on_payload_filters_the_body_and_fails_closed() {
	serve_ok
	ask $chat --on-payload "jq '.seed = 7'"
	ask $chat --on-payload true
	assertEquals '[7,"m"] [null,"m"]' "$(jq -c '[.seed, .model]' http/body.1 http/body.2 | paste -sd ' ')"
	ask $chat --on-payload 'echo nonsense'
	assert_failed final 'on-payload hook'
	assertEquals 2 "$(request_count)"
}

test_on_response_reads_the_status_and_headers() {
	serve
	respond 1 200 'X-Request-Id: r7' < <(whole $chat)
	respond 2 429 </dev/null
	respond 3 200 < <(whole $chat)
	run pi-llm --base-url "$url" -m m --on-response 'resident:while read -r line; do echo "$line" >>seen; echo {}; done' \
		< <(printf '%s\n' "$hello" "$hello")
	assert_jq '[200,"r7",429,null]' 'map(.status, .headers["x-request-id"])' seen
	assert_jq ok 'map(select(.type == "done"))[0].message.content[0].text'
	ask $chat --on-response false
	assert_failed final 'on-response hook'
}

test_a_delta_is_printed_before_the_next_has_come_and_sigterm_ends_the_wait() {
	serve
	respond any 200 @stall < <(opening $chat early)
	pi-llm --base-url "$url" -m m hi >out &
	track
	eventually 'the delta was held back' grep -q early out
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
}

test_a_closed_stdout_ends_a_stalled_stream_quietly() {
	serve
	respond any 200 @stall < <(opening $chat early)
	run bash -c 'pi-llm --base-url "$1" -m m hi | head -n 1; exit "${PIPESTATUS[0]}"' - "$url"
	assert_status 141
	assertEquals '' "$(cat err)"
}

test_a_hook_and_its_children_die_with_pi_llm() {
	serve_ok
	mkfifo started
	pi-llm --base-url "$url" -m m --api-key-cmd 'sleep 600 & echo $! >child; echo >started; wait' hi &
	track
	await started
	kill -KILL "$pid"
	finish "$pid"
	eventually 'the child lives on' has_ended "$(cat child)"
}

test_a_slow_reader_is_not_a_silent_server() {
	serve
	respond any 200 < <(yes "$(opening $chat 0123456789)"$'\n' | head -n 60000 && closing $chat)
	# The reader stays away for longer than the timeout, which grows if the server is that slow too.
	for seconds in 1 4 16; do
		pi-llm --base-url "$url" -m m --idle-timeout $seconds hi | { sleep $seconds.2 && tail -n 1; } >out
		grep -q 'sent nothing' out || break
	done
	assert_last 300000 '.content[0].text | length'
}

test_limits_are_told_apart_by_whether_waiting_or_shrinking_helps() {
	serve
	local number=0 code kind message
	while read -r code kind message; do
		respond $((++number)) "$code" <<<"{\"error\":{\"message\":\"$message\"}}"
		echo "$kind $number" >>expected
	done <<-'EOF'
		400 overflow tokens in request more than max tokens allowed
		400 overflow number of input tokens (9000) has exceeded max_prompt_tokens (8192) limit
		400 overflow the model is loaded with context length of only 8192 tokens, which is not enough
		400 overflow context length exceeded
		400 overflow context_overflow
		400 overflow Prompt exceeds max length
		400 overflow Prompt has 9000 tokens, but the configured context size is 8192 tokens
		400 overflow decoded body exceeds 50331648 bytes
		400 overflow token limit exceeded
		400 overflow too many tokens
		413 overflow Request too large (TPM): Limit 8000, Requested 12000","code":"rate_limit_exceeded
		429 transient Rate limit reached (TPM): Limit 8000, Used 7000, Requested 2000
		429 transient token limit exceeded: 6000 tokens per minute
		400 final max_tokens must be at least 1
		429 final Come back at six","code":"1308
		429 final No","code":"billing_not_active
		429 final you have reached your session usage limit, upgrade for higher limits
		429 final You've reached your usage limit for this billing cycle
		429 transient You exceeded your current quota","details":[{"retryDelay":"0s"}],"x":"
	EOF
	run pi-llm --base-url "$url" -m m < <(yes "$hello" | head -n $number)
	assertEquals '' "$(jq -r '"\(.errorKind // "final") \(input_line_number)"' out | diff expected -)"
}

test_an_empty_400_is_an_overflow_from_cerebras_alone() {
	serve
	respond any 400 </dev/null
	CEREBRAS_BASE_URL=$url run pi-llm -m cerebras hi
	assert_failed overflow 'HTTP 400'
	ask $chat
	assert_failed final 'HTTP 400'
}

test_a_bundle_is_searched_for_the_servers_authority_and_a_namesake_will_not_do() {
	serve --tls other
	serve_ok --tls
	trusts() {
		cat "$@" >bundle
		run env -u CURL_CA_BUNDLE -u SSL_CERT_DIR SSL_CERT_FILE=bundle pi-llm --base-url "$url" -m m hi
	}
	trusts other/ca.pem other/server.pem
	assert_failed final certificate
	trusts other/server.pem other/ca.key <(sed 's/$/\r/' http/ca.pem) other/ca.pem
	assert_status 0
	trusts other/server.pem <(openssl x509 -in http/ca.pem -trustout -addreject serverAuth)
	assert_failed final certificate
	assertEquals 1 "$(request_count)"
}

. shunit2
