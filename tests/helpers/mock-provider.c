/* A model that answers at once, in any of the four wire formats, on the loopback interface.
 *
 * It prints its port, then serves until killed. The base URL's path says what the model does:
 *
 *	/read/TURNS/CALLS	TURNS replies, each with CALLS calls that read the file "input"
 *	/bash/TURNS/CALLS	the same with the command ". ./command TURN"
 *	/write/1/PIECES		one call that writes "output", streamed in pieces of 50 bytes
 *	/text/1/DELTAS		one reply of so many deltas
 *	/clock/TURNS/1		says when the request came, in microseconds since 1970
 *	/stall/1/1		begins a reply and never ends it
 *	/limited/1/RATE		answers RATE requests a second, and the rest with 429; it makes
 *				a file admitted.SECOND.N for each answer
 *	/random/1/SEED		for ever: text, errors, pauses, and calls of ". ./command ID NUMBER"
 *
 * A connection counts its own turns. After the last, the model says "gap A last B marks C": the
 * median gap in microseconds, that of the last 20 turns, and how often MARK is in the request.
 * A gap runs from the end of a reply to the last byte of the next request. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "loopback.h"
#include "json/json.h"

#define MARK "@mark@"
#define PIECE "01234567890123456789012345678901234567890123456789"

enum { CHUNK_SIZE = 64 * 1024, LAST_TURNS = 20 };

/* In these, ' stands for ", $i for a block's index, $d for a call's id, $n for its name, $s for
 * text as a JSON string and $j for text as it is. */
struct wire {
	const char *path, *begin;
	const char *text_begin, *text_delta, *text_end;
	const char *call_begin, *call_delta, *call_end;
	const char *end_after_text, *end_after_calls;
};

#define EVENT(type, rest) "event: " type "\ndata: {'type':'" type "'" rest "}\n\n"
#define CHOICE(rest) "data: {'id':'r','model':'mock','choices':[{'index':0," rest "}]}\n\n"
#define CALL_CHUNK(rest) CHOICE("'delta':{'tool_calls':[{'index':$i," rest "}]}")
#define ONE_TOKEN "data: {'choices':[],'usage':{'prompt_tokens':0,'completion_tokens':1}}\n\n"
#define CHAT_END(why) CHOICE("'delta':{},'finish_reason':'" why "'") ONE_TOKEN "data: [DONE]\n\n"
#define BLOCK(step, rest) EVENT("content_block_" step, ",'index':$i" rest)
#define MESSAGE_END(why)                                                                           \
	EVENT("message_delta", ",'delta':{'stop_reason':'" why "'}") EVENT("message_stop", "")
#define ITEM(step, rest)                                                                           \
	EVENT("response.output_item." step, ",'output_index':$i,'item':{'id':'item_$d'," rest "}")
#define ITEM_DELTA(kind)                                                                           \
	EVENT("response." kind ".delta", ",'output_index':$i,'item_id':'item_$d','delta':$s")
#define CALL_ITEM "'type':'function_call','call_id':'$d','name':'$n','arguments':"
#define COMPLETED EVENT("response.completed", ",'response':{'id':'r','status':'completed'}")
#define PART(part, rest)                                                                           \
	"data: {'candidates':[{'content':{'role':'model','parts':[{" part "}]}" rest "}]}\n\n"

static const struct wire wires[] = {
	{
		.path = "/chat/completions",
		.text_delta = CHOICE("'delta':{'content':$s}"),
		.call_begin = CALL_CHUNK("'id':'$d','type':'function','function':{'name':'$n'}"),
		.call_delta = CALL_CHUNK("'function':{'arguments':$s}"),
		.end_after_text = CHAT_END("stop"),
		.end_after_calls = CHAT_END("tool_calls"),
	},
	{
		.path = "/messages",
		.begin = EVENT("message_start", ",'message':{'id':'r','role':'assistant'}"),
		.text_begin = BLOCK("start", ",'content_block':{'type':'text','text':''}"),
		.text_delta = BLOCK("delta", ",'delta':{'type':'text_delta','text':$s}"),
		.text_end = BLOCK("stop", ""),
		.call_begin = BLOCK("start", ",'content_block':{'type':'tool_use','id':'$d',"
					     "'name':'$n','input':{}}"),
		.call_delta =
			BLOCK("delta", ",'delta':{'type':'input_json_delta','partial_json':$s}"),
		.call_end = BLOCK("stop", ""),
		.end_after_text = MESSAGE_END("end_turn"),
		.end_after_calls = MESSAGE_END("tool_use"),
	},
	{
		.path = "/responses",
		.begin = EVENT("response.created", ",'response':{'id':'r'}"),
		.text_begin = ITEM("added", "'type':'message','content':[]"),
		.text_delta = ITEM_DELTA("output_text"),
		.text_end = ITEM("done",
				 "'type':'message','content':[{'type':'output_text','text':$s}]"),
		.call_begin = ITEM("added", CALL_ITEM "''"),
		.call_delta = ITEM_DELTA("function_call_arguments"),
		.call_end = ITEM("done", CALL_ITEM "$s"),
		.end_after_text = COMPLETED,
		.end_after_calls = COMPLETED,
	},
	{
		.path = ":streamGenerateContent",
		.text_delta = PART("'text':$s", ""),
		.call_end = PART("'functionCall':{'id':'$d','name':'$n','args':$j}", ""),
		.end_after_text = PART("'text':''", ",'finishReason':'STOP'"),
		.end_after_calls = PART("'text':''", ",'finishReason':'STOP'"),
	},
};

