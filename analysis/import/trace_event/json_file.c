#include "analysis/import/trace_event/json_file.h"

#include "common/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum {
	WINDOW_BYTES = 1 << 17,
	LOOK_AHEAD_BYTES = 16,
	ESCAPE_BYTES = 6, /* \uXXXX */
	/* yajl holds a whole token in memory. So many bytes of escapes are more than an event keeps. */
	TOKEN_MAX_BYTES = 32 << 10
};

struct feeder {
	struct json_file *file;
	const struct import *import;
	gzFile input;
	yajl_handle parser;
	uint64_t window_offset; /* in the unpacked file */
	size_t fed;             /* of the window: it has been parsed or passed over */
	size_t token_bytes;     /* of the string or the digits in hand */
	bool in_string;
	bool is_passing_over; /* the rest of a long string */
	char last_two[2];     /* outside strings, but for white space */
	char window[WINDOW_BYTES + LOOK_AHEAD_BYTES];
};

static gzFile open_input(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	gzFile input = fd < 0 ? NULL : gzdopen(fd, "r");

	if (fd >= 0 && !input)
		close(fd);
	return input;
}

static size_t mark_bytes(const char *text, size_t size)
{
	return size >= strlen(UTF8_MARK) && !memcmp(text, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK)
											: 0;
}

size_t json_file_peek(const char *path, char *text, size_t capacity)
{
	gzFile input = open_input(path);
	int size = input ? gzread(input, text, (unsigned)capacity) : 0;
	size_t mark = size > 0 ? mark_bytes(text, (size_t)size) : 0;
	struct span start = span_trim(text + mark, size > 0 ? (size_t)size - mark : 0);

	if (input)
		gzclose(input);
	memmove(text, start.text, start.size);
	return start.size;
}

/* Lines are counted only now, by reading the file again. */
static int fail_at(struct feeder *feeder, uint64_t offset, const char *what)
{
	uint64_t line_offset = 0;
	uint64_t line = 1;

	gzrewind(feeder->input);
	for (uint64_t done = 0; done < offset;) {
		int size = gzread(feeder->input, feeder->window,
				  offset - done < WINDOW_BYTES ? (unsigned)(offset - done) : WINDOW_BYTES);

		if (size <= 0)
			break;
		for (int i = 0; i < size; i++) {
			line += feeder->window[i] == '\n';
			line_offset = feeder->window[i] == '\n' ? done + (uint64_t)i + 1 : line_offset;
		}
		done += (uint64_t)size;
	}
	return reader_fail(
		feeder->import->reader, "%s: line %" PRIu64 ", column %" PRIu64 " (byte %" PRIu64 "): %.*s",
		feeder->import->path, line, offset - line_offset + 1, offset, (int)strcspn(what, "\n"), what);
}

/* `text` lies at `fed`, or stands in for what does. */
static int parse(struct feeder *feeder, const char *text, size_t size)
{
	yajl_status status = yajl_parse(feeder->parser, (const unsigned char *)text, size);
	size_t taken = text == feeder->window + feeder->fed ? yajl_get_bytes_consumed(feeder->parser) : 0;
	uint64_t offset = feeder->window_offset + feeder->fed +
			  (taken ? taken - 1 : 0); /* the last byte that it looked at */
	unsigned char *message;

	if (status == yajl_status_ok)
		return 0;
	if (status == yajl_status_client_canceled)
		return feeder->file->refusal ? fail_at(feeder, offset, feeder->file->refusal) : -1;
	message = yajl_get_error(feeder->parser, false, NULL, 0);
	fail_at(feeder, offset, message ? (const char *)message : "it is not JSON");
	yajl_free_error(feeder->parser, message);
	return -1;
}

static int feed_until(struct feeder *feeder, size_t at)
{
	int result =
		feeder->is_passing_over ? 0 : parse(feeder, feeder->window + feeder->fed, at - feeder->fed);

	feeder->fed = at;
	return result;
}

static int replace(struct feeder *feeder, size_t at, size_t size, const char *text)
{
	if (feed_until(feeder, at) || parse(feeder, text, strlen(text)))
		return -1;
	feeder->fed += size;
	return 0;
}

static bool is_surrogate(const char *escape, const char *second_digits)
{
	return escape[0] == '\\' && escape[1] == 'u' && (escape[2] | ' ') == 'd' && escape[3] &&
	       strchr(second_digits, escape[3]);
}

/* Returns its size. yajl would swallow the character after a lone surrogate. */
static size_t mend_escape(char *escape)
{
	if (is_surrogate(escape, "89abAB") && is_surrogate(escape + ESCAPE_BYTES, "cdefCDEF"))
		return 2 * (size_t)ESCAPE_BYTES;
	if (is_surrogate(escape, "89abcdefABCDEF"))
		memcpy(escape, "\\ufffd", ESCAPE_BYTES); /* NOLINT(bugprone-not-null-terminated-result) */
	return escape[1] == 'u' ? ESCAPE_BYTES : 2;
}

/* From the end of a string to that of the last one before anything that may need mending. */
static size_t pass_plain(const char *window, size_t at, size_t end)
{
	for (;;) {
		size_t opening = at + strcspn(window + at, "\"]nNiI");
		size_t closing = opening + 1;

		if (window[opening] != '"')
			return at;
		closing += strcspn(window + closing, "\"\\");
		if (closing >= end || window[closing] != '"' || closing - at > TOKEN_MAX_BYTES)
			return at;
		at = closing + 1;
	}
}

