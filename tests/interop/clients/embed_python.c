/* embed_python LIBPYTHON: loads Python late, starts it twice, and runs no file. */
#include <dlfcn.h>
#include <stddef.h>

#define PY(result, name) ((result(*)())dlsym(python, #name))

int main(int count, char **arguments)
{
	void *python = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	int failed = !python;

	for (int life = 0; life < 2 && !failed; life++) {
		void *first;

		PY(void, Py_InitializeEx)(0);
		failed |= PY(int, PyRun_SimpleString)("def work(): print('main')\nwork()");
		first = PY(void *, PyThreadState_Get)();
		PY(void *, Py_NewInterpreter)();
		failed |= PY(int, PyRun_SimpleString)("def work(): print('sub')\nwork()");
		PY(void, Py_EndInterpreter)(PY(void *, PyThreadState_Get)());
		PY(void *, PyThreadState_Swap)(first);
		failed |= PY(int, PyRun_SimpleString)("work()");
		failed |= PY(int, Py_FinalizeEx)();
	}
	return failed;
}
