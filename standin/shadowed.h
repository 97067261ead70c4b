/* LD_LIBRARY_PATH outranks RUNPATH, so a stand-in may load in place of a real library that a program brought
 * along. It then passes every call on to that library. */
#pragma once

#pragma GCC visibility push(hidden)

/* Opens the first real library with one of these names on any loaded object's search path. */
void shadowed_open(const char *const *names);
/* NULL if there is no such library or it lacks the function. */
void *shadowed_function(const char *name);

#pragma GCC visibility pop

/* For tables of calls. NOLINTNEXTLINE(bugprone-macro-parentheses): a list of parameters brings its own. */
#define SHADOWED_POINTER(result, name, parameters, ...) static result(*real_##name) parameters;
#define SHADOWED_BIND(result, name, ...) real_##name = (__typeof__(real_##name))shadowed_function(#name);
