#!/usr/bin/env bash
# Our URLs, headers, bodies, limits and prices beside those of pi-ai. Only what meant-differences
# lists may differ.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/outside/npm.sh"
. "$root/tests/outside/pi.sh"

npm_install pi-ai @earendil-works/pi-ai@1.11.0

# compare [OPTION...]
compare() {
	"$SHARED/differential/check" --meant "$root/tests/outside/meant-differences" "$@" \
		"$(dirname "$(command -v pi-llm)")" "$modules" >out 2>&1 || fail "$(cat out)"
	assert_has out ' 0 kinds of difference'
}

test_much_used_models_at_every_level_and_in_every_scene() {
	compare
}

test_the_whole_catalog() {
	compare --all -l off -l minimal -l high
}

test_the_whole_catalog_with_images_steering_and_a_change_of_model() {
	compare --all -s images -s steered -s switch
}

test_the_same_data_gives_the_same_models_from_a_store() {
	pi-llm --list-models --all --json | jq -cS 'del(.cost.tiers | nulls)' | sort >built-in
	jq -s . "$modules"/@earendil-works/pi-ai/dist/providers/data/*.json >all.json
	run pi-llm --update-models all.json
	assert_has err stored
	assertEquals '' "$(pi-llm --list-models --all --json | jq -cS 'del(.cost.tiers | nulls)' | sort | diff built-in - | head -c 2000)"
}

test_the_catalog_is_what_its_script_generates() {
	local models=$root/cmd/pi-llm/models data=$modules/@earendil-works/pi-ai/dist/providers/data
	jq -rsf "$models/catalog.jq" --slurpfile manifest "$data/.manifest.json" "$data"/*.json >generated
	assertEquals '' "$(sed '1,/\*\/$/d' "$models/catalog.inc" | diff - generated | head)"
}

. shunit2
