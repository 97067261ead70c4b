/* The wrappers of Python's methods. They hold the GIL, and leave the program's exception as it is. */
#include "abi/onnxruntime.h"
#include "preload/api/onnxruntime/extension.h"
#include "preload/api/onnxruntime/sessions.h"
#include "runtime/say.h"

#define PROFILE_SWITCH "enable_profiling"
#define PROFILE_PREFIX "profile_file_prefix"

/* Places among the arguments. */
enum {
	CREATE_OPTIONS = 1,
	CREATE_MODEL,
	CREATE_IS_PATH,
	CREATE_MODEL_MAY_CONFIGURE,
	CREATE_COUNT,
	ASYNC_CALLBACK = 3
};

enum {
	LAST_FINALIZER = -1000
};

struct exception {
	py_object *type;
	py_object *value;
	py_object *traceback;
};

static struct exception put_aside(void)
{
	struct exception exception;

	py.PyErr_Fetch(&exception.type, &exception.value, &exception.traceback);
	return exception;
}

/* Whatever our own calls have raised since is dropped. */
static void put_back(const struct exception *exception)
{
	py.PyErr_Restore(exception->type, exception->value, exception->traceback);
}

/* To the end of the block. */
#define KEEP_EXCEPTION() const struct exception kept __attribute__((cleanup(put_back), unused)) = put_aside()

/* NULL unless it is a string. */
static const char *text_of(py_object *object)
{
	const char *text = object ? py.PyUnicode_AsUTF8AndSize(object, NULL) : NULL;

	if (!text)
		py.PyErr_Clear();
	return text;
}

/* The C API's code for the exception that is set. */
static int status_of_failure(void)
{
	static const char names[][32] = {ORT_PYTHON_ERRORS};
	KEEP_EXCEPTION();
	py_object *name = kept.type ? py.PyObject_GetAttrString(kept.type, "__name__") : NULL;
	const char *text = text_of(name);
	int status = ORT_FAIL;

	for (size_t i = 0; text && i < COUNT_OF(names); i++)
		if (!strcmp(text, names[i]))
			status = (int)i + 1;
	py.Py_DecRef(name);
	return status;
}

static void end_profile(void *handle, const void *unused, char path[PATH_BYTES])
{
	py_object *result = method_forward(&(struct method_call){METHOD_END_PROFILE, 1, {handle}, NULL});

	if (path_format(path, "%s", text_of(result) ?: ""))
		path[0] = '\0';
	py.Py_DecRef(result);
}

static void rest(void)
{
	void *thread = py.PyEval_SaveThread();

	profile_sleep();
	py.PyEval_RestoreThread(thread);
}

static const struct language python;

static py_object *at_exit(py_object *self, py_object *unused)
{
	sessions_end_profiles(&python, NULL);
	return py.Py_BuildValue("");
}

/*
 * The C library's handlers run when the interpreter is gone. A worker of multiprocessing forgets its parent's
 * handlers and ends by _exit(), but runs that module's finalizers first.
 */
static void watch_exit(void)
{
	static struct py_method definition = {"libtrace_end_profiles", (function)at_exit, PY_METH_NOARGS,
					      NULL};
	static _Atomic uint32_t watched_generation;
	py_object *handler;
	py_object *module;

	if (LOADED_LATE || atomic_exchange(&watched_generation, fork_generation()) == fork_generation())
		return;
	KEEP_EXCEPTION();
	handler = py.PyCFunction_NewEx(&definition, NULL, NULL);
	module = handler ? py.PyImport_ImportModule("atexit") : NULL;
	if (module)
		py.Py_DecRef(py.PyObject_CallMethod(module, "register", "O", handler));
	py.Py_DecRef(module);
	py.PyErr_Clear();
	module = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "multiprocessing.util");
	if (module && handler)
		py.Py_DecRef(py.PyObject_CallMethod(module, "Finalize", "OO()Oi", py._Py_NoneStruct, handler,
						    py._Py_NoneStruct, LAST_FINALIZER));
	py.Py_DecRef(handler);
}

static const struct language python = {end_profile, rest, watch_exit};

#if LOADED_LATE
void methods_end_profiles(void)
{
	sessions_end_profiles(&python, NULL);
}
#endif

static bool try_set_profile(py_object *options, py_object *is_on, py_object *prefix)
{
	return prefix && !py.PyObject_SetAttrString(options, PROFILE_PREFIX, prefix) &&
	       !py.PyObject_SetAttrString(options, PROFILE_SWITCH, is_on);
}

