#!/usr/bin/env bash
# Bedrock's signatures and frames, held to botocore, the library under AWS's own command.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

api=bedrock-converse-stream
sample=$root/tests/fuzz/pi-llm/frames.seeds/reply

botocore() {
	AWS_EC2_METADATA_DISABLED=true /usr/bin/python3 "$root/tests/outside/botocore-check.py" "$@"
}

# assert_signed REGION
assert_signed() {
	local n
	n=$(request_count)
	assert_status 0
	assertEquals "$(botocore sign "http/head.$n" "http/body.$n" "$1")" "$(request_header "$n" authorization)"
}

test_signatures_are_botocores() {
	serve
	respond any 200 < <(whole $api)
	export AWS_ACCESS_KEY_ID=MADEUPKEYID AWS_SECRET_ACCESS_KEY=made/up+secret AWS_ENDPOINT_URL_BEDROCK_RUNTIME=$url
	run pi-llm -m amazon-bedrock/amazon.nova-lite-v1:0 'café'
	assert_signed us-east-1
	export AWS_SESSION_TOKEN=a/session+token==
	run pi-llm -m amazon-bedrock/arn:aws:bedrock:eu-west-3:1:inference-profile/eu.claude-v1:0 < <(rich_request $api p m)
	assert_signed eu-west-3
	assert_has http/log '/model/arn%3Aaws%3Abedrock%3Aeu-west-3%3A1%3Ainference-profile%2Feu.claude-v1%3A0/converse-stream'
	run pi-llm --api $api --base-url "$url/a%20b?z=1&a-b=2&a" -m 'm@1 ~' --on-payload 'jq -c ".added = 1"' \
		--header 'X-Amz-Meta: two  spaces' --header 'X-Amz-Meta-B: 1' hi
	assert_signed us-east-1
}

test_frames_are_read_as_botocore_reads_them_whatever_headers_they_have() {
	aws-frames <"$sample" >plain
	botocore pad <plain >padded
	serve
	for stream in plain padded; do
		assertEquals "$(cat "$sample")" "$(botocore read <$stream)"
		replay $api <$stream
		assert_last '["Café time.",{"path":"a"},100]' '[.content[2].text, .content[3].arguments, .usage.totalTokens]'
	done
}

. shunit2
