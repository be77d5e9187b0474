#include "net/http_trust.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/list.h"

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);
	return value && *value ? value : NULL;
}

/* OpenSSL looks up one certificate in a hashed directory, but parses all those of a bundle. */
static bool has_hashed_directory(CURL *easy)
{
	const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
	char *path = NULL;
	bool hashed = false;

#if CURL_AT_LEAST_VERSION(7, 84, 0)
	curl_easy_getinfo(easy, CURLINFO_CAPATH, &path);
#else
	(void)easy;
#endif
	if (!path || !library || !span_starts_with(span_of(library), "OpenSSL"))
		return false;
	DIR *directory = opendir(path);
	if (!directory)
		return false;
	for (const struct dirent *entry; !hashed && (entry = readdir(directory));)
		hashed = fnmatch("????????.0", entry->d_name, 0) == 0;
	closedir(directory);
	return hashed;
}

/* A static libcurl knows where Debian keeps its roots, and may find itself on another system. */
static const char *find_foreign_bundle(CURL *easy)
{
	const char *const *path = WORDS("/etc/pki/tls/certs/ca-bundle.crt",
					"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");
	char *own = NULL;

#if CURL_AT_LEAST_VERSION(7, 84, 0)
	curl_easy_getinfo(easy, CURLINFO_CAINFO, &own);
#else
	(void)easy;
#endif
	if (!own || access(own, F_OK) == 0)
		return NULL;
	while (*path && access(*path, F_OK) < 0)
		path++;
	return *path;
}

void http_trust_configure(CURL *easy, bool secure)
{
	static int hashed = -1; /* listing the directory is slow, so it is done once */
	const char *bundle = setting("CURL_CA_BUNDLE");
	const char *directory = setting("SSL_CERT_DIR");

	if (!bundle)
		bundle = setting("SSL_CERT_FILE");
	if (directory) {
		curl_easy_setopt(easy, CURLOPT_CAPATH, directory);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, directory);
	}
	if (hashed < 0 && secure && !bundle && !directory)
		hashed = has_hashed_directory(easy);
	if (secure && !bundle && hashed <= 0)
		bundle = find_foreign_bundle(easy);
	if (bundle || hashed > 0) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle);
	}
}
