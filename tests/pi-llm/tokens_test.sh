#!/usr/bin/env bash
# pi-llm with tokens: Google Vertex, and the sign-in to OpenRouter.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

before_each() {
	unset_settings
}

# issuer SECONDS: a token server at $issuer, whose Nth token is secret-token-N; then Vertex at $url.
issuer() {
	serve issuer
	issuer=$url
	respond_with any "printf '200\n\n{\"access_token\":\"secret-token-%s\",\"expires_in\":$1}' \$1"
	serve
	respond any 200 < <(whole google-vertex)
	export GOOGLE_VERTEX_BASE_URL=$url
	mkdir -p ~/.config/gcloud
	adc=~/.config/gcloud/application_default_credentials.json
	jq -n --arg uri "$issuer/token" '{type: "authorized_user", token_uri: $uri, client_id: "me",
		client_secret: "secret-client", refresh_token: "secret-refresh", quota_project_id: "payer"}' >"$adc"
}

edit_adc() {
	jq "$@" "$adc" >edited && mv edited "$adc"
}

bearers() {
	for n in $(seq "$(request_count)"); do request_header "$n" authorization; done | sed 's/Bearer secret-token-//' | paste -sd ' '
}

base64url_decode() {
	tr _- /+ | awk '{ while (length % 4) $0 = $0 "=" } 1' | base64 -d
}

test_the_url_follows_the_key_the_location_and_the_publisher() {
	while read -r model settings address; do
		# shellcheck disable=SC2086 # several words
		run env ${settings//,/ } pi-llm --dry-run -m "google-vertex/$model" hi
		assert_jq "$address" 'last.url | ltrimstr("https://") | split(":streamGenerateContent?alt=sse")[0]'
	done <<-'EOF'
		g GOOGLE_CLOUD_API_KEY=k aiplatform.googleapis.com/v1/publishers/google/models/g
		g GOOGLE_CLOUD_PROJECT=p,GOOGLE_CLOUD_LOCATION=global aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google/models/g
		g GCLOUD_PROJECT=p,GOOGLE_CLOUD_LOCATION=eu aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/publishers/google/models/g
		g GOOGLE_VERTEX_BASE_URL=https://h/x h/x/v1/publishers/google/models/g
		g GOOGLE_VERTEX_BASE_URL=https://h/v1/ h/v1/publishers/google/models/g
		claude-3@2025 GCLOUD_PROJECT=p,GOOGLE_CLOUD_LOCATION=us-east5 us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-3@2025:streamRawPredict
	EOF
	assert_body '["vertex-2023-10-16",null,true]' '[.anthropic_version, .model, .stream]'
	describe GCLOUD_PROJECT=p google-vertex
	assert_failed final 'needs GOOGLE_CLOUD_LOCATION'
}

test_a_users_token_is_fetched_once_for_twenty_agents_and_kept_private() {
	issuer 3600
	seq 20 | xargs -P 20 -I{} pi-llm hi | grep -c '"type":"done"' >out
	assertEquals 20 "$(cat out)"
	assertEquals '1 payer' "$(wc -l <issuer/log) $(request_header 1 x-goog-user-project)"
	assertEquals 'grant_type=refresh_token&client_id=me&client_secret=secret-client&refresh_token=secret-refresh' "$(cat issuer/body.1)"
	assertEquals 'Bearer secret-token-1' "$(request_header 20 authorization)"
	assertEquals '600 700' "$(stat -c %a ~/.local/state/pi-toolkit/tokens/{*.json,} | xargs)"
}

test_a_token_for_this_machine_goes_through_no_proxy() {
	issuer 3600
	serve proxy
	respond any 502 </dev/null
	http_proxy=$url run pi-llm hi
	assert_status 0
	assertEquals 'requests to the proxy' 0 "$(request_count)"
}

test_a_token_is_renewed_during_a_run_and_for_other_credentials() {
	issuer 0.001
	respond_with any "sleep 0.01; printf '200\n\n%s\n\n' '$(closing google-vertex)'" # outlasts the token
	run pi-llm < <(echo "$hello" && echo "$hello")
	served=issuer respond_with any "printf '200\n\n{\"access_token\":\"secret-token-%s\",\"expires_in\":3600}' \$1"
	run pi-llm < <(echo "$hello" && echo "$hello")
	edit_adc '.refresh_token = "another"'
	run pi-llm hi
	assertEquals '1 2 3 3 4' "$(bearers)"
}

test_a_stored_token_that_is_refused_is_replaced_once_and_never_shown() {
	issuer 3600
	run pi-llm hi
	respond_with any "printf '401\n\n'; grep -i ^authorization '$served/head.'\$1"
	run pi-llm < <(echo "$hello" && echo "$hello")
	assert_jq '["transient",null]' 'map(.errorKind)'
	assertEquals '1 1 2' "$(bearers)"
	assert_lacks out secret-
}

test_a_service_account_signs_a_jwt_and_reaches_claude() {
	issuer 3600
	respond any 200 < <(whole anthropic-vertex)
	openssl genpkey -quiet -algorithm RSA -out key.pem
	jq -n --rawfile key key.pem --arg uri "$issuer" \
		'{type: "service_account", client_email: "robot@p", private_key: $key, private_key_id: "k1", token_uri: $uri}' >account.json
	GOOGLE_APPLICATION_CREDENTIALS=account.json run pi-llm -m google-vertex/claude-opus-5-5 hi
	assert_last 'ok anthropic-vertex' '"\(.content[0].text) \(.api)"'
	IFS=. read -r header claims signature < <(sed 's/.*jwt-bearer&assertion=//' issuer/body.1)
	assert_jq '["RS256","k1","robot@p","https://oauth2.googleapis.com/token",3600]' 'add | [.alg, .kid, .iss, .aud, .exp - .iat]' \
		<(printf '%s\n' "$header" "$claims" | base64url_decode)
	assertEquals 'Verified OK' "$(printf %s "$header.$claims" |
		openssl dgst -sha256 -prverify key.pem -signature <(base64url_decode <<<"$signature"))"
}

