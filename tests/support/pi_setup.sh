# shellcheck shell=bash
# Writing the files of pi-setup(5). Sourced after harness.sh; $pi is the user's folder.

before_each() {
	pi=$HOME/.pi/agent
	mkdir -p "$pi"
}

# put FILE LINE...
put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
}

# skill FOLDER [FRONT_MATTER_LINE...]
skill() {
	local head=("${@:2}")
	put "$1/SKILL.md" --- "${head[@]:-description: For ${1##*/}}" --- "Body of ${1##*/}, for \$1"
}
