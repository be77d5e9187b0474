/* The input is git's list of settings. A value, written out again, stays on one line. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "git_config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf output = { 0 }, text = { 0 };
	struct git_config config = { 0 };

	buf_add(&output, (struct span){ (const char *)data, size });
	git_config_take(&config, &output);
	for (size_t i = 0; i < config.count; i++, buf_clear(&text)) {
		size_t lines = 0;

		git_setting_add(&text, &config.settings[i]);
		for (struct span rest = buf_span(&text), line; span_next_line(&rest, &line);)
			lines++;
		assert(lines == 0 || lines == 2);
	}
	free(config.settings);
	buf_release(&output);
	buf_release(&text);
	return 0;
}
