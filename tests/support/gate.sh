# shellcheck shell=bash
# Requests for pi-gate, which reads the file `rules`.

rules() {
	printf '%s\n' "$@" >rules
}

# requests TOOL FIELD VALUE...: one for each value.
requests() {
	jq -nc --arg tool "$1" --arg field "$2" \
		'{toolCall: {id: "c1", name: $tool}, args: {($field): $ARGS.positional[]}}' --args -- "${@:3}"
}

# Prints allow, ask or deny for each request. Without a terminal, to ask is to defer.
verdicts() {
	setsid -w pi-gate rules | jq -r 'if .block then "deny" elif .defer then "ask" else "allow" end'
}

# assert_verdict VERDICT TOOL SUBJECT...
assert_verdict() {
	local field=path
	[ "$2" != bash ] || field='command'
	assertEquals "$2" "$(printf "$1 %s\n" "${@:3}")" \
		"$(requests "$2" $field "${@:3}" | verdicts | for subject in "${@:3}"; do
			read -r verdict && echo "$verdict $subject"
		done)"
}
