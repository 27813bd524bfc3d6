"""One HTTP connection: uvicorn's, but for an offer of HTTP/2, which would lose the request's body."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError:
            self.send_400_response("The request is not valid HTTP, or its URL is too long.")

    def _should_upgrade(self) -> bool:
        """So that uvicorn does not start the request. Java's client offers HTTP/2 with each one."""
        return True

    def _decline_upgrade(self, rest: bytes) -> None:
        """The parser stops after the headers of an offer, so a new one reads the request again without it."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if method == b"CONNECT" or len(headers) == len(self.headers):
            self.send_400_response("This server is no proxy.")
            return
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"%s %s HTTP/%s\r\n%s\r\n%s" % (method, self.url, version, b"".join(headers), rest))
