"""A Dask scheduler or worker that lacks bayeszoo. Each is a process started here, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")

LACKING = "import sys; sys.modules['bayeszoo'] = None"
OLDER = "import bayeszoo; bayeszoo.__version__ = '0.0.1'"
PARTLY = "import sys; sys.modules['bayeszoo.api.compare'] = None"
NODE = """
import asyncio, distributed
async def serve():
    async with distributed.{}, host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0") as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(serve())
"""
COMPARE = [sys.executable, "-m", "bayeszoo", "compare", "curve-fitting", "--vary", "degree=1,2", "--json"]


@pytest.fixture
def cluster(tmp_path):
    """Starts a scheduler and workers, each after its own line of Python, and gives the address."""
    with ExitStack() as stack:

        def node(first, call):
            command = [sys.executable, "-c", first + NODE.format(call)]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process.stdout.readline().strip()

        def start(scheduler, *workers):
            address = node(scheduler, "Scheduler(port=0")
            for first in workers:
                node(first, f"Worker({address!r}, nthreads=1")
            return address

        yield start


def compared(*more):
    return subprocess.run([*COMPARE, *more], capture_output=True, text=True, timeout=120)


def test_a_scheduler_needs_none_of_the_package(cluster):
    address = cluster(LACKING, "")
    assert json.loads(compared("--scheduler", address).stdout) == json.loads(compared().stdout)


@pytest.mark.parametrize(
    ("workers", "words"),
    [([LACKING], "lacks bayeszoo"), (["", OLDER], "1 of the 2 workers"), ([PARTLY], "bayeszoo.api.compare")],
)
def test_an_unfit_worker_is_one_message_and_lives_on(cluster, workers, words):
    address = cluster(LACKING, *workers)
    done = compared("--scheduler", address)
    assert (done.returncode, done.stdout, done.stderr.count("Error")) == (2, "", 1)
    assert words in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
    with distributed.Client(address, set_as_default=False) as client:
        assert len(client.nthreads()) == len(workers)