/* Returns the program's own prefix, or NULL if the options are left as they are. */
static py_object *turn_profile_on(py_object *options, const char *prefix)
{
	py_object *is_on = py.PyObject_GetAttrString(options, PROFILE_SWITCH);
	py_object *own =
		is_on == py._Py_FalseStruct ? py.PyObject_GetAttrString(options, PROFILE_PREFIX) : NULL;
	py_object *ours = own ? py.Py_BuildValue("s", prefix) : NULL;

	if (!try_set_profile(options, py._Py_TrueStruct, ours)) {
		py.Py_DecRef(own);
		own = NULL;
	}
	py.Py_DecRef(ours);
	py.Py_DecRef(is_on);
	py.PyErr_Clear();
	return own;
}

static void start_profile(struct profile *profile)
{
	py_object *start =
		method_forward(&(struct method_call){METHOD_PROFILE_START, 1, {profile->handle}, NULL});

	profile_start(profile, start ? py.PyLong_AsUnsignedLongLong(start) : 0);
	py.Py_DecRef(start);
	py.PyErr_Clear();
}

/* The profile's `context` keeps the program's prefix. */
static py_object *create_with_profile(const struct method_call *call, struct profile *profile)
{
	py_object *options = call->arguments[CREATE_OPTIONS];
	struct borrowed_options borrowed;
	py_object *prefix = NULL;
	py_object *result;

	profile_borrow_options(&borrowed, options, &python, profile->session);
	if (borrowed.prefix[0] && call->arguments[CREATE_MODEL_MAY_CONFIGURE] == py._Py_FalseStruct)
		prefix = turn_profile_on(options, borrowed.prefix);
	profile->is_ours = prefix;
	profile->context = prefix;
	result = method_forward(call);
	KEEP_EXCEPTION();
	try_set_profile(options, py._Py_FalseStruct, prefix);
	profile_return_options(&borrowed, profile);
	if (result)
		start_profile(profile);
	else
		py.Py_DecRef(prefix);
	return result;
}

static size_t bytes_in(py_object *model)
{
	ssize_t bytes = model ? py.PyBytes_Size(model) : 0;

	py.PyErr_Clear();
	return bytes > 0 ? (size_t)bytes : 0;
}

static NOINLINE py_object *create(const struct method_call *call)
{
	py_object *model = call->arguments[CREATE_MODEL];
	const char *path = call->arguments[CREATE_IS_PATH] == py._Py_TrueStruct ? text_of(model) : NULL;
	struct visit visit = visit_enter(CATEGORY_ONNXRUNTIME, false);
	struct profile profile = {.handle = call->arguments[0],
				  .session = session_push_creation(NULL, path, path ? 0 : bytes_in(model))};
	py_object *result;

	profile.language = call->count == CREATE_COUNT && profile_is_wanted(path) ? &python : NULL;
	result = profile.language ? create_with_profile(call, &profile) : method_forward(call);
	if (result)
		session_add(profile.handle, profile.session, &profile);
	session_end_visit(visit, result ? 0 : status_of_failure());
	return result;
}

static py_object *initialize(const struct method_call *call, const struct session *session)
{
	struct visit visit = visit_enter(CATEGORY_ONNXRUNTIME, false);
	py_object *result;

	session_push("InitializeSession", NULL, session, NULL);
	result = method_forward(call);
	session_end_visit(visit, result ? 0 : status_of_failure());
	return result;
}

/* The run's tag, or NULL. */
static py_object *tag_of(const struct method_call *call)
{
	py_object *options = call->arguments[call->method == METHOD_RUN_VECTOR ? 1 : call->count - 1];
	py_object *tag =
		options && options != py._Py_NoneStruct ? py.PyObject_GetAttrString(options, "logid") : NULL;

	if (!tag && options != py._Py_NoneStruct)
		py.PyErr_Clear();
	return tag;
}

/* A profile begins with its session, and cannot begin again. */
static void say_if_older_than_capture(const struct session *session)
{
	if (capture_records(CATEGORY_ONNXRUNTIME) && capture_settings()->backend_events &&
	    (!session || session->generation != fork_generation()))
		say_once("a session of ONNX Runtime gives its nodes only to the capture in which it is made");
}

static NOINLINE py_object *run(const struct method_call *call, struct session *session)
{
	py_object *tag = tag_of(call);
	struct visit visit = visit_enter(CATEGORY_ONNXRUNTIME, false);
	py_object *result;

	if (LOADED_LATE)
		say_if_older_than_capture(session);
	session_push(call->method == METHOD_RUN_BINDING ? "RunWithBinding" : "Run", NULL, session,
		     tag ? text_of(tag) : NULL);
	py.Py_DecRef(tag);
	profile_enter_run(profile_of(session));
	result = method_forward(call);
	profile_leave_run(profile_of(session));
	session_end_visit(visit, result ? 0 : status_of_failure());
	return result;
}

/* `self` has the program's callback, the session's address and the run's id. The last argument is an error's
 * text. */
