/* Bedrock's frames and events. The input is a stream as it is, and also, since few mutations
 * survive two checksums, lines from which valid frames are made. */
#include "tests/support/aws_frame.h"
#include "tests/unit/pi-llm/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, size };
	struct buf frames = { 0 }, error = { 0 };
	struct model *model = model_new("amazon-bedrock", "us.anthropic.claude-opus-5-5",
					&(struct llm_options){ 0 }, &error);

	check_stream(model, input);
	frame_add_lines(&frames, input);
	check_stream(model, buf_span(&frames));
	buf_release(&frames);
	model_free(model);
	return 0;
}
