/* The wrappers. They look at no buffer, and follow no pointer that the real call might refuse. */
#include "preload/api/io/names.h"
#include "preload/api/io/ranges.h"
#include "preload/api/io/vfork.h"
#include "runtime/loader.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2
#endif

/*
 * Whether the thread's innermost call went to another tool, which may pass it on through a slot of its own.
 * The C library does not, so a call within one of its calls is a signal handler's, and is recorded.
 */
static THREAD_LOCAL bool is_in_other_tool;

static bool note_other_tool(struct slot_found *slot)
{
	slot->context = !loader_is_libc(slot->target);
	return true;
}

/* -1 for a stream that has none, such as one in memory. */
static int stream_descriptor(FILE *stream)
{
	KEEP_ERRNO();

	return stream ? fileno_unlocked(stream) : -1;
}

/* The C library reads it too. */
static bool may_wait(const struct timespec *limit)
{
	return !limit || limit->tv_sec || limit->tv_nsec;
}

static bool is_dup(int command)
{
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC;
}

/* A program may close every number that there is, and most children close some just before they exec. */
static bool close_is_worth_recording(int fd)
{
	KEEP_ERRNO();

	return atomic_load(&epoch_page.state) != CAPTURE_NEW && fcntl(fd, F_GETFD) >= 0;
}

static int64_t bytes_in(const struct mmsghdr *messages, int count)
{
	int64_t bytes = count < 0 ? -1 : 0;

	for (int i = 0; i < count; i++)
		bytes += messages[i].msg_len;
	return bytes;
}

/* The descriptor that a system call closes or replaces, or -1. */
static ALWAYS_INLINE int changed_by(long number, long first, long second, long third)
{
	if ((number == SYS_unshare && first & CLONE_FILES) ||
	    (number == SYS_close_range && third & CLOSE_RANGE_UNSHARE))
		names_stop_keeping();
	switch (number) {
	case SYS_close:
		return (int)first;
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		return (int)second;
	case SYS_close_range:
		return ALL_DESCRIPTORS;
	default:
		return -1;
	}
}

static ALWAYS_INLINE void forget(int fd)
{
	if (fd != -1)
		names_forget(fd);
}

static ALWAYS_INLINE void end_bytes(struct visit visit, int64_t result)
{
	if (LIKELY(result >= 0))
		end_items(visit, (uint64_t)result, false);
	else
		end_with(visit, NULL, result);
}

/* `changed` and `created` are the descriptors whose names it spoils, known before it and after it, or -1. */
#define DEFINE_FORWARD(symbol, type, parameters, changed, created)                             \
	static ALWAYS_INLINE __typeof__(type) forward_##symbol(                                \
		PARAMETERS_THEN(parameters, const struct slot_target *target))                 \
	{                                                                                      \
		const int changed_fd = changed;                                                \
                                                                                               \
		forget(changed_fd);                                                            \
		__auto_type result = VALUE_OF(type, SLOT_REAL(symbol)(ARGUMENTS(parameters))); \
		forget(changed_fd);                                                            \
		forget(created);                                                               \
		return (type)result;                                                           \
	}

#define DEFINE_UNRECORDED(symbol, type, parameters, changed, created)        \
	DEFINE_FORWARD(symbol, type, parameters, changed, created)           \
	SLOT_WRAPPER(symbol, type, parameters)                               \
	{                                                                    \
		return forward_##symbol(ARGUMENTS_THEN(parameters, target)); \
	}

/*
 * `begin` may use `call`, and `end` may use `visit` and `result`. The visit has a frame of its own, which an
 * exception does not meet in a call that is only forwarded.
 */
