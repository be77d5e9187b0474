# What real servers refuse in the body of a request. Each definition gives the complaints.
def blank: test("\\S") | not;
def unless(holds; $complaint): if holds then empty else $complaint end;
def pairs: . as $all | range(1; length) | [$all[. - 1], $all[.]];

# The input is a list of {call: ID}, {result: ID} and {}, with {} wherever a turn begins.
def pairing:
	(reduce (.[], {}) as $step ({open: [], faults: []};
		if $step.call then .open += [$step.call]
		elif $step.result then
			if .open | index([$step.result]) then .open -= [$step.result]
			else .faults += ["a result answers no call"] end
		elif .open != [] then .faults += ["a call has no result"] | .open = []
		else . end) | .faults[]),
	unless(map(.call // empty) | length == (unique | length); "call ids must be unique");

def tool_name: unless(test("^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$"); "bad tool name \(.)");

def openai_schema:
	unless(.type == "object" and ([has("anyOf", "oneOf", "allOf", "enum", "not", "$ref")] | any | not);
		"the schema must be a plain object at the top level"),
	(.. | objects | unless(.type != "array" or (.items | type) == "object"; "array schema missing items"),
		unless(.type != "object" or has("properties"); "object schema missing properties"),
		(.properties[]? | unless(type == "object"; "a property is not of type object")));

# With the template of Mistral's models, the strictest in use.
def chat:
	(.tools[]?.function | (.name | tool_name), (.parameters | openai_schema)),
	(.messages | map(select(.role != "system"))
		| ([.[] | if .role == "tool" then {result: .tool_call_id} else {}, {call: .tool_calls[]?.id} end] | pairing),
		(.[] | unless(.content // .tool_calls | length > 0; "a message is empty"),
			(.tool_calls[]? | (.function.name | tool_name), unless(.id | length <= 40; "an id is too long"))),
		(pairs | unless(map(.role) != ["tool", "user"]; "Unexpected role 'user' after role 'tool'")),
		(map(select(.role != "tool" and (.tool_calls | not)).role) | to_entries[]
			| unless((.value == "user") == (.key % 2 == 0); "Conversation roles must alternate")),
		unless(last.role != "assistant"; "Expected last role User or Tool"));

def responses:
	(.tools[]? | (.name | tool_name), (.parameters | openai_schema)),
	(.input | (map(if .type == "function_call" then {call: .call_id}
			elif .type == "function_call_output" then {result: .call_id}
			elif .role == "user" then {} else empty end) | pairing),
		(.[] | unless(.call_id // "x" | test("^[a-zA-Z0-9_-]{1,64}$"); "bad call_id"),
			unless(.type != "reasoning" or .encrypted_content; "Item with id 'rs_1' not found")),
		(. + [{}] | pairs | unless(first.type != "reasoning" or (last.type | IN("reasoning", "message", "function_call"));
			"Item of type 'reasoning' was provided without its required following item")));

def anthropic($api):
	(.tools[]? | (.name | tool_name), (.input_schema
		| unless([has("anyOf", "oneOf", "allOf")] | any | not; "no choice at the top level"),
		(.. | .properties? | objects | keys[] | unless(test("^[a-zA-Z0-9_.-]{1,64}$"); "bad property \(.)")))),
	unless([.. | .cache_control? | values] | length <= 4; "at most 4 blocks with cache_control"),
	unless([.. | select(.type? == "image")] | length <= 100; "too much media: at most 100 images"),
	(.messages | unless([first.role, last.role] == ["user", "user"]; "a user must begin and end"),
		([.[] | if .role == "user" then .content[] | {result: .tool_use_id} else {}, {call: .content[].id | values} end]
			| pairing),
		(.[].content | unless(length > 0; "a message is empty"), (.[]
			| unless(.text // "x" | blank | not; "text blocks must not be blank"),
			unless(.id // "x" | test("^[a-zA-Z0-9_-]+$"); "bad tool_use id"), (.name | values | tool_name),
			unless(.type != "thinking" or .signature == $api; "a foreign signature"),
			unless((.is_error | not) or (.content | type) == "string"; "an error holds only text"))));

def gemini:
	(.tools[]?.functionDeclarations[].name | tool_name),
	(.contents | unless([first.role, last.role] == ["user", "user"]; "a user must begin and end"),
		([.[] | if .role == "user" then .parts[] | {result: .functionResponse.id}
			else {}, {call: .parts[].functionCall.id | values} end] | pairing),
		(pairs | unless(first.role == "user" or (any(last.parts[]; .functionCall) | not);
			"a function call turn must come right after a user turn")),
		(.[].parts | unless(length > 0; "parts must not be empty"),
			(map(select(.functionCall))[0] | values | unless(.thoughtSignature; "a call lacks a thought_signature"))));

def bedrock:
	(.toolConfig.tools[]?.toolSpec | (.name | tool_name), unless(.description != ""; "a description is empty"),
		unless([.inputSchema.json | has("anyOf", "oneOf", "allOf")] | any | not; "no choice at the top level")),
	unless(.toolConfig or (any(.messages[].content[]; .toolUse) | not); "The toolConfig field must be defined"),
	(.messages | ([.[] | if .role == "user" then .content[] | {result: .toolResult.toolUseId}
			else {}, {call: .content[].toolUse.toolUseId | values} end] | pairing),
		unless([first.role, last.role] == ["user", "user"]; "a user must begin and end"),
		(pairs | unless(first.role != last.role; "A conversation must alternate")),
		(.[].content, (.[].content[].toolResult.content | values) | unless(length > 0; "content is empty"), (.[]
			| unless(.text // "x" | blank | not; "a text field is blank"),
			(.toolUse | values | (.name | tool_name), unless(.toolUseId | test("^[a-zA-Z0-9_-]{1,64}$"); "bad toolUseId")),
			unless(.reasoningContent.reasoningText.signature | not; "This model doesn't support the signature field"))));

def complaints($api):
	if $api == "openai-completions" then chat
	elif $api == "openai-responses" then responses
	elif $api | startswith("anthropic-") then anthropic($api)
	elif $api == "bedrock-converse-stream" then bedrock
	else gemini end;
