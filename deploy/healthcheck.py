"""The image's health check: exits 0 if /health answers 200. It imports nothing of Dragoman, so that it is quick."""

import os
import sys
from http.client import HTTPConnection

host, port = os.environ.get("DRAGOMAN_HOST", ""), os.environ.get("DRAGOMAN_PORT", "")
address = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
connection = HTTPConnection(address, int(port) if port.isdecimal() else 8000, timeout=4)
try:
    connection.request("GET", "/health")
    sys.exit(connection.getresponse().status != 200)
except OSError as error:
    sys.exit(f"No answer from {address}: {error}")
