"""The files that records declare."""

from aftermap.benchmarks.geodisaster.handles import Entry
from aftermap.benchmarks.geodisaster.records import Task, task_of
from aftermap.benchmarks.geodisaster.release import INPUTS, Release


def is_required(entry: Entry) -> bool:
    return bool(entry.fields["exists"]) and not entry.fields.get("optional")


def all_tasks(release: Release) -> list[Task]:
    inputs = release.evaluation_inputs() if (release.data / INPUTS).is_file() else []
    return inputs + [task_of(record) for record in (release.core_records() if release.has_gold else [])]
