"""Stand-ins for launchers and for other machines."""

import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import PRELOAD, events, library, reach_wait, report, run, start

ON_HOST = f"{PRELOAD}:{library('fake_host')}"


def together(*members, traced=True):
    """Each member is a command and its variables. None goes on from its `wait` until all have reached theirs."""
    with ExitStack() as stack:
        processes = []
        for command, variables in members:
            processes.append(stack.enter_context(start(command, traced, **variables)))
            reach_wait(processes[-1])
        for process in processes:
            process.stdin.close()
        return [process.wait() for process in processes]


def ranks_by_mark(*arguments):
    """The rank of the process that made each mark."""
    ranks = {process["pid"]: process["rank"] for process in report(*arguments)["processes"]}
    return {event["name"]: ranks[event["pid"]] for event in events(*arguments)}


def marks(*arguments):
    return sorted(event["name"] for event in events(*arguments))


def isolated(*options):
    command = ["unshare", "--map-root-user", *options]
    if run([*command, "true"]).returncode:
        pytest.skip(f"unshare {' '.join(options)} is not allowed here")
    return command


def on_another_machine(command, own_memory=True):
    """It has our host name but a boot id of its own, and by default its own /dev/shm."""
    boot = Path(f"boot-{uuid.uuid4()}")
    boot.write_text(f"{uuid.uuid4()}\n")
    steps = f"mount --bind {boot} /proc/sys/kernel/random/boot_id && "
    steps += "mount -t tmpfs none /dev/shm && " * own_memory
    return [*isolated("--mount"), "sh", "-c", steps + 'exec "$@"', "sh", *command]
