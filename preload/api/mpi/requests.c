/*
 * Requests, and the calls that start, complete and free them. A wait overwrites the handles that complete,
 * and another thread may get the same handle at once. So it copies what we know of them before the call.
 */
#include "preload/api/mpi/call.h"

#include "runtime/say.h"

enum {
	REQUEST_BITS = 16,
	/* A loop over MPI_Waitany would otherwise record each request at every call. */
	AWAITED_OF_MANY = 8
};

struct kept_request {
	struct table_head head;
	struct mpi_request request;
};

struct taken_request {
	struct kept_request *kept; /* NULL if the wait has nothing to record for it */
	uint64_t serial;
	mpi_word handle;
	struct mpi_request request;
};

/* Room for a call's requests, in the thread's own buffer. */
struct workspace {
	struct taken_request *taken;
	struct libtrace_link_end *ends;
	void *statuses;
};

static _Atomic(void *) requests;
static _Atomic uint64_t requests_made;
/* Another thread may cancel a request after a wait has taken its copy. */
static atomic_bool has_cancelled;
static THREAD_LOCAL struct buffer scratch;

#define REQUESTS TABLE(requests, struct kept_request, REQUEST_BITS)

static void say_untracked(void)
{
	KEEP_ERRNO();

	say_once("there is no room to follow all MPI requests; some messages will not be matched");
}

static void free_scratch(void *unused)
{
	buffer_free(&scratch);
}

static NOINLINE bool try_grow(size_t bytes)
{
	static _Atomic uint32_t exit_key;
	KEEP_ERRNO();

	if (!scratch.bytes)
		call_at_thread_end(&exit_key, free_scratch, &scratch);
	if (!buffer_reserve(&scratch, bytes))
		return true;
	say_untracked();
	return false;
}

static ALWAYS_INLINE struct workspace workspace_for(size_t count)
{
	struct taken_request *taken = (struct taken_request *)scratch.bytes;
	struct libtrace_link_end *ends = (struct libtrace_link_end *)(taken + count);

	return (struct workspace){taken, ends, ends + count};
}

static ALWAYS_INLINE bool has_workspace(size_t count)
{
	size_t bytes = count * (sizeof(struct taken_request) + sizeof(struct libtrace_link_end) +
				MPI_STATUS_MAX_BYTES);

	return LIKELY(bytes <= scratch.capacity) || try_grow(bytes);
}

/* Sends that finish at once may share a handle. It then stays live and inactive, since a wait does not show
 * which it means. */
void mpi_request_add(const struct mpi_call *call, const struct libtrace_link_end *end, uint32_t awaits,
		     bool is_persistent)
{
	mpi_word handle = mpi_handle_at(call->request, 0);
	struct kept_request *kept = table_place_of(REQUESTS, handle);
	/* Pairs with take(), on the thread that last had this handle. */
	bool is_live = kept && atomic_load_explicit(&kept->head.serial, memory_order_acquire);
	/* With threads, a handle that seems live may just have been freed and given out again. */
	bool shared = is_live && awaits == LIBTRACE_LINK_AWAITS_TAKER && !is_persistent &&
		      !atomic_load_explicit(&mpi_is_threaded, memory_order_relaxed);

	if (UNLIKELY(!kept) && !(kept = table_claim_new(REQUESTS, handle, 1)))
		return say_untracked();
	atomic_store_explicit(&kept->head.serial, mpi_count_add(&requests_made, 1), memory_order_relaxed);
	kept->request = (struct mpi_request){*end, call->scope->peers, is_persistent,
					     !is_persistent && !shared, false};
	kept->request.end.roles = awaits;
}

static bool is_receive(const struct mpi_request *request)
{
	return request->end.type == LIBTRACE_LINK_MESSAGE && request->end.roles == LIBTRACE_LINK_AWAITS_CAUSE;
}

/* With the envelope of the first of these ends, if there is one. */
static void push_requests(const struct mpi_call *call, size_t count, const struct libtrace_link_end *ends,
			  size_t found, size_t recorded)
{
	if (!found)
		MPI_PUSH(call, NULL, 0, MPI_ARGS(arg_unsigned("requests", count)));
	else if (ends->type == LIBTRACE_LINK_MESSAGE)
		MPI_PUSH(call, ends, recorded, MPI_ARGS(arg_unsigned("requests", count), MPI_ENVELOPE(ends)));
	else
		mpi_push_slowly(call, ends, recorded,
				MPI_ARGS(arg_unsigned("requests", count), arg_unsigned("comm", ends->scope)));
}

