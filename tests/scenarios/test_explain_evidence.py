"""`tracectl explain` says no more than the capture shows: lost events, cut ranges, leaks and floods of names."""

import pytest
from exact_times import FAKE_CLOCK, MS, SECOND, US, idle, record, span, work
from harness import program, run, script, trace_files
from test_explain import SLOW, about, causes, explain, request, serve, text

FLOOD = ["unique", 60000, "op %ld %x"]
OPS = ["--group", "^op =op"]
FLIGHT = {"mode": "flight", "flight_size": "256k"}


def assert_cannot_tell(*words, arguments=OPS):
    answer = explain("request", *arguments)
    assert (answer["verdict"], causes(answer)) == ("unknown", {})
    assert f": {answer['doubt']}.\n" in text("request", *arguments)
    assert all(word in answer["doubt"] for word in words), answer["doubt"]
    return answer


@pytest.mark.parametrize("arguments", [OPS, ["--name", "request", "--name", "parse", "--name", "compute"]])
def test_a_part_that_was_overwritten_is_not_replaced_by_another(arguments):
    record(request(parse=idle(SECOND), compute=[*work(300 * MS), *FLOOD]) + request() * 50, **FLIGHT)
    answer = assert_cannot_tell("overwrote", "--flight-size", arguments=arguments)
    assert [answer["parts"][0][key] for key in ("kind", "name")] == ["missing", "(not recorded)"]
    assert answer["parts"][0]["extra_ns"] == pytest.approx(SECOND, rel=0.01)
    assert answer["worst"][0]["cause"]["kind"] == "missing"


def test_a_part_that_outlasts_what_was_overwritten_is_named():
    record(request(lookup=[*idle(SECOND), *FLOOD]) + request() * 50, **FLIGHT)
    answer = explain("request", *OPS)
    assert causes(answer) == {("range", "lookup"): pytest.approx(SECOND, rel=0.001)}


def test_a_request_that_a_trigger_saved_is_explained():
    steps = request() * 20 + request(lookup=idle(90 * MS)) + idle(SECOND) + FLOOD * 2 + request() * 50
    record(steps, trigger="request>50ms", flight_size="256k")
    assert causes(explain("request")) == {("range", "lookup"): about(90 * MS)}


def test_a_cause_among_the_survivors_says_that_it_is_no_more():
    record(request(lookup=idle(SECOND)) + FLOOD + idle(SECOND) + request() * 50 + request(parse=work(9 * MS)), **FLIGHT)
    answer = explain("request")
    assert list(causes(answer)) == [("range", "parse")]
    assert "only the surviving" in answer["caveat"] and "--flight-size" in answer["caveat"]
    assert answer["caveat"] in text("request")
    assert [gap["kind"] for gap in answer["gaps"]] == ["overwritten"]
    assert not {"caveat", "gaps"} & set(explain("request", "--from", "500ms"))


def test_the_slow_ones_may_be_those_that_were_overwritten():
    record(request(lookup=idle(SECOND)) + FLOOD + idle(SECOND) + request() * 50, **FLIGHT)
    assert_cannot_tell("overwrote")
    assert "There is no slow tail" not in text("request")
    assert explain("request", "--from", "500ms")["verdict"] == "no_tail"


