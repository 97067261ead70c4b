#include "runtime/say.h"

#include "runtime/late.h"
#include "runtime/origin.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Descriptor 2 may by now be one of the program's own files. */
static bool stderr_is_original(void)
{
	struct stat status;

	return origin.has_stderr && !fstat(STDERR_FILENO, &status) && status.st_dev == origin.stderr_device &&
	       status.st_ino == origin.stderr_inode;
}

/* A closed pipe or a size limit must not end the program because of a line of ours. */
static void discard_signal(int number, const sigset_t *pending_before)
{
	sigset_t only;

	if (sigismember(pending_before, number))
		return;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigtimedwait(&only, NULL, &(struct timespec){0});
}

void say(const char *format, ...)
{
	char line[SAID_LINE_BYTES] = "libtrace: ";
	size_t size = strlen(line);
	struct undisturbed saved;
	sigset_t pending;
	va_list args;
	KEEP_ERRNO();

	origin_note();
	if (!LOADED_LATE && !stderr_is_original())
		return;
	va_start(args, format);
	vsnprintf(line + size, sizeof(line) - size - 1, format, args);
	va_end(args);
	for (; line[size]; size++)
		if ((unsigned char)line[size] < ' ' || line[size] == 0x7f)
			line[size] = '?';
	line[size++] = '\n';
	if (LOADED_LATE) {
		late_keep_line(line, size);
		return;
	}
	undisturbed_begin(&saved);
	sigpending(&pending);
	if (write(STDERR_FILENO, line, size) < 0 && (errno == EPIPE || errno == EFBIG))
		discard_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
	undisturbed_end(&saved);
}

const char *fault_text(int error)
{
	/* Arrays, because every process would pay for relocating pointers. */
	static const struct {
		int numbers[2];
		char text[32];
	} texts[] = {{{ENOSPC, EDQUOT}, "no space left on the device"},
		     {{EFBIG}, "the file size limit is reached"},
		     {{EACCES, EPERM}, "permission denied"},
		     {{EROFS}, "read-only file system"},
		     {{ENOENT}, "no such file or directory"},
		     {{EEXIST}, "it exists already"},
		     {{ELOOP}, "too many symbolic links"},
		     {{ENOTDIR}, "not a directory"},
		     {{ENAMETOOLONG}, "the path is too long"},
		     {{EMFILE, ENFILE}, "too many open files"},
		     {{ENOMEM}, "out of memory"}};

	for (size_t i = 0; error && i < COUNT_OF(texts); i++)
		if (-error == texts[i].numbers[0] || -error == texts[i].numbers[1])
			return texts[i].text;
	return "input/output error";
}
