#include "stream/wordings.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"

/* Extended regular expressions that ignore case. */
static const char *const wordings[] = {
	[OVERFLOW] =
		"(prompt|input|request|conversation|messages?|token length) (is |was |are )?"
		"too (long|large)|(request|payload|entity|body).too.large|"
		"too (many|large for model).*(tokens|context)|too many total text bytes|"
		"exceed(s|ed)? (the |this )?(model('s)? |max(imum)? |available |allowed )*"
		"(context|(input |prompt )?(token limit|length)|max_(prompt|input|model|seq)_)|"
		"exceeds (the )?limit(:| of)? [0-9]|body exceeds [0-9]+ bytes|"
		"exceed max message tokens|prompt exceeds max length|exceed_context_size|"
		"(context.(length|window|size|limit)|token.limit).(has been |was |is )?exceed|"
		"context.overflow|overflows the context|context( window)? is full|"
		"max(imum)? (context (length|window|size|tokens)|prompt length is)|"
		"max(imum)? allowed input length|more than (the )?max(imum)? tokens|"
		"(input|prompt) (token count|tokens|length).*"
		"(exceed|must be (<|less)|only supports)|"
		"(greater|longer|larger) than the (model's |maximum )*(context|model length)|"
		"context length (of|is) only|configured context size|n_keep.*>=.*n_ctx|"
		"reduce the length of the (messages|prompt|input)|range of input length should be|"
		"`inputs` (tokens.*must be <=|must have less than)",
	[REPLY_CAP] =
		"max_(completion_|output_|new_)?tokens[^ ]* "
		"(must be (at least|greater|positive)|is too large: [0-9]+\\. this model supports)|"
		"too many output tokens|maximum allowed number of output tokens",
	[THROTTLED] =
		"rate.?limit|too many (concurrent )?requests|too many tokens, please wait|throttl|"
		"tokens per (sec|min|hour|day)|\\((TPM|TPD)\\)|rate increased too quickly",
	[SPENT] = "insufficient.(quota|balance|credit|funds)|exceeded your current quota|"
		  "out of (budget|credits)|budget.*exceeded|exceeded.*budget|"
		  "(spend|monthly|weekly).*limit|usage.limit.(reached|exceeded)|credit balance|"
		  "reached your (session )?usage limit|"
		  "UsageLimitError|usage_limit_exceeded|reached (your monthly|today.s) "
		  ".*(allowance|limit)|"
		  "billing_(hard_limit|not_active)|\"code\": ?\"?(1113|1308|1309|1310)[\",}]",
	[PASSING] =
		"overloaded|(api|server|internal).?(server.?)?error|unavailable|time.?out|"
		"timed out|try again|retry your request|please retry|resource.?exhausted|"
		"provider returned (error|an empty)|empty response|bad gateway|"
		"connection (was )?(lost|closed|reset|refused|error|aborted)|network.error|"
		"upstream.(connect|error|request)|ECONN|EPIPE|EAI_AGAIN|socket hang up|"
		"other side closed|fetch failed|disconnected|unexpected eof|terminated|"
		"ended (without|prematurely|unexpectedly)|busy|(at|no|over) capacity|"
		"high (demand|load|traffic)|error (occurred )?while processing|temporarily|"
		"closed (the )?connection|premature close|broken pipe|GOAWAY|deadline.exceeded|"
		"stream (was )?interrupted|no healthy upstream|loading model|capacity exceeded|"
		"error injected into SSE|stream_read_error|payload is not completed|"
		"error parsing tool call|tool_use_failed|try your request again|repeat the request|"
		"unexpected error|admission ceiling|unable to forward upstream|stream failed|"
		"reset before headers|stopped before completing|schema_enforcement_failed",
	[PASSING_STOP] = "^(error|network_error|insufficient_system_resource|"
			 "malformed_(response|function_call|model_output|tool_use))$",
	[PROMPT_CUT] = "no user query found in messages",
	[LIMIT_AND_REQUEST] = "limit:? ([0-9]+),( used:? [0-9]+,)? requested:? ~?([0-9]+)",
	[AFFORDABLE] = "can only afford ([0-9]+)",
	[WAIT] = "(try again|retry|retrying) (in|after):? (about )?([0-9]+(\\.[0-9]+)? "
		 "?(ms|milli|[hms]))",

	[ROLE_ORDER] = "must alternate|should alternate|alternating|"
		       "unexpected role '[a-z]+' after role|"
		       "(successive|consecutive) (user|assistant|messages)|"
		       "tool result blocks cannot be provided in the same turn",
	[SYSTEM_ROLE] = "system (role|messages?|prompts?) (is |are )?not supported|"
			"(not|n't) support ('system'|system (role|messages?|prompts?))|"
			"developer instruction is not enabled|"
			"only user and assistant roles are supported",
	[UNKNOWN_DEVELOPER] = "(unknown|invalid|unexpected|unsupported).*[`'\"]developer|"
			      "developer is not one of|unexpected message role",
	[CALL_ID_FORM] = "tool.call.ids? .*(length of 9|length 9)",
	[STALE_THINKING] =
		"invalid .?signature.? in .?thinking|thinking.* blocks.* cannot be modified|"
		"(corrupted|invalid) thought.signature|thought signature is not valid|"
		"invalid_encrypted_content|encrypted content.*could not be|"
		"item with id 'rs_.*not found|was provided without its required|"
		"bound to a different conversation",
	[ANY_THINKING] =
		"cannot contain reasoning content|reasoning(_content|_details)?.? is unsupported",
	[NAMES_CAP] =
		"max(imum)?[_ ]?(completion|output|new)?[_ ]?tokens|(completion|output) tokens",
	[UNVERIFIED_SUMMARY] = "reasoning[ .]summar",
	[UNKNOWN_CACHE_KEY] = "prompt_cache_key",
	[UNKNOWN_RETENTION] = "prompt_cache_(retention|options)|cache(_control|Point)[._a-z]*ttl",
	[MISSING_THINKING] =
		"reasoning_content.*(is missing|must be passed)|missing .?reasoning_content",
	[ANY_IMAGE] = "unknown variant .(image_url|input_image|image).|"
		      "(not|n't|that) support(s)? (image|vision|multi.?modal)|"
		      "(image(_url)?s?|vision)( inputs?| content)? (is |are )?(not|only) "
		      "(supported|enabled)|"
		      "not a (multi.?modal|vision) model|missing data required for image|"
		      "support the image content block|"
		      "at most 0 image|content.? must be a string|should be 'input text'",
	[SOME_IMAGE] = "(^|[^a-z])images?([^a-z]|$)|inline_?data",
	[UNKNOWN_STREAM_OPTIONS] = "stream_options",
	[OLD_CAP_NAME] = "use .?max_completion_tokens.? instead",
};