void mpi_begin_start(struct mpi_call *call, mpi_word count, mpi_word handles)
{
	struct libtrace_link_end *ends;
	size_t found = 0;

	if ((int)count <= 0 || !handles || !has_workspace((uint32_t)count))
		return mpi_begin_plain(call);
	ends = workspace_for((uint32_t)count).ends;
	for (size_t i = 0; i < (uint32_t)count; i++) {
		struct kept_request *kept = table_find(REQUESTS, mpi_handle_at(handles, i));
		struct libtrace_link_end *end = &ends[found];

		if (!kept || !kept->request.is_persistent)
			continue;
		*end = kept->request.end;
		end->roles = is_receive(&kept->request) ? LIBTRACE_LINK_READY : LIBTRACE_LINK_CAUSE;
		mpi_message_post(end);
		kept->request.end.number = end->number;
		kept->request.end.order = end->order;
		kept->request.is_active = true;
		kept->request.may_be_cancelled = false;
		found++;
	}
	call->end = mpi_end_plain;
	push_requests(call, (uint32_t)count, ends, found, found);
}

static void release(const struct taken_request *taken)
{
	_Atomic uint64_t *serial = &taken->kept->head.serial;

	if (taken->request.is_persistent)
		taken->kept->request.is_active = false;
	else if (atomic_load_explicit(&mpi_is_threaded, memory_order_relaxed))
		atomic_compare_exchange_strong(serial, &(uint64_t){taken->serial}, 0);
	else
		atomic_store_explicit(serial, 0, memory_order_relaxed);
}

/* False if its completion is no effect, as a send's is not. */
static bool try_complete(const struct taken_request *taken, const void *status, struct libtrace_link_end *end)
{
	int cancelled = 0;

	release(taken);
	if (taken->request.end.roles != LIBTRACE_LINK_AWAITS_CAUSE)
		return false;
	*end = taken->request.end;
	end->roles = LIBTRACE_LINK_EFFECT;
	if (!is_receive(&taken->request))
		return true;
	/* Its posting stays open, which tells a reader that it may have taken any message. */
	if (!status && (mpi_is_wildcard(end) || taken->request.may_be_cancelled))
		return false;
	if (UNLIKELY(atomic_load_explicit(&has_cancelled, memory_order_relaxed)) && status &&
	    !mpi.Test_cancelled(status, &cancelled) && cancelled)
		end->peer = LIBTRACE_ANY;
	else
		mpi_message_complete(end, taken->request.peers, status);
	return true;
}

/* After an error the library may have left its results unset. */
static size_t count_completed(const struct mpi_call *call)
{
	const struct mpi_completion *completion = &call->completion;

	if (completion->kind == MPI_COMPLETES_ALL)
		return call->request_count;
	if (!completion->indices)
		return 0;
	if (completion->kind == MPI_COMPLETES_ONE)
		return 1;
	return completion->done && *(const unsigned *)completion->done <= call->request_count
		       ? *(const unsigned *)completion->done
		       : 0;
}

/* `is_named` if the push has the envelope of the one that completes. */
static void pop_completed(const struct libtrace_link_end *ends, size_t count, bool is_named, int result)
{
	size_t receives = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_message = ends[i].type == LIBTRACE_LINK_MESSAGE && ends[i].peer != LIBTRACE_ANY &&
				  ends[i].bytes != LIBTRACE_UNKNOWN_BYTES;

		receives += is_message;
		bytes += is_message ? ends[i].bytes : 0;
	}
	if (UNLIKELY(result))
		mpi_pop_slowly(ends, count, MPI_ARGS(arg_signed("error", result)));
	else if (!receives)
		MPI_POP(ends, count, NULL, 0);
	else if (count == 1 && !is_named)
		MPI_POP(ends, 1, MPI_ARGS(MPI_ENVELOPE(ends), arg_unsigned("bytes", bytes)));
	else
		MPI_POP(ends, count, MPI_ARGS(arg_unsigned("bytes", bytes)));
}

/* After an error. A persistent request keeps its handle in some libraries. */
static bool has_completed(const struct mpi_call *call, size_t index, const void *status, int result)
{
	const struct taken_request *taken = &workspace_for(call->request_count).taken[index];
	bool has_one_status = call->completion.kind == MPI_COMPLETES_ONE || call->request_count == 1;

	if (mpi_handle_at(call->requests, index) != taken->handle)
		return true;
	if (!taken->request.is_persistent || mpi_is_bad_argument(result))
		return false;
	if (has_one_status && mpi_is_truncation(result))
		return true;
	return status && (!mpi_status_error(status) || mpi_is_truncation(mpi_status_error(status)));
}

