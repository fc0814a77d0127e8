"""Runs experiments, each in a fresh network, and keeps their records."""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from .model import CONTESTANTS, higher_is_better, is_ours

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("RDL_BUILD_DIR", SOURCE / "build")).resolve()
HARNESS = SOURCE / "test/harness"
SKIPPED = 77
LONGEST_RUN_SECONDS = 90


def measure_command(experiment, setup, seconds):
    kind, *options = experiment.arguments.split()
    if setup.socket:
        kind = f"{setup.socket}-{kind}"
    else:
        options += ["--provider", setup.provider, *setup.options]
    return [BUILD / "test/bench/rdl-measure", kind, *options, "--seconds", str(seconds)]


def counted_command(experiment, setup, seconds):
    preload = f"LD_PRELOAD={BUILD}/test/bench/count-calls.so"
    return ["env", preload, *measure_command(experiment, setup, seconds)]


def all_to_all_command(experiment, setup, seconds):
    ranks, size = experiment.arguments.split()
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return ["taskset", "--cpu-list", cpus, SOURCE / "test/mpi/launch", "--provider", setup.provider,
            "openmpi-mtl", ranks, BUILD / "test/bench/all-to-all", size, str(seconds)]


def netpipe_command(_experiment, setup, seconds):
    return [SOURCE / "test/bench/netpipe", setup.provider, str(seconds)]


def fabtest_command(experiment, setup, seconds):
    iterations_per_second, *program = experiment.arguments.split()
    iterations = 1 + int(seconds * int(iterations_per_second))
    return [SOURCE / "test/bench/fabtest", setup.provider, iterations, *program]


PROGRAMS = {
    "measure": measure_command,
    "counted": counted_command,
    "all-to-all": all_to_all_command,
    "netpipe": netpipe_command,
    "fabtest": fabtest_command,
}


class Runner:
    def __init__(self, settings, key_file):
        self.settings = settings
        self.key_file = key_file
        self.records = defaultdict(list)  # By experiment and setup.
        self.runs = []
        self.failures = []  # Of ours. A rival that fails only leaves a gap.

    def run_all(self, cells):
        plan = defaultdict(dict)
        for cell in cells:
            plan[cell.experiment][cell.contestant] = True
        started = time.monotonic()
        for number, (experiment, contestants) in enumerate(plan.items(), 1):
            what = " ".join(f"{experiment.program} {experiment.arguments[:48]} "
                            f"{experiment.network}".removeprefix("measure").split())
            print(f"[{number}/{len(plan)}, {time.monotonic() - started:.0f} s] {what}: "
                  f"{' '.join(contestants)}", file=sys.stderr, flush=True)
            self.run_experiment(experiment, contestants)

    def run_experiment(self, experiment, contestants):
        entrants = [(name, setup) for name in contestants for setup in CONTESTANTS[name]]
        seconds = max(0.001, experiment.seconds * self.settings.scale)
        if experiment.verified and not self.settings.no_verify:
            for name in contestants:
                setup = CONTESTANTS[name][-1]
                if setup.provider:
                    self.run(experiment, name, setup, max(0.001, seconds / 5), verify=True)
        # Alternating spreads a drift in the machine's speed over all contestants.
        for _ in range(self.settings.rounds or experiment.rounds):
            for name, setup in list(entrants):
                records = self.run(experiment, name, setup, seconds)
                self.records[experiment, setup] += records
                if not records or records[0].get("messages") == 0:
                    entrants.remove((name, setup))

    def command(self, experiment, setup, seconds):
        network = experiment.network.split()
        if setup.congestion and "--tcp" not in network:
            network += ["--tcp", setup.congestion]
        environment = [*setup.environment]
        if setup.keyed:
            environment.append(f"FI_OFI_RDL_KEY_FILE={self.key_file}")
        return [HARNESS / "in-net", *network, "--", HARNESS / "with-fabric", self.settings.fabric,
                "env", *environment, *PROGRAMS[experiment.program](experiment, setup, seconds)]

    def run(self, experiment, name, setup, seconds, verify=False):
        command = [*map(str, self.command(experiment, setup, seconds)), *["--verify"] * verify]
        status, output = execute(command, LONGEST_RUN_SECONDS * max(1, self.settings.scale))
        records = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        label = " ".join(filter(None, [name, setup.congestion, "verifying" * verify]))
        self.runs.append({"program": experiment.program, "arguments": experiment.arguments,
                          "network": experiment.network, "contestant": label, "status": status,
                          "records": records})
        if self.settings.verbose:
            print(f"  {label}: {subprocess.list2cmdline(command)}\n{output}", file=sys.stderr)
        if status == 0 and records:
            return records
        print(f"  {label}: {'skipped' if status == SKIPPED else f'failed ({status})'}",
              file=sys.stderr)
        if is_ours(name) and status != SKIPPED:
            self.failures.append(f"{label}: {experiment.arguments} {experiment.network}")
        return []

    def by_size(self, cell):
        """The median of the rounds for each size, from the contestant's best setup."""
        medians = defaultdict(list)
        for setup in CONTESTANTS[cell.contestant]:
            values = defaultdict(list)
            for record in self.records[cell.experiment, setup]:
                if cell.field in record:
                    values[record.get("size")].append(record[cell.field])
            for size, series in values.items():
                medians[size].append(statistics.median(series))
        best = max if higher_is_better(cell.field) else min
        return {size: best(values) for size, values in medians.items()}


def execute(command, limit):
    """The exit status and standard output. Killing in-net ends all that runs in it."""
    environment = {**os.environ, "RDL_BUILD_DIR": str(BUILD)}
    environment.pop("FI_PROVIDER", None)
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              env=environment, timeout=limit, check=False)
        return done.returncode, done.stdout
    except subprocess.TimeoutExpired:
        return -signal.SIGKILL, ""
