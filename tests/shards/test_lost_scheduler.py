"""A scheduler that ends during a run gives one refusal, and no traceback."""

import json
import logging
import random
import time

import pytest
from shards.splitting import SPLITS, every_metric, scene, write_parts
from shards.test_cluster import dask_process, wait_for
from support import refused, run

from passline.api import workers
from passline.base import progress


@pytest.mark.parametrize("seconds_to_next_pass", [0, 3])
def test_a_scheduler_that_is_killed(monkeypatch, tmp_path, seconds_to_next_pass):
    """The client tries to connect again for a while, and then closes."""
    monkeypatch.setattr(workers, "SECONDS_TO_CONNECT", 2)
    labels, detections = scene(random.Random(8))
    parts, file = write_parts(tmp_path / "parts", detections, SPLITS["runs of frames"]), tmp_path / "scheduler.json"
    printed, dashboard = [], ["--dashboard-address", "127.0.0.1:0"]
    for handler in logging.getLogger("distributed").handlers:
        monkeypatch.setattr(handler, "emit", printed.append)

    class Killing(progress.Listener):
        def step(self, name, total):
            if name == "Evaluating shards":
                scheduler.kill()
                time.sleep(seconds_to_next_pass)
            return super().step(name, total)

    with dask_process("scheduler", "--port", "0", *dashboard, "--scheduler-file", file) as scheduler:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with (
            dask_process("worker", address, "--no-nanny", "--local-directory", tmp_path, *dashboard),
            progress.listening(Killing()),
            refused("the connection was lost"),
        ):
            run(every_metric(), labels, parts, scheduler=address, output=tmp_path / "package")
    assert not printed and not (tmp_path / "package").exists()
