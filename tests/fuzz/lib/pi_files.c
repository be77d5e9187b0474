/* A file is read as pi's settings, as its keys and as a project's .env. */
#include "pi/secrets.h"
#include "pi/setup.h"
#include "tests/fuzz/lib/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t count;

	plant_files(WORDS("settings.json", "trust.json", "package.json", "auth.json", ".env"),
		    (struct span){ (const char *)data, size });
	pi_setup_use(pi_setup_load(home, false));
	pi_setup_offers_tool("read", true);
	secrets_look_in(home);
	secrets_load();
	const struct secret *secrets = secrets_all(&count);
	/* Masking compares the first and last four bytes of a secret that has no name. */
	if (count && secrets[count - 1].value.len < (secrets[count - 1].name ? 1 : 4))
		abort();
	return 0;
}
