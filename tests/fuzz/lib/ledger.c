/* Whatever lines a pool has, a charge that is added to it counts. */
#include "session/ledger.h"
#include "files.h"
#include "json/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = { 0 }, error = { 0 };
	struct ledger pool;

	buf_add_text(&text, "{\"time\":");
	buf_add(&text, (struct span){ (const char *)data, size });
	plant_files(WORDS("pool"), buf_span(&text));
	char *path = dirs_home("pool");
	if (!ledger_open(&pool, path, LEDGER_JOIN, &error))
		abort();
	double before = pool.cost;
	if (!ledger_append_new(&pool, json_pack("{s:i}", "cost", 1), &error) ||
	    !(pool.cost >= before + 1))
		abort();
	ledger_close(&pool);
	buf_release(&text);
	free(path);
	return 0;
}
