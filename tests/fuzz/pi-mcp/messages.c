/* Each line is what a server says next, to a bridge that wants its tools and calls one of them.
 * Whatever it says, each call gets exactly one result, and all output is records. */
#include <assert.h>
#include <stdint.h>

#include "bridge.h"
#include "catalog.h"
#include "transport/exchange.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct link only_link;
static struct span next_line;

static struct link *open_link(const struct config *config, struct buf *error)
{
	(void)config, (void)error;
	only_link = (struct link){ .wake = NEVER };
	return &only_link;
}

static void send_nowhere(struct link *link, const json_t *message, json_t *schema)
{
	json_t *headers = json_array();

	(void)link;
	assert(json_is_object(message));
	exchange_add_routing_headers(headers, message, schema);
	for (size_t i = 0; i < json_array_size(headers); i++)
		assert(!strpbrk(json_string_value(json_array_get(headers, i)), "\r\n"));
	json_decref(headers);
}

static struct arrival receive_line(struct link *link)
{
	struct arrival arrival = { next_line.data ? ARRIVED_MESSAGE : ARRIVED_NOTHING, next_line,
				   0 };

	(void)link;
	next_line = NO_SPAN;
	return arrival;
}

static bool shut_down(struct link *link, bool force)
{
	(void)link, (void)force;
	return true;
}

static void close_link(struct link *link)
{
	(void)link;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct transport scripted = { .open = open_link,
						   .send = send_nowhere,
						   .receive = receive_line,
						   .shut_down = shut_down,
						   .close = close_link };
	struct span rest = { (const char *)data, size };
	struct config config = { 0 };
	struct server server;
	struct sink out = { .watch = { .fd = -1 } };
	struct bridge bridge = { .servers = &server, .server_count = 1, .out = &out };
	struct buf printed = { 0 };
	struct span line;
	int results = 0;

	config_set_name(&config, NULL);
	server_init(&server, &config, &scripted);
	bridge_take_new(&bridge, json_pack("{ss ss ss s{ss}}", "type", "toolCall", "id", "1",
					   "name", "t", "arguments", "a", "\r\n"));
	while (span_next_line(&rest, &next_line)) {
		bridge_step(&bridge);
		json_decref(catalog_describe(bridge.catalog));
		server_prepare(&server);
	}
	bool unanswered = bridge.pending;
	buf_add(&printed, buf_span(&out.pending));
	bridge_close(&bridge);

	for (rest = buf_span(&printed); span_next_line(&rest, &line);) {
		assert(scan_is_valid(line));
		results += scan_string_is(scan_member(line, "type"), "result");
	}
	assert(results == 1 || (!results && unanswered));
	buf_release(&printed);
	buf_release(&out.pending);
	return 0;
}
