/* The usual values of "format", as pydantic, zod and OpenAPI write them. */
#include <arpa/inet.h>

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
	{ "date-time", "^" DATE "[Tt]" TIME ZONE "$", "2026-01-31T14:30:00Z" },
	{ "duration",
	  "^-?P(?=\\d|T)(\\d+Y)?(\\d+M)?(\\d+W)?(\\d+D)?(T(?=\\d)(\\d+H)?(\\d+M)?(" AMOUNT "S)?)?$",
	  "P1DT12H" },
	{ "email", "^" ATOM "(\\." ATOM ")*@(" LABEL "\\.)+" LABEL "$", "name@example.org" },
	{ "hostname", "^(?=.{1,253}$)" LABEL "(\\." LABEL ")*\\.?$", "example.org" },
	{ "uri|url|iri", "^[A-Za-z][A-Za-z0-9+.-]*:(?!$)" URI_TEXT "$", "https://example.org/a" },
	{ "uri-reference|iri-reference", "^" URI_TEXT "$", "../a" },
	{ "uuid|guid|uuid1|uuid3|uuid4|uuid5|uuid6|uuid7",
	  "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$", "123e4567-e89b-42d3-a456-426614174000" },
	{ "byte|base64", "^(?:[A-Za-z0-9+/]{4})*+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
	  "aGk=" },
	{ "json-pointer", "^(/([^~]|~[01])*+)?$", "/a/0" },
};

static bool is_address(int family, struct span text)
{
	unsigned char address[sizeof(struct in6_addr)];

	return strlen(text.data) == text.len && inet_pton(family, text.data, address) == 1;
}

const char *schema_format_example(struct schema_walk *walk, const char *format, const json_t *value)
{
	struct span text = json_span(value);
	double number = json_number_value(value);

	if (!strcmp(format, "int32"))
		return number >= INT32_MIN && number <= INT32_MAX ? NULL : "2147483647";
	if (!text.data)
		return NULL;
	if (!strcmp(format, "ipv4"))
		return is_address(AF_INET, text) ? NULL : "192.0.2.1";
	if (!strcmp(format, "ipv6"))
		return is_address(AF_INET6, text) ? NULL : "2001:db8::1";
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (is_one_of(format, formats[i].names))
			return schema_pattern_matches(walk, formats[i].expression, text, false)
				       ? NULL
				       : formats[i].example;
	return NULL;
}
