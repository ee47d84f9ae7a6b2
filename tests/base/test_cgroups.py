import math
import threading

import pytest

from statlearn.base import cgroups, limits, threads

VERSION_2 = "30 23 0:26 {root} {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
VERSION_1 = (
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "37 36 0:33 {root} {top}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "39 36 0:35 {root} {top}/cpuset rw - cgroup cgroup rw,cpuset\n"
    "40 36 0:36 {root} {top}/memory rw - cgroup cgroup rw,memory\n"
)


@pytest.fixture
def process(tmp_path):
    """Makes the folder of a mock process, whose groups are mounted at a path with a space in it."""

    def make(mounts, groups, files, root="/"):
        top = tmp_path / "sys fs"
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f"{text}\n")
        (tmp_path / "mountinfo").write_text(mounts.format(root=root, top=str(top).replace(" ", r"\040")))
        (tmp_path / "cgroup").write_text(groups)
        return tmp_path

    return make


def limits_of(folder):
    return cgroups.memory_limit(folder), cgroups.cpu_quota(folder)


def test_a_version_2_container_has_its_limits_at_the_top(process):
    assert limits_of(process(VERSION_2, "0::/\n", {"memory.max": 2**30, "cpu.max": "150000 100000"})) == (2**30, 1.5)


def test_the_tightest_of_a_group_and_those_above_it_holds(process):
    files = {
        "pod/memory.max": 1000,
        "pod/cpu.max": "400000 100000",
        "pod/job/memory.max": "max",
        "pod/job/cpu.max": "50000 100000",
        "other/memory.max": 5,
    }
    assert limits_of(process(VERSION_2, "0::/pod/job\n", files)) == (1000, 0.5)


@pytest.mark.parametrize(("root", "below"), [("/", "docker/a1/"), ("/docker/a1", "")])
def test_version_1_limits_are_found_from_the_host_and_from_the_container(process, root, below):
    files = {
        f"memory/{below}memory.limit_in_bytes": 2**29,
        f"cpu,cpuacct/{below}cpu.cfs_quota_us": 200000,
        f"cpu,cpuacct/{below}cpu.cfs_period_us": 100000,
    }
    groups = "4:memory:/docker/a1\n3:cpuset:/\n2:cpu,cpuacct:/docker/a1\n0::/\n"
    assert limits_of(process(VERSION_1, groups, files, root)) == (2**29, 2)


@pytest.mark.parametrize(
    ("mounts", "groups", "files"),
    [
        (VERSION_2, "0::/\n", {"memory.max": "max", "cpu.max": "max 100000"}),
        (VERSION_2, "0::/\n", {"memory.max": "", "cpu.max": "1 0"}),
        (VERSION_1, "2:cpu:/\n", {"cpu,cpuacct/cpu.cfs_quota_us": -1, "cpu,cpuacct/cpu.cfs_period_us": 100000}),
        ("nonsense", "nonsense", {}),
    ],
)
def test_absent_or_unreadable_limits_are_no_limits(process, mounts, groups, files):
    assert limits_of(process(mounts, groups, files)) == (math.inf, math.inf)


def test_a_system_without_control_groups_has_no_limits(tmp_path):
    assert limits_of(tmp_path / "absent") == (math.inf, math.inf)


def test_a_fit_may_use_three_quarters_of_a_containers_memory(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limit", lambda: 4e8)
    monkeypatch.setattr("statlearn.base.limits._installed_memory", vars(limits)["_installed_memory"].__wrapped__)
    assert limits.memory() == 3e8


@pytest.mark.parametrize(("quota", "cores"), [(0.5, 1), (2.5, 3), (math.inf, 64)])
def test_threads_keep_within_a_cpu_quota(monkeypatch, quota, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("statlearn.base.threads._cpu_quota", lambda: quota)
    monkeypatch.setattr("statlearn.base.threads._blas_libraries", list)
    with threads.serial_blas() as allowed:
        assert allowed == cores
    assert len(set(threads.thread_map(lambda _: threading.get_ident(), range(20)))) <= cores
