#!/usr/bin/env bash
# The manual, --help and the completions agree with the programs, and every example runs.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/make.sh"
. "$root/tests/support/mock_model.sh"
. "$root/tests/support/screen.sh"

after_each() {
	close_screen
	forget_mock_model
}

flags_in_help() {
	"$1" --help | grep -oE '^(  -., |      )--[a-z0-9-]+' | grep -oE -- '-[A-Za-z0-9-]+' | sort -u
}

# Reads mdoc, where -s is "Fl s" and --session is "Fl -session".
flags_in_mdoc() {
	grep -oE '[. ]Fl [A-Za-z0-9-]+' | sed 's/.Fl /-/' | sort -u
}

test_every_program_gives_help_and_its_version() {
	local version
	version=$(sed -n 's/^VERSION = //p' "$root/Makefile")
	for program in "${programs[@]}"; do
		run "$program" --help
		assert_status 0
		assertEquals "usage: $program" "$(head -n 1 out | cut -d ' ' -f 1,2)"
		assertEquals "$program: lines of help over 100 columns" '' "$(grep -E '.{101}' out)"
		assertEquals "$(cat out)" "$("$program" -h)"
		run "$program" --version
		assert_status 0
		assertEquals "$program (pi-toolkit) $version" "$(cat out err)"
		run "$program" --no-such-flag
		assert_refused 2 "see '$program --help'"
	done
}

test_each_page_lists_the_flags_of_its_program() {
	for program in "${programs[@]}"; do
		local page=$root/man/$program.1
		[ -e "$page" ] || { fail "$program has no page"; continue; }
		flags_in_help "$program" >help
		assertEquals "flags missing from $program.1" '' \
			"$(flags_in_mdoc <"$page" | comm -13 - help | xargs)"
		assertEquals "flags that $program.1 describes and $program lacks" '' \
			"$(grep '^\.It Fl' "$page" | flags_in_mdoc | comm -23 - help | xargs)"
	done
}

test_pages_mention_only_flags_and_pages_that_exist() {
	for program in "${programs[@]}"; do
		flags_in_help "$program"
	done | sort -u >help
	for page in "$root"/man/*.[1-9]; do
		assertEquals "unknown flags in ${page##*/}" '' \
			"$(flags_in_mdoc <"$page" | grep '^--.' | comm -23 - help | xargs)"
		while read -r _ name section; do
			[ -e "$root/man/$name.$section" ] || fail "${page##*/} refers to $name($section)"
		done < <(grep -oE 'Xr pi-[a-z]+ [1-9]' "$page")
	done
}

