"""The routes under /api/v1. They are kept for ever: add, never rename or remove."""

import time
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from aftermap.api.workbench.bench import Workbench
from aftermap.api.workbench.replies import Found, MapInfo, Mark, Problem, RunInfo, State
from aftermap.api.workbench.requests import Correction, Labels, NewMark, Work

_LONGEST_WAIT_S, _GLANCE_S = 20, 0.05
_BYTES = {"schema": {"type": "string", "format": "binary"}}


async def _workbench(request: Request) -> Workbench:
    return request.app.state.workbench


def _binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: _BYTES}}}


Bench = Annotated[Workbench, Depends(_workbench)]
Coordinate = Annotated[float, Query(allow_inf_nan=False)]
TileIndex = Annotated[int, Path(ge=-(2**31), le=2**31)]
router = APIRouter(
    prefix="/api/v1",
    responses={"4XX": {"model": Problem, "description": "What is wrong, in words for the user."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/state")
def read_state(bench: Bench) -> State:
    """The files, layers and road marks. It waits while changed files are read."""
    return bench.state()


@router.put(
    "/files/{name:path}",
    status_code=204,
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}},
)
async def upload_file(bench: Bench, name: str, request: Request) -> None:
    """Add or replace a file; the body is its bytes. Send every file, a shapefile's parts too, then read the state."""
    with bench.uploads.receiving(name, int(request.headers.get("content-length", 0))) as write:
        async for chunk in request.stream():
            await anyio.to_thread.run_sync(write, chunk)


@router.delete("/files/{name:path}", status_code=204)
def remove_file(bench: Bench, name: str) -> None:
    """Remove an upload, with its sidecars."""
    bench.remove_file(name)


@router.put("/layers/{layer}")
def correct_layer(bench: Bench, layer: str, correction: Correction) -> State:
    """State a layer's role and date."""
    return bench.correct(layer, correction)


@router.get("/maps/{map}")
def read_map(bench: Bench, map: str) -> MapInfo:
    """The bounds and legend of a layer, or of a step's result."""
    return bench.map(map).info


@router.get("/maps/{map}/tiles/{z}/{x}/{y}.png", response_class=Response, responses=_binary("image/png"))
async def read_tile(
    bench: Bench, request: Request, map: str, z: Annotated[int, Path(ge=-16, le=24)], x: TileIndex, y: TileIndex
) -> Response:
    """256 pixels square, in Web Mercator. In a pixel frame, zoom 0 is the image's own scale and may go below 0."""
    async with request.app.state.drawing:
        # The map may have moved on while this tile waited for its turn.
        if await request.is_disconnected():
            return Response(status_code=204)
        content = await anyio.to_thread.run_sync(lambda: bench.map(map).tile(z, x, y))
    return Response(content, media_type="image/png", headers={"Cache-Control": "private, max-age=3600"})


@router.get("/maps/{map}/at")
def identify(
    bench: Bench, map: str, x: Coordinate, y: Coordinate, zoom: Annotated[float, Query(ge=-16, le=30)]
) -> list[Found]:
    """What lies at a longitude and latitude, or column and row, or within a few screen pixels of it."""
    return bench.map(map).at(x, y, zoom)


@router.post("/marks", status_code=201)
def add_mark(bench: Bench, mark: NewMark) -> Mark:
    """Close or reopen a stretch of road for every later run, replacing any earlier mark on it."""
    return bench.add_mark(mark)


@router.delete("/marks/{mark}", status_code=204)
def remove_mark(bench: Bench, mark: str) -> None:
    bench.remove_mark(mark)


@router.post("/runs", status_code=202)
def start_run(bench: Bench, work: Work) -> RunInfo:
    """Ask, assess, find a route or grade buildings, in a process of its own."""
    return bench.start(work)


@router.get("/runs")
def list_runs(bench: Bench) -> list[RunInfo]:
    """Newest first."""
    return bench.runs.listed()


@router.get("/runs/{run}")
async def read_run(bench: Bench, run: str, seen: Annotated[int | None, Query(ge=0)] = None) -> RunInfo:
    """With `seen`, wait up to 20 seconds for the run to end, or to have more lines of progress than that."""
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while seen is not None and bench.runs.is_quiet(run, seen) and time.monotonic() < deadline:
        await anyio.sleep(_GLANCE_S)
    return await anyio.to_thread.run_sync(bench.run, run)


@router.post("/runs/{run}/cancel")
def cancel_run(bench: Bench, run: str) -> RunInfo:
    """Stop it at once, even in the middle of a step."""
    bench.runs.stop(run)
    return bench.run(run)


@router.delete("/runs/{run}", status_code=204)
def remove_run(bench: Bench, run: str) -> None:
    bench.runs.remove(run)


@router.patch("/runs/{run}/labels")
def label_buildings(bench: Bench, run: str, labels: Labels) -> Labels:
    """Label buildings of a grading run, and get all its labels back. The next grading of them learns from these."""
    return bench.label(run, labels)


@router.get("/runs/{run}/files/{name:path}", response_class=FileResponse, responses=_binary("*/*"))
def download_file(bench: Bench, run: str, name: str) -> FileResponse:
    """One of the outcome's `files`, such as report.pdf or route.gpx, or a proposal's picture."""
    path = bench.runs.file(run, name)
    return FileResponse(path, filename=path.name)


@router.get("/runs/{run}/archive", response_class=FileResponse, responses=_binary("application/zip"))
def download_archive(bench: Bench, run: str) -> FileResponse:
    """All the run's files, as a zip."""
    path = bench.runs.archive(run)
    return FileResponse(path, filename=f"aftermap-{run}.zip", background=BackgroundTask(path.unlink))