/* Both of these move `*at` on, and may take it less than LOOK_AHEAD_BYTES past `end`. */
static int scan_string(struct feeder *feeder, size_t *at, size_t end)
{
	char *window = feeder->window;
	size_t next = *at;

	while (next < end && window[next] != '"' && window[next] != '\\')
		next++;
	feeder->token_bytes += next - *at;
	*at = next;
	if (feeder->token_bytes > TOKEN_MAX_BYTES) {
		if (feed_until(feeder, next))
			return -1;
		feeder->is_passing_over = true;
	}
	if (next < end && window[next] == '\\') {
		*at += mend_escape(window + next);
		feeder->token_bytes += *at - next;
	} else if (next < end) {
		feeder->in_string = feeder->is_passing_over = false;
		feeder->token_bytes = 0;
		*at = pass_plain(window, next + 1, end);
	}
	return 0;
}

/* As Python and printf() write them. */
static int scan_word(struct feeder *feeder, size_t *at)
{
	static const char *const words[][2] = {{"NaN", "\"NaN\""},       {"nan", "\"NaN\""},
					       {"-nan", "\"NaN\""},      {"Infinity", "\"Infinity\""},
					       {"inf", "\"Infinity\""},  {"-Infinity", "\"-Infinity\""},
					       {"-inf", "\"-Infinity\""}};

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		size_t size = strlen(words[i][0]);

		if (!memcmp(feeder->window + *at, words[i][0], size)) {
			*at += size;
			return replace(feeder, *at - size, size, words[i][1]);
		}
	}
	++*at;
	return 0;
}

static int scan_between_strings(struct feeder *feeder, size_t *at)
{
	char byte = feeder->window[*at];
	bool has_spare_comma = byte == ']' && !memcmp(feeder->last_two, "},", 2);

	feeder->token_bytes = byte >= '0' && byte <= '9' ? feeder->token_bytes + 1 : 0;
	if (feeder->token_bytes > TOKEN_MAX_BYTES)
		return feed_until(feeder, *at)
			       ?: fail_at(feeder, feeder->window_offset + *at, "a number is too long");
	if (byte > ' ') {
		feeder->last_two[0] = feeder->last_two[1];
		feeder->last_two[1] = byte;
	}
	if ((byte | ' ') == 'n' || (byte | ' ') == 'i' || byte == '-')
		return scan_word(feeder, at);
	feeder->in_string = byte == '"';
	++*at;
	return has_spare_comma ? replace(feeder, *at - 1, 0, "{}") : 0;
}

/* Returns how many of the window's bytes it has dealt with, or -1. */
static long scan(struct feeder *feeder, size_t size, bool is_last)
{
	size_t end = is_last ? size : size - LOOK_AHEAD_BYTES;
	size_t at = feeder->fed = feeder->window_offset ? 0 : mark_bytes(feeder->window, size);

	memset(feeder->window + size, 0, LOOK_AHEAD_BYTES);
	while (at < end)
		if (feeder->in_string ? scan_string(feeder, &at, end) : scan_between_strings(feeder, &at))
			return -1;
	at = at < size ? at : size;
	return feed_until(feeder, at) ?: (long)at;
}

static int feed_all(struct feeder *feeder)
{
	struct json_file *file = feeder->file;
	size_t held = 0;

	for (bool is_last = false; !is_last;) {
		int got = gzread(feeder->input, feeder->window + held, (unsigned)(WINDOW_BYTES - held));
		int error;
		const char *message = gzerror(feeder->input, &error);
		long done;

		file->is_cut = error == Z_BUF_ERROR;
		if (got < 0 || (error && !file->is_cut))
			return reader_fail(feeder->import->reader, "%s: cannot read on near byte %lld:%s",
					   feeder->import->path, (long long)gzoffset(feeder->input),
					   strrchr(message, ':') ? strrchr(message, ':') + 1 : message);
		file->hash = XXH64(feeder->window + held, (size_t)got, file->hash);
		file->size += (uint64_t)got;
		held += (size_t)got;
		is_last = held < WINDOW_BYTES;
		done = scan(feeder, held, is_last);
		if (done < 0)
			return -1;
		held -= (size_t)done;
		memmove(feeder->window, feeder->window + done, held);
		feeder->window_offset += (uint64_t)done;
	}
	return 0;
}

int json_file_read(struct json_file *file, const struct import *import)
{
	struct feeder *feeder = calloc(1, sizeof(*feeder));
	int result;

	if (!feeder)
		return reader_fail(import->reader, "out of memory");
	feeder->file = file;
	feeder->import = import;
	feeder->parser = yajl_alloc(file->callbacks, NULL, file->context);
	feeder->input = open_input(import->path);
	/* Like a traced program's text, the file's is made valid when it is read. */
	yajl_config(feeder->parser, yajl_dont_validate_strings, 1);
	result = feeder->input ? feed_all(feeder)
			       : reader_fail(import->reader, "cannot read %s: %m", import->path);
	if (feeder->input)
		gzclose(feeder->input);
	yajl_free(feeder->parser);
	free(feeder);
	return result;
}
