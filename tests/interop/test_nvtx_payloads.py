"""NVTX's payload extension, through NVIDIA's headers."""

import pytest
from compiling import build
from foreign import CLIENTS, compile_c, conda_environment
from harness import SANITIZE, events, losses, report, run, trace


@pytest.fixture(scope="module")
def headers():
    return f"-I{next(conda_environment('nvtx').glob('targets/*/include'))}"


@pytest.fixture(scope="module")
def client(tmp_path_factory, headers):
    return compile_c(CLIENTS / "nvtx_payloads.c", tmp_path_factory.mktemp("nvtx") / "client", headers, "-ldl")


def output(*command, **settings):
    result = run(command, True, **settings)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_its_calls_pair_with_the_core_calls_either_way(client):
    levels = "1 1 0 1 2 2 1 0 -1 0"
    assert output(client, "pairs", categories="roctx", out="off") == output(client, "pairs") == levels
    assert [(event["name"], event["async"] or event["depth"], event["args"]) for event in events()] == [
        ("core", 0, {"Rank": -3}),
        ("extension", 1, {}),
        ("reduce", 2, {"Message size [bytes]": 4096, "Operation": "Max"}),
        ("core", True, {"Rank": -3}),
        ("extension", True, {}),
        ("default", 0, {"truncated": True}),
    ]
    assert losses(report()) == {"unmatched": 1}


def test_schemas_give_names_and_arguments(client):
    trace([client, "values"])
    numbers = {"a": -1, "b": 2.5, "c": 65535, "half": -2.5, "brain": 1.5, "d": 0.5, "e": "0x10"}
    assert {event["name"]: event["args"] for event in events()} == {
        "numbers": {**numbers, "category": "io", "color": "0xff00ff00"},
        "named by a field": {"fixed": "abc", "handle": "kept", "wide": "é😀", "wider": "€"},
        "dynamic": {"count": 2, "items[0]": 5, "items[1]": -6, "text": "hi", "last": 9},
        "packed": {"payload[0]": 1, "payload[1]": 2},
        "nested": {"first": 1, "points[0].x": 2, "points[0].y": 3, "points[1].x": 4, "points[1].y": 5},
        "long": {**{f"many[{i}]": 0 for i in range(16)}, "next": 1, "truncated": True},
        "several": {"payload": 2.5, "x": 2, "y": 3},
    }


def test_what_is_malformed_is_left_out_and_flagged(client):
    assert trace([client, "malformed"]).stdout == "0"
    assert [event["args"] for event in events()] == [{"truncated": True}] * 16 + [{"a": 1, "truncated": True}]


def test_the_rest_of_the_extensions_answer_as_with_no_tool(client):
    trace([client, "others"])
    assert [event["name"] for event in events()] == ["alone"]


@pytest.mark.deselect_if(SANITIZE, reason="a sanitizer's dlopen takes locks, and its frames need a larger stack")
def test_first_calls_that_a_constructor_waits_for_and_later_ones_on_a_small_stack(headers):
    source = """
        #include <libtrace/libtrace.h>
        #include <nvtx3/nvToolsExtPayload.h>
        #include <pthread.h>
        static void *work(void *unused) {
            int number = 7;
            nvtxPayloadData_t payload = {NVTX_PAYLOAD_ENTRY_TYPE_INT, sizeof(number), &number};
            nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof(event), .reserved0 = 1,
                .messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = L"wide",
                .payloadType = NVTX_PAYLOAD_TYPE_EXT, .payload.ullValue = (uintptr_t)&payload};
            nvtxRangePushEx(&event);
            nvtxRangePopPayload(0, 0, 0);
            libtrace_begin("own", 0, 0);
            libtrace_end(0, 0);
            return unused;
        }
        __attribute__((constructor)) static void begin(void) {
            pthread_attr_t small;
            pthread_t thread;
            pthread_create(&thread, 0, work, 0);
            pthread_join(thread, 0);
            pthread_attr_init(&small);
            pthread_attr_setstacksize(&small, 16384);
            pthread_create(&thread, &small, work, 0);
            pthread_join(thread, 0);
        }
    """
    build("plugin.so", source, headers, "-Wl,-z,now", "-shared", "-fPIC", "-pthread", "-ldl")
    output(build("app", '#include <dlfcn.h>\nint main() { return !dlopen("./plugin.so", RTLD_NOW); }', "-ldl"))
    assert [(event["name"], event["args"]) for event in events()] == [("wide", {"payload": 7}), ("own", {})] * 2