# In bash and zsh, Tab is made to insert every completion, and each program is a function that
# passes its arguments to the FIFO `offered`.
start_shell() {
	run_make install PREFIX="$scratch/usr"
	assert_status 0
	shell=$1 share=$scratch/usr/share
	mkfifo "$scratch/offered"
	for program in "${programs[@]}"; do
		printf '%s() { printf "%%s\\n" "$@" >%q; }\n' "$program" "$scratch/offered"
	done >"$HOME/.${shell}rc"
	case $shell in
	bash)
		cat >>"$HOME/.bashrc" <<-END
			for file in '$share'/bash-completion/completions/*; do . "\$file"; done
			bind TAB:insert-completions
			PS1='ready ' HISTFILE=
		END
		open_screen 200 'bash -i'
		;;
	zsh)
		cat >>"$HOME/.zshrc" <<-END
			fpath=('$share/zsh/site-functions' \$fpath)
			autoload compinit && compinit -u -D
			zstyle ':completion:*' completer _all_matches _complete
			zstyle ':completion:*' insert true
			zstyle ':completion:*' verbose false
			PS1='ready '
		END
		open_screen 200 'ZDOTDIR=$HOME zsh -d -i'
		;;
	esac
}

# offers TEXT: what the shell offers for the last word of TEXT, sorted.
offers() {
	if [ "$shell" = fish ]; then
		fish -c 'set fish_complete_path $argv[1]; complete -C $argv[2]' \
			"$share/fish/vendor_completions.d" "$1" | cut -f 1
	else
		local before
		read -ra before <<<"${1% *}"
		see_at_end ready
		term send-keys -l -- "$1" \; send-keys Tab Enter
		timeout 30 cat "$scratch/offered" | tail -n +${#before[@]}
	fi | sed 's/=$//; s/^--.*=//; s,/$,,' | sort -u | xargs
}

assert_completions_of() {
	start_shell "$1"
	for program in "${programs[@]}"; do
		assertEquals "$program" "$(flags_in_help "$program" | xargs)" "$(offers "$program -")"
	done
	rm out err
	mkdir notes.d && touch notes.jsonl
	assertEquals 'clear list path push serve wait' "$(offers 'pi-queue ')"
	assertEquals 'path push' "$(offers 'pi-queue -s work p')"
	assertEquals 'set state stats' "$(offers 'pi-ctl s')"
	assertEquals 'thinking tools' "$(offers 'pi-ctl -s work set t')"
	assertEquals 'all one-at-a-time' "$(offers 'pi-loop --steering-mode ')"
	assertEquals 'max medium minimal' "$(offers 'pi-llm --thinking=m')"
	assertEquals 'notes.d notes.jsonl' "$(offers 'pi-loop --context n')"
	assertEquals 'notes.d' "$(offers 'pi-tool --tool-dir n')"
	assertEquals 'notes.d notes.jsonl' "$(offers 'pi-render n')"
}

test_bash_completes_flags_commands_choices_and_files() {
	assert_completions_of bash
}

test_zsh_completes_flags_commands_choices_and_files() {
	assert_completions_of zsh
}

test_fish_completes_flags_commands_choices_and_files() {
	assert_completions_of fish
}

# Each of these saves a file's examples as blocks/FILE:LINE, and a transcript's output in shown/.
extract_from_page() {
	awk -v name="blocks/${1##*/}" '
		/^\.Sh / { examples = $2 == "EXAMPLES" }
		/^\.Ed/ { close(block); block = "" }
		block { print >block }
		examples && /^\.Bd .*-literal/ { block = name ":" NR }' "$1"
	# The escapes that a literal block needs.
	find blocks -name "${1##*/}:*" -exec sed -i \
		"s/\\\\&//g; s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\(dq/\"/g; s/\\\\(ga/\`/g; s/\\\\\\(e\\|(rs\\)/\\\\/g" {} +
}

extract_from_markdown() {
	local line number=0 kind='' block command=''
	while IFS= read -r line; do
		((++number))
		case $kind:$line in
		:\`\`\`*) kind=${line#???} block=blocks/${1##*/}:$number && : "${kind:=text}" ;;
		*:\`\`\`) kind= ;;
		sh:*) printf '%s\n' "$line" >>"$block" ;;
		console:*)
			# A command goes on until the shell would take it; what follows is its output.
			if [[ ! $command && $line != '$ '* ]]; then
				printf '%s\n' "$line" >>"shown/${block##*/}"
				continue
			fi
			command+=${line#[\$>] }$'\n'
			if [[ $line != *\\ && -z $(bash -n 2>&1 <<<"$command") ]]; then
				printf %s "$command" >>"$block"
				command=
			fi
			;;
		esac
	done <"$1"
}

builds_or_installs() {
	grep -qE '(^|&& )([A-Z_]+=[^ ]* )*(make|sudo|apt|apt-get|dpkg|npm|npx|git clone)( |$)' "$1"
}

# Each runs in an empty folder, with a new home and no terminal.
assert_blocks_run() {
	local block name count=0
	mock_model
	for block in "$dir"/blocks/*; do
		! builds_or_installs "$block" || continue
		name=${block##*/} count=$((count + 1))
		mkdir -p "$dir/$count"/{home,work}
		run env -C "$dir/$count/work" HOME="$dir/$count/home" PATH="$PATH:$examples" \
			examples="$examples" setsid -w timeout 50 bash -e "$block"
		# bash -e overlooks a failure early in a pipeline.
		if [ "$status" != 0 ] || grep -qE 'not found|unknown option|^jq: ' err; then
			fail "the example at $name ended with $status: $(head -c 600 err)"
		fi
		# What a job in the background prints depends on timing.
		if [ -e "shown/$name" ] && ! grep -q ' &$' "$block"; then
			assertEquals "the output at $name" "$(cat "shown/$name")" "$(cat out)"
		fi
	done
	assertNotEquals 'examples found' 0 $count
}

test_the_examples_of_every_page_run() {
	mkdir blocks
	for page in "$root"/man/*.[1-9]; do
		extract_from_page "$page"
	done
	assert_blocks_run
}

test_the_examples_of_the_readme_run() {
	mkdir blocks shown
	extract_from_markdown "$root/README.md"
	assert_blocks_run
}

. shunit2
