/* What an inference says of its graph. Handles get reused, so each graph that is loaded gets a number. */
#pragma once

#include "preload/api/onnxifi/tensors.h"
#include "preload/hook/library.h"

/* Returns the graph's number, from 1. */
uint64_t graph_loaded(const struct library *library, onnxifi_handle graph);
void graph_releasing(const struct library *library, onnxifi_handle graph);
/* 0 if the graph is unknown. */
uint64_t graph_number(const struct library *library, onnxifi_handle graph);

void graph_set_inputs(const struct library *library, onnxifi_handle graph, const char *inputs);
const char *graph_inputs(struct tensor_text *out, const struct library *library, onnxifi_handle graph);
