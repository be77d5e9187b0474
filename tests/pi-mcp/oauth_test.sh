#!/usr/bin/env bash
# pi-mcp's sign-ins. tests/outside holds the protocol to the official conformance suite.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mcp.sh"

# One server for MCP and OAuth. Its Nth grant gives access-token-N and refresh-token-N, and only
# the latest of each is good. A file in docs/ is served at that path, with _ for each /.
before_each() {
	serve
	unset BROWSER DISPLAY WAYLAND_DISPLAY
	mkdir docs
	: >grants
	cat >server <<-'END'
		reply() { printf '%s\n\n%s' "$1" "$2"; exit; }
		read -r _ path _ <"http/head.$1"
		read -r body <"http/body.$1"
		mapfile grants <grants
		n=${#grants[@]} head=$(<"http/head.$1")
		[ ! -e "docs/${path//\//_}" ] || reply 200 "$(<"docs/${path//\//_}")"
		[ ! -e "moved/${path//\//_}" ] || reply $'302\nLocation: /elsewhere'
		case $path in
		/register) echo "$body" >registered && reply 201 '{"client_id":"me"}' ;;
		/token)
			[ ! -e broken ] || reply 503
			[ ! -p slow ] || { touch refreshing && cat slow; }
			[[ $body != *refresh_token=* || $body == *refresh-token-$n* && ! -e ended ]] ||
				reply 400 "{\"error\":\"invalid_grant\",\"error_description\":\"bad $body\"}"
			echo "$body" >>grants
			reply 200 "{\"access_token\":\"access-token-$((++n))\",\"refresh_token\":\"refresh-token-$n\",\"expires_in\":3600}" ;;
		/mcp) ;;
		*) reply 404 ;;
		esac
		[[ $head == *"Bearer access-token-$n"* && ! -e revoked.$n ]] ||
			reply $'401\nWWW-Authenticate: Basic scope=no, Bearer realm="a, \\"b", SCOPE=read' "$head"
		[[ $body =~ \"id\":([0-9]+) ]] || reply 202
		id=${BASH_REMATCH[1]}
		[[ $body != *'"write"'* ]] || grep -qs 'scope=read%20write' page ||
			reply $'403\nWWW-Authenticate: Bearer error="insufficient_scope", scope="write"'
		reply 200 '{"id":'$id',"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},
			"tools":[{"name":"t"},{"name":"write"}],"content":[{"type":"text","text":"fine"}]}}'
	END
	respond_with any "cd '$dir' && exec bash server \$1"
	server=(--url "$url/mcp")
}

# begin_login: until it shows its page, which is left in the file page.
begin_login() {
	rm -f pasted && mkfifo pasted
	: >err
	pi-mcp --login "${server[@]}" <pasted 2>err &
	track
	exec 8>pasted
	eventually 'no page was shown' grep -q 'Paste the address' err
	grep ^http err >page
	callback=$(parameter redirect_uri | sed 's/%3A/:/g; s,%2F,/,g')
}

parameter() {
	tr '?&' '\n' <page | sed -n "s/^$1=//p"
}

# login [QUERY]: on a machine with no browser.
login() {
	begin_login
	echo "$callback?code=the-code&state=$(parameter state)${1-}" >&8
	finish "$pid"
}

call_once() {
	run pi-mcp "${server[@]}" < <(call a "${1:-t}")
}

