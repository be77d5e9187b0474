#!/usr/bin/env bash
# pi-llm with Amazon Bedrock: requests, frames, errors, and where the keys come from.
# tests/outside/botocore_test.sh checks the signatures.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

before_each() {
	unset_settings
}

api=bedrock-converse-stream
claude=us.anthropic.claude-haiku-4-5-20251001-v1:0
sample=$root/tests/fuzz/pi-llm/frames.seeds/reply

# preview ID [OPTION...]: with a history that has something of everything.
preview() {
	run pi-llm --dry-run -m "amazon-bedrock/$1" "${@:2}" < <(rich_request $api amazon-bedrock "$1")
}

endpoint() {
	serve
	respond any 200 < <(whole $api)
	export AWS_ENDPOINT_URL_BEDROCK_RUNTIME=$url
	mkdir ~/.aws
}

# Prints the key id and the region of the latest request.
signer() {
	request_header "$(request_count)" authorization | sed -E 's,.*Credential=([^/]*)/[0-9]*/([^/]*)/.*,\1 \2,'
}

# exporter FILE EXPIRATION: a script that prints new keys each time, as the aws command does.
exporter() {
	cat >"$1" <<-EOF
		echo >>"$PWD/runs"
		jq -n --arg n "\$(wc -l <"$PWD/runs")" '{Version: 1, AccessKeyId: "ID\(\$n)",
			SecretAccessKey: "secret-key", SessionToken: "secret-token", Expiration: "$2"}'
	EOF
}

test_a_reply_is_read_however_its_frames_are_cut() {
	serve
	replay $api '@dribble 5' < <(aws-frames <"$sample")
	assert_last '[["Hm.","c2ln"],["YWJjZA==",true],"Café time.",["t1","read",{"path":"a"}],"toolUse",[10,20,30,40]]' \
		'[(.content | (.[0] | [.thinking, .thinkingSignature]), (.[1] | [.thinkingSignature, .redacted]), .[2].text,
			(.[3] | [.id, .name, .arguments])), .stopReason, (.usage | [.input, .output, .cacheRead, .cacheWrite])]'
}

test_a_damaged_or_cut_frame_fails_the_reply_and_keeps_what_came_before() {
	serve
	opening $api one >first
	opening $api two >second
	for offset in 2 6 10 20 $(($(wc -c <second) - 8)); do
		replay $api < <(cat first && head -c "$offset" second && printf X && tail -c +$((offset + 2)) second && closing $api)
		assert_failed transient 'broken frame'
		assert_last one '.content[0].text'
	done
	replay $api < <(cat first && closing $api | head -c -3)
	assert_failed transient 'inside a frame'
	replay $api <first
	assert_failed transient 'before the reply was complete'
	replay $api <<<'<html>Sign in to the proxy</html>'
	assert_failed final 'not an AWS event stream'
}

test_each_way_to_stop_or_fail_has_its_kind() {
	serve
	while IFS='|' read -r frame expected; do
		replay $api < <(opening $api some && aws-frames <<<"$frame")
		assert_last "$expected" '$event.errorKind // .stopReason'
	done <<-'EOF'
		messageStop {"stopReason":"model_context_window_exceeded"}|length
		messageStop {"stopReason":"guardrail_intervened"}|error
		throttlingException {"message":"Too many tokens, please wait before trying again."}|transient
		modelStreamErrorException {"message":"boom"}|transient
		validationException {"message":"bad field"}|error
		validationException {"message":"Input is too long for requested model."}|overflow
	EOF
	assert_has out 'Input is too long for requested model. (validationException)'
	while IFS='|' read -r code message kind; do
		respond any "$code" <<<"{\"message\":\"$message\"}"
		ask $api
		assert_failed "$kind" "$message"
	done <<-'EOF'
		429|Too many tokens|transient
		424|The model failed|final
		400|Input is too long for requested model.|overflow
	EOF
}

test_claude_gets_cache_points_thinking_and_its_signatures() {
	preview $claude --temperature 1
	assert_jq "https://bedrock-runtime.us-east-1.amazonaws.com/model/${claude/:/%3A}/converse-stream" last.url
	assert_body '[{"maxTokens":64000},"enabled",["interleaved-thinking-2025-05-14"]]' \
		'[.inferenceConfig, (.additionalModelRequestFields | .thinking.type, .anthropic_beta)]'
	assert_body '["system.1","messages.4.content.1"]' '[paths(.cachePoint?) | join(".")]'
	assert_body '[{"text":"Look first.","signature":"c2lnbmVk"},["success","png"],["error",null]]' \
		'.messages | [.[1].content[0].reasoningContent.reasoningText, (.[2].content[].toolResult | [.status, .content[1].image.format])]'
	assert_jq null 'last.headers."anthropic-beta"'
	preview us.anthropic.claude-opus-5-5
	assert_body '["type","display","block_binding"]' '.additionalModelRequestFields.thinking | keys_unsorted'
	AWS_REGION=us-gov-west-1 preview us.anthropic.claude-opus-5-5
	assert_body '{"output_config":{"effort":"high"},"thinking":{"type":"adaptive"}}' .additionalModelRequestFields
}

