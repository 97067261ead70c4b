// Uses ONNX Runtime in the way that its argument names, and prints all that it can see of it.
#ifdef BY_HANDLE
#define ORT_API_MANUAL_INIT
#endif
#include <onnxruntime_cxx_api.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <future>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static const int RUNS = 20;
static const char *const INPUT = "x";
static const char *const OUTPUT = "y";

static Ort::Env &environment()
{
	static Ort::Env env;

	return env;
}

static Ort::SessionOptions with_threads(int count, const char *profile = nullptr)
{
	Ort::SessionOptions options;

	options.SetIntraOpNumThreads(count);
	if (profile)
		options.EnableProfiling(profile);
	return options;
}

static Ort::Value input()
{
	const int64_t shape[] = {2, 64};
	auto value = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape, 2);

	for (int i = 0; i < 128; i++)
		value.GetTensorMutableData<float>()[i] = i / 99.f;
	return value;
}

static void show(const Ort::Value &output)
{
	printf("%a %a\n", output.GetTensorData<float>()[1], output.GetTensorData<float>()[127]);
}

static Ort::Value run(Ort::Session &session, const Ort::RunOptions &options = Ort::RunOptions{nullptr},
		      const char *output = OUTPUT)
{
	Ort::Value value = input();

	return std::move(session.Run(options, &INPUT, &value, 1, &output, 1)[0]);
}

static void serve(Ort::Session &session, int runs = RUNS)
{
	while (--runs)
		run(session);
	show(run(session));
}

template <typename Call> static void fail(Call call)
{
	try {
		call();
		exit(1);
	} catch (const Ort::Exception &error) {
		printf("%d %s\n", error.GetOrtErrorCode(), error.what());
	}
}

static void run_async(Ort::Session &session, const Ort::RunOptions &options)
{
	Ort::Value value = input();
	Ort::Value output{nullptr};
	std::promise<void> done;

	session.RunAsync(
		options, &INPUT, &value, 1, &OUTPUT, &output, 1,
		[](void *data, OrtValue **, size_t, OrtStatusPtr) {
			static_cast<std::promise<void> *>(data)->set_value();
		},
		&done);
	done.get_future().wait();
	show(output);
}

static void calls()
{
	Ort::SessionOptions options = with_threads(2);
	Ort::Session session(environment(), "layers.onnx", options);
	Ort::IoBinding binding(session);
	Ort::Value value = input();
	Ort::RunOptions tagged;
	std::vector<char> bytes(1 << 20);

	tagged.SetRunTag("request 7");
	show(run(session, tagged));
	serve(session, 1);
	binding.BindInput(INPUT, value);
	binding.BindOutput(OUTPUT, Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
	session.Run(Ort::RunOptions(), binding);
	show(binding.GetOutputValues()[0]);
	fail([&] { run(session, Ort::RunOptions(), "absent"); });
	run_async(session, tagged);
	printf("'%s' %d\n", session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get(),
	       session.GetProfilingStartTimeNs() > 0);
	serve(session, 1);
	fail([&] { Ort::Session(environment(), "absent.onnx", options); });
	bytes.resize(fread(bytes.data(), 1, bytes.size(), fopen("layers.onnx", "r")));
	Ort::Session second(environment(), bytes.data(), bytes.size(), Ort::SessionOptions{nullptr});
	serve(second, 1);
}

static void own_profile()
{
	Ort::Session ended(environment(), "layers.onnx", with_threads(1, "ended"));
	Ort::Session released(environment(), "layers.onnx", with_threads(1, "released").Clone());

	serve(ended);
	printf("%.5s %d\n", ended.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get(),
	       ended.GetProfilingStartTimeNs() > 0);
	serve(released);
}

static void threads(Ort::Session &session)
{
	std::thread workers[4];

	for (auto &worker : workers)
		worker = std::thread([&] {
			for (int i = 0; i < RUNS; i++)
				run(session);
		});
	for (auto &worker : workers)
		worker.join();
}

static void forks(Ort::Session &session)
{
	serve(session, 3);
	for (int runs : {5, 7}) {
		int status;

		fflush(stdout);
		if (!fork()) {
			serve(session, runs);
			fflush(stdout);
			(runs == 5 ? exit : _exit)(0);
		}
		wait(&status);
		printf("%d\n", status);
	}
	serve(session, 1);
}

struct Twice : Ort::CustomOpBase<Twice, Twice> {
	void *CreateKernel(const OrtApi &, const OrtKernelInfo *) const
	{
		return new Twice;
	}
	const char *GetName() const
	{
		return "Twice";
	}
	size_t GetInputTypeCount() const
	{
		return 1;
	}
	size_t GetOutputTypeCount() const
	{
		return 1;
	}
	ONNXTensorElementDataType GetInputType(size_t) const
	{
		return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
	}
	ONNXTensorElementDataType GetOutputType(size_t) const
	{
		return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
	}
	void Compute(OrtKernelContext *raw)
	{
		Ort::KernelContext context(raw);
		float *out = context.GetOutput(0, {2, 64}).GetTensorMutableData<float>();

		for (int i = 0; i < 128; i++)
			out[i] = 2 * context.GetInput(0).GetTensorData<float>()[i];
	}
};

static void custom_operator()
{
	Twice twice;
	Ort::CustomOpDomain domain("custom");
	Ort::SessionOptions options = with_threads(1);

	domain.Add(&twice);
	options.Add(domain);
	Ort::Session session(environment(), "custom.onnx", options);
	serve(session);
}

// The runtime has one environment, which goes with the last reference. This one is told of all that happens.
static void outlive_environment()
{
	Ort::Session idle{nullptr};
	std::string heard;
	auto hear = [](void *all, OrtLoggingLevel, const char *, const char *, const char *,
		       const char *text) { static_cast<std::string *>(all)->append(text); };
	Ort::Env talkative(ORT_LOGGING_LEVEL_INFO, "talkative", hear, &heard);
	auto &session = *new Ort::Session(talkative, "layers.onnx", with_threads(1));

	idle = Ort::Session(talkative, "layers.onnx", with_threads(1));
	serve(session, 1);
	Ort::Env{};
	serve(session, RUNS - 1);
}

int main(int, char **arguments)
{
	const std::string way = arguments[1];

#ifdef BY_HANDLE
	auto base = (decltype(&OrtGetApiBase))dlsym(dlopen("libonnxruntime.so", RTLD_NOW), "OrtGetApiBase");

	// The oldest version's table is the same, and programs rely on that.
	Ort::InitApi(base()->GetApi(1));
#endif
	if (way == "calls") {
		calls();
	} else if (way == "own_profile") {
		own_profile();
	} else if (way == "custom_operator") {
		custom_operator();
	} else if (way == "outlive_environment") {
		outlive_environment();
	} else {
		auto &session = *new Ort::Session(environment(), "layers.onnx", with_threads(1));

		way == "threads" ? threads(session) : way == "forks" ? forks(session) : serve(session);
	}
	if (way == "killed")
		raise(SIGKILL);
}
