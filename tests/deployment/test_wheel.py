"""The wheel, installed outside the checkout. It borrows this environment's other packages."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from benchmarks.server import ServerProcess
from dragoman import Client

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_installed_wheel_translates_and_serves_the_page(tmp_path, monkeypatch):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    venv.create(tmp_path / "env", symlinks=True)
    python, [packages] = tmp_path / "env/bin/python", (tmp_path / "env").glob("lib/*/site-packages")
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel], check=True
    )
    # A path that is only named here has its own .pth files ignored, and with them the editable install.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    where = subprocess.check_output([python, "-c", "import dragoman_model as m; print(m.__file__)"], text=True)
    assert Path(where).is_relative_to(packages)
    with (
        ServerProcess(
            "--model", "t5-small", "--model", "en-zh", "--device", "cpu", command=[str(python.with_name("dragoman"))]
        ) as server,
        Client(server.wait_until_ready().url) as client,
    ):
        assert client.translate("The house is wonderful.", "de").text == "Das Haus ist wunderbar."
        assert "中国" in client.translate("I love China.", "zh").text
        listed = subprocess.check_output([python.with_name("dragoman"), "languages", "de"], text=True)
        assert "Helsinki-NLP/opus-mt-de-en" in listed
        page = ROOT / "service/dragoman/web"
        for file in [*page.rglob("*.js"), *page.rglob("*.css")]:
            assert httpx.get(f"{server.url}/web/{file.relative_to(page)}").content == file.read_bytes()
        assert [httpx.get(server.url + path).status_code for path in ("/", "/docs")] == [200, 200]