def test_a_part_in_a_damaged_chunk_is_not_replaced_by_another():
    record(request() * 50 + request(parse=FLOOD, between=[*span("fetch", idle(SECOND)), *FLOOD * 2]) + request())
    assert list(causes(explain("request", *OPS))) == [("range", "fetch")]
    damaged = bytearray(trace_files()[0].read_bytes())
    for at in range(len(damaged) // 4, len(damaged) // 2, 1000):
        damaged[at] ^= 1
    trace_files()[0].write_bytes(damaged)
    assert_cannot_tell("damaged")


def test_what_was_dropped_is_not_put_down_to_the_range_around_it():
    too_deep = ["push", "f"] * 32767 + span("lookup", idle(SECOND)) + ["pop"] * 32767
    steps = request() * 20 + span("request", too_deep)
    assert run(script(steps), traced=True, **FAKE_CLOCK).returncode == 0
    assert_cannot_tell("dropped")


@pytest.mark.parametrize(
    "slow", [request(lookup=["pause", 0, *idle(SECOND), "resume", 0]), ["push", "request", *idle(SECOND), "mark", "m"]]
)
def test_a_slow_one_that_is_cut_or_open_is_no_all_clear(slow):
    record(request() * 50 + slow)
    assert_cannot_tell("open or cut")
    assert "left out: 1, of which one had lasted 1.00 s" in text("request")


@pytest.mark.parametrize("leaky, lost", [(["push", "leak", *request()], 0), (request(compute=["push", "leak"]), 8)])
@pytest.mark.parametrize("delay", [0, 3 * MS])
def test_a_leaked_push_hides_nothing_that_follows(leaky, lost, delay):
    slow = request(lookup=work(delay))
    record([word for i in range(400) for word in (leaky if i % 50 == 0 else slow if i in SLOW else request())])
    answer = explain("request")
    assert (answer["count"], answer["unfinished"]) == (400 - lost, lost)
    assert answer["verdict"] == ("causes" if delay else "no_tail")
    assert causes(answer) == ({("range", "lookup"): about(delay)} if delay else {})


def test_a_cause_is_found_after_any_number_of_names():
    serve(request(parse=["unique", 11000, "op %ld"], compute=span("evict", work(3 * MS))))
    assert causes(explain("request")) == {("range", "evict"): about(3 * MS)}
    assert "digits are folded" in text("request")


def test_the_names_past_the_limit_are_no_cause():
    serve(request(parse=["unique", 25000, "op %lx %x"], compute=span("evict", work(3 * MS))))
    answer = assert_cannot_tell("--group", arguments=[])
    assert {part["name"]: part["slow_ns"] for part in answer["parts"]}["lookup"] == about(200 * US)


def test_async_ranges_that_all_overlap_are_sampled():
    starts = [word for _ in range(1000) for word in ("start", "job", *span("accept", work(US)))]
    stops = [word for i in range(990) for word in ("stop", i + 1, *span("reply", work(US)))]
    record(starts + stops + span("flush", idle(9 * MS)) + [word for i in range(990, 1000) for word in ("stop", i + 1)])
    answer = explain("job")
    assert (list(causes(answer)), answer["slow_count"]) == ([("range", "flush")], 10)
    assert 32 <= answer["typical_count"] < 100


def test_equal_names_in_two_domains_are_kept_apart():
    def ranged(domain, name, *bodies):
        return ["push", domain, name, *(word for body in bodies for word in body), "pop", domain]

    steps = ranged("batch", "request", work(SECOND))
    for i in range(100):
        steps += ranged("web", "request", ranged("disk", "read", work(MS + 3 * MS * (i == 9))), ranged("net", "read"))
    assert run([program("labelled"), *steps], traced=True, **FAKE_CLOCK).returncode == 0
    answer = explain("request")
    assert (answer["domain"], answer["count"], explain("batch:request")["count"]) == ("web", 100, 1)
    assert {part["domain"]: part["extra_ns"] for part in answer["parts"] if part["cause"]} == {"disk": about(3 * MS)}
    assert "'batch:request'" in text("request") and "is in the range 'disk:read'" in text("web:request")


@pytest.mark.parametrize("domain", ["a", "c"])
def test_a_name_with_a_colon_comes_before_a_domains_name(domain):
    steps = "push a b pop a".split() * 3 + ["push", domain, "a:b", "pop", domain]
    assert run([program("labelled"), *steps], traced=True, **FAKE_CLOCK).returncode == 0
    assert (explain("a:b")["count"], explain("b")["count"]) == (1, 3)
    assert "ask for 'b'" in text("a:b")
