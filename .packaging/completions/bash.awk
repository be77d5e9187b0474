# Prints the completion for bash; see help.awk. It works without the bash-completion package.

function spellings(i, between) {
	return (letter[i] ? "-" letter[i] between : "") "--" name[i]
}

function offer(i) {
	if (choices[i])
		return "choices='" choices[i] "'"
	return path[i] == "folder" ? "compopt -o dirnames" : path[i] ? "compopt -o default" : ":"
}

END {
	function_name = "_" program
	gsub(/-/, "_", function_name)
	for (i = 1; i <= options; i++) {
		flags = flags (flags ? " " : "") spellings(i, " ")
		if (value[i])
			valued = valued "|" spellings(i, "|")
	}

	print "# shellcheck shell=bash"
	print "# Made from `" program " --help`."
	print function_name "() {"
	print "\tlocal word=$2 context='' choices='' earlier operands='' i"
	print "\tfor ((i = 1; i < COMP_CWORD; i++)); do"
	print "\t\tearlier=${COMP_WORDS[i]}"
	print "\t\tcase $context:$earlier in"
	print "\t\t-*:=) ;;"
	print "\t\t-*) context= ;;"
	print "\t\t:-*) case $earlier in ''" valued ") context=$earlier ;; esac ;;"
	print "\t\t*) operands+=\"$earlier \" ;;"
	print "\t\tesac"
	print "\tdone"
	print "\t[[ $context ]] || { [[ $word == -* ]] && context=- || context=:$operands; }"
	print "\tcase $context in"
	print "\t-) choices='" flags "' ;;"
	for (i = 1; i <= options; i++)
		if (value[i])
			print "\t" spellings(i, "|") ") " offer(i) " ;;"
	if (commands)
		print "\t:) choices='" commands "' ;;"
	for (command in after)
		print "\t':" command " ') choices='" after[command] "' ;;"
	print "\t*) compopt -o default ;;"
	print "\tesac"
	print "\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")"
	print "}"
	print "complete -F " function_name " " program
}
