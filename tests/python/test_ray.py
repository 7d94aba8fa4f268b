"""A real local Ray."""

import json
import shutil
import socket
import subprocess
import sys

import psutil
import pytest
import stillhouse
from stillhouse import _ray


def descendants():
    for process in psutil.Process().children(recursive=True):
        try:
            yield process, " ".join(process.cmdline()), process.net_connections()
        except psutil.Error:
            continue


def test_a_killed_worker_changes_nothing_and_ray_stays_on_loopback(long_history):
    killed, addresses = [], set()

    def kill_one_worker(task, done, total):
        if task == "embed on Ray" and not killed:
            running = list(descendants())
            for _, _, connections in running:
                addresses.update(
                    end.ip
                    for connection in connections
                    for end in (connection.laddr, connection.raddr)
                    if end
                )
            workers = [process for process, title, _ in running if "MapWorker" in title]
            workers[0].kill()
            killed.append((len(workers), done < total))

    plain = stillhouse.open(long_history("plain")).distill()
    spread = stillhouse.open(long_history("spread"), on_progress=kill_one_worker).distill(
        ray="local", ray_workers=2
    )

    assert killed == [(2, True)]
    assert (spread.root, spread.model_calls) == (plain.root, plain.model_calls)
    assert spread.work["embed"] == 0
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_stopped_job_resumes_from_the_command(long_history, command):
    def stop(task, done, total):
        if task == "embed on Ray":
            raise KeyboardInterrupt

    home = stillhouse.open(long_history("home"), on_progress=stop)
    with pytest.raises(KeyboardInterrupt):
        home.distill(ray="local", ray_workers=2)
    resumed = command("--home", home.path, "reprocess", "--ray", "local")
    assert 0 < resumed["model_calls"] <= 2000 - _ray.TEXTS_PER_TASK
    assert resumed["work"]["embed"] == 0


def test_a_worker_refuses_a_model_with_another_digest(sample, monkeypatch):
    embed = _ray.embed

    def with_another_digest(address, workers, order, texts):
        return embed(address, workers, json.dumps(json.loads(order) | {"digest": "0" * 64}), texts)

    monkeypatch.setattr(_ray, "embed", with_another_digest)
    with pytest.raises(stillhouse.ModelError, match="not those that this run was made with"):
        stillhouse.open(sample).distill(ray="local", ray_workers=1)


HEAD = """
import sys
from stillhouse import _ray

with _ray._connection("local", 2):
    from ray.util.client.server import server

    serving = server.serve("127.0.0.1", int(sys.argv[1]))
    print("ready", flush=True)
    sys.stdin.read()
"""


def test_a_client_address_gives_the_plain_root(sample, command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    plain = stillhouse.open(shutil.copytree(sample, tmp_path / "plain")).distill()
    line = [sys.executable, "-c", HEAD, str(port)]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        assert head.stdout.readline() == "ready\n"
        spread = command("--home", sample, "distill", "--ray", f"ray://127.0.0.1:{port}")
    assert (spread["root"], spread["work"]["embed"]) == (plain.root, 0)
