#include "environment.h"

#include <stdlib.h>

#include "base/buf.h"
#include "proxy.h"
#include "proxy_request.h"
#include "tree.h"

extern char **environ;

/* Those that choose a locale, a toolchain or how it builds. Any other could hold a secret. */
static const char passed[] =
	"LANG LANGUAGE LC_* TERM COLORTERM NO_COLOR TZ USER LOGNAME SHELL CI SOURCE_DATE_EPOCH "
	"PI_BARE PI_TOOL_* GIT_AUTHOR_* GIT_COMMITTER_* CC CXX AR LD *FLAGS CPATH *_INCLUDE_PATH "
	"*LIBRARY_PATH PKG_CONFIG* CMAKE_* MANPATH VIRTUAL_ENV PYTHON* PYENV_* CONDA_* MAMBA_* "
	"PIP_* UV_* NODE_* NVM_* VOLTA_* FNM_* PNPM_HOME BUN_INSTALL npm_config_* NPM_CONFIG_* "
	"CARGO_* RUST* GOROOT GOPATH GOBIN GOOS GOARCH GOPROXY GOMODCACHE GOTOOLCHAIN CGO_* "
	"JAVA_HOME MAVEN_HOME GRADLE_HOME SDKMAN_* RBENV_* GEM_HOME GEM_PATH PERL5LIB ASDF_* "
	"MISE_* DOTNET_ROOT CUDA_HOME SSL_CERT_*";
static const char secret_names[] = "*token* *secret* *pass* *key* *_auth* *credential*";
static const char proxy_names[] = "http_proxy https_proxy all_proxy no_proxy";

/* The first setting of a name is the one that counts. */
static void set(struct list *environment, const char *name, const char *value)
{
	char *prefix = xformat("%s=", name);

	for (size_t i = 0; i < environment->count; i++)
		if (span_starts_with(span_of(environment->items[i]), prefix))
			return;
	if (value)
		list_add(environment, xformat("%s%s", prefix, value));
}

static bool is_passed(const struct sandbox *box, const char *name, const char *value)
{
	char *lower = lower_case(span_copy(span_of(name)));

	if (name_matches(lower, secret_names) || name_matches(value, "*://*@* *--pass* *--token*"))
		return false;
	return name_matches(name, passed) || (box->network && name_matches(lower, proxy_names));
}

static void name_proxy(const struct sandbox *box, struct list *environment)
{
	for (const char *const *name =
		     WORDS("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY");
	     *name; name++)
		set(environment, *name, xformat("http://127.0.0.1:%d", PROXY_PORT));
	for (const char *const *name = WORDS("no_proxy", "NO_PROXY"); *name; name++)
		set(environment, *name,
		    proxy_allows_loopback(&box->hosts) ? NULL : "localhost,127.0.0.1,::1");
	set(environment, "NODE_USE_ENV_PROXY", "1");
}

struct list environment_make(const struct sandbox *box, const char *home, const char *temporary)
{
	struct list environment = { 0 };

	list_add_all(&environment, &box->settings);
	if (box->hosts.count)
		name_proxy(box, &environment);
	for (size_t i = 0; i < box->variables.count; i++)
		set(&environment, box->variables.items[i], getenv(box->variables.items[i]));
	set(&environment, "HOME", home);
	set(&environment, "TMPDIR", temporary);
	set(&environment, "PATH", box->path);
	set(&environment, "PI_TOOL_PATH", box->tool_path);
	for (char **own = environ; *own; own++) {
		char *name = span_copy((struct span){ *own, strcspn(*own, "=") });

		if (getenv(name) && is_passed(box, name, getenv(name)))
			set(&environment, name, getenv(name));
	}
	return environment;
}
