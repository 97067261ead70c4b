// A C++ user of libtorch, as a library with a main function: a program is linked to it, or opens it.
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>

#include <cstdio>
#include <thread>

static void multiply()
{
	RECORD_USER_SCOPE("request");
	std::printf("%g\n", *at::mm(at::ones({1, 3}), at::ones({3, 1})).const_data_ptr<float>());
}

int main()
{
	multiply();
	std::thread(multiply).join();
	return 0;
}
