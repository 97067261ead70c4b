#include "runtime/window.h"

#include "runtime/capture.h"
#include "runtime/say.h"

#include <stdio.h>

static void change(struct window_view *view, bool paused, uint64_t tick)
{
	if (view->paused != paused)
		*(paused ? &view->paused_tick : &view->resumed_tick) = tick;
	view->paused = paused;
}

/* Under the lock. */
static void change_all(bool paused)
{
	struct window *window = &capture.window;
	uint64_t tick = clock_ticks(&capture.clock);

	/* The threads that differed need this instant too, even if the process as a whole stays as it was. */
	if (window->choice_count && !paused)
		window->process.resumed_tick = tick;
	change(&window->process, paused, tick);
	if (window->choice_count && paused)
		window->process.paused_tick = tick;
	window->choice_count = 0;
	atomic_store(&capture.page->paused_tick, paused ? window->process.paused_tick : 0);
	epoch_renew();
}

static void force(bool paused, bool locked_out)
{
	pthread_mutex_lock(&capture.window.lock);
	capture.window.locked_out = locked_out;
	change_all(paused);
	pthread_mutex_unlock(&capture.window.lock);
}

static struct thread_choice *choice_of(uint32_t tid)
{
	for (size_t i = 0; i < capture.window.choice_count; i++)
		if (capture.window.choices[i].tid == tid)
			return &capture.window.choices[i];
	return NULL;
}

/* Once the list is full, a thread that has come back to agree with the process gives up its place. */
static struct thread_choice *new_choice(uint32_t tid)
{
	struct window *window = &capture.window;
	size_t i = window->choice_count;

	if (i < THREAD_CHOICES_MAX)
		window->choice_count++;
	else
		for (i = 0;
		     i < THREAD_CHOICES_MAX && window->choices[i].view.paused != window->process.paused;)
			i++;
	if (i == THREAD_CHOICES_MAX) {
		say_fault("more than %d threads are paused or resumed one by one; ignoring the rest",
			  THREAD_CHOICES_MAX);
		return NULL;
	}
	window->choices[i] = (struct thread_choice){tid, window->process};
	return &window->choices[i];
}

static void change_thread(uint32_t tid, bool paused)
{
	struct thread_choice *choice = choice_of(tid) ?: new_choice(tid);

	if (choice)
		change(&choice->view, paused, clock_ticks(&capture.clock));
	/* Not every thread is paused any more, so each must speak for itself. */
	if (!paused)
		atomic_store(&capture.page->paused_tick, 0);
	epoch_renew();
}

void window_request(uint64_t tid, bool paused)
{
	pthread_mutex_lock(&capture.window.lock);
	if (!capture.window.locked_out && tid)
		change_thread((uint32_t)tid, paused);
	else if (!capture.window.locked_out)
		change_all(paused);
	pthread_mutex_unlock(&capture.window.lock);
}

void window_command(bool paused)
{
	if (!paused)
		atomic_store(&capture.window.start.pending, false);
	force(paused, paused);
}

void window_reach_start(void)
{
	if (atomic_exchange(&capture.window.start.pending, false))
		force(false, false);
}

void window_reach_stop(void)
{
	if (!atomic_exchange(&capture.window.stop.pending, false))
		return;
	if (atomic_exchange(&capture.window.start.pending, false))
		say("LIBTRACE_STOP came before LIBTRACE_START, so nothing is recorded");
	force(true, true);
}

struct window_view window_view_of(uint32_t tid)
{
	const struct thread_choice *choice;
	struct window_view view;

	pthread_mutex_lock(&capture.window.lock);
	choice = choice_of(tid);
	view = choice ? choice->view : capture.window.process;
	pthread_mutex_unlock(&capture.window.lock);
	return view;
}

static uint64_t due_ns(const struct boundary *boundary, const struct pending_boundary *state)
{
	return boundary->kind == BOUNDARY_TIME && atomic_load(&state->pending)
		       ? capture.window.origin_ns + boundary->value
		       : UINT64_MAX;
}

uint64_t window_check_time(uint64_t now_ns)
{
	uint64_t start_ns = due_ns(&capture.settings.start, &capture.window.start);
	uint64_t stop_ns = due_ns(&capture.settings.stop, &capture.window.stop);
	uint64_t next_ns = start_ns < stop_ns ? start_ns : stop_ns;

	if (next_ns > now_ns)
		return next_ns;
	if (start_ns < stop_ns)
		window_reach_start();
	else
		window_reach_stop();
	/* The other may be due as well. */
	return now_ns;
}

void window_init(void)
{
	const struct boundary *start = &capture.settings.start;
	struct window *window = &capture.window;
	bool waits = start->kind == BOUNDARY_NAME || (start->kind == BOUNDARY_TIME && start->value);

	window->origin_ns = monotonic_ns();
	window->start.pending = waits;
	window->stop.pending = capture.settings.stop.kind != BOUNDARY_NONE;
	if (waits || start->kind == BOUNDARY_PAUSED)
		force(true, waits);
}

static void report_unreached(const char *variable, const struct boundary *boundary,
			     const struct pending_boundary *state)
{
	static char text[ARG_TEXT_MAX_BYTES + 1];
	unsigned long long seen = atomic_load(&state->seen);
	struct buffer *notes = &capture.modules.notes;
	int size;

	if (!atomic_load(&state->pending) || seen >= boundary->value ||
	    (boundary->kind == BOUNDARY_TIME && boundary == &capture.settings.stop))
		return;
	if (boundary->kind == BOUNDARY_TIME) {
		snprintf(text, sizeof(text), "%s: the program ended before %s, so nothing was recorded",
			 variable, boundary->name);
	} else if (seen) {
		snprintf(text, sizeof(text), "%s: '%s' occurred only %llu of %llu times", variable,
			 boundary->name, seen, (unsigned long long)boundary->value);
	} else {
		size = snprintf(text, sizeof(text), "%s: no range named '%s' occurred", variable,
				boundary->name);
		seen_names_suggest(&capture.window.seen_names, boundary->name, text + size,
				   sizeof(text) - (size_t)size);
	}
	say("%s", text);
	notes->size = 0;
	if (!note_begin(notes, "warning") && !note_add(notes, arg_string("text", text)))
		trace_file_add_notes(&capture.file, notes);
}

void window_report_unreached(void)
{
	report_unreached("LIBTRACE_START", &capture.settings.start, &capture.window.start);
	report_unreached("LIBTRACE_STOP", &capture.settings.stop, &capture.window.stop);
}
