#!/usr/bin/env bash
# A file of certificate authorities, read as OpenSSL would read it.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"

before_each() {
	serve --tls other
	serve --tls
	respond any 403 </dev/null
}

# assert_bundle OUTCOME FILE...
assert_bundle() {
	cat "${@:2}" >bundle
	run env -u CURL_CA_BUNDLE -u SSL_CERT_DIR SSL_CERT_FILE=bundle pi-mcp --list --url "$url"
	assert_refused 1 "$1"
}

test_an_authority_that_was_put_out_of_use_is_not_trusted() {
	assert_bundle certificate other/ca.pem <(sed 's/CERTIFICATE/OLD &/' http/ca.pem)
	assert_bundle certificate <(sed '1s/^/# /' http/ca.pem) other/ca.pem
	assertEquals requests 0 "$(request_count)"
}

test_what_is_no_certificate_is_passed_over() {
	assert_bundle 'status 403' <(sed 's/^/# /' other/ca.pem) other/server.pem http/ca.pem
	assert_bundle 'status 403' <(openssl req -new -key other/ca.key -subj /CN=a) other/ca.pem http/ca.pem
}

. shunit2