/* Each connection has a process of its own. */
static struct {
	int fd;
	long number;
	const struct wire *wire;
	struct buf request, reply;
	long turn, turns, amount;
	long block;       /* the index of the one being sent */
	const char *tool; /* of the reply's latest call, or "" */
	int64_t *gaps;
} client;

static int64_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void transmit(struct span bytes)
{
	if (file_write_all(client.fd, bytes) < 0)
		_exit(EXIT_OK);
}

/* The first chunk goes with the head and the last with the ending, so a short reply is one write.
 */
static void send_chunk(bool last)
{
	static struct buf chunk;
	static bool under_way;

	buf_set_len(&chunk, 0);
	if (!under_way)
		buf_add_text(&chunk, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
				     "Transfer-Encoding: chunked\r\n\r\n");
	if (client.reply.len) {
		buf_printf(&chunk, "%zx\r\n", client.reply.len);
		buf_add(&chunk, buf_span(&client.reply));
		buf_add_text(&chunk, "\r\n");
	}
	buf_add_text(&chunk, last ? "0\r\n\r\n" : "");
	transmit(buf_span(&chunk));
	buf_set_len(&client.reply, 0);
	under_way = !last;
}

static void fill_in(struct buf *event, char field, const char *text)
{
	if (field == 'i')
		buf_printf(event, "%ld", client.block);
	else if (field == 'd')
		buf_printf(event, "c%ld_%ld_%ld", client.number, client.turn, client.block);
	else if (field == 's')
		json_add_string(event, span_of(text));
	else
		buf_add_text(event, field == 'n' ? client.tool : text);
}

static void emit(const char *form, const char *text, long times)
{
	struct buf event = { 0 };

	for (; form && *form; form++)
		if (*form == '$')
			fill_in(&event, *++form, text);
		else
			buf_add_char(&event, *form == '\'' ? '"' : *form);
	while (times--) {
		buf_add(&client.reply, buf_span(&event));
		if (client.reply.len >= CHUNK_SIZE)
			send_chunk(false);
	}
	buf_release(&event);
}

static char *repeated(const char *head, const char *piece, long times, const char *tail)
{
	struct buf whole = { 0 };

	buf_add_text(&whole, head);
	while (times--)
		buf_add_text(&whole, piece);
	buf_add_text(&whole, tail);
	return buf_detach(&whole);
}

static void say(const char *piece, long times)
{
	char *whole = repeated("", piece, times, "");

	emit(client.wire->text_begin, "", 1);
	emit(client.wire->text_delta, piece, times);
	emit(client.wire->text_end, whole, 1);
	client.block++;
	free(whole);
}

/* The arguments are `head`, which opens a string, and the piece so many times in that string. */
static void call(const char *tool, const char *head, const char *piece, long times)
{
	char *whole = repeated(head, piece, times, "\"}");

	client.tool = tool;
	emit(client.wire->call_begin, "", 1);
	emit(client.wire->call_delta, head, 1);
	emit(client.wire->call_delta, piece, times);
	emit(client.wire->call_delta, "\"}", 1);
	emit(client.wire->call_end, whole, 1);
	client.block++;
	free(whole);
}

static void call_command(char *words)
{
	call("bash", "{\"command\":\". ./command ", words, 1);
	free(words);
}

static void play_read(void)
{
	for (long i = 0; i < client.amount; i++)
		call("read", "{\"path\":\"", "input", 1);
}

static void play_bash(void)
{
	for (long i = 0; i < client.amount; i++)
		call_command(xformat("%ld", client.turn + 1));
}

static void play_write(void)
{
	call("write", "{\"path\":\"output\",\"content\":\"", PIECE, client.amount);
}

static void play_text(void)
{
	say("word ", client.amount);
}

static void play_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	char *text = xformat("%lld%06ld", (long long)now.tv_sec, now.tv_nsec / 1000);
	say(text, 1);
	free(text);
}

static void play_stall(void)
{
	say("wait", 1);
	send_chunk(false);
	poll(&(struct pollfd){ .fd = client.fd, .events = POLLIN }, 1, -1);
	_exit(EXIT_OK);
}

