/*
 * Nothing tells which revision a backend's list has, nor the unit and the clock of its times. So each layout
 * is tried, reading through the kernel so that a wrong guess cannot fault, and then each unit and clock. A
 * list is taken only if just one such reading puts most of its events within their inference.
 */
#include "preload/api/onnxifi/trace_list.h"

#include "abi/onnxifi.h"
#include "common/buffer.h"
#include "runtime/clock.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	EVENT_LIMIT = 1 << 20,
	PIECE_BYTES = 1024, /* divides every page size, so a piece is readable as a whole or not at all */
	PIECE_COUNT = 3,
	SLACK_NS = 2 * NS_PER_MS /* a backend's offset between two clocks is only an estimate */
};

/* The last piece of memory read for the pointers, for the events and for the names. It saves system calls. */
struct piece {
	uintptr_t address;
	char bytes[PIECE_BYTES];
};

struct time_base {
	uint64_t unit_ns;
	uint64_t zero_ns; /* what the backend's clock showed when the monotonic one showed 0 */
};

/* One way to read a list. */
struct reading {
	enum trace_layout layout;
	struct time_base base;
};

static int read_memory(void *out, uintptr_t address, size_t size)
{
	/* The thread's id, because the process's no longer serves once `main` has left by pthread_exit. */
	ssize_t got = process_vm_readv((pid_t)syscall(SYS_gettid), &(struct iovec){out, size}, 1,
				       &(struct iovec){(void *)address, size}, 1, 0);

	return got == (ssize_t)size ? 0 : got < 0 ? -errno : -EFAULT;
}

static int read_through(struct piece *piece, void *out, uintptr_t address, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % PIECE_BYTES;
		uintptr_t start = address + done - offset;

		if (!start || (start != piece->address && read_memory(piece->bytes, start, PIECE_BYTES)))
			return -EFAULT;
		piece->address = start;
		part = size - done < PIECE_BYTES - offset ? size - done : PIECE_BYTES - offset;
		memcpy((char *)out + done, piece->bytes + offset, part);
	}
	return 0;
}

static int read_early_event(struct piece *pieces, uintptr_t address, struct traced_event *out)
{
	struct onnxifi_early_trace_event event;

	if (read_through(&pieces[1], &event, address, sizeof(event)))
		return -EFAULT;
	*out = (struct traced_event){.time = event.timestamp, .lane = event.lane, .type = event.type};
	for (size_t i = 0; event.name && i < sizeof(out->name) - 1 && (!i || out->name[i - 1]); i++)
		if (read_through(&pieces[2], &out->name[i], event.name + i, 1))
			return -EFAULT;
	return 0;
}

static int read_final_event(struct piece *pieces, uintptr_t address, struct traced_event *out)
{
	struct onnxifi_trace_event event;

	if (read_through(&pieces[1], &event, address, sizeof(event)))
		return -EFAULT;
	*out = (struct traced_event){.time = event.timestamp,
				     .duration = event.type == 'X' ? event.duration : 0,
				     .lane = event.lane,
				     .type = event.type};
	memcpy(out->name, event.name, strnlen(event.name, sizeof(event.name) - 1));
	return 0;
}

static int read_event(struct piece *pieces, uintptr_t events, size_t index, enum trace_layout layout,
		      struct traced_event *out)
{
	uintptr_t address = events + index * sizeof(struct onnxifi_early_trace_event);

	if (layout != LAYOUT_T0 &&
	    read_through(pieces, &address, events + index * sizeof(uintptr_t), sizeof(uintptr_t)))
		return -EFAULT;
	if ((layout == LAYOUT_T2 ? read_final_event : read_early_event)(pieces, address, out))
		return -EFAULT;
	out->index = (uint32_t)index;
	return (out->type | ' ') >= 'a' && (out->type | ' ') <= 'z' ? 0 : -EINVAL;
}

static int read_events(const struct onnxifi_trace_list *list, enum trace_layout layout,
		       struct list_copy *copy)
{
	struct piece pieces[PIECE_COUNT] = {0};

	/* Only T0 has padding above its count. */
	if (layout != LAYOUT_T0 && list->count != copy->count)
		return -EINVAL;
	copy->fingerprint = list->events;
	for (size_t i = 0; i < copy->count; i++) {
		if (read_event(pieces, list->events, i, layout, &copy->events[i]))
			return -EFAULT;
		copy->fingerprint = copy->fingerprint * 31 + copy->events[i].time;
	}
	return 0;
}

static uint64_t wall_zero_ns(void)
{
	struct clock_triple now = clock_read_triple(false);

	return now.wall_ns - now.monotonic_ns;
}

