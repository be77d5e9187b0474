#!/usr/bin/env bash
# pi-llm: its command line, the choice of a model, pi's configuration and the list of models.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

# own_provider URL [MEMBERS]
own_provider() {
	configure models <<<"{\"providers\":{\"mine\":{\"baseUrl\":\"$1\",\"api\":\"openai-completions\",\"models\":[{\"id\":\"m\"}]${2:+,$2}}}}"
}

test_a_tool_call_goes_through_jq_to_pi_tool() {
	serve
	respond any 200 < <(chunk '{"tool_calls":[{"id":"a","function":{"name":"bash","arguments":"{\"command\":\"echo $((6*7))\"}"}}]}' tool_calls)
	pi-llm --base-url "$url" -m m --tools <(pi-tool --list) 'do it' | jq 'select(.type=="toolcall_end").toolCall' | pi-tool >out
	assert_jq '["a",true]' 'last | [.toolCallId, (.content[0].text | startswith("42"))]'
	assert_jq true 'first.tools | any(.function.name == "bash")' http/body.1
}

test_a_prompt_takes_words_stdin_an_image_and_a_system_prompt_file() {
	printf '\xef\xbb\xbfBe brief.' >system
	run pi-llm --dry-run -m ollama/m --system-prompt system --image "$root/tests/fuzz/pi-image/measure.seeds/png" review this: - <<<'a diff'
	assert_body '["Be brief.","review this: a diff\n","data:image/png"]' \
		'.messages | [.[0].content, .[1].content[0].text, .[1].content[1].image_url.url[:14]]'
}

test_misuse_gets_one_line() {
	echo text >plain
	echo '{}' >nameless
	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086 # several words
		run pi-llm --dry-run $arguments </dev/null
		assert_refused 2 "$message"
	done <<-EOF
		hi|no model: export
		--api chat hi|openai-completions, openai-responses
		--base-url localhost:1 -m m hi|must start with http
		--base-url http://127.0.0.1:1 hi|give the server's id
		--header nonsense hi|NAME:VALUE
		-m nobody/m hi|ollama, llama.cpp
		-m ollama hi|ollama/ID
		-m azure hi|AZURE_OPENAI_BASE_URL
		--tools missing hi|cannot read missing
		--tools plain hi|pi-tool --list
		--tools nameless hi|line 1: a tool needs
		--image plain hi|not a PNG
		--system-prompt ./missing.md hi|missing.md: No such file
		--system-prompt S|go with a prompt
		-|prompt is empty
		--list-models --offline -m nobody|no provider 'nobody'
	EOF
}

test_a_bad_request_gets_an_error_event_and_the_next_is_answered() {
	run pi-llm --dry-run -m ollama/m < <(printf '%s\n' 'hello' '{}' '{"thinkingLevel":"hard"}' "$hello")
	assert_status 1
	assert_jq '["error","error","error","request"]' 'map(.type)'
	assert_has err 'line 1: expected a JSON object'
	assert_has out 'nothing to send'
	assert_has out 'thinkingLevel must be'
}

test_a_full_disk_is_reported() {
	pi-llm --dry-run -m ollama/m hi >/dev/full 2>err
	assertEquals 1 $?
	assert_has err 'cannot write'
}

test_one_key_is_enough_and_the_description_selects_the_model_again() {
	while read -r variable model; do
		describe "$variable=k"
		assert_jq "$model true" 'last | "\(.model) \(.contextWindow > 0)"'
		describe "$variable=k" "$model"
		assert_jq "$model" last.model
	done <<-EOF
		ANTHROPIC_API_KEY anthropic/claude-opus-5-5
		OPENAI_API_KEY openai/gpt-6.2-sol
		GEMINI_API_KEY google/gemini-4-argon
		GOOGLE_API_KEY google/gemini-4-argon
		OPENROUTER_API_KEY openrouter/moonshotai/kimi-k2.7-code
		DEEPSEEK_API_KEY deepseek/deepseek-v4-pro
		GROQ_API_KEY groq/openai/gpt-oss-120b
		XAI_API_KEY xai/grok-4.7
		MISTRAL_API_KEY mistral/mistral-medium-latest
		CEREBRAS_API_KEY cerebras/gpt-oss-120b
		TOGETHER_API_KEY together/moonshotai/Kimi-K3
		FIREWORKS_API_KEY fireworks/accounts/fireworks/models/kimi-k3
		ZAI_API_KEY zai/glm-5.3
		MOONSHOT_API_KEY moonshotai/kimi-k2.7-code
		HF_TOKEN huggingface/moonshotai/Kimi-K2.7-Code
	EOF
}

