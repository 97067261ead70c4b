#include "analysis/cli/screen.h"

#include "analysis/util/message.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

/* The alternate screen, without a cursor. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"

static struct {
	bool entered;
	bool has_keys;
	struct termios modes;
	sigset_t mask;
	int signals;
} screen;

int screen_enter(void)
{
	static const int wanted[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
	static bool registered;
	sigset_t signals;

	if (!registered)
		registered = !atexit(screen_leave);
	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(wanted) / sizeof(wanted[0]); i++)
		sigaddset(&signals, wanted[i]);
	screen.signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (screen.signals < 0)
		return fail("cannot watch for signals: %m");
	sigprocmask(SIG_BLOCK, &signals, &screen.mask);
	screen.has_keys = !tcgetattr(STDIN_FILENO, &screen.modes);
	if (screen.has_keys) {
		struct termios modes = screen.modes;

		modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		modes.c_cc[VMIN] = 1;
		modes.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	fputs(ENTER, stdout);
	screen.entered = true;
	return 0;
}

void screen_leave(void)
{
	if (!screen.entered)
		return;
	screen.entered = false;
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (screen.has_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen.modes);
	close(screen.signals);
	sigprocmask(SIG_SETMASK, &screen.mask, NULL);
}

static struct winsize screen_size(void)
{
	struct winsize size = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct winsize){.ws_row = size.ws_row ?: 24, .ws_col = size.ws_col ?: 80};
}

size_t screen_rows(void)
{
	return screen_size().ws_row;
}

size_t screen_columns(void)
{
	return screen_size().ws_col;
}

/* How many bytes of the line fit. */
static int fitting_bytes(const char *line, int columns)
{
	size_t size = strcspn(line, "\n");
	size_t used = 0;
	wchar_t character;
	int step;

	while (used < size && (step = mbtowc(&character, line + used, size - used)) > 0 &&
	       (columns -= abs(wcwidth(character))) >= 0)
		used += (size_t)step;
	return (int)used;
}

void screen_show(const char *text)
{
	struct winsize size = screen_size();

	for (int row = 1; row <= size.ws_row; row++) {
		printf("\033[%d;1H\033[K%.*s", row, fitting_bytes(text, size.ws_col), text);
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	fflush(stdout);
}

/* Lets the signal do what it would have, with the terminal restored. */
static enum screen_event take_signal(void)
{
	struct signalfd_siginfo info;

	if (read(screen.signals, &info, sizeof(info)) == sizeof(info) && info.ssi_signo != SIGWINCH) {
		screen_leave();
		raise((int)info.ssi_signo);
		if (screen_enter())
			return SCREEN_FAILED;
	}
	return SCREEN_REDRAW;
}

enum screen_event screen_wait(int timeout_ms)
{
	struct pollfd sources[] = {{screen.signals, POLLIN, 0},
				   {screen.has_keys ? STDIN_FILENO : -1, POLLIN, 0}};
	char key;

	if (poll(sources, 2, timeout_ms) <= 0)
		return SCREEN_TIMEOUT;
	if (sources[0].revents)
		return take_signal();
	return read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q' ? SCREEN_QUIT : SCREEN_REDRAW;
}
