"""`nvidia-smi`, for the simulated GPU."""

from __future__ import annotations

import argparse
import json
import os
import uuid
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from simwarp.targets import Target

VARIABLE = "SIMWARP_GPU"
"""In the environment, what `describe` says of the target."""
_CUDA, _DRIVER = "13.0", "580.65.06"
"""The driver is the first that serves this release of CUDA."""
_UNKNOWN = "[N/A]"
_ALIASES = {
    **{f"gpu_{name}": name for name in ("name", "uuid", "serial")},
    "gpu_bus_id": "pci.bus_id",
    **{f"clocks.{name}": f"clocks.current.{name}" for name in ("sm", "graphics", "memory")},
    "clocks.gr": "clocks.current.graphics",
    "clocks.mem": "clocks.current.memory",
    "clocks.max.gr": "clocks.max.graphics",
    "clocks.max.mem": "clocks.max.memory",
}
_NOT_SIMULATED = (
    *("serial", "vbios_version", "pstate", "timestamp", "temperature.", "power.", "enforced."),
    *("fan.", "pcie.", "pci.", "ecc.", "mig.", "clocks.", "clocks_", "display_", "utilization."),
)
_UNITS = {"memory": "MiB", "clocks": "MHz", "utilization": "%", "power": "W", "fan": "%"}
_BAD_ARGUMENT, _NOT_FOUND, _NO_DRIVER = 2, 6, 9
"""Statuses, as its manual lists them."""


def describe(target: Target) -> str:
    """The fields of `--query-gpu`, or none for another vendor's machine."""
    if target.vendor != "nvidia":
        return "{}"
    from simwarp.hosts.card import card_of  # nvidia-smi itself starts without it

    card = card_of(target)
    memory = target.memory_bytes >> 20
    fields = {
        "name": card.name,
        "uuid": f"GPU-{uuid.UUID(bytes=card.uuid)}",
        "compute_cap": f"{target.version.major}.{target.version.minor}",
        "memory.total": memory,
        "memory.free": memory,
        **dict.fromkeys(("clocks.current.memory", "clocks.max.memory"), target.memory_mhz),
    }
    for clock in ("current.sm", "current.graphics", "max.sm", "max.graphics"):
        fields[f"clocks.{clock}"] = target.clock_mhz
    return json.dumps(fields)


_ALWAYS = {
    "index": 0,
    "count": 1,
    "driver_version": _DRIVER,
    "pci.bus_id": "00000000:00:00.0",
    "compute_mode": "Default",
    "persistence_mode": "Disabled",
    "memory.used": 0,
    "memory.reserved": 0,
    "utilization.gpu": 0,
    "utilization.memory": 0,
}
_SUMMARY = """\
NVIDIA-SMI {driver_version}    Driver Version: {driver_version}    CUDA Version: {cuda}
This GPU is simulated by simwarp.

GPU  Name                                  Compute Cap.  Memory-Usage
  0  {name:<36}  {compute_cap:<12}  0MiB / {total}MiB"""


def _fail(message: str, status: int) -> NoReturn:
    print(message)
    raise SystemExit(status)


def _query(gpu: dict[str, object], asked: str, form: list[str], rows: bool) -> None:
    if "csv" not in form or not {"csv", "noheader", "nounits"}.issuperset(form):
        _fail("The format must be csv, with noheader and nounits if you like.", _BAD_ARGUMENT)
    heads, values = [], []
    for written in asked.split(","):
        field = _ALIASES.get(written.strip(), written.strip())
        if rows and field not in gpu and not field.startswith(_NOT_SIMULATED):
            _fail(f'Field "{field}" is not a valid field to query.', _BAD_ARGUMENT)
        unit = _UNITS.get(field.partition(".")[0])
        heads.append(f"{field} [{unit}]" if unit else field)
        with_unit = unit and field in gpu and "nounits" not in form
        values.append(f"{gpu[field]} {unit}" if with_unit else str(gpu.get(field, _UNKNOWN)))
    if "noheader" not in form:
        print(", ".join(heads))
    if rows:
        print(", ".join(values))


def _details(gpu: dict[str, object]) -> None:
    lines = {
        "Driver Version": _DRIVER,
        "CUDA Version": _CUDA,
        "Attached GPUs": 1,
        f"GPU {gpu['pci.bus_id']}": None,
        "    Product Name": gpu["name"],
        "    GPU UUID": gpu["uuid"],
        "    Compute Mode": gpu["compute_mode"],
        "    FB Memory Usage": None,
        **{f"        {k.title()}": f"{gpu[f'memory.{k}']} MiB" for k in ("total", "used", "free")},
        "    Max Clocks": None,
        "        SM": f"{gpu['clocks.max.sm']} MHz",
    }
    print("==============NVSMI LOG==============\n")
    for label, value in lines.items():
        print(label if value is None else f"{label:<42}: {value}")


def main(root: str, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("nvidia-smi", description="Describes simwarp's simulated GPU.")
    parser.add_argument("-L", "--list-gpus", action="store_true")
    parser.add_argument("-q", "--query", "-a", action="store_true")
    parser.add_argument("-d", "--display", metavar="PARTS", help="accepted; -q shows all")
    parser.add_argument("-i", "--id")
    parser.add_argument("--query-gpu", metavar="FIELDS")
    parser.add_argument("--query-compute-apps", metavar="FIELDS")
    parser.add_argument("--format", default="", metavar="csv[,noheader][,nounits]")
    parser.add_argument("--version", action="store_true")
    given = parser.parse_args(arguments)
    own = json.loads(os.environ.get(VARIABLE, "{}"))
    if not own:
        _fail("nvidia-smi is simwarp's: run it under `simwarp exec`, on NVIDIA's GPUs.", _NO_DRIVER)
    gpu = _ALWAYS | own
    if given.id not in (None, "0", gpu["uuid"], gpu["pci.bus_id"]):
        _fail("No devices were found", _NOT_FOUND)
    if asked := given.query_gpu or given.query_compute_apps:
        form = [word.strip() for word in given.format.split(",")]
        _query(gpu, asked, form, rows=bool(given.query_gpu))
    elif given.list_gpus:
        print(f"GPU 0: {gpu['name']} (UUID: {gpu['uuid']})")
    elif given.query:
        _details(gpu)
    elif given.version:
        print(f"NVIDIA-SMI version  : {_DRIVER} (simulated by simwarp)")
        print(f"DRIVER version      : {_DRIVER}\nCUDA Version        : {_CUDA}")
    else:
        print(_SUMMARY.format(**gpu, cuda=_CUDA, total=gpu["memory.total"]))
