# Reads a program's --help. A second awk file then prints the completion for one shell from:
#
#	program		its name
#	commands	the words that may come first, with spaces between
#	after[word]	the words that may follow a command
#	options		how many there are; for each i from 1:
#	name[i], letter[i], help[i]
#	value[i]	what it takes, as --help names it; empty for a flag
#	choices[i]	the words that it takes, if it takes no others
#	path[i]		"file" or "folder", if it may take one

function words(alternatives) {
	gsub(/\|/, " ", alternatives)
	return alternatives
}

function is_literal(word) {
	return word ~ /^[a-z][-a-z0-9|]*$/
}

# "[-s SESSION] set KEY VALUE": lower-case words outside brackets are typed as they stand.
function read_usage(form,    word) {
	while (gsub(/\[[^\[\]]*\]/, "", form))
		;
	split(form, word, " ")
	program = word[1]
	if (!is_literal(word[2]))
		return
	commands = commands (commands ? " " : "") words(word[2])
	if (word[3] ~ /^[A-Z]+$/)
		command_taking[word[3]] = command_taking[word[3]] " " words(word[2])
}

# "-m, --model PROVIDER/ID    what it does"
function read_option(line,    i) {
	i = ++options
	letter[i] = line ~ /^-[^-]/ ? substr(line, 2, 1) : ""
	sub(/^(-., )?--/, "", line)
	if (match(line, /  +/)) {
		help[i] = substr(line, RSTART + RLENGTH)
		line = substr(line, 1, RSTART - 1)
	}
	name[i] = line
	sub(/ .*/, "", name[i])
	value[i] = substr(line, length(name[i]) + 2)
	if (is_literal(value[i]))
		choices[i] = words(value[i])
	else if (value[i] ~ /DIR/)
		path[i] = "folder"
	else if (value[i] ~ /FILE|PATH|CMD|COMMAND/)
		path[i] = "file"
}

# "KEY is model, thinking or name."
function read_summary(    operand, list) {
	for (operand in command_taking) {
		if (!match(summary, operand " is [-a-z, ]+\\."))
			continue
		list = substr(summary, RSTART + length(operand " is "), RLENGTH - length(operand " is ."))
		gsub(/,| or/, "", list)
		after_all(command_taking[operand], list)
	}
}

function after_all(names, list,    word, i) {
	for (i = split(names, word, " "); i; i--)
		after[word[i]] = list
}

/^$/ { paragraph++; next }
paragraph == 0 { sub(/^usage:/, ""); read_usage($0); next }
paragraph == 1 { summary = summary " " $0; next }
/^(  -., |      )--/ { sub(/^ +/, ""); read_option($0); next }
/^        / { sub(/^ +/, ""); help[options] = $0 }

END {
	if (!options) {
		print "no options were found in --help" > "/dev/stderr"
		exit 1
	}
	read_summary()
}
