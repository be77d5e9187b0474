# Seeded sessions with every kind of entry, in any order. What the user says is "said-N".
def randoms($seed): [limit(200; $seed * 7919 + 1 | recurse(. * 48271 % 2147483647))][2:] | map(. / 64 | floor);
def text: {type: "text", text: .};
def image: {type: "image", mimeType: "image/png", data: "AAAA"};

def reply($dice; $own; blocks; $reason):
	(if $dice % 3 > 0 then $own
	 else ["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"][$dice % 4] end) as $api
	| {role: "assistant", provider: "custom", $api, model: "gemini-3", stopReason: $reason, content:
		[({type: "thinking", thinking: "hm", thinkingSignature:
			(if $api == "openai-responses" then {type: "reasoning", id: "rs_1", encrypted_content: "x"} | tojson
			 else $api end)} | select($dice % 5 < 2)), blocks]};

def entries($n; $dice; $api):
	["call_0", "functions.read:\($n)", "c\($n)|fc_1", "x" * 70][$dice % 4] as $id
	| def call(id): {type: "toolCall", id: id, name: ["read", "3d.render"][$dice % 2], arguments: {}};
	def result(id; blocks): {role: "toolResult", toolCallId: id, content: [blocks], isError: ($dice % 7 < 2)};
	($dice / 420 | floor) as $kind
	| [	[{role: "user", content: "said-\($n)"}],
		[{role: "user", content: [("said-\($n)" | text), image]}],
		[{role: "user", content: " "}],
		[reply($dice; $api; "answer" | text; "stop")],
		[reply($dice; $api; empty; "stop")],
		[reply($dice; $api; "half" | text; "error")],
		[reply($dice; $api; call($id); "aborted"), result($id; "aborted" | text)],
		[reply($dice; $api; call($id); "length")],
		[reply($dice; $api; call($id), call("b"); "toolUse"), result("b"; image), result($id; empty)],
		[reply($dice; $api; ("so" | text), call($id); "toolUse"), {role: "user", content: "said-\($n)"}, result($id; "late" | text)],
		[reply($dice; $api; call($id), call("open"); "toolUse"), result($id; "ran" | text)],
		[reply($dice; $api; call($id), call("b"); "toolUse"), {type: "custom", customType: "pi-toolkit.calls",
			data: {calls: {b: {state: ["deferred", "approved", "denied", "started"][$dice % 4]}}}}],
		[result("stray"; "x" | text)],
		[{role: "bashExecution", command: "ls", output: "", exitCode: 0}],
		[{type: "compaction", summary: "before", tokensBefore: 1, firstKeptEntryId: "e\($dice % ($n + 1))"}],
		[{type: "branch_summary", summary: "tried", fromId: "e0"}],
		[{type: "custom_message", customType: "note", content: "noted", display: true}]
	] | .[$kind % length][];

def history($seed; $api):
	randoms($seed) | .[1:2 + .[0] % 12] | [to_entries[] | entries(.key; .value; $api)];

def session($seed; $api):
	{type: "session", version: 3, id: "s", timestamp: "2026-01-01T00:00:00.000Z", cwd: "/"},
	(history($seed; $api) | to_entries[]
		| {id: "e\(.key)", parentId: (if .key > 0 then "e\(.key - 1)" else null end), timestamp: "2026-01-01T00:00:00.000Z"}
		+ (.key as $at | .value | if .role then {type: "message", message: .}
			elif .data then .data.reply = "e\($at - 1)" else . end));
