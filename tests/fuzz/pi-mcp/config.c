/* An entry of an mcpServers file is refused with a reason, or says how to reach a server. */
#include <assert.h>
#include <stdint.h>

#include "config/entry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *entry = json_parse((struct span){ (const char *)data, size }, NULL);
	struct config config = { .dialect = size % 2 ? DIALECT_PI : DIALECT_FILE };
	struct buf error = { 0 };

	if (!config_read(&config, entry, &error))
		assert(error.len);
	else
		assert(!config.url != !config.argv.count);
	if (!error.len)
		config_offers_tool(entry, "tool");
	config_release(&config);
	buf_release(&error);
	json_decref(entry);
	return 0;
}
