"""Whether an environment meets one requirement or pin."""

from collections.abc import Mapping
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from pytest_sdd.candidate.declarations import PYTHON
from pytest_sdd.candidate.distributions import Distribution, canonical
from pytest_sdd.candidate.interpreter import Facts
from pytest_sdd.candidate.pins import Pin


class Supply:
    """What is installed. `own` are the repository's projects, which always come from the candidate."""

    def __init__(self, distributions: Mapping[str, Distribution], facts: Facts, own: set[str]) -> None:
        self._distributions = distributions
        self._python = facts.version
        self._own = own
        self._markers = {
            "python_version": facts.version.rpartition(".")[0],
            "python_full_version": facts.version,
            "platform_python_implementation": facts.implementation,
            "implementation_name": facts.implementation.lower(),
        }

    def has(self, name: str) -> bool:
        return name == PYTHON or name in self._own or name in self._distributions

    def applies(self, marker: Marker | str | None, extra: str = "") -> bool:
        return not marker or Marker(str(marker)).evaluate(self._markers | {"extra": extra})

    def shortfall(self, requirement: Requirement, seen: frozenset[str] = frozenset()) -> str | None:
        """Say what the environment has instead, or None if it meets the requirement and those of its extras."""
        name = canonical(requirement.name)
        if name in self._own or str(requirement) in seen:
            return None
        if not self.has(name):
            return f"no {name}"
        version = self._python if name == PYTHON else self._distributions[name].version
        if requirement.specifier and not (
            _parsed(version) and requirement.specifier.contains(version, prereleases=True)
        ):
            return f"{name} {version}"
        if requirement.url and not _came_from(requirement.url, self._distributions[name].origin):
            return f"{name} {version} from another source"
        for line in self._distributions[name].headers("Requires-Dist") if requirement.extras else ():
            needed = Requirement(line)
            wanted = any(self.applies(needed.marker, extra) for extra in requirement.extras)
            if (
                wanted
                and not self.applies(needed.marker)
                and (lack := self.shortfall(needed, seen | {str(requirement)}))
            ):
                return lack
        return None

    def matches(self, pin: Pin) -> bool:
        installed = self._distributions[pin.name]
        found, wanted = _parsed(installed.version), _parsed(pin.version)
        same = installed.version == pin.version or (found and wanted and wanted in (found, Version(found.public)))
        return bool(same) and pin.commit in ("", _repository_of(installed.origin).get("commit_id"))

    def describe(self, name: str) -> str:
        return f"{name} {self._distributions[name].version}" if name in self._distributions else f"no {name}"

    def is_own(self, name: str) -> bool:
        return name in self._own


def _parsed(version: str) -> Version | None:
    try:
        return Version(version)
    except InvalidVersion:
        return None


def _repository_of(origin: dict[str, Any]) -> dict[str, str]:
    return dict(origin.get("vcs_info", {}))


def _came_from(url: str, origin: dict[str, Any]) -> bool:
    address, found = url.partition("#")[0], str(origin.get("url", ""))
    if address.startswith("file:"):  # A path is spelt differently on each machine.
        return address.rpartition("/")[2] == found.rpartition("/")[2]
    repository = _repository_of(origin)
    if not repository:
        return address == found
    path, _, revision = address.partition("://")[2].partition("/")[2].partition("@")
    same_place = found.removesuffix(".git").endswith("/" + path.removesuffix(".git"))
    same_commit = len(revision) >= 7 and repository.get("commit_id", "").startswith(revision)
    return same_place and (same_commit or revision == repository.get("requested_revision", ""))
