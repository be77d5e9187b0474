#!/usr/bin/env bash
# Validation and coercion, through a tool that prints the arguments that it gets.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/tool.sh"

before_each() {
	mkdir tools
	ln -s "$(command -v cat)" tools/echo
}

# check PARAMETERS ARGUMENTS
check() {
	printf '{"description":"","parameters":%s}' "$1" >tools/echo.json
	request id echo "$2" >call.json
	tool --tool-dir tools <call.json
}

# becomes SCHEMA VALUE EXPECTED
becomes() {
	check "{\"properties\":{\"v\":$1},\"required\":[\"v\"]}" "{\"v\":$2}"
	assert_text "{\"v\":$3}"
}

# judges SCHEMA GOOD BAD COMPLAINT
judges() {
	check "{\"properties\":{\"good\":$1,\"v\":$1},\"required\":[\"v\"]}" "{\"good\":$2,\"v\":$3}"
	assert_error "$4"
	assert_lacks text '- good'
}

test_a_value_is_converted_where_nothing_is_lost() {
	becomes '{"type":"integer"}' '"3"' 3
	becomes '{"type":"number"}' '"0.1"' 0.1
	becomes '{"type":"boolean"}' '"true"' true
	becomes '{"type":"string"}' 3 '"3"'
	becomes '{"type":"array","items":{"type":"integer"}}' '"3"' '[3]'
	becomes '{"type":"array"}' '"[\"a\",\"b\"]"' '["a","b"]'
	becomes '{"type":"object","additionalProperties":{"type":"string"}}' '"{\"k\":1}"' '{"k":"1"}'
	becomes '{"anyOf":[{"type":"array"},{"type":"integer"}]}' '"3"' 3
	becomes '{"allOf":[{"oneOf":[{"type":"null"},{"type":"boolean"}]}]}' '"false"' false
}

test_a_value_is_not_converted_where_something_would_be_lost_or_invented() {
	judges '{"type":"integer"}' 1.0 '"2.5"' 'received "2.5"'
	judges '{"type":"integer"}' 1 '"99999999999999999999"' 'must be of type'
	judges '{"type":"number"}' 1 '""' 'received ""'
	judges '{"type":"boolean"}' true 1 'received 1'
	judges '{"type":"string"}' '""' '{"k":1}' 'received {"k":1}'
	judges '{"type":"array"}' '[]' null 'received null'
	judges '{"type":"array"}' '[]' '"[\"a\","' 'must be of type'
}

test_a_broken_list_is_no_item_of_a_list() {
	judges '{"type":"array"}' '"[WIP] title"' "\"['a', 'b']\"" 'must be of type "array"'
	judges '{"type":"array"}' '[]' '"[\n \"a\","' 'must be of type "array"'
}

test_valid_values_stay_while_an_optional_null_goes() {
	check '{"properties":{"a":{"type":["integer","string"]},"b":{"type":"string"},"c":{"type":"string"},
		"d":{"type":["string","null"]},"e":{"anyOf":[{"type":"integer"},{"type":"string"}]}}}' \
		'{"a":"3","b":"[1]","c":null,"d":null,"e":"4","extra":null}'
	assert_text '{"a":"3","b":"[1]","d":null,"e":"4","extra":null}'
}

