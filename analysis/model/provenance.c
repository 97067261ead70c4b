#include "analysis/model/provenance.h"

#include "analysis/model/events.h"
#include "analysis/util/memory.h"
#include "format/frame.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const fact_keys[MACHINE_FACTS] = {"host", "cpu", "cores", "kernel"};

/* AArch64 gives a part number, and no name. */
static char *cpu_model(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char model[256] = "";
	char line[256];

	while (file && !model[0] && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %255[^\n]", model) != 1)
			sscanf(line, "CPU part : %255[^\n]", model);
	if (file)
		fclose(file);
	return text_copy(model);
}

void provenance_note(struct buffer *notes, struct batch_place place)
{
	struct utsname system = {0};
	SCOPED char *cpu = cpu_model();
	cpu_set_t cpus;
	int cores = sched_getaffinity(0, sizeof(cpus), &cpus) ? 0 : CPU_COUNT(&cpus);

	uname(&system);
	if (note_add(notes, arg_signed("launcher", getpid())) ||
	    note_add(notes, arg_string(fact_keys[MACHINE_CPU], cpu)) ||
	    note_add(notes, arg_signed(fact_keys[MACHINE_CORES], cores)) ||
	    note_add(notes, arg_string(fact_keys[MACHINE_KERNEL], system.release)) ||
	    note_add(notes, arg_unsigned("batch", place.batch)) ||
	    note_add(notes, arg_unsigned("number", place.number)) ||
	    note_add(notes, arg_unsigned("runs", place.runs)))
		on_out_of_memory();
}

static int take_note(const struct libtrace_event *note, void *context)
{
	struct provenance *provenance = context;
	struct libtrace_args arg;

	if (strcmp(note->label->name, "run") != 0)
		return 0;
	for (size_t i = 0; i < MACHINE_FACTS; i++)
		if (!provenance->machine[i] && libtrace_args_find(&arg, note, fact_keys[i]))
			provenance->machine[i] = arg.type == LIBTRACE_ARG_STRING
							 ? text_copy(arg.text)
							 : text_format("%lld", (long long)arg.value.i);
	provenance->place = (struct batch_place){integer_arg(note, "batch"), integer_arg(note, "number"),
						 integer_arg(note, "runs")};
	return 0;
}

void provenance_read(struct provenance *provenance, struct libtrace_reader *reader, size_t process)
{
	const char *host = libtrace_process_at(reader, process)->host;

	if (!provenance->machine[MACHINE_HOST] && *host)
		provenance->machine[MACHINE_HOST] = text_copy(host);
	if (!provenance->machine[MACHINE_CPU])
		libtrace_read_notes(reader, process, take_note, provenance);
}

char *provenance_difference(const struct provenance *a, const struct provenance *b, enum machine_fact fact)
{
	if (!a->machine[fact] || !b->machine[fact] || !strcmp(a->machine[fact], b->machine[fact]))
		return NULL;
	return text_format("%s '%s' and '%s'", fact_keys[fact], a->machine[fact], b->machine[fact]);
}

void provenance_free(struct provenance *provenance)
{
	for (size_t i = 0; i < MACHINE_FACTS; i++)
		free(provenance->machine[i]);
}
