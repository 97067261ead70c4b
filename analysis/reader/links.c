/* The public view of what was matched: one link for each pair whose sides both pass the filters. */
#include "analysis/reader/matches.h"
#include "common/basics.h"

struct listener {
	libtrace_link_handler handler;
	void *context;
};

static int hand_over(const struct listener *listener, struct libtrace_link link,
		     const struct match_side *from, const struct match_side *to)
{
	link.from = &from->at;
	link.to = &to->at;
	return from->is_kept && to->is_kept ? listener->handler(&link, listener->context) : 0;
}

static int take_thread_link(const struct thread_match *match, void *listener)
{
	struct libtrace_link link = {.type = match->type, .scope = match->scope, .number = match->number};

	return hand_over(listener, link, &match->cause, &match->effect);
}

static int take_message(const struct message_match *message, void *listener)
{
	struct libtrace_link link = {.type = message->is_probe ? LIBTRACE_LINK_PROBE : LIBTRACE_LINK_MESSAGE,
				     .tag = message->tag,
				     .scope = message->scope,
				     .number = message->number,
				     .bytes = message->bytes};

	return message->fate == MESSAGE_MATCHED
		       ? hand_over(listener, link, &message->sent, &message->completed)
		       : 0;
}

static int take_collective(const struct collective_match *collective, void *listener)
{
	struct libtrace_link link = {.type = LIBTRACE_LINK_COLLECTIVE,
				     .tag = (int32_t)collective->shape,
				     .scope = collective->scope,
				     .number = collective->number};
	int result = 0;

	for (size_t i = 0; i < collective->member_count && !result; i++) {
		const struct collective_member *member = &collective->members[i];
		const struct collective_member *cause = collective_cause(collective, member);

		result = cause ? hand_over(listener, link, &cause->entered, &member->left) : 0;
	}
	return result;
}

int libtrace_read_links(struct libtrace_reader *reader, libtrace_link_handler handler, void *context)
{
	struct match_handlers handlers = {take_thread_link, take_message, take_collective,
					  &(struct listener){handler, context}};

	return reader_read_matches(reader, &handlers, NULL);
}

const char *libtrace_link_type_name(uint32_t type)
{
	static const char *const names[] = {"unknown", "message", "probe",   "collective", "lock", "signal",
					    "join",    "fork",    "barrier", "task",       "flow"};

	return names[type < COUNT_OF(names) ? type : 0];
}
