"""Schemathesis: seeded requests made from the OpenAPI description, whose replies must be as it says."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from dragoman.errors import STATUSES
from dragoman.translation.warning_codes import WARNING_MESSAGES

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
def test_the_server_keeps_to_its_description(server, tmp_path):
    examples = os.environ.get("FUZZ_EXAMPLES", "20")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--no-color"]
    options = ["--seed", "1", "--max-examples", examples, "--checks", CHECKS, "--request-timeout", "60"]
    result = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in server.log


def test_the_description_lists_every_code_and_allows_newer_ones(server):
    schemas = httpx.get(f"{server.url}/openapi.json").json()["components"]["schemas"]
    for name, codes in (("ErrorDetail", STATUSES), ("TranslationWarning", WARNING_MESSAGES)):
        listed, other = schemas[name]["properties"]["code"]["anyOf"]
        assert (sorted(listed["enum"]), other) == (sorted(codes), {"type": "string"})
