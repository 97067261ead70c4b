#include "runtime/say.h"

#include "runtime/epoch.h"
#include "runtime/origin.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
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

static void say_line(const char *format, va_list args)
{
	char line[1024] = "libtrace: ";
	size_t size = strlen(line);
	struct undisturbed saved;
	sigset_t pending;

	origin_note();
	if (!stderr_is_original())
		return;
	vsnprintf(line + size, sizeof(line) - size - 1, format, args);
	for (; line[size]; size++)
		if ((unsigned char)line[size] < ' ' || line[size] == 0x7f)
			line[size] = '?';
	line[size++] = '\n';
	undisturbed_begin(&saved);
	sigpending(&pending);
	if (write(STDERR_FILENO, line, size) < 0 && (errno == EPIPE || errno == EFBIG))
		discard_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
	undisturbed_end(&saved);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_line(format, args);
	va_end(args);
}

void say_fault(const char *format, ...)
{
	va_list args;

	if (atomic_exchange(&epoch_page.fault_said, true))
		return;
	va_start(args, format);
	say_line(format, args);
	va_end(args);
}

const char *fault_text(int error)
{
	switch (-error) {
	case ENOSPC:
	case EDQUOT:
		return "no space left on the device";
	case EFBIG:
		return "the file size limit is reached";
	case EACCES:
	case EPERM:
		return "permission denied";
	case EROFS:
		return "read-only file system";
	case ENOENT:
		return "no such file or directory";
	case EEXIST:
		return "it exists already";
	case ELOOP:
		return "too many symbolic links";
	case ENOTDIR:
		return "not a directory";
	case ENAMETOOLONG:
		return "the path is too long";
	case EMFILE:
	case ENFILE:
		return "too many open files";
	case ENOMEM:
		return "out of memory";
	default:
		return "input/output error";
	}
}
