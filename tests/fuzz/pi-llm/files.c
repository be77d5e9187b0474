/* A file is read as AWS's configuration, and as a model of a stored catalog. */
#include "tests/fuzz/lib/files.h"
#include "auth/aws_profile.h"
#include "models/store.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = { (const char *)data, size };
	json_t *model = json_parse(text, NULL), *facts = store_facts(model);
	struct buf url = { 0 };

	if (json_object_get(facts, "baseUrl") || json_object_get(facts, "headers"))
		abort();
	plant_files(WORDS("config"), text);
	setenv("AWS_CONFIG_FILE", "~/config", 1);
	aws_add_endpoint(&url, "m");
	buf_release(&url);
	json_decref(facts);
	json_decref(model);
	return 0;
}
