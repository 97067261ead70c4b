"""libtrace.read_dask() on a real cluster of two worker processes, against tracectl report."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from exact_times import MS, US, idle, record, span, work
from harness import OUT, SOURCE, counts, proceed, reach_wait, report, script, start, trace_files
from python_package import libtrace, long_capture, reads_in_process

pytestmark = reads_in_process
RANKS = 1000


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    try:
        import distributed
    except ImportError:
        pytest.skip("python3-distributed is not installed")
    # Scheduler and workers serve HTTP even without a dashboard, and by default on every interface.
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1",
                                  dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0",
                                  scheduler_kwargs={"dashboard": False},
                                  local_directory=str(tmp_path_factory.mktemp("dask"))) as local:
        with distributed.Client(local) as client:
            yield client


def by_id(frame):
    frame = frame.astype({name: object for name in frame.select_dtypes("category")})
    return frame.sort_values("id", kind="stable").reset_index(drop=True)


def test_a_thousand_ranks(cluster):
    def run_rank(rank):
        steps = span("step", span(f"layer {rank % 7}", work((rank + 1) * US)), idle(MS)) * 20
        record(steps, RANK=rank, WORLD_SIZE=RANKS, SLURM_JOB_ID=1)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_rank, range(RANKS)))
    ranges = libtrace.read_dask(OUT)
    assert ranges.npartitions == RANKS
    rows = ranges[["name", "rank", "dur_ns", "self_ns"]].map_partitions(lambda part: part.assign(worker=os.getpid()))
    rows = rows.repartition(npartitions=10).persist()
    assert set(rows.worker.unique().compute()) == set(cluster.run(os.getpid).values())
    totals = rows.groupby("name", observed=True).agg({"dur_ns": ["count", "sum", "min", "max"], "self_ns": "sum"})
    assert {name: list(row) for name, row in totals.compute().iterrows()} == {
        row["name"]: [row[key] for key in ("count", "total_ns", "min_ns", "max_ns", "self_ns")]
        for row in report()["ranges"]}
    assert dict(rows[rows.name == "step"].groupby("rank").dur_ns.sum().compute()) == {
        row["rank"]: row["total_ns"] for row in report("--by=rank", "--name=step")["split"]}


@pytest.mark.filterwarnings("ignore::libtrace.LossWarning")
def test_a_large_file_is_divided(cluster):
    long_capture()
    whole = libtrace.read(OUT)
    for table in "marks", "counters", "args":
        parts = libtrace.read_dask(OUT, table, partition_records=100_000)
        assert by_id(parts.compute()).equals(by_id(getattr(whole, table)))
    ranges = libtrace.read_dask(OUT, args={"op_id": "Int64"}, partition_records=50_000)
    assert ranges.npartitions > 3
    assert by_id(ranges.compute()).equals(by_id(whole.with_args("op_id")))
    # Each partition has other names.
    assert dict(ranges[ranges.counted].groupby("name", observed=True).size().compute()) == counts(report())
    with pytest.raises(libtrace.TraceError, match="'op_id' has values that boolean cannot hold"):
        libtrace.read_dask(OUT, args={"op_id": "boolean"}).compute()


@pytest.mark.parametrize("keywords", [{"table": "spans"}, {"args": ["batch"]}, {"args": {"batch": "int8"}},
                                      {"args": {"a": "Int64"}, "table": "counters"}, {"partition_records": 0}])
def test_bad_input_is_refused_at_once(cluster, keywords):
    with pytest.raises(libtrace.TraceError, match=f"^{next(iter(keywords))}: "):
        libtrace.read_dask(OUT, **keywords)


def test_filters_count_from_the_whole_run(cluster):
    for rank in range(3):
        record([*idle(rank * 20 * MS), *span("step", span("load", work(10 * MS))) * 5], RANK=rank, SLURM_JOB_ID=1)
    choices = [{}, {"from_": "25ms", "to": "45ms"}, {"rank": "1-2", "to": "25ms"}, {"name": "load"},
               {"group": "load|step=all"}]
    # Computed together, so that tasks with the same key would be confused.
    frames = cluster.gather(cluster.compute([libtrace.read_dask(OUT, **filters) for filters in choices]))
    for filters, frame in zip(choices, frames):
        assert len(frame) and by_id(frame).equals(by_id(libtrace.read(OUT, **filters).ranges))


def test_files_are_read_when_computed(cluster):
    with start(script("pairs 300000 a wait pairs 300000 a")) as process:
        reach_wait(process)
        live = libtrace.read_dask(OUT, partition_records=1)
        proceed(process)
        process.communicate()
    assert (live.npartitions, len(live)) == (1, 600000)
    divided = libtrace.read_dask(OUT, partition_records=100_000)
    path, = trace_files()
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(libtrace.TraceError, match="has changed"):
        divided.compute()


@pytest.mark.filterwarnings("ignore::libtrace.LossWarning")
def test_a_file_of_trace_events_with_several_processes(cluster):
    path = SOURCE / "tests" / "traces" / "every-phase.json"
    ranges, whole = libtrace.read_dask(path), libtrace.read(path).ranges
    assert ranges.npartitions == 2 and by_id(ranges.compute()).equals(by_id(whole))
    assert sum(len(batch.ranges) for batch in libtrace.read_batches(path, rows=1)) == len(whole)