test_other_credentials_are_left_to_gcloud_and_a_key_comes_first() {
	issuer 3600
	edit_adc '.type = "external_account"'
	echo 'echo secret-token-gcloud' >~/gcloud
	run pi-llm < <(echo "$hello" && echo "$hello")
	GOOGLE_CLOUD_API_KEY=k run pi-llm hi
	assertEquals 'gcloud gcloud,k' "$(bearers),$(request_header 3 x-goog-api-key)"
	assertEquals 'gcloud auth application-default print-access-token' "$(cat ~/calls)"
}

test_gcloud_gets_the_file_that_auth_json_names() {
	issuer 3600
	echo '{"type":"external_account"}' >named
	echo 'echo "secret-token-$GOOGLE_APPLICATION_CREDENTIALS"' >~/gcloud
	configure auth <<<'{"google-vertex":{"type":"api_key","env":{"GOOGLE_APPLICATION_CREDENTIALS":"named"}}}'
	run pi-llm -m google-vertex hi
	assertEquals named "$(bearers)"
}

test_credentials_that_fail_say_why_and_nothing_is_sent() {
	issuer 3600
	served=issuer respond 1 503 </dev/null
	served=issuer respond 2 400 <<<'{"error":"invalid_grant","error_description":"Bad secret-refresh"}'
	run pi-llm hi
	assert_failed transient 'status 503'
	run pi-llm hi
	assert_failed final 'invalid_grant; export'
	assert_lacks out secret-
	edit_adc '.type = "service_account" | .client_email = "a" | .private_key = "secret-junk"'
	run pi-llm hi
	assert_failed final 'private_key in PEM form'
	GOOGLE_APPLICATION_CREDENTIALS=missing.json run pi-llm hi
	assert_failed final 'missing.json: No such file'
	http_proxy=$url GOOGLE_VERTEX_BASE_URL=http://vertex.invalid run pi-llm hi
	assert_failed final 'only to an https:// address'
	assertEquals 0 "$(request_count)"
}

# As a user on a machine with no browser: reads the page's address, and pastes where it led.
sign_in() {
	mkfifo typed
	pi-llm --login openrouter <>typed >out 2>err &
	track
	eventually 'no page was named' grep -q 'code_challenge_method=S256$' err
	page=$(grep -o 'http.*/auth?.*' err)
	callback=$(sed 's/.*callback_url=\([^&]*\).*/\1/; s/%/\\x/g' <<<"$page")
	printf '%b?code=secret-code\n' "$callback" >typed
	finish "$pid"
}

test_signing_in_to_openrouter_stores_a_key_for_its_origin_alone() {
	serve other
	other=$url
	serve
	respond any 200 < <(whole openai-completions)
	respond 1 200 <<<'{"key":"secret-key"}'
	export OPENROUTER_BASE_URL=$url/api/v1
	sign_in
	assert_status 0
	assert_lacks err secret-
	assertEquals '/api/v1/auth/keys secret-code' "$(cut -d ' ' -f 4 http/log) $(jq -r .code http/body.1)"
	assertContains "$page" "code_challenge=$(jq -j .code_verifier http/body.1 | openssl dgst -sha256 -binary | base64 | tr /+ _- | tr -d =)&"
	run pi-llm hi
	OPENROUTER_BASE_URL=$other run pi-llm hi
	assert_lacks other/head.1 secret-key
	run pi-llm --logout openrouter
	run pi-llm hi
	assertEquals 'Bearer secret-key,' "$(request_header 2 authorization),$(request_header 3 authorization)"
}

test_a_sign_in_that_fails_or_does_not_exist_says_what_to_do() {
	serve
	respond any 403 <<<'{"error":{"message":"Invalid code"}}'
	OPENROUTER_BASE_URL=$url sign_in
	assert_status 1
	assert_has err 'status 403: Invalid code'
	run pi-llm --login anthropic
	assert_refused 2 'export ANTHROPIC_API_KEY'
	describe openrouter
	assert_failed final 'pi-llm --login openrouter'
	configure auth <<<'{"openrouter":{"type":"oauth","access":"a key all the same"}}'
	describe
	assert_jq openrouter last.provider
}

. shunit2