expire() {
	sed -i 's/"expires":[0-9]*/"expires":1/' ~/.local/state/pi-toolkit/tokens/*.json
}

test_a_run_names_the_command_that_signs_in_and_then_works_until_the_sign_out() {
	run pi-mcp --list "${server[@]}"
	assert_refused 1 "to sign in, run: pi-mcp --login --url $url/mcp)"
	assert_lacks http/log /register
	login
	assert_status 0
	assertEquals read "$(parameter scope)"
	assertEquals "$(parameter code_challenge)" "$(tr '&' '\n' <grants | sed -n 's/^code_verifier=//p' |
		tr -d '\n' | openssl dgst -sha256 -binary | base64 | tr '+/' '-_' | tr -d =)"
	assertEquals '700 600' "$(stat -c %a ~/.local/state/pi-toolkit/tokens{,/*.json} | paste -sd ' ')"
	call_once
	assert_jq '["fine"]' "$texts"
	run pi-mcp --logout "${server[@]}"
	assert_refused 0 'signed out'
	assertEquals 'files with a token' '' "$(grep -rl token- ~)"
	call_once
	assert_has out 'to sign in'
}

test_twenty_processes_that_find_a_token_expired_refresh_it_once() {
	login
	expire
	local n all=()
	for n in {1..20}; do
		pi-mcp --list "${server[@]}" >"out.$n" &
		all+=($!)
	done
	wait "${all[@]}"
	assertEquals 'lists' 20 "$(cat out.* | grep -c '"write"')"
	assertEquals 'requests for a token' 2 "$(grep -c /token http/log)"
}

test_a_refused_token_is_refreshed_and_one_that_cannot_be_is_dropped_and_never_shown() {
	login
	start_bridge "${server[@]}"
	ask a t
	touch revoked.1
	ask b t
	touch revoked.2 broken
	ask c t
	rm broken && touch ended
	ask d t
	assertEquals 'files with a token' '' "$(grep -rl token- ~)"
	assert_lacks out token-
	login
	ask e t
	assert_jq '[false,false,true,true,false]' 'map(.isError)'
	assert_jq '[true,true]' "${texts}[2:4] | [(.[0] | test(\"503\")), (.[1] | test(\"invalid_grant.*--login\"))]"
}

test_a_call_that_needs_more_scope_gets_it_from_the_next_sign_in() {
	login
	call_once write
	assert_has out 'HTTP status 403 (to sign in, run'
	login
	call_once write
	assert_jq '["fine"]' "$texts"
}

test_a_token_goes_to_no_other_server() {
	login
	serve other
	respond any 401 </dev/null
	run pi-mcp --list --url "$url/mcp"
	assertEquals '' "$(request_header 1 Authorization)"
	respond any 401 'WWW-Authenticate: Bearer' </dev/null
	run pi-mcp --login --url "$url/mcp" --header 'authorization: Bearer mine'
	assert_refused 2 'it is given an Authorization header'
}

test_an_answer_with_another_state_or_issuer_gets_no_token() {
	begin_login
	echo "$callback?code=the-code&state=other" >&8
	eventually 'it was not refused' grep -q "not this sign-in's address" err
	echo "$callback?error=access_denied&state=$(parameter state)" >&8
	finish "$pid"
	assert_status 1
	login '&iss=https://other.example'
	assert_status 1
	assert_has err 'did not come from the authorization server'
	assert_lacks http/log /token
}

test_metadata_that_cannot_be_trusted_stops_the_sign_in() {
	local file document cause
	while IFS='|' read -r file document cause; do
		rm -f docs/*
		echo "$document" >"docs/_.well-known_oauth-$file"
		run pi-mcp --login "${server[@]}" </dev/null
		assert_refused 1 "$cause"
	done <<-END
		protected-resource|{"resource":"$url/mc"}|meant for another server
		protected-resource_mcp|{"resource":"$url","authorization_servers":["ftp://127.0.0.1:$port"]}|not an https:// address
		authorization-server|{"issuer":"https://other.example","token_endpoint":"$url/token"}|calls itself
		authorization-server|{"issuer":"$url","token_endpoint":"$url/token","code_challenge_methods_supported":["plain"]}|S256
		authorization-server|{"issuer":"$url","token_endpoint":"$url/token"}|"clientId"
	END
}

test_a_program_gets_its_token_with_no_person_and_its_secret_is_not_stored() {
	jq -n --arg url "$url/mcp" '{mcpServers: {s: {$url,
		oauth: {grant: "client_credentials", clientId: "job", clientSecret: "!echo hush"}}}}' >mcp.json
	run pi-mcp --config mcp.json < <(call a mcp__s__t)
	assert_jq '["fine"]' "$texts"
	assert_has grants 'grant_type=client_credentials&scope=read'
	assertEquals 1 "$(cat http/head.* | grep -c "Basic $(printf job:hush | base64)")"
	assertEquals 'files with the secret' '' "$(grep -rl hush ~)"
}

test_a_token_for_this_machine_goes_through_no_proxy() {
	login
	expire
	serve proxy
	respond any 502 </dev/null
	http_proxy=$url call_once
	assert_jq '["fine"]' "$texts"
	assertEquals 'requests to the proxy' 0 "$(request_count)"
}

test_the_browser_is_opened_and_its_return_ends_the_sign_in() {
	cat >browser <<-'END'
		port=${1#*127.0.0.1%3A} state=${1#*state=}
		for query in 'code=c&state=other' "code=c&state=${state%%&*}"; do
			exec 3<>"/dev/tcp/127.0.0.1/${port%%\%*}"
			printf 'GET /callback?%s HTTP/1.0\r\n\r\n' "$query" >&3
			cat <&3 >>pages
		done
	END
	BROWSER='bash browser' run pi-mcp --login "${server[@]}" </dev/null
	assert_status 0
	assert_has pages 'not the sign-in that is under way'
	eventually 'the browser got no last page' grep -q 'You can close' pages
}

test_an_entry_that_turns_oauth_off_sends_no_stored_token() {
	jq -n --arg url "$url/mcp" '{mcpServers: {s: {$url}}}' >mcp.json
	server=(--config mcp.json)
	login
	assert_status 0
	jq -n --arg url "$url/mcp" '{mcpServers: {s: {$url, oauth: false}}}' >mcp.json
	run pi-mcp --list "${server[@]}"
	assert_refused 1 'HTTP status 401 (check the Authorization header)'
}

test_a_call_that_is_aborted_during_a_refresh_is_never_sent_and_the_new_token_is_kept() {
	local how
	login
	for how in cancel TERM KILL; do
		start_bridge "${server[@]}"
		ask a t
		expire
		mkfifo slow
		call b t '{"late":1}' >&7
		eventually 'no refresh began' test -e refreshing
		case $how in
		cancel) echo '{"type":"cancel","toolCallId":"b"}' >&7 ;;
		*) kill -$how "$pid" && finish "$pid" ;;
		esac 2>/dev/null
		release slow
		[ $how != cancel ] || { await_reply result b && end_bridge; }
		rm slow refreshing requests
		call_once
		assert_jq '["fine"]' "$texts"
	done
	assertEquals 'calls that were sent' '' "$(grep -l late http/body.*)"
	assertEquals 'grants' 4 "$(wc -l <grants)"
}

test_a_resident_bridge_follows_a_sign_out_and_a_new_sign_in() {
	login
	start_bridge "${server[@]}"
	ask a t
	pi-mcp --logout "${server[@]}" 2>/dev/null
	ask b t
	login
	ask c t
	assert_jq '[false,true,false]' 'map(.isError)'
	assertEquals 'the refresh token was not needed' 2 "$(wc -l <grants)"
}

test_a_scope_that_left_the_entry_or_was_refused_is_not_asked_for_again() {
	server=(--config mcp.json)
	for scope in 'read erase' read; do
		jq -n --arg url "$url/mcp" --arg scope "$scope" '{mcpServers: {s: {$url, oauth: {$scope}}}}' >mcp.json
		login
		assertEquals "${scope/ /%20}" "$(parameter scope)"
		assert_jq "$scope" '.[0].scope' registered
	done
	call_once mcp__s__write
	begin_login
	assertEquals read%20write "$(parameter scope)"
	echo "$callback?error=invalid_scope&state=$(parameter state)" >&8
	finish "$pid"
	assert_status 1
	login
	assertEquals '0 read' "$status $(parameter scope)"
}

test_metadata_may_have_moved_or_name_another_issuer_within_its_origin() {
	mkdir moved && touch moved/_.well-known_oauth-authorization-server_tenant7
	echo "{\"resource\":\"$url/mcp\",\"authorization_servers\":[\"$url/tenant7\"]}" >docs/_.well-known_oauth-protected-resource
	jq -n --arg url "$url" '{issuer: $url, token_endpoint: "\($url)/token", authorization_endpoint: "\($url)/own",
		registration_endpoint: "\($url)/register", scopes_supported: ["offline_access"]}' >docs/_elsewhere
	login
	assert_status 0
	assert_has page "$url/own?"
	assertEquals consent "$(parameter prompt)"
	jq -n --arg url "$url/mcp" '{mcpServers: {s: {$url, oauth: {clientId: "company"}}}}' >mcp.json
	server=(--config mcp.json)
	login
	assertEquals 'for a client that we did not register' '' "$(parameter prompt)"
}

. shunit2