test_other_families_think_in_their_own_way_with_no_signature_or_cache_point() {
	while read -r model fields; do
		preview "$model"
		assert_body "[$fields,[]]" '[.additionalModelRequestFields, [.. | .cachePoint?, .signature? | values]]'
	done <<-'EOF'
		openai.gpt-oss-120b-1:0 {"reasoning_effort":"high"}
		us.openai.gpt-6.2-sol {"reasoning":{"effort":"high"}}
		us.moonshotai.kimi-k3.1 {"reasoning_effort":"high"}
		amazon.nova-2-lite-v1:0 null
	EOF
}

test_what_bedrock_would_refuse_in_a_history_is_mended() {
	encode "$(user a)" "$(user b)" "$(assistant '{"type":"toolCall","id":"c","name":"t","arguments":{"":1,"o":[{"":2}]}}')"
	assert_body '[["user","assistant","user"],{"o":[{}]},1]' \
		'[(.messages | map(.role), .[1].content[0].toolUse.input), (.toolConfig.tools | length)]'
}

test_the_region_is_the_arns_or_the_variables_or_the_profiles_or_the_ids() {
	region() {
		pi-llm --dry-run -m "amazon-bedrock/$1" hi | jq -r '.url | split(".")[1]'
	}
	assertEquals eu-central-1 "$(region eu.anthropic.claude-opus-5-5)"
	printf '[default]\nregion = a-1\n' >config
	export AWS_CONFIG_FILE=config
	assertEquals a-1 "$(region m)"
	assertEquals b-1 "$(AWS_DEFAULT_REGION=b-1 region m)"
	assertEquals c-1 "$(AWS_DEFAULT_REGION=b-1 AWS_REGION=c-1 region m)"
	assertEquals d-1 "$(AWS_REGION=c-1 region arn:aws:bedrock:d-1:1:application-inference-profile/x)"
	assertEquals e%2F "$(AWS_REGION=e/ region m)"
}

test_a_bearer_token_comes_before_the_variables_and_they_before_the_profile() {
	endpoint
	printf '\xef\xbb\xbf[default]\r\naws_access_key_id=PLAIN\r\naws_secret_access_key=s\r\n; mine\r\n[work]\r\n  AWS_ACCESS_KEY_ID = WORK\r\n  aws_secret_access_key = s\r\n' >~/.aws/credentials
	printf '[profile work]\nregion = eu-west-1\ns3 =\n  region = no\n[work]\nregion = no\n' >~/.aws/config
	run pi-llm -m amazon-bedrock hi
	assertEquals 'PLAIN us-east-1' "$(signer)"
	export AWS_PROFILE=work
	run pi-llm hi
	assertEquals 'WORK eu-west-1' "$(signer)"
	export AWS_ACCESS_KEY_ID=EXPORTED AWS_SECRET_ACCESS_KEY=s AWS_SESSION_TOKEN=t
	run pi-llm hi
	assertEquals 'EXPORTED eu-west-1 t' "$(signer) $(request_header 3 x-amz-security-token)"
	AWS_BEARER_TOKEN_BEDROCK=bearer run pi-llm hi
	assertEquals 'Bearer bearer,' "$(signer),$(request_header 4 x-amz-date)"
}

test_a_commands_keys_are_kept_until_they_near_expiry() {
	endpoint
	printf '[default]\ncredential_process = sh "%s/export"\n' "$PWD" >~/.aws/config
	exporter export 2999-01-01T00:00:00Z
	run pi-llm -m amazon-bedrock < <(echo "$hello" && echo "$hello")
	assertEquals '2 ID1 us-east-1' "$(request_count) $(signer)"
	printf '[default]\nrole_arn = r\naws_access_key_id = FIRST_STEP\naws_secret_access_key = s\n' >~/.aws/config
	exporter ~/aws "$(date -u -d '+30 seconds' +%FT%T+00:00)"
	run pi-llm -m amazon-bedrock < <(echo "$hello" && echo "$hello")
	assertEquals 'ID3 us-east-1' "$(signer)"
	assert_has ~/calls 'aws configure export-credentials'
}

test_an_expiry_counts_in_its_own_time_zone() {
	endpoint
	exporter ~/aws "$(TZ=WEST+8 date -d '+1 hour' +%FT%T.%N%:z)"
	AWS_PROFILE=sso run pi-llm < <(echo "$hello" && echo "$hello")
	assertEquals 'ID1 us-east-1' "$(signer)"
	exporter ~/aws "$(TZ=EAST-5:30 date -d '+30 seconds' +%FT%T%z)"
	AWS_PROFILE=sso run pi-llm < <(echo "$hello" && echo "$hello")
	assertEquals 'ID3 us-east-1' "$(signer)"
}

