# Prints the completion for zsh; see help.awk.

function escaped(text) {
	gsub(/[\[\]:\\]/, "\\\\&", text)
	gsub(/'/, "'\\''", text)
	return text
}

function action(i) {
	if (choices[i])
		return "(" choices[i] ")"
	return path[i] == "folder" ? "_files -/" : path[i] ? "_files" : " "
}

function specify(spelling, joint, i) {
	printf "\t'*%s%s[%s]%s' \\\n", spelling, value[i] ? joint : "", escaped(help[i]),
	    value[i] ? ":" escaped(value[i]) ":" action(i) : ""
}

END {
	print "#compdef " program
	print "# Made from `" program " --help`."
	print "local context state state_descr line"
	print "local -A opt_args"
	print "_arguments -s -S \\"
	for (i = 1; i <= options; i++) {
		if (letter[i])
			specify("-" letter[i], "+", i)
		specify("--" name[i], "=", i)
	}
	if (commands)
		print "\t'1:command:(" commands ")' \\"
	print "\t'*:argument:->argument' && return"
	print "[[ $state == argument ]] || return"
	print "case $line[1]:$#line in"
	for (command in after)
		print command ":2) compadd " after[command] " ;;"
	print "*) compset -P @; _files ;;"
	print "esac"
}
