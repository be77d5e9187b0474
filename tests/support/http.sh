# shellcheck shell=bash
# Sourced after harness.sh by suites that need an HTTP server. tests/helpers/http-server.c
# describes the response files and what is recorded.

# serve [--tls] [FOLDER]: starts a server that keeps its files in FOLDER (http), and sets $url,
# $port and $pid. With --tls, its certificate is signed by FOLDER/ca.pem.
# shellcheck disable=SC2120 # both are optional
serve() {
	local scheme=http keys=()
	[ "${1-}" != --tls ] || { scheme=https && shift; }
	served=$PWD/${1:-http}
	mkdir -p "$served"
	if [ $scheme = https ]; then
		make_certificates
		keys=("$served/server.pem" "$served/server.key")
	fi
	: >"$served/log"
	mkfifo "$served/port"
	http-server "$served" "${keys[@]}" >"$served/port" &
	track
	read_port "$served/port"
	# shellcheck disable=SC2034 # for the suites
	url=$scheme://127.0.0.1:$port
}

# read_port FIFO: sets $port to what a server announces there. Without one the suite ends, since
# its requests would go to whatever listens on a default port.
read_port() {
	read -rt 60 port <"$1" && [[ $port =~ ^[1-9][0-9]*$ ]] && return
	fail "the server did not start; is it built ('make test-programs')?"
	exit 1
}

make_certificates() {
	local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2)
	"${new[@]}" -subj '/CN=Test CA' -keyout "$served/ca.key" -out "$served/ca.pem" 2>/dev/null
	"${new[@]}" -subj /CN=server -CA "$served/ca.pem" -CAkey "$served/ca.key" \
		-addext subjectAltName=IP:127.0.0.1,DNS:model.test -addext basicConstraints=CA:false \
		-keyout "$served/server.key" -out "$served/server.pem" 2>/dev/null
}

# respond N|any STATUS [HEADER|@DIRECTIVE...] <BODY: the latest server's answer to request N.
respond() {
	local file=$served/response.$1
	shift
	rm -f "${file%.any}"
	{ printf '%s\n' "$@" '' && cat; } >"${file%.any}"
}

# respond_with N|any SCRIPT: a shell script prints the response; see http-server.c.
respond_with() {
	local file=$served/response.$1
	printf '#!/bin/sh\n%s\n' "$2" >"${file%.any}"
	chmod +x "${file%.any}"
}

# sse DATA...: prints an event for each argument.
sse() {
	printf 'data: %s\n\n' "$@"
}

# request_header N NAME: prints the value that request N had.
request_header() {
	tr -d '\r' <"$served/head.$1" | sed -n "s/^$2: *//Ip"
}

request_count() {
	wc -l <"$served/log"
}

connection_count() {
	cut -d ' ' -f 2 "$served/log" | sort -u | wc -l
}