static int to_monotonic(struct time_base base, uint64_t time, uint64_t *ns)
{
	if (__builtin_mul_overflow(time, base.unit_ns, ns) || __builtin_sub_overflow(*ns, base.zero_ns, ns))
		return -ERANGE;
	return *ns < INT64_MAX / 2 ? 0 : -ERANGE;
}

static bool mostly_within_inference(const struct list_copy *copy, struct time_base base,
				    const struct list_origin *origin)
{
	size_t within = 0;
	uint64_t ns;

	for (size_t i = 0; i < copy->count; i++)
		within += !to_monotonic(base, copy->events[i].time, &ns) &&
			  ns + base.unit_ns + SLACK_NS >= origin->begin_ns && ns <= origin->end_ns + SLACK_NS;
	return 2 * within > copy->count;
}

/* Returns how many units and clocks fit, and one of them in `chosen`. */
static size_t fit_time_base(const struct list_copy *copy, const struct list_origin *origin,
			    struct reading *chosen, enum trace_layout layout)
{
	const uint64_t zeros[] = {wall_zero_ns(), 0};
	size_t fits = 0;

	for (uint64_t unit_ns = 1; unit_ns <= NS_PER_MS; unit_ns *= 1000) {
		for (size_t i = 0; i < COUNT_OF(zeros); i++) {
			struct time_base base = {unit_ns, zeros[i]};

			if (mostly_within_inference(copy, base, origin)) {
				*chosen = (struct reading){layout, base};
				fits++;
			}
		}
	}
	return fits;
}

/* Leaves the events in `copy` as `chosen` reads them. Returns NULL, or why no reading was chosen. */
static const char *choose(const struct onnxifi_trace_list *list, const struct list_origin *origin,
			  struct list_copy *copy, struct reading *chosen)
{
	enum trace_layout readable = LAYOUT_AUTO;
	size_t fits = 0;

	for (enum trace_layout layout = LAYOUT_T2; layout != LAYOUT_AUTO; layout--) {
		if ((origin->forced && layout != origin->forced) || read_events(list, layout, copy))
			continue;
		readable = layout;
		fits += fit_time_base(copy, origin, chosen, layout);
		if (fits == 1 && (origin->forced || (layout == LAYOUT_T2 && origin->recent_backend)))
			return NULL;
	}
	if (!readable)
		return origin->forced ? "the list does not have the layout that was set"
				      : "the list has none of the known layouts";
	if (origin->forced) {
		/* The unit and clock that the layout's header states. */
		*chosen = (struct reading){readable,
					   {readable == LAYOUT_T2 ? 1000 : NS_PER_MS, wall_zero_ns()}};
		return NULL;
	}
	if (read_events(list, fits ? chosen->layout : readable, copy))
		return "the list changed while it was read";
	return fits == 1 ? NULL
	       : fits    ? "the list is ambiguous: several layouts or units fit it"
			 : "in no known unit and clock do the events fall within their run";
}

static const char *place_in_time(struct list_copy *copy, struct time_base base)
{
	bool any = false;

	for (struct traced_event *event = copy->events; event < copy->events + copy->count; event++) {
		if (!to_monotonic(base, event->time, &event->time) &&
		    !to_monotonic((struct time_base){base.unit_ns, 0}, event->duration, &event->duration)) {
			any = true;
			continue;
		}
		event->type = '?';
	}
	return any ? NULL : "the events' times lie outside this machine's uptime";
}

static bool refuse(struct list_copy *copy, const char *problem)
{
	trace_list_free(copy);
	copy->problem = problem;
	return false;
}

bool trace_list_try_copy(const struct list_origin *origin, uint64_t stale_fingerprint, struct list_copy *copy)
{
	struct onnxifi_trace_list list;
	struct reading chosen = {0};
	const char *problem;
	void *memory;
	int error = read_memory(&list, origin->address, sizeof(list));

	*copy = (struct list_copy){0};
	if (error)
		return refuse(copy, error == -EFAULT ? NULL : "this system does not allow process_vm_readv");
	copy->count = (uint32_t)list.count;
	if (!copy->count || !list.events)
		return false;
	if (copy->count > EVENT_LIMIT)
		return refuse(copy, "the list claims more than a million events");
	memory = memory_map(copy->count * sizeof(*copy->events));
	if (!memory)
		return refuse(copy, "out of memory");
	copy->events = memory;
	problem = choose(&list, origin, copy, &chosen);
	if (stale_fingerprint && copy->fingerprint == stale_fingerprint)
		return refuse(copy, NULL);
	problem = problem ?: place_in_time(copy, chosen.base);
	return problem ? refuse(copy, problem) : copy->count > 0;
}

void trace_list_free(struct list_copy *copy)
{
	if (copy->events)
		munmap(copy->events, copy->count * sizeof(*copy->events));
	copy->events = NULL;
}