test_the_command_gets_the_profile_and_the_files_that_auth_json_names() {
	endpoint
	exporter ~/aws 2999-01-01T00:00:00Z
	echo 'echo "$AWS_PROFILE $AWS_CONFIG_FILE" >seen' >>~/aws
	configure auth <<<'{"amazon-bedrock":{"type":"api_key","env":{"AWS_PROFILE":"stored","AWS_CONFIG_FILE":"mine"}}}'
	AWS_PROFILE=exported run pi-llm -m amazon-bedrock hi
	assertEquals 'stored mine' "$(cat seen)"
}

test_kept_keys_are_dropped_when_the_profile_changes() {
	endpoint
	exporter export 2999-01-01T00:00:00Z
	echo '[default]'$'\n'"credential_process = sh export; echo 'role_arn = r' >>~/.aws/config" >~/.aws/config
	cp export ~/aws
	run pi-llm -m amazon-bedrock < <(echo "$hello" && echo "$hello")
	assertEquals 'ID2 us-east-1' "$(signer)"
}

test_kept_keys_that_are_refused_are_replaced_once_and_never_shown() {
	endpoint
	exporter ~/aws 2999-01-01T00:00:00Z
	respond any 403 <<<'{"message":"The canonical request had x-amz-security-token:secret-token"}'
	respond 1 200 < <(whole $api)
	AWS_PROFILE=sso run pi-llm < <(printf '%s\n' "$hello" "$hello" "$hello")
	assert_jq '["stop","transient","error"]' 'map(select(.reason) | .errorKind // .reason)'
	assertEquals 'ID2 us-east-1' "$(signer)"
	assert_lacks out secret-
}

test_without_keys_nothing_is_sent_and_the_way_out_is_named() {
	endpoint
	AWS_PROFILE=missing run pi-llm hi
	assert_failed final 'Unable to locate credentials'
	echo 'echo secret-key' >~/aws
	AWS_PROFILE=odd run pi-llm hi
	assert_failed final 'printed no JSON'
	assert_lacks out secret-
	assertEquals 0 "$(request_count)"
	describe PATH="$build/bin" AWS_ENDPOINT_URL_BEDROCK_RUNTIME= amazon-bedrock
	assert_failed final 'export AWS_BEARER_TOKEN_BEDROCK'
}

test_aws_keys_that_may_be_for_other_ends_do_not_choose_the_model() {
	mkdir ~/.aws
	printf '[default]\naws_access_key_id=a\naws_secret_access_key=s\n' >~/.aws/credentials
	describe
	assert_failed final 'no model'
	describe AWS_PROFILE=default HF_TOKEN=k
	assert_jq huggingface last.provider
	assertFalse 'a command ran' '[ -e ~/calls ]'
}

test_the_default_model_is_one_that_the_region_serves() {
	local region prefix
	while read -r region prefix; do
		AWS_REGION=$region run pi-llm --dry-run -m amazon-bedrock hi
		assertContains "$(jq -r .url out)" "$region.amazonaws.com/model/$prefix.anthropic"
	done <<-END
		us-west-2 us
		eu-west-1 eu
		ap-northeast-1 jp
		ap-southeast-2 au
		sa-east-1 global
	END
}

test_the_endpoint_follows_the_variables_and_the_profile() {
	local setting expected
	mkdir ~/.aws
	printf '%s\n' '[profile plain]' 'endpoint_url = https://plain.invalid/' '[profile fips]' 'use_fips_endpoint = true' \
		'[profile served]' 'endpoint_url = https://plain.invalid' 'services = mine' '[services mine]' \
		's3 =' '  endpoint_url = https://s3.invalid' 'bedrock_runtime =' '  endpoint_url = https://served.invalid' >~/.aws/config
	while read -r setting expected; do
		run env "$setting" pi-llm --dry-run -m amazon-bedrock hi
		assert_jq "https://$expected" 'last.url | sub("/model/.*"; "")'
	done <<-END
		AWS_ENDPOINT_URL=https://all.invalid all.invalid
		AWS_USE_FIPS_ENDPOINT=true bedrock-runtime-fips.us-east-1.amazonaws.com
		AWS_USE_DUALSTACK_ENDPOINT=true bedrock-runtime.us-east-1.api.aws
		AWS_PROFILE=plain plain.invalid
		AWS_PROFILE=fips bedrock-runtime-fips.us-east-1.amazonaws.com
		AWS_PROFILE=served served.invalid
	END
}

test_the_account_that_auth_json_names_comes_before_exported_keys() {
	endpoint
	printf '%s\n' '[models]' 'aws_access_key_id = STORED' 'aws_secret_access_key = s' >~/.aws/credentials
	configure auth <<<'{"amazon-bedrock":{"type":"api_key","env":{"AWS_PROFILE":"models"}}}'
	AWS_ACCESS_KEY_ID=OTHER AWS_SECRET_ACCESS_KEY=o AWS_SESSION_TOKEN=o AWS_BEARER_TOKEN_BEDROCK=o run pi-llm -m amazon-bedrock hi
	assertContains "$(request_header 1 authorization)" Credential=STORED/
	assert_lacks http/head.1 security-token
}

. shunit2
