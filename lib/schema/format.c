/* The usual values of "format", as pydantic, zod and OpenAPI write them. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

#include "schema/walk.h"

#define LEAP_YEAR "(\\d\\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
#define DATE                                                                                       \
	"(" LEAP_YEAR                                                                              \
	"-02-29|\\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|"            \
	"(0[13578]|1[02])-31))"
#define TIME "([01]\\d|2[0-3]):[0-5]\\d:([0-5]\\d|60)(\\.\\d+)?"
#define ZONE "([Zz]|[+-]([01]\\d|2[0-3]):[0-5]\\d)"
#define AMOUNT "\\d+([.,]\\d+)?"
#define LABEL "[\\p{L}\\d]([\\p{L}\\d-]{0,61}[\\p{L}\\d])?"
#define ATOM "[\\w!#$%&'*+/=?^`{|}~-]+"
#define URI_TEXT "([^\\x00-\\x20\"<>\\\\^`{|}%]|%[0-9A-Fa-f]{2})*+"
#define HEX "[0-9A-Fa-f]"

static const struct {
	const char *names, *expression, *example;
} formats[] = {
	{ "date", "^" DATE "$", "2026-01-31" },
	{ "time", "^" TIME ZONE "?$", "14:30:00Z" },
	{ "date-time", "^" DATE "[Tt]" TIME ZONE "$", "2026-01-31T14:30:00Z, with a time zone" },
	{ "duration",
	  "^-?P(?=\\d|T)(\\d+Y)?(\\d+M)?(\\d+W)?(\\d+D)?(T(?=\\d)(\\d+H)?(\\d+M)?(" AMOUNT "S)?)?$",
	  "P1DT12H" },
	{ "email", "^" ATOM "(\\." ATOM ")*@(" LABEL "\\.)+" LABEL "$", "name@example.org" },
	{ "hostname|idn-hostname", "^(?=.{1,253}$)" LABEL "(\\." LABEL ")*\\.?$", "example.org" },
	{ "uri|url|iri", "^[A-Za-z][A-Za-z0-9+.-]*:(?!$)" URI_TEXT "$", "https://example.org/a" },
	{ "uri-reference|iri-reference", "^" URI_TEXT "$", "../a" },
	{ "uuid|guid|uuid1|uuid3|uuid4|uuid5|uuid6|uuid7",
	  "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$", "123e4567-e89b-42d3-a456-426614174000" },
	{ "byte|base64", "^(?:[A-Za-z0-9+/]{4})*+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
	  "aGk=" },
	{ "base64url", "^[A-Za-z0-9_-]*+={0,2}$", "aGk" },
	{ "json-pointer", "^(/([^~]|~[01])*+)?$", "/a/0" },
};

/* An interface is an address and the length of a prefix. A network has only zeros after that. */
static const struct address_format {
	const char *names;
	int family; /* 0 is either */
	enum { ADDRESS, INTERFACE, NETWORK } kind;
	const char *example;
} address_formats[] = {
	{ "ipv4", AF_INET, ADDRESS, "192.0.2.1" },
	{ "ipv6", AF_INET6, ADDRESS, "2001:db8::1" },
	{ "ipvanyaddress", 0, ADDRESS, "192.0.2.1" },
	{ "ipv4interface|cidrv4", AF_INET, INTERFACE, "192.0.2.1/24" },
	{ "ipv6interface|cidrv6", AF_INET6, INTERFACE, "2001:db8::1/32" },
	{ "ipvanyinterface", 0, INTERFACE, "192.0.2.1/24" },
	{ "ipv4network", AF_INET, NETWORK, "192.0.2.0/24" },
	{ "ipv6network", AF_INET6, NETWORK, "2001:db8::/32" },
	{ "ipvanynetwork", 0, NETWORK, "192.0.2.0/24" },
};

static bool is_address(const struct address_format *format, struct span text)
{
	unsigned char bytes[sizeof(struct in6_addr)];
	int family = format->family ? format->family : strchr(text.data, ':') ? AF_INET6 : AF_INET;
	char *address = span_copy((struct span){ text.data, strcspn(text.data, "/") });
	char *end = (char *)text.data + strlen(address);
	size_t bits = family == AF_INET ? 32 : 128, prefix = bits;

	if (format->kind != ADDRESS && *end && isdigit((unsigned char)end[1]))
		prefix = strtoul(end + 1, &end, 10);
	bool is = end == text.data + text.len && prefix <= bits &&
		  inet_pton(family, address, bytes) == 1;

	for (; is && format->kind == NETWORK && prefix < bits; prefix++)
		is = !(bytes[prefix / 8] & (0x80 >> prefix % 8));
	free(address);
	return is;
}

const char *schema_format_example(struct schema_walk *walk, const char *format, const json_t *value)
{
	struct span text = json_span(value);
	double number = json_number_value(value);

	if (!strcmp(format, "int32"))
		return number >= INT32_MIN && number <= INT32_MAX ? NULL : "2147483647";
	if (!text.data)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(address_formats); i++)
		if (is_one_of(format, address_formats[i].names))
			return is_address(&address_formats[i], text) ? NULL
								     : address_formats[i].example;
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (is_one_of(format, formats[i].names))
			return schema_pattern_matches(walk, formats[i].expression, text, false)
				       ? NULL
				       : formats[i].example;
	return NULL;
}