static bool matches(const char *text, enum wording wording, size_t count, regmatch_t *groups)
{
	regex_t pattern;

	if (regcomp(&pattern, wordings[wording],
		    REG_EXTENDED | REG_ICASE | (count ? 0 : REG_NOSUB)))
		abort();
	bool found = regexec(&pattern, text, count, groups, 0) == 0;
	regfree(&pattern);
	return found;
}

bool says(const char *text, enum wording wording)
{
	return matches(text, wording, 0, NULL);
}

/* The text from one group of the wording on, or "". */
static const char *find_group(const char *text, enum wording wording, size_t group)
{
	regmatch_t groups[8];

	return matches(text, wording, COUNT_OF(groups), groups) ? text + groups[group].rm_so : "";
}

static int64_t whole_number(double number)
{
	return number > 0 && number < 1e12 ? (int64_t)number : 0;
}

int64_t says_excess(const char *text)
{
	double limit = strtod(find_group(text, LIMIT_AND_REQUEST, 1), NULL);
	return limit > 0
		       ? whole_number(strtod(find_group(text, LIMIT_AND_REQUEST, 3), NULL) - limit)
		       : 0;
}

int64_t says_affordable(const char *text)
{
	return whole_number(strtod(find_group(text, AFFORDABLE, 1), NULL));
}

/* As in "39.3s", "1m2.5s", "20ms" or "6 seconds". */
int64_t says_wait_ms(const char *text)
{
	double total = 0;
	char *unit;

	for (text = find_group(text, WAIT, 4); isdigit((unsigned char)*text); text = unit + 1) {
		double count = strtod(text, &unit);

		unit += *unit == ' ';
		bool is_milli = !strncasecmp(unit, "ms", 2) || !strncasecmp(unit, "milli", 5);
		if (!*unit || !strchr("hmsHMS", *unit))
			break;
		total += count * (is_milli              ? 1
				  : strchr("hH", *unit) ? 3600e3
				  : strchr("mM", *unit) ? 60e3
							: 1e3);
	}
	return whole_number(total + 0.5);
}