test_a_model_is_found_by_variable_by_id_or_not_at_all() {
	describe PI_MODEL=ollama/qwen3:8b:high
	assert_jq '["ollama/qwen3:8b","high","http://localhost:11434/v1",false]' \
		'last | [.model, .thinkingLevel, .baseUrl, has("contextWindow")]'
	describe GROQ_API_KEY=k brand-new
	assert_jq groq/brand-new last.model
	describe ANTHROPIC_BASE_URL=http://127.0.0.1:1 GROQ_API_KEY=k
	assert_jq groq last.provider
	describe GROQ_API_KEY=k claude-opus-5-5
	assert_failed final 'export ANTHROPIC_API_KEY'
	run pi-llm <<<'{"type":"describe","model":{"provider":"ollama","id":"m"}}'
	assert_jq ollama/m last.model
}

test_a_vendors_own_url_brings_its_key_and_quirks_but_a_lookalike_does_not() {
	DEEPSEEK_API_KEY=k run pi-llm --dry-run --base-url https://api.deepseek.com -m deepseek-flash hi
	assert_jq '["Bearer ***","enabled"]' 'last | [.headers.authorization, .body.thinking.type]'
	DEEPSEEK_API_KEY=k run pi-llm --dry-run --base-url https://api.deepseek.com.example -m deepseek-flash hi
	assert_jq null last.headers.authorization
}

test_models_json_defines_a_provider_as_editors_save_it() {
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/'; } <<-'EOF' | configure models
		{ // mine
		  "providers": { "mine": {
		    "baseUrl": "http://127.0.0.1:1/v1", "api": "anthropic-messages", "headers": {"X-Team": "a$$b"},
		    "compat": {"maxTokensField": "max_completion_tokens", "thinkingFormat": "qwen"},
		    "models": [{"id": "m", "api": "openai-completions", "reasoning": true, "input": ["text", "image"],
		      "thinkingLevelMap": {"medium": null, "high": "hard"}, "samplingParams": {"top_k": 3},
		      "cost": {"input": 2}, "maxTokens": 5, "somethingNew": 1},],
		    "modelOverrides": {"m": {"contextWindow": 50000}} }}}
	EOF
	describe
	assert_jq '["mine/m","high",50000,2,["text","image"]]' 'last | [.model, .thinkingLevel, .contextWindow, .cost.input, .input]'
	run pi-llm --dry-run hi
	assert_body '[5,true,"hard",3]' '[.max_completion_tokens, .enable_thinking, .reasoning_effort, .top_k]'
}

test_keys_come_from_the_command_then_auth_json_then_models_json_then_the_environment() {
	serve
	respond any 200 < <(whole openai-completions)
	sent() {
		GROQ_API_KEY=from-env PART=models run pi-llm -m groq "${@:2}" hi
		assertEquals "Bearer $1" "$(request_header "$(request_count)" authorization)"
	}
	configure models <<<"{\"providers\":{\"groq\":{\"baseUrl\":\"$url\"}}}"
	configure auth <<<'{"groq":{"type":"oauth","access":"login"}}'
	sent from-env
	configure models <<<"{\"providers\":{\"groq\":{\"baseUrl\":\"$url\",\"apiKey\":\"\$!\$\$from-\${PART}-\$PART\"}}}"
	sent '!$from-models-models'
	configure auth <<<'{"groq":{"type":"api_key","key":"!echo from-auth"}}'
	sent from-auth
	sent from-command --api-key-cmd 'echo from-command'
	sent from-auth --api-key-cmd true
}

test_a_stored_key_is_not_sent_to_a_base_url() {
	configure auth <<<'{"openai":{"type":"api_key","key":"stored"}}'
	run pi-llm --dry-run --api openai-responses --base-url http://127.0.0.1:1 -m gpt-4o hi
	assert_jq null last.headers.authorization
}

test_a_mistake_in_the_configuration_names_the_file_line_and_field() {
	while IFS='|' read -r members message; do
		printf '{"providers": {\n/* mine */ "mine": {\n%b}}}' "$members" | configure models
		describe mine/m
		assert_failed final "$HOME/.pi/agent/models.json:$message"
	done <<-'EOF'
		"models": [{"id": "m"},\n{"id": "n", "contextWindow": "big"}]|4: providers.mine.models[1].contextWindow must be a number
		"models": [\n\n{"name": "m"}]|5: providers.mine.models[0].id is missing
		"models": ["m"]|3: providers.mine.models must be an array of objects
		"baseUrl": "localhost"|3: providers.mine.baseUrl must be a URL
		"api": "openai"|3: providers.mine.api must be one of openai-completions
		"api": "openai-completions"|2: providers.mine.baseUrl is missing
		"api": "openai-completions", "baseUrl": "http://127.0.0.1:1",\n"apiKey": "$NOT_SET"|4: providers.mine.apiKey needs $NOT_SET
		"baseURL": "http://127.0.0.1:1"|3: providers.mine.baseURL must be spelled baseUrl
		"models": [{"id": "m", "max_tokens": 5}]|3: providers.mine.models[0].max_tokens must be spelled maxTokens
		"models": [{"id": "m", "input": ["Image"]}]|3: providers.mine.models[0].input must be an array of "text" and "image"
		"apiKey": sk-secret|3: invalid JSON
	EOF
	assert_lacks out sk-secret
	configure models </dev/null
	configure auth <<<$'{\n"groq": "sk-secret"}'
	describe groq
	assert_failed final 'auth.json:2: groq must be an object'
}

