"""Turns the records of a run into the figures that results.json holds."""

import datetime
import os
import platform
from pathlib import Path


def row_result(row, runner):
    ours = runner.by_size(row.ours)
    versus = runner.by_size(row.versus) if row.versus else {}
    size = next(iter(ours), None)
    ratio = None
    if len(ours) > 1 and ours.keys() == versus.keys():  # A sweep is as good as its worst size.
        size = max(ours, key=lambda each: ours[each] / versus[each])

    def figure(cell):
        values = runner.by_size(cell)
        value = values.get(size) if len(values) > 1 else next(iter(values.values()), None)
        return None if value is None else row.convert(value)

    value = figure(row.ours)
    if row.versus and value is not None and figure(row.versus):
        ratio = value / figure(row.versus)
    judged = ratio if row.versus else value
    return {
        "name": row.name,
        "title": row.title + (f" ({size_text(size)})" if len(ours) > 1 else ""),
        "unit": row.unit,
        "ours": value,
        "others": {
            cell.contestant: figure(cell)
            for cell in row.cells()[1:]
            if cell.experiment == row.ours.experiment
        },
        "ratio": ratio,
        "versus": row.versus_title,
        "target": row.target and {"relation": row.target.relation, "bound": row.target.bound},
        "met": row.target.met_by(judged) if row.target and judged is not None else None,
    }


def curve_result(curve, runner):
    lines = {name: [] for name in curve.contestants}
    x_of = {experiment: x for x, experiment in curve.points}
    for cell in curve.cells():
        for size, value in runner.by_size(cell).items():
            lines[cell.contestant].append([x_of[cell.experiment] or size, value])
    return {
        "name": curve.name,
        "title": curve.title,
        "x_title": curve.x_title,
        "y_title": curve.y_title,
        "x_is_size": curve.points[0][0] is None,
        "lines": {name: sorted(points) for name, points in lines.items()},
    }


def size_text(size):
    for unit in ("B", "KiB", "MiB"):
        if size < 1024 or unit == "MiB":
            return f"{size:g} {unit}"
        size /= 1024


def machine(settings):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return {
        "date": datetime.date.today().isoformat(),
        "cpu": cpu.get("model name", platform.machine()),
        "cpus": len(os.sched_getaffinity(0)),
        "virtual": "hypervisor" in cpu.get("flags", ""),
        "kernel": platform.release().partition("-")[0],
        "libfabric": settings.fabric,
        "time_scale": settings.scale,
    }
