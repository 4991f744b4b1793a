"""Reading from a CI service's REST API."""

import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from http.client import HTTPException

import msgspec

from pytest_sdd.errors import NotRun

MAX_PAGES = 30
_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30


class Api:
    def __init__(self, base: str, headers: Mapping[str, str]) -> None:
        self._base, self._headers = base, headers

    def get[Shape](self, path: str, shape: type[Shape]) -> Shape | None:
        """Give None for what does not exist."""
        request = urllib.request.Request(self._base + path, headers={"User-Agent": "pytest-sdd"})
        for name, value in self._headers.items():
            request.add_unredirected_header(name, value)  # The token must not follow a redirect to another host.
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=shape)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == HTTPStatus.NOT_FOUND:
                return None
            raise NotRun(f"{request.full_url} cannot be read: {error}.", "Check the token's rights.") from error

    def each[Shape](self, path: str, shape: type[list[Shape]]) -> Iterator[Shape]:
        for page in range(1, MAX_PAGES + 1):
            items = self.get(f"{path}?per_page={_PAGE_SIZE}&page={page}", shape)
            if items is None:
                raise NotRun(f"{self._base}{path} was not found.", "Check the token's rights.")
            yield from items
            if len(items) < _PAGE_SIZE:
                return
        raise NotRun(f"{self._base}{path} lists more than {MAX_PAGES * _PAGE_SIZE:,} items.")
