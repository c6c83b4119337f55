"""A real Dask scheduler on the loopback address, with worker processes."""

import json
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from shards.splitting import SPLITS, Passes, every_metric, in_shards, scene, write_parts
from support import command, refused, run, save

from passline.api import workers
from passline.base import progress

distributed = pytest.importorskip("distributed")


@contextmanager
def dask_process(*arguments):
    common = ["--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen([sys.executable, "-m", "dask", *arguments, *common], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def cluster(folder, size):
    """Gives a client, and the workers' processes by address. No nanny restarts them."""
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        where = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        stack.enter_context(dask_process("scheduler", *where))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", folder, "--dashboard-address", "127.0.0.1:0"]
        processes = [
            stack.enter_context(dask_process("worker", address, "--name", str(at), *options)) for at in range(size)
        ]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        wait_for(lambda: len(client.nthreads()) == size)
        named = client.scheduler_info()["workers"]
        yield client, {at: processes[int(own["name"])] for at, own in named.items()}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 1) as (client, _):
        yield client.scheduler.address


@pytest.fixture
def inputs(tmp_path):
    labels, detections = scene(random.Random(8), frames=60)
    rules, labels, whole = save(tmp_path, rules=every_metric(), labels=labels, detections=detections)
    return rules, labels, write_parts(tmp_path / "parts", detections, SPLITS["a number of rows"]), whole


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="this system cannot pause a process")
def test_a_worker_that_is_killed_mid_run_changes_no_byte(capsys, tmp_path, inputs):
    rules, labels, parts, _ = inputs
    arguments = ["run", rules, "--test-set", labels, "--detections", parts, "--results-only", "-o"]
    with cluster(tmp_path, 2) as (client, processes):
        (victim, process), lost = next(iter(processes.items())), []

        def kill_once_it_holds_a_shard():
            wait_for(lambda: lost.extend(client.processing()[victim]) or lost)
            process.kill()

        class Killing(Passes):
            def step(self, name, total):
                if name == "Evaluating shards" and not self.shards:
                    # Paused, it cannot finish its shard before it dies.
                    process.send_signal(signal.SIGSTOP)
                    threading.Thread(target=kill_once_it_holds_a_shard, daemon=True).start()
                return super().step(name, total)

        with progress.listening(passes := Killing()):
            address = client.scheduler.address
            run(rules, labels, parts, output=tmp_path / "cluster", results_only=True, scheduler=address)
        assert lost and process.wait() == -signal.SIGKILL and len(client.nthreads()) == 1 and passes.shards[0] > 4
        assert command(capsys, *arguments, tmp_path / "survivor", "--scheduler", address).code == 3
    assert command(capsys, *arguments, tmp_path / "here").code == 3
    assert len({(tmp_path / own / "results.json").read_bytes() for own in ("cluster", "survivor", "here")}) == 1


def test_one_file_and_data_in_memory_go_to_one_worker(address, inputs, monkeypatch):
    rules, labels, _, whole = inputs
    monkeypatch.chdir(whole.parent)
    for detections in (whole.name, json.loads(whole.read_text())):
        assert run(rules, labels, detections, scheduler=address).to_json() == run(rules, labels, detections).to_json()


def test_rows_that_are_scattered_over_the_files(address, tmp_path, monkeypatch):
    labels, detections = scene(random.Random(9), frames=60)
    parts, steps = write_parts(tmp_path / "parts", detections, lambda at, row: at % 11), []
    whole = run(every_metric(), labels, parts)
    monkeypatch.setattr(
        Passes, "step", lambda self, name, total: steps.append(name) or progress.Listener().step(name, total)
    )
    with in_shards(monkeypatch):
        assert run(every_metric(), labels, parts, scheduler=address).to_json() == whole.to_json()
    assert "Sorting detections" in steps


def test_a_whole_package(address, inputs, tmp_path):
    rules, labels, parts, _ = inputs
    run(rules, labels, parts, output=tmp_path / "there", scheduler=address)
    run(rules, labels, parts, output=tmp_path / "here")
    there, here = (sorted((tmp_path / own / "failures.csv").read_bytes().splitlines()) for own in ("there", "here"))
    assert there == here and len(here) > 50 and (tmp_path / "there" / "report.pdf").is_file()


def test_a_workers_refusal_reaches_the_user(address, inputs):
    rules, labels, parts, _ = inputs
    (parts / "part-1.parquet").write_bytes(b"PAR1 and no more")
    with refused("part-1.parquet: this is not whole, valid Parquet"):
        run(rules, labels, parts, scheduler=address)


def test_a_file_that_a_worker_cannot_see(address, inputs):
    rules, labels, parts, _ = inputs

    class Removing(progress.Listener):
        def step(self, name, total):
            if name == "Evaluating shards":
                (parts / "part-1.parquet").unlink()
            return super().step(name, total)

    with progress.listening(Removing()), refused("part-1.parquet: a worker cannot read this"):
        run(rules, labels, parts, scheduler=address)


def test_a_worker_with_other_code_is_refused(address, inputs, monkeypatch):
    monkeypatch.setattr(workers, "_release", lambda: "another")
    with refused("A worker has another passline"):
        run(*inputs[:3], scheduler=address)


def test_a_scheduler_without_workers(inputs, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 0.2)
    with cluster(tmp_path, 0) as (client, _), refused("has had no worker"):
        run(*inputs[:3], scheduler=client.scheduler.address)


def test_an_address_where_no_scheduler_listens(inputs, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unheard.getsockname()[1]}", "nonsense://", ""):
            with refused("no Dask scheduler answers there"):
                run(*inputs[:3], scheduler=address)


def test_without_dask_the_extra_is_named(inputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with refused("[cluster]"):
        run(*inputs[:3], scheduler="tcp://127.0.0.1:1")
