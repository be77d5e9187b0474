# Prints the completion for fish; see help.awk.

function quoted(text) {
	gsub(/['\\]/, "\\\\&", text)
	return "'" text "'"
}

function takes(i) {
	if (choices[i])
		return " -x -a " quoted(choices[i])
	if (path[i] == "folder")
		return " -x -a '(__fish_complete_directories)'"
	return path[i] ? " -r -F" : value[i] ? " -x" : ""
}

END {
	complete = "complete -c " program
	print "# Made from `" program " --help`."
	for (i = 1; i <= options; i++)
		print complete (letter[i] ? " -s " letter[i] : "") " -l " name[i] takes(i) " -d " quoted(help[i])
	if (commands)
		print complete " -f -n 'not __fish_seen_subcommand_from " commands "' -a " quoted(commands)
	for (command in after)
		print complete " -f -n '__fish_prev_arg_in " command "' -a " quoted(after[command])
}
