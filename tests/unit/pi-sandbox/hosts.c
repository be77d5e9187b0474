/* The proxy's judgement of addresses and names. It makes no connection, and prints each mistake. */
#include <stdio.h>

#include "proxy_request.h"

static const struct {
	const char *pattern, *host;
	int port;
	bool allowed;
} cases[] = {
	{ "a.test", "a.test", 22, true },        { "A.Test.", "a.test", 80, true },
	{ "a.test", "b.a.test", 80, false },     { "a.test:443", "a.test", 80, false },
	{ "*.a.test", "c.b.a.test", 80, true },  { "*.a.test", "a.test", 80, false },
	{ "*.a.test", "ba.test", 80, false },    { "*.a.test", "b.a.test.example", 80, false },
	{ "*.1", "10.0.0.1", 80, false },        { "[0:0::1]:80", "::1", 80, true },
	{ "*.1", "::ffff:10.0.0.1", 80, false },
};

static int expect_public(const char *const *addresses, bool expected)
{
	int mistakes = 0;

	for (; *addresses; addresses++)
		if (proxy_is_public(*addresses) != expected)
			mistakes += printf("%s\n", *addresses) > 0;
	return mistakes;
}

int main(void)
{
	int mistakes =
		expect_public(
			WORDS("0.0.0.0", "10.9.8.7", "100.64.0.1", "127.1.2.3", "169.254.1.1"),
			false) +
		expect_public(WORDS("172.16.0.1", "172.31.255.255", "192.168.1.1", "224.0.0.1",
				    "255.255.255.255"),
			      false) +
		expect_public(
			WORDS("::", "::1", "fe80::1", "fe80::1%lo", "fd00::1", "ff02::1", "name"),
			false) +
		expect_public(WORDS("::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"), false) +
		expect_public(WORDS("203.0.113.5", "172.32.0.1", "172.15.0.1", "2001:db8::1",
				    "64:ff9b::cb00:7105"),
			      true);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct list patterns = { (const char *[]){ cases[i].pattern }, 1 };

		if (proxy_allows(&patterns, cases[i].host, cases[i].port) != cases[i].allowed)
			mistakes += printf("%s for %s\n", cases[i].pattern, cases[i].host) > 0;
	}
	return mistakes != 0;
}