#define DEFINE_RECORDED(symbol, type, parameters, changed, created, wanted, begin, end)          \
	DEFINE_FORWARD(symbol, type, parameters, changed, created)                               \
	static NOINLINE __typeof__(type) recorded_##symbol(                                      \
		PARAMETERS_THEN(parameters, const struct slot_target *target, const void *site)) \
	{                                                                                        \
		const struct io_call call = {#symbol, sizeof(#symbol) - 1, site};                \
		const bool was_in_other_tool = is_in_other_tool;                                 \
		struct visit visit = visit_enter(CATEGORY_IO, false);                            \
                                                                                                 \
		begin;                                                                           \
		is_in_other_tool = SLOT_CONTEXT;                                                 \
		__auto_type result = forward_##symbol(ARGUMENTS_THEN(parameters, target));       \
		is_in_other_tool = was_in_other_tool;                                            \
		end;                                                                             \
		return result;                                                                   \
	}                                                                                        \
	SLOT_WRAPPER(symbol, type, parameters)                                                   \
	{                                                                                        \
		if (thread_context.own_work || is_sharing_child() || !(wanted) ||                \
		    (is_in_other_tool && VISIT_IS_NESTED(CATEGORY_IO)))                          \
			return forward_##symbol(ARGUMENTS_THEN(parameters, target));             \
		return recorded_##symbol(ARGUMENTS_THEN(parameters, target, site));              \
	}

#define STREAM_FD stream_descriptor(stream)

/* clang-format off */
/*		changed    created    wanted  begin                  end */
#define DEFINE_OPEN(symbol, type, parameters, directory) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        result,    true,   begin_plain(&call),    end_open(visit, result, directory, path))
#define DEFINE_CLOSE(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		fd,        -1,        close_is_worth_recording(fd), begin_on(&call, fd), end_with(visit, NULL, result))
#define DEFINE_SYNC(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        true,   begin_on(&call, fd),   end_with(visit, NULL, result))
#define DEFINE_TRANSFER(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        true,   begin_on(&call, fd),   end_bytes(visit, result))
#define DEFINE_MESSAGES(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        true,   begin_on(&call, fd),   end_bytes(visit, bytes_in(messages, result)))
#define DEFINE_COPY(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        true,   begin_copy(&call, fd, from), end_bytes(visit, result))
#define DEFINE_ACCEPT(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        result,    true,   begin_on(&call, fd),   end_with(visit, "new_fd", result))
#define DEFINE_CONNECT(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		fd,        -1,        true,   begin_plain(&call),    end_connect(visit, result, fd, address, address_size))
#define DEFINE_POLL(symbol, type, parameters, waits) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        waits,  begin_plain(&call),    end_with(visit, "ready", result))
#define DEFINE_OPEN_STREAM(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        stream_descriptor(result), true, begin_plain(&call), \
		end_open(visit, stream_descriptor(result), AT_FDCWD, path))
#define DEFINE_CLOSE_STREAM(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		STREAM_FD, -1,        STREAM_FD >= 0, begin_on(&call, STREAM_FD), end_with(visit, NULL, result))
#define DEFINE_FLUSH(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        !stream || STREAM_FD >= 0, stream ? begin_on(&call, STREAM_FD) : begin_plain(&call), \
		end_with(visit, NULL, result))
#define DEFINE_ITEMS(symbol, type, parameters, ...) DEFINE_RECORDED(symbol, type, parameters, \
		-1,        -1,        size && count && STREAM_FD >= 0, begin_on(&call, STREAM_FD), \
		end_items(visit, result * size, result < count && ferror_unlocked(stream)))
#define DEFINE_CHANGE(symbol, type, parameters, changed) DEFINE_UNRECORDED(symbol, type, parameters, \
		changed,   -1)
#define DEFINE_CREATE(symbol, type, parameters, created) DEFINE_UNRECORDED(symbol, type, parameters, \
		-1,        created)
#define DEFINE_CREATE_PAIR(symbol, type, parameters, ...) DEFINE_UNRECORDED(symbol, type, parameters, \
		-1,        result ? -1 : (forget(pair[0]), pair[1]))
/* clang-format on */

#define DEFINE_BY_HAND(...)
#define DEFINE_WRAPPER(symbol, type, parameters, kind, ...) \
	DEFINE_##kind(symbol, type, parameters, __VA_ARGS__)

IO_SLOTS(DECLARE_SLOT)
IO_SLOTS(DEFINE_WRAPPER)

SLOT_WRAPPER(clone, int, (void *, routine)(void *, stack)(int, flags)(void *, argument)IO_THREE)
{
	sharing_note_clone(flags);
	return SLOT_REAL(clone)(routine, stack, flags, argument, first, second, third);
}

/* No slot leads here: see entry_or_vfork(). */
SLOT_WRAPPER(vfork, int, (void))
{
	return -1;
}

struct slot_table wrappers_slots(void);
DEFINE_SLOTS(wrappers, IO_SLOTS, 2, .accept = note_other_tool)

static function entry_or_vfork(size_t target)
{
	return target / 2 == SLOT_vfork ? vfork_entry(&slot_targets[target - target % 2], target % 2)
					: slot_entry(target);
}

struct slot_table io_slots(void)
{
	struct slot_table table = wrappers_slots();

	table.entry = entry_or_vfork;
	return table;
}