static void end_wait(struct mpi_call *call, int result)
{
	const struct mpi_completion *completion = &call->completion;
	struct workspace space = workspace_for(call->request_count);
	size_t found = 0;

	if (!result && !completion->blocks && !*(const int *)completion->flag)
		return mpi_end_failed_poll();
	for (size_t i = 0, count = count_completed(call); i < count; i++) {
		size_t index = completion->kind == MPI_COMPLETES_ALL
				       ? i
				       : ((const unsigned *)completion->indices)[i];
		const void *status =
			call->status ? (const char *)call->status + i * mpi.family.status_bytes : NULL;

		if (index < call->request_count && space.taken[index].kept &&
		    (!result || has_completed(call, index, status, result)))
			found += try_complete(&space.taken[index], status, &space.ends[found]);
	}
	/* After an error, a status may lack its size. */
	for (size_t i = 0; UNLIKELY(result) && i < found; i++)
		space.ends[i].bytes = LIBTRACE_UNKNOWN_BYTES;
	pop_completed(space.ends, found,
		      found && call->request_count == 1 && !mpi_is_wildcard(&space.taken->request.end),
		      result);
}

/* NULL unless it is known and active. */
static const struct mpi_request *take(struct taken_request *taken, mpi_word handle)
{
	struct kept_request *kept = table_find(REQUESTS, handle);

	taken->kept = NULL;
	if (!kept || !kept->request.is_active)
		return NULL;
	*taken = (struct taken_request){kept, atomic_load_explicit(&kept->head.serial, memory_order_relaxed),
					handle, kept->request};
	/* Pairs with mpi_request_add(): the copy is made. */
	atomic_store_explicit(&kept->head.serial, taken->serial, memory_order_release);
	return &taken->request;
}

void mpi_begin_wait(struct mpi_call *call, mpi_word count, mpi_word handles, mpi_word *statuses)
{
	const struct mpi_completion *completion = &call->completion;
	size_t most = !completion->blocks                     ? 0
		      : completion->kind == MPI_COMPLETES_ALL ? SIZE_MAX
							      : AWAITED_OF_MANY;
	bool has_receive = false;
	bool may_lend = true;
	struct workspace space;
	size_t found = 0;

	if ((int)count <= 0 || !handles || !has_workspace((uint32_t)count) ||
	    (!completion->blocks && !completion->flag))
		return mpi_begin_poll(call, completion->flag);
	space = workspace_for(call->request_count = (uint32_t)count);
	for (size_t i = 0; i < call->request_count; i++) {
		const struct mpi_request *request = take(&space.taken[i], mpi_handle_at(handles, i));

		if (!request)
			continue;
		has_receive |= is_receive(request);
		may_lend &= !(request->is_persistent && completion->loses_errors);
		if (!found || found < most)
			space.ends[found++] = request->end;
	}
	if (has_receive && may_lend && *statuses == mpi.family.no_status)
		*statuses = (mpi_word)space.statuses;
	call->status = has_receive && *statuses != mpi.family.no_status ? (const void *)*statuses : NULL;
	call->requests = handles;
	call->end = end_wait;
	push_requests(call, call->request_count, space.ends, found, most ? found : 0);
}

void mpi_begin_cancel(struct mpi_call *call, mpi_word request)
{
	struct kept_request *kept = request ? table_find(REQUESTS, mpi_handle_at(request, 0)) : NULL;

	if (kept)
		kept->request.may_be_cancelled = true;
	atomic_store(&has_cancelled, true);
	mpi_begin_plain(call);
}

/* A receive that is freed while it is active still takes a message, which must keep its number. */
void mpi_begin_request_free(struct mpi_call *call, mpi_word request)
{
	struct kept_request *kept = request ? table_find(REQUESTS, mpi_handle_at(request, 0)) : NULL;
	bool is_open = kept && kept->request.is_active && is_receive(&kept->request) &&
		       (kept->request.may_be_cancelled || !mpi_is_wildcard(&kept->request.end));
	struct libtrace_link_end *end = call->ends;

	if (is_open) {
		*end = kept->request.end;
		if (!kept->request.may_be_cancelled)
			mpi_message_complete(end, kept->request.peers, NULL);
		*end = (struct libtrace_link_end){.scope = end->scope,
						  .peer = LIBTRACE_ANY,
						  .order = end->order,
						  .type = end->type,
						  .roles = LIBTRACE_LINK_EFFECT};
	}
	if (kept)
		atomic_store(&kept->head.serial, 0);
	call->end = mpi_end_plain;
	mpi_push_slowly(call, end, is_open, NULL, 0);
}
