/* Ways to make ranges. Each makes `pairs` of them, a multiple of DEPTH. */
#pragma once

enum {
	NAMES = 64,
	NAME_BYTES = 24,
	DEPTH = 4
};

extern char names[NAMES][NAME_BYTES];

void make_names(void);

void unique_names(unsigned long pairs);
void pytorch_names(unsigned long pairs);
void random_names(unsigned long pairs);
void random_names_with_gaps(unsigned long pairs);
void through_dlsym(unsigned long pairs);
void through_nvtx(unsigned long pairs);
void onnxifi_calls(unsigned long pairs);
void plain_regions(unsigned long pairs);
void annotated_regions(unsigned long pairs);

/* These make no range: each finds `count` names that no tracer wants. */
void look_up_on_handle(unsigned long count);
void look_up_globally(unsigned long count);