test_each_keyword_says_what_it_wants() {
	judges '{"enum":[1,"a",{"k":[2]}]}' '{"k":[2.0]}' 2 'v: must be one of [1,"a",{"k":[2]}]; received 2'
	judges '{"maximum":9007199254740992}' 1 9007199254740999 'at most 9007199254740992'
	judges '{"exclusiveMinimum":0}' 0.1 0 'above 0'
	judges '{"multipleOf":0.1}' 0.3 0.35 'multiple of 0.1'
	judges '{"multipleOf":2}' 4 5 'multiple of 2'
	judges '{"maxLength":2}' '"éé"' '"abc"' '2 or fewer characters'
	judges '{"pattern":"^\\p{Letter}\\u0041$"}' '"éA"' '"éA\n"' 'must match'
	judges '{"uniqueItems":true}' '[1,true]' '[{"a":1,"b":2},{"b":2,"a":1.0}]' 'must not repeat'
	judges '{"contains":{"const":1},"maxContains":1}' '[1,2]' '[1,1]' 'too many items'
	judges '{"prefixItems":[{}],"items":false}' '[1]' '[1,2]' 'v.1: is not allowed'
	judges '{"items":[{}],"additionalItems":false}' '[1]' '[1,2]' 'v.1: is not allowed'
	judges '{"patternProperties":{"^x":{}},"additionalProperties":false}' '{"x1":1}' '{"y":1}' 'v.y: is not'
	judges '{"propertyNames":{"maxLength":1}}' '{"a":1}' '{"ab":1}' 'field names'
	judges '{"dependencies":{"a":["b"],"b":{"maxProperties":1}}}' '{"b":1}' '{"a":1}' 'v.b: is required'
	judges '{"oneOf":[{"minimum":1},{"maximum":2}]}' 3 1 'exactly one'
	judges '{"if":{"minimum":5},"then":{"not":{"const":6}},"else":false}' 5 6 'must not fit'
}

test_unknown_keywords_and_faults_of_the_schema_do_not_count_against_the_model() {
	becomes '{"x-unknown":1,"format":"uri","pattern":"(","multipleOf":"x","$ref":"#/nowhere"}' '"a"' '"a"'
}

test_a_recursive_reference_is_followed_and_sent_to_the_model() {
	local tree='{"$defs":{"a/b c":{"properties":{"n":{"type":"integer"},"kids":{"items":{"$ref":"#/$defs/a~1b%20c"}}}}},
		"$ref":"#/$defs/a~1b%20c"}'
	check "$tree" '{"kids":[{"kids":[{"n":"1"}]}]}'
	assert_text '{"kids":[{"kids":[{"n":1}]}]}'
	check "$tree" '{"kids":[{"kids":[{"n":"x"}]}]}'
	assert_error 'kids.0.kids.0.n: must be'
	run pi-tool --tool-dir tools --list
	assert_jq '["a/b c"]' '.[0].tools[-1].parameters["$defs"] | keys'
}

test_a_schema_that_loops_or_explodes_ends_in_an_error() {
	check '{"$ref":"#"}' '{}'
	assert_error 'too costly'
	check "$(jq -cn '{"$ref": "#/d/0", d: [range(60) | {"$ref": "#/d/\(. + 1)"} | {allOf: [., .]}]}')" '{}'
	assert_error 'too costly'
	check '{"properties":{"v":{"type":"array","items":{"$ref":"#/properties/v"}}}}' '{"v":1}'
	assert_error 'v: must be of type "array"; received 1'
}

test_a_pathological_pattern_ends_in_an_error_and_a_long_text_does_not() {
	judges '{"not":{"pattern":"^(0+)+$"}}' '"x"' "\"$(printf '%060d' 1)\"" 'too costly'
	judges '{"pattern":"0+[a-z]"}' '"0a"' "\"$(printf '%0200000d' 0)\"" 'too costly'
	check '{"properties":{"v":{"pattern":"^[0-9]*$"}}}' "{\"v\":\"$(printf '%02000000d' 0)\"}"
	assert_status 0
}

test_the_complaint_is_bounded() {
	check '{"properties":{"v":{"items":{"type":"null"}}}}' "$(jq -cn '{v: [range(500) | "x" * 1000]}')"
	assert_error 'v.19: '
	assertTrue "[ $(wc -c <text) -lt 6000 ]"
}

test_a_keyword_that_no_value_could_meet_is_a_fault_of_the_schema_too() {
	local schema
	for schema in '{"type":"any"}' '{"type":""}' '{"type":null}' '{"type":["int","null"]}' '{"anyOf":null}' \
		'{"oneOf":[]}' '{"not":null}'; do
		becomes "{\"allOf\":[$schema]}" 1 1
	done
}