static void play_random(void)
{
	if (!client.turn)
		srandom((unsigned)(client.amount * 1000 + client.number));
	client.turns = client.turn + 2;
	say("word ", 1 + random() % 50);
	for (long calls = random() % 8 - 3; calls > 0; calls--)
		call_command(xformat("%lld.%ld %ld", (long long)microseconds(), client.block,
				     random() % 100));
	if (random() % 4)
		return;
	send_chunk(false);
	poll(NULL, 0, (int)(random() % 30));
	if (random() % 4 == 0)
		_exit(EXIT_OK); /* a cut stream, which the agent retries */
}

/* Each connection has a process of its own, so they count by creating files. */
static void play_limited(void)
{
	for (long place = 0; place < client.amount; place++) {
		char *name = xformat("admitted.%lld.%ld", (long long)time(NULL), place);
		int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);

		free(name);
		if (fd >= 0) {
			close(fd);
			say("admitted", 1);
			return;
		}
	}
	transmit(span_of("HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n"
			 "Content-Length: 0\r\n\r\n"));
	_exit(EXIT_OK);
}

static const struct script {
	const char *name;
	void (*play)(void);
} scripts[] = {
	{ "POST /read/", play_read },   { "POST /bash/", play_bash },
	{ "POST /write/", play_write }, { "POST /text/", play_text },
	{ "POST /stall/", play_stall }, { "POST /random/", play_random },
	{ "POST /clock/", play_clock }, { "POST /limited/", play_limited },
};

static int ascending(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static long long median_of_last(long count)
{
	count = count < client.turn ? count : client.turn;
	int64_t *gaps = client.gaps + client.turn - count;

	qsort(gaps, (size_t)count, sizeof(*gaps), ascending);
	return gaps[count / 2];
}

static void report(void)
{
	long long last = median_of_last(LAST_TURNS);
	long marks = 0;

	for (const char *at = client.request.data; (at = strstr(at, MARK)); at++)
		marks++;
	char *text =
		xformat("gap %lld last %lld marks %ld", median_of_last(client.turn), last, marks);
	say(text, 1);
	free(text);
}

static void receive(size_t most)
{
	ssize_t count = read(client.fd, buf_reserve(&client.request, most), most);

	if (count <= 0)
		_exit(EXIT_OK);
	buf_set_len(&client.request, client.request.len + (size_t)count);
}

static void read_request(void)
{
	static const char length_field[] = "\nContent-Length:";
	const char *blank;

	buf_set_len(&client.request, 0);
	while (!(blank = strstr(buf_text(&client.request), "\r\n\r\n")))
		receive(CHUNK_SIZE);
	const char *length = strstr(client.request.data, length_field);
	if (!length)
		die(EXIT_ERROR, "a request has no Content-Length");
	size_t size = (size_t)(blank + 4 - client.request.data) +
		      strtoul(length + strlen(length_field), NULL, 10);
	while (client.request.len < size)
		receive(size - client.request.len);
}

static const struct script *choose_script(void)
{
	char *line =
		span_copy((struct span){ client.request.data, strcspn(client.request.data, "\r") });
	const struct script *script = NULL;

	for (size_t i = 0; i < COUNT_OF(wires); i++)
		if (strstr(line, wires[i].path))
			client.wire = &wires[i];
	for (size_t i = 0; i < COUNT_OF(scripts); i++)
		if (span_starts_with(span_of(line), scripts[i].name))
			script = &scripts[i];
	if (!script || !client.wire ||
	    sscanf(line + strlen(script->name), "%ld/%ld", &client.turns, &client.amount) != 2 ||
	    client.turns < 1)
		die(EXIT_ERROR, "cannot answer %s", line);
	free(line);
	return script;
}

static _Noreturn void serve(void)
{
	setsockopt(client.fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	read_request();
	for (const struct script *script = choose_script();; client.turn++) {
		client.block = 0;
		client.tool = "";
		emit(client.wire->begin, "", 1);
		if (client.turn < client.turns)
			script->play();
		else
			report();
		emit(*client.tool ? client.wire->end_after_calls : client.wire->end_after_text, "",
		     1);
		int64_t replied = microseconds();
		send_chunk(true);
		read_request();
		client.gaps = xgrow(client.gaps, (size_t)client.turn, sizeof(*client.gaps));
		client.gaps[client.turn] = microseconds() - replied;
	}
}

int main(int argc, char **argv)
{
	program_start("mock-provider", argv[0]);
	if (argc != 1)
		die(EXIT_USAGE, "takes no arguments");
	int listener = listen_and_announce();
	signal(SIGCHLD, SIG_IGN);
	for (; (client.fd = accept(listener, NULL, NULL)) >= 0; client.number++) {
		if (fork() == 0) {
			close(listener);
			serve();
		}
		close(client.fd);
	}
	die(EXIT_ERROR, "cannot accept: %s", strerror(errno));
}
