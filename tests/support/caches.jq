# A model of providers' prompt caches. Its input is what a mock received, as {headers, body}.

# A request as the list of blocks that a cache sees, in the order in which it sees them. Each is
# {text, marked, said}, where `said` is false for the tools and the system prompt.
def blocks:
	def parts: if .content | type == "array" then .role as $role | .content[] | .role = $role else . end;
	[.body | (.tools // .toolConfig.tools // [])[], (.system // [.systemInstruction | values])[],
		((.messages // .input // .contents)[] | parts)]
	| reduce .[] as $block ([];
		if $block.cachePoint then .[-1].marked = true
		else . + [{text: ($block | del(.cache_control) | tojson), marked: ($block | has("cache_control")),
			said: ($block.role // $block.call_id | IN(null, "system", "developer") | not)}] end);

# What leads a request to the machine that has its cache; null if nothing does.
def route($model):
	if $model | test("^(openai|azure|xai|cloudflare-ai-gateway)/") then .body.prompt_cache_key
	elif $model | test("^mistral/") then .body.prompt_cache_key and .headers["x-affinity"]
	elif $model | test("^(fireworks|baseten|cloudflare-workers-ai)/") then .headers["x-session-affinity"]
	elif $model | test("^openrouter/") then .headers["x-session-id"]
	else "any" end;

def size: map(.text | length) | add // 0;

# Claude caches only up to a marker, takes four of them, and looks 20 blocks back from each. The
# others cache any prefix. $goes_on says of each request whether its conversation continues that of
# the one before. If so, all of that one could be read, even if a tool has been found since. After a
# compaction, its tools and system prompt could be. Gives the percentage of this that is read from
# the cache, and the numbers of the requests that read less than they could.
def share_read($model; $goes_on):
	reduce (to_entries[] | {number: .key, blocks: (.value | blocks), route: (.value | route($model))}) as $now (
		{before: {blocks: []}, cached: [], read: 0, could: 0, misses: []};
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
		| (if $goes_on[$now.number] then $count else $old | map(.said) | index(true) // 0 end) as $could
		| .could += ($old[:$could] | size) | .read += ($old[:[$hit, $could] | min] | size)
		| if $hit < $could then .misses += [$now.number + 1] else . end
		| .cached += $marks | .before = $now)
	| "\(.read * 1000 / .could | floor / 10) \(.misses | map(tostring) | join(" "))";
