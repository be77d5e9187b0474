# shellcheck shell=bash
# Sourced just before shunit2: two more tests, which run the suite again.

test_all_of_it_holds_for_an_ordinary_user() {
	repeat_as AS_USER=65534
}

test_all_of_it_holds_under_landlock() {
	needs_landlock || return 0
	repeat_as KIND=landlock
}

# By itself, shunit2 finds only the tests in the suite's own file.
suite() {
	local name
	for name in $(compgen -A function test_); do
		suite_addTest "$name"
	done
}
