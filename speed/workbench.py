"""The workbench's replies with many buildings, idle and while a run works: python speed/workbench.py [BUILDINGS]"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas
import httpx2
import numpy as np
import shapely

WEST, SOUTH, SPAN = 7.0, 50.0, 0.25
ZOOMS = (10, 13, 15, 18)


def write_city(folder: Path, count: int) -> None:
    """Buildings of about 10 m, scattered over 18 by 28 km, and a flood across the middle."""
    x, y = np.random.default_rng(0).random((2, count)) * SPAN + [[WEST], [SOUTH]]
    houses = geopandas.GeoDataFrame(
        {"name": np.arange(count).astype(str)}, geometry=shapely.box(x, y, x + 14e-5, y + 9e-5)
    )
    houses.set_crs(4326).to_file(folder / "buildings.gpkg")
    along = np.linspace(0, SPAN, 400)
    river = shapely.LineString(np.column_stack([WEST + along, SOUTH + SPAN / 2 + np.sin(along * 60) * 0.03]))
    geopandas.GeoDataFrame(geometry=[river.buffer(0.01)], crs=4326).to_file(folder / "flood.geojson")


def tile_at(longitude: float, latitude: float, zoom: int) -> str:
    across, down = longitude / 360 + 0.5, 0.5 - math.asinh(math.tan(math.radians(latitude))) / math.tau
    return f"{zoom}/{int(across * 2**zoom)}/{int(down * 2**zoom)}.png"


def sample(client: httpx2.Client, drawn: str, go_on: Callable[[int], bool]) -> dict[str, list[float]]:
    """Milliseconds by kind of request."""
    taken: dict[str, list[float]] = defaultdict(list)
    random = np.random.default_rng(1)
    while go_on(len(taken["state"])):
        x, y = random.random(2) * SPAN / 2 + [WEST + SPAN / 4, SOUTH + SPAN / 4]
        addresses = {f"tile, zoom {zoom}": f"maps/{drawn}/tiles/{tile_at(x, y, zoom)}" for zoom in ZOOMS}
        for kind, address in {
            "state": "state",
            "identify": f"maps/{drawn}/at?x={x}&y={y}&zoom=15",
            **addresses,
        }.items():
            started = time.perf_counter()
            client.get(address).raise_for_status()
            taken[kind].append((time.perf_counter() - started) * 1000)
    return taken


def timed(name: str, work: Callable[[], httpx2.Response]) -> Any:
    started, reply = time.perf_counter(), work()
    print(f"{name}: {time.perf_counter() - started:.2f} s")
    return reply.raise_for_status().json()


def measure(client: httpx2.Client) -> None:
    state = timed("First reading of the files", lambda: client.get("state"))
    drawn = next(layer["map"] for layer in state["layers"] if layer["role"] == "buildings")
    sample(client, drawn, lambda done: done < 1)
    idle = sample(client, drawn, lambda done: done < 20)
    question = {"kind": "ask", "question": "How many buildings are flooded?"}
    started, run = time.perf_counter(), client.post("runs", json=question).json()["id"]

    def working(done: int) -> bool:
        time.sleep(0.3)
        return not done or client.get(f"runs/{run}").json()["status"] in ("queued", "running")

    busy = sample(client, drawn, working)
    print(f"The question: {time.perf_counter() - started:.1f} s, {client.get(f'runs/{run}').json()['outcome']['text']}")
    run = client.post("runs", json={"kind": "assess"}).json()["id"]
    time.sleep(2)
    timed("Cancelling an assessment", lambda: client.post(f"runs/{run}/cancel"))
    print(f"{'ms':16}{'idle':>8}{'worst':>8}{'working':>9}{'worst':>8}{'ratio':>8}")
    for kind, times in idle.items():
        quiet, loaded = np.median(times), np.median(busy[kind])
        print(f"{kind:16}{quiet:8.0f}{max(times):8.0f}{loaded:9.0f}{max(busy[kind]):8.0f}{loaded / quiet:8.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (city := Path(scratch) / "city").mkdir()
        write_city(city, int(sys.argv[1]) if sys.argv[1:] else 500_000)
        command = [sys.executable, "-m", "aftermap", "serve", str(city), "--port", "0", "--home", f"{scratch}/home"]
        environment = os.environ | {"AFTERMAP_CACHE": f"{scratch}/cache"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[-1]
                with httpx2.Client(base_url=f"{address}api/v1/", timeout=600, trust_env=False) as client:
                    measure(client)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
