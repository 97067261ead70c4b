/*
 * The words of process_page.control, through which anyone who may write a ring file steers its process.
 *
 * A caller takes a ticket by adding one to CONTROL_TICKET, stores it in the word of its command, and wakes
 * the collector. Of a pause and a resume, the later ticket wins.
 */
#pragma once

enum control_word {
	CONTROL_TICKET,
	CONTROL_PAUSE,
	CONTROL_RESUME,
	CONTROL_SNAPSHOT,
	CONTROL_ANSWERED, /* the collector's: the latest ticket that it has carried out; a futex */
};
