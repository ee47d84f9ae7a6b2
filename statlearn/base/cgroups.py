"""The memory and CPU limits that Linux's control groups put on this process, as a container's are."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # another system, or a group without this controller
        return ""


def _number(text: str) -> float:
    """Version 1 writes no limit as -1 or as a huge number, and version 2 as "max"."""
    return int(text) if text.strip().isdecimal() and int(text) > 0 else math.inf


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _memberships(process: Path) -> dict[str, str]:
    """The process's group under each controller. Version 2 has one group for all, under the empty name."""
    lines = re.findall(r"^\d+:([^:\n]*):(.*)$", _text(process / "cgroup"), re.MULTILINE)
    return {controller: group for controllers, group in lines for controller in controllers.split(",")}


def _folders(controller: str, process: Path) -> Iterator[Path]:
    """The folders of the process's group and of the groups above it, whose limits all apply."""
    memberships = _memberships(process)
    mount = r"^\S+ \S+ \S+ (\S+) (\S+) .*- (cgroup2?) \S+ (\S+)$"
    for root, mounted_at, version, options in re.findall(mount, _text(process / "mountinfo"), re.MULTILINE):
        key = "" if version == "cgroup2" else controller
        if key not in memberships or (version == "cgroup" and controller not in options.split(",")):
            continue
        folder = Path(_unescaped(mounted_at))
        yield folder
        group = PurePosixPath(memberships[key])
        if group.is_relative_to(_unescaped(root)) and ".." not in group.parts:
            for name in group.relative_to(_unescaped(root)).parts:
                folder /= name
                yield folder


def memory_limit(process: Path = PROCESS) -> float:
    """In bytes; infinite where there is none."""
    files = [
        folder / name for folder in _folders("memory", process) for name in ("memory.max", "memory.limit_in_bytes")
    ]
    return min((_number(_text(file)) for file in files), default=math.inf)


def _cores(folder: Path) -> float:
    fields = _text(folder / "cpu.max").split()
    if len(fields) != 2:
        fields = [_text(folder / "cpu.cfs_quota_us"), _text(folder / "cpu.cfs_period_us")]
    quota, period = map(_number, fields)
    return quota / period if math.isfinite(period) else math.inf


def cpu_quota(process: Path = PROCESS) -> float:
    """In cores, perhaps a fraction of one; infinite where there is none."""
    return min(map(_cores, _folders("cpu", process)), default=math.inf)
