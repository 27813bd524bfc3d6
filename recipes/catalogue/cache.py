"""Public files, kept in a folder so that each is downloaded only once."""

from dataclasses import dataclass
from pathlib import Path

import httpx
from huggingface_hub import HfApi

HUB = "https://huggingface.co"
GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Cache:
    """Reads public files through a folder, where each lies under its host and path."""

    folder: Path
    client: httpx.Client | None = None  # without one, a file that is not in the folder counts as not published

    def read(self, url: str) -> str | None:
        """Return a file's text, or None if there is no such file.

        Any other failure is raised, since a score that went missing in silence would change the choice.
        """
        path = self.folder / url.removeprefix("https://")
        if not path.is_file():
            if self.client is None:
                return None
            response = self.client.get(url)
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            _save(path, response.raise_for_status().text)
        return path.read_text("utf-8")

    def list_models(self, owner: str) -> list[str]:
        """Return the names of an owner's models on the hub, in alphabetical order."""
        path = self.folder / f"{owner}.txt"
        if self.client is not None and not path.is_file():
            _save(path, "".join(f"{model.id}\n" for model in HfApi().list_models(author=owner)))
        return sorted(path.read_text("utf-8").split())


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
