# A model of providers' prompt caches. Its input is what `pi-llm --dry-run` prints.

# A request as the list of blocks that a cache sees, in the order in which it sees them. Each is
# {text, marked}.
def blocks:
	def parts: if .content | type == "array" then .role as $role | .content[] | .role = $role else . end;
	[.body | (.tools // .toolConfig.tools // [])[], (.system // [.systemInstruction | values])[],
		((.messages // .input // .contents)[] | parts)]
	| reduce .[] as $block ([];
		if $block.cachePoint then .[-1].marked = true
		else . + [{text: ($block | del(.cache_control) | tojson), marked: ($block | has("cache_control"))}] end);

# What leads a request to the machine that has its cache; null if nothing does.
def route($model):
	if $model | test("^(openai|azure|xai|cloudflare-ai-gateway)/") then .body.prompt_cache_key
	elif $model | test("^mistral/") then .body.prompt_cache_key and .headers["x-affinity"]
	elif $model | test("^(fireworks|baseten|cloudflare-workers-ai)/") then .headers["x-session-affinity"]
	elif $model | test("^openrouter/") then .headers["x-session-id"]
	else "any" end;

def size: map(.text | length) | add // 0;

# Claude caches only up to a marker, takes four of them, and looks 20 blocks back from each. The
# others cache any prefix. $could says of each request whether it continues the one before with the
# same tools. Gives the percentage of those earlier requests that is read from the cache.
def share_read($model; $could):
	reduce (to_entries[] | {number: .key, blocks: (.value | blocks), route: (.value | route($model))}) as $now (
		{before: {blocks: []}, cached: [], read: 0, could: 0};
		.before.blocks as $old
		| ($old | length) as $count
		| (first(range($count) | select($old[.].text != $now.blocks[.].text)) // $count) as $same
		| [$now.blocks | to_entries[] | select(.value.marked).key + 1] as $marks
		| if ($marks | length) > 4 then error("more than four cache markers") else . end
		| .cached |= map(select(. <= $same))
		| (if ($now.route | not) or $now.route != .before.route then 0
			elif $model | test("claude") then
				[.cached[] | select(. as $at | any($marks[]; . >= $at and . - $at <= 20))] | max // 0
			else $same end) as $hit
		| if $could[$now.number] then .could += ($old | size) | .read += ($old[:$hit] | size) else . end
		| .cached += $marks | .before = $now)
	| .read * 1000 / .could | floor / 10;
