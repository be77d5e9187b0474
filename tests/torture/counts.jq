# For an array of sessions' counts: a line for the sum of each count in one part.
def show(part):
	reduce (.[] | part | to_entries[]) as $count ({}; .[$count.key] += $count.value)
	| to_entries[] | "\("       \(.value)"[-7:])  \(.key)";