test_a_slip_of_typing_or_pasting_is_named() {
	while IFS='|' read -r content message; do
		printf '%b' "$content" | configure auth
		describe groq
		assert_failed final "$message"
		assert_lacks out secret
	done <<-'EOF'
		```json\n{}\n```|remove the Markdown fence
		{\n# mine\n}|a comment starts with //
		{\xe2\x80\x9cgroq\xe2\x80\x9d: 1}|curly quote or special space
		{\n\xc2\xa0"groq": 1}|curly quote or special space
		{"groq": 'secret'}|put text in double quotes
		{"groq": secret}|put text in double quotes
		{"groq": "C:\\secret"}|write a backslash as \\
		{"groq": "secret\xe9"}|save the file as UTF-8
		{"groq": {},\n"groq": {}}|auth.json:2: invalid JSON in column 6: duplicate object key
	EOF
}

test_a_key_or_login_that_is_of_no_use_is_named() {
	while IFS='|' read -r login message; do
		configure auth <<<"{\"groq\": $login}"
		for model in groq ''; do
			describe "$model"
			assert_failed final "auth.json:1: $message"
		done
	done <<-'EOF'
		{"type": "api_key", "key": "$NOT_SET"}|groq.key needs $NOT_SET
		{"type": "api_key", "apiKey": "k"}|groq is ignored
		{"type": "oauth", "access": "a"}|groq is ignored
	EOF
}

test_the_working_directory_is_never_configuration() {
	own_provider http://127.0.0.1:1
	mv ~/.pi .pi
	cp .pi/agent/models.json .
	describe HOME= mine/m
	assert_failed final 'no provider is known'
	describe "PI_CODING_AGENT_DIR=$PWD/.pi/agent" mine/m
	assert_jq mine/m last.model
}

test_the_offline_list_has_the_models_of_usable_providers() {
	run pi-llm --list-models --offline
	assert_refused 0 'no provider is set up'
	own_provider http://127.0.0.1:1
	DEEPSEEK_API_KEY=k run pi-llm --list-models --offline --json
	assert_jq '["deepseek/deepseek-v4-pro","deepseek/deepseek-flash","mine/m"]' 'map("\(.provider)/\(.id)")'
	run pi-llm --list-models --offline -m anthropic haiku-4
	assertEquals 'anthropic/claude-haiku-4-5 200k context 64k output $1 in, $5 out' "$(tr -s ' ' <out)"
}

test_the_list_follows_pages() {
	serve
	respond 1 200 <<<'{"data":[{"id":"a","max_input_tokens":9000}],"has_more":true,"last_id":"a"}'
	respond 2 200 <<<'{"data":[{"id":"b"}],"has_more":false,"last_id":"b"}'
	respond 3 200 <<<'{"models":[{"name":"models/c"},{"name":"models/e","supportedGenerationMethods":["embedContent"]}],"nextPageToken":"x=y"}'
	respond 4 200 <<<'{"models":[{"name":"models/d","supportedGenerationMethods":["generateContent"]}]}'
	run pi-llm --list-models --json --api anthropic-messages --base-url "$url"
	assert_jq '["a",9000,"b",null]' 'map(.id, .contextWindow)'
	run pi-llm --list-models --api google-generative-ai --base-url "$url"
	assertEquals 'c d' "$(paste -sd ' ' out)"
	assertEquals '/v1/models /v1/models?after_id=a /models /models?pageToken=x%3Dy' "$(cut -d ' ' -f 4 http/log | paste -sd ' ')"
}

test_a_provider_that_cannot_list_is_named_and_its_known_models_are_shown() {
	serve
	respond any 401 <<<'{"error":"bad key secret-key"}'
	own_provider "$url" '"apiKey":"secret-key"'
	run pi-llm --list-models
	assert_status 1
	assertEquals mine/m "$(cat out)"
	assert_has err 'cannot ask mine for its models: HTTP 401: bad key ***'
}

. shunit2