test_a_schema_file_that_would_let_a_misfit_through_is_refused() {
	local schema cause
	while IFS='|' read -r schema cause; do
		echo "$schema" >schema.json
		run pi-loop --no-session --llm-cmd false --schema schema.json go </dev/null
		assert_refused 2 "$cause"
	done <<-'END'
		{"title":"Dune","year":1965}|not a sample
		{"name":"n","description":"d","schema":{"type":"object"}}|not a sample
		{"type":"number","exclusiveMinimum":true}|exclusiveMinimum must be a number
		{"type":"array","uniqueItems":"yes"}|uniqueItems must be true or false
		{"type":[]}|type must be one of
		{"anyOf":[]}|anyOf must be an array of schemas
		{"patternProperties":{"(":false}}|patternProperties must be
		{"type":"object","$ref":"#/type"}|$ref must be
		{"type":"object","unevaluatedProperties":false}|unevaluatedProperties must be left out
	END
	for schema in '{"description":"anything"}' '{"exclusiveMinimum":0}'; do
		echo "$schema" >schema.json
		run pi-loop --no-session --llm-cmd false --schema schema.json go </dev/null
		assert_status 1
	done
}

test_a_number_is_never_respelled_or_rounded() {
	for number in 3.10 1.0 1e3 12345678901234567890; do
		judges '{"type":"string"}' 3 $number 'must be of type "string"'
	done
	judges '{"type":"number"}' '"2.50"' '"0.12345678901234567891"' 'must be of type'
	judges '{"type":"number"}' '"0.30000000000000004"' '"1e-999"' 'must be of type'
	for number in 18446744073709551615 100000000000000000000001 "-1$(printf %099d 7)" 1e999; do
		judges '{"type":"integer"}' 9223372036854775807 "$number" 'too large to be passed on exactly'
	done
	judges '{"type":"number"}' 1e19 -9223372036854775809 'too large'
}

test_a_format_is_left_to_the_tool() {
	judges '{"type":"string","format":"date-time"}' '"2026-01-31T14:30:00"' '{}' 'must be of type'
}

test_no_list_is_made_of_a_word_for_nothing_or_of_a_list_without_quotes() {
	for value in '""' '"null"' '"[a, b]"' '"[1, 2"'; do
		judges '{"type":"array"}' '"a"' "$value" 'must be of type "array"'
	done
}

test_openapis_nullable_and_exclusive_flags_are_understood() {
	check '{"properties":{"v":{"type":"string","enum":["a"],"nullable":true}}}' '{"v":null}'
	assert_text '{"v":null}'
	judges '{"pattern":"^[\\w-.]+\\u{e9}$"}' '"a-.é"' '"a é"' 'must match'
	judges '{"maximum":1,"exclusiveMaximum":true}' 0.5 1 'must not be the limit itself'
}

test_a_wide_schema_and_a_long_value_are_not_too_costly() {
	local schema value
	while IFS=';' read -r schema value; do
		check "$(jq -cn "{properties: {v: ($schema)}}")" "$(jq -cn "{v: ($value)}")"
		assert_status 0
	done <<-'END'
		{items: {oneOf: [range(250) | {const: "c\(.)"}]}};[range(2000) | "c\(. % 250)"]
		{items: {enum: [range(10000)]}};[range(10000)]
		{properties: [range(10000) | {"p\(.)": {pattern: "^v\(.)$"}}] | add};[range(10000) | {"p\(.)": "v\(.)"}] | add
	END
}

test_an_empty_object_is_no_item_of_a_list() {
	judges '{"type":"array"}' '[]' '{}' 'must be of type "array"'
	judges '{"type":"array"}' '[]' '"{}"' 'must be of type "array"'
}

test_a_misfit_of_a_union_names_the_fault_in_the_branch_that_was_meant() {
	local tagged='{"oneOf":[{"properties":{"k":{"const":"a"}}},{"properties":{"k":{"const":"b"}},"required":["y"]}]}'
	judges "$tagged" '{"k":"a"}' '{"k":"b"}' 'v.y: is required'
	judges "$tagged" '{"k":"a"}' '{"k":"c"}' 'must fit exactly one of'
	judges '{"anyOf":[{"type":"object","required":["y"]},{"type":"null"}]}' '{"y":1}' '{"x":1}' 'v.y: is required'
}

. shunit2
