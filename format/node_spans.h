/* The names of the spans in the category `onnxruntime` that are no nodes. Each has the argument `session`. */
#pragma once

/* The session's runs should have nodes. */
#define ORT_PROFILE_BEGUN "profile"
/* Its model has none. */
#define ORT_PROFILE_EMPTY "profile is empty"
/* The runtime kept none from this time on. */
#define ORT_PROFILE_FULL "profile is full"
