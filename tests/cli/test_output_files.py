"""The files that the commands write."""

import gzip
import stat

import pytest

from dragoman.files import output_to


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_a_draft_is_never_more_open_than_the_file_that_it_replaces(tmp_path, mode):
    (target := tmp_path / "letter.txt").touch(mode)
    with output_to(target) as write:
        write("Privat")
        [draft] = set(tmp_path.iterdir()) - {target}
        assert permissions(draft) & ~mode == 0
    assert (target.read_text(), permissions(target), draft.exists()) == ("Privat", mode, False)


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (usual := tmp_path / "usual").touch()
    with output_to(tmp_path / "new") as write:
        write("")
    assert permissions(tmp_path / "new") == permissions(usual)


@pytest.mark.parametrize("name", ["out.txt.gz", "OUT.GZ"])
def test_a_name_that_ends_in_gz_is_gzipped(tmp_path, name):
    with output_to(tmp_path / name) as write:
        write("Tür\n")
        write(b"Haus\n")
    assert gzip.decompress((tmp_path / name).read_bytes()).decode() == "Tür\nHaus\n"
