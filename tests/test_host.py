"""A container's limits, read from made-up copies of the kernel's files."""

import os

import pytest

from dragoman import Translator, host
from dragoman.engine.memory_budget import Footprint, divide_memory, fit_container
from dragoman.pipeline import memory_plan, startup
from tests.support import without_word_lists

V2 = "30 23 0:26 {shown} {root} rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "31 25 0:27 {shown} {root}/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
    "32 25 0:28 {shown} {root}/memory ro - cgroup cgroup rw,memory\n"
    "33 25 0:29 {shown} {root}/cpuset ro - cgroup cgroup rw,cpuset\n"
)


@pytest.fixture
def limits(tmp_path, monkeypatch):
    def read(mounts, groups, files, shown="/"):
        mounts = "22 1 8:1 / / rw - ext4 /dev/a rw\n" + mounts.format(root=tmp_path / "root", shown=shown)
        for name, text in {"mountinfo": mounts, "cgroup": groups, **{f"root/{k}": v for k, v in files.items()}}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n" * (not text.endswith("\n")))
        return host.usable_cores(), host.memory_limit()

    monkeypatch.setattr(host, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    return read


@pytest.mark.parametrize(
    ("quota", "cores"), [("max", 64), ("200000", 2), ("150000", 2), ("120000", 1), ("10000", 1), ("9900000", 64)]
)
def test_docker_with_version_2(limits, quota, cores):
    files = {"cpu.max": f"{quota} 100000", "memory.max": "2147483648", "memory.high": "max"}
    assert limits(V2, "0::/", files) == (cores, 2**31)


def test_the_tightest_group_above_the_process_counts(limits):
    files = {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000", "other/cpu.max": "100000 100000"}
    files |= {"pod/memory.max": "900", "pod/app/memory.max": "max", "pod/app/memory.high": "700"}
    assert limits(V2, "0::/pod/app", files) == (3, 700)


@pytest.mark.parametrize(
    ("quota", "memory", "expected"), [("50000", "1000", (2, 1000)), ("-1", "9223372036854771712", (64, None))]
)
def test_docker_with_version_1(limits, quota, memory, expected):
    groups = "4:cpu,cpuacct:/docker/a:b\n3:memory:/docker/a:b\n2:cpuset:/\n0::/"
    files = {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "25000"}
    assert limits(V1, groups, files | {"memory/memory.limit_in_bytes": memory}, shown="/docker/a:b") == expected


def test_version_1_tells_of_a_limit_above_what_the_container_sees(limits):
    files = {"memory/memory.stat": "cache 5\nhierarchical_memory_limit 4096\nhierarchical_memsw_limit 1"}
    assert limits(V1, "3:memory:/task/a", files, shown="/task/a") == (64, 4096)


def test_a_system_without_the_files_has_no_limits(limits):
    assert (host.usable_cores(), host.memory_limit()) == (64, None)


def test_caches_shrink_first_and_then_the_workers_go():
    model = Footprint(100 * 10**6, 200_000, 512)
    fits = {megabytes: fit_container([model], 4, megabytes * 10**6) for megabytes in (600, 400, 250, -50)}
    assert [workers for workers, _ in fits.values()] == [4, 4, 2, 1]
    assert fits[600][1] is None
    for megabytes in (400, 250):
        [share] = divide_memory([model], *fits[megabytes])
        assert model.weight_bytes + fits[megabytes][0] * share.blocks * model.block_bytes <= megabytes * 10**6
    assert divide_memory([model], *fits[-50])[0].blocks == model.min_blocks


@pytest.mark.parametrize(("limit", "workers", "warns"), [(None, 3, False), (10**10, 3, False), (10**8, 1, True)])
def test_the_engine_follows_the_limits(folder_of, monkeypatch, caplog, limit, workers, warns):
    monkeypatch.setattr(startup, "usable_cores", lambda: 3)
    monkeypatch.setattr(memory_plan, "memory_limit", lambda: limit)
    with without_word_lists(), Translator(folder_of("marian"), device="cpu") as translator:
        assert len(translator._core.started[1]._threads) == workers
    assert ("past the memory limit of 100 MB" in caplog.text) == warns