static py_object *on_async_end(py_object *self, py_object *arguments)
{
	const char *error = text_of(py.PyTuple_GetItem(arguments, py.PyTuple_Size(arguments) - 1));
	uintptr_t handle = py.PyLong_AsUnsignedLongLong(py.PyTuple_GetItem(self, 1));

	session_stop_async(session_find((void *)handle),
			   py.PyLong_AsUnsignedLongLong(py.PyTuple_GetItem(self, 2)),
			   error && *error ? ORT_FAIL : 0);
	return py.PyObject_Call(py.PyTuple_GetItem(self, 0), arguments, NULL);
}

static py_object *callback_for(const struct method_call *call, uint64_t id)
{
	static struct py_method definition = {"libtrace_end_run", (function)on_async_end, PY_METH_VARARGS,
					      NULL};
	py_object *self =
		py.Py_BuildValue("OKK", call->arguments[ASYNC_CALLBACK],
				 (unsigned long long)(uintptr_t)call->arguments[0], (unsigned long long)id);
	py_object *callback = self ? py.PyCFunction_NewEx(&definition, self, NULL) : NULL;

	py.Py_DecRef(self);
	return callback;
}

static NOINLINE py_object *run_async(const struct method_call *call, struct session *session)
{
	struct method_call changed = *call;
	py_object *result;
	py_object *tag;
	uint64_t id;

	if (call->count <= ASYNC_CALLBACK || !py.PyCallable_Check(call->arguments[ASYNC_CALLBACK]))
		return method_forward(call);
	tag = tag_of(call);
	id = session_start_async(NULL, session, text_of(tag));
	py.Py_DecRef(tag);
	changed.tuple = NULL;
	changed.arguments[ASYNC_CALLBACK] = callback_for(call, id);
	result = changed.arguments[ASYNC_CALLBACK] ? method_forward(&changed) : NULL;
	py.Py_DecRef(changed.arguments[ASYNC_CALLBACK]);
	if (result)
		return result;
	/* No callback comes for a run that is refused. */
	session_stop_async(session, id, status_of_failure());
	if (py.PyErr_Occurred() != *(py_object **)py.PyExc_TypeError)
		return NULL;
	/* Nothing has run, and that message would show our callback among the arguments. */
	py.PyErr_Clear();
	return method_forward(call);
}

/* What a session without a profile says. */
static py_object *hide_profile(const struct method_call *call, const struct profile *profile)
{
	py_object *options;

	if (call->method == METHOD_END_PROFILE)
		return py.Py_BuildValue("s", "");
	if (call->method == METHOD_PROFILE_START)
		return py.Py_BuildValue("i", 0);
	options = method_forward(call);
	if (options && !try_set_profile(options, py._Py_FalseStruct, (py_object *)profile->context))
		py.PyErr_Clear();
	return options;
}

static NOINLINE py_object *ask_of_profile(const struct method_call *call, struct profile *profile)
{
	py_object *result;

	if (profile && profile->is_ours && call->count == 1)
		return hide_profile(call, profile);
	result = method_forward(call);
	if (profile && result && call->method == METHOD_END_PROFILE)
		profile_was_written(profile, text_of(result) ?: "");
	return result;
}

py_object *method_wrap(struct method_call *call)
{
	struct session *session = session_find(call->arguments[0]);

	switch (call->method) {
	case METHOD_CREATE:
		/* pybind11 ignores a second one. */
		return session ? method_forward(call) : create(call);
	case METHOD_INITIALIZE:
		return initialize(call, session);
	case METHOD_RUN_ASYNC:
		return run_async(call, session);
	case METHOD_END_PROFILE:
	case METHOD_PROFILE_START:
	case METHOD_OPTIONS:
		return ask_of_profile(call, profile_of(session));
	default:
		return run(call, session);
	}
}

/* A call of a method takes a reference, and would free the object again as it gave that back. */
static void release_with_profile(py_object *object, struct session *session)
{
	KEEP_EXCEPTION();

	py.Py_DecRef((py_object *)session->profile.context);
	if (extension_can_revive(object)) {
		py.Py_IncRef(object);
		session_release(session);
		py.PyErr_Clear();
		/* This comes back to method_deallocate(), which finds no session. */
		py.Py_DecRef(object);
	} else {
		session->profile.language = NULL;
		session_release(session);
		extension_deallocate(object);
	}
}

void method_deallocate(py_object *object)
{
	struct session *session = session_find(object);
	struct visit visit;

	if (!session)
		return extension_deallocate(object);
	visit = visit_enter(CATEGORY_ONNXRUNTIME, false);
	session_push("ReleaseSession", NULL, session, NULL);
	if (profile_of(session)) {
		release_with_profile(object, session);
	} else {
		session_release(session);
		extension_deallocate(object);
	}
	visit_end(visit, NULL, 0);
}
