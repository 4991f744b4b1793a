"""Rules for pytest's settings."""

import re
from collections.abc import Collection, Iterator, Sequence

from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.idle_settings import idle_keys
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.result import finding
from pytest_sdd.suite.comparison.settings import Settings, read_settings
from pytest_sdd.suite.comparison.text import folder_of, is_subsequence, read_text

_REPORTING_KEY = re.compile(
    r"console_output_style|junit_\w+|log_cli|log_(cli|file)_(date_)?format|minversion|verbosity_\w+|truncation_\w+"
    r"|tmp_path_retention_\w+"
)
_REPORTING_OPTION = re.compile(
    r"-[vq]+|-r[a-zA-Z]+|-l|--(verbose|quiet|showlocals|no-header|full-trace)"
    r"|--(tb|color|durations(-min)?|cov-report|maxfail)=\S*|-x|--exitfirst|-p=no:cacheprovider"
)
_TAKES_A_VALUE = re.compile(
    r"-[kmpWoc]|--(deselect|ignore(-glob)?|rootdir|override-ini|tb|color|durations|cov-report|maxfail)"
)
_MEASURING_OPTION = re.compile(r"--cov(-fail-under)?=\S+|--cov-branch")
_STRICT_KEY = re.compile(r"strict(_\w+)?|xfail_strict")
_STRICT_OPTIONS = ("--strict", "--strict-markers", "--strict-config")

Words = Sequence[str]


def compare_settings_files(ledger: Ledger, paths: list[str]) -> None:
    for discovery in ledger.old.discoveries:
        old, new = discovery.settings, discovery.settings_in(ledger.candidate)
        # pytest 8 passes over a `pytest.toml`, so settings that one outranks may still be the ones in effect.
        outranked = read_settings(ledger.candidate, old.path) if new.path.endswith("pytest.toml") else None
        for now in (each for each in (new, outranked) if each and each != old):
            idle = idle_keys(ledger, discovery, now)
            ledger.findings += _compare(old, now, idle, read_text(ledger.candidate, now.path))
            keys = sorted(key for key in {*old.values, *now.values} if old.values.get(key) != now.values.get(key))
            edit = [(key, text_edit(old.values.get(key, ()), now.values.get(key, ()))) for key in keys]
            for path in sorted({old.path, now.path}.intersection(paths)):
                ledger.record(path, edit)


def _compare(old: Settings, new: Settings, idle: Collection[str], text: str) -> Iterator[Finding]:
    path = new.path or old.path
    if folder_of(old.path) != folder_of(new.path) and old.values:
        yield finding("another settings file takes precedence", path, old=old.path, new=new.path)
        return
    if new.values.get("strict") == ("true",):
        old, new = _without_what_strict_implies(old), _without_what_strict_implies(new)
    keys = [
        key
        for key in {**old.values, **new.values}
        if key not in idle and not _is_harmless(key, old.values.get(key), new.values.get(key))
    ]
    if keys:
        before, after = (
            "\n".join(f"{key} = {' '.join(each.values[key])}" for key in keys if key in each.values)
            for each in (old, new)
        )
        cause = (
            "pytest's settings changed"
            if old.path in (new.path, "") or not new.path
            else f"takes precedence over {old.path}"
        )
        line = next((number for number, each in enumerate(text.split("\n"), 1) if each.startswith(keys[0])), None)
        yield finding(cause, path, line=line, subject=", ".join(keys), old=before, new=after)


def _is_harmless(key: str, old: Words | None, new: Words | None) -> bool:
    rules = (reporting_setting, marker_declared, stricter_setting, stricter_warnings, more_test_paths, own_import_path)
    return old == new or any(rule(key, old or (), new or ()) for rule in rules)


def reporting_setting(key: str, old: Words, new: Words) -> bool:
    """It changes what is printed, and not what runs or passes."""
    return bool(_REPORTING_KEY.fullmatch(key))


def marker_declared(key: str, old: Words, new: Words) -> bool:
    """A declaration gives a mark no meaning. Without one, the mark can at most be an error."""
    return key == "markers"


def stricter_setting(key: str, old: Words, new: Words) -> bool:
    """Strictness only turns passes into failures, and options that only report may come and go."""
    if key != "addopts":
        return bool(_STRICT_KEY.fullmatch(key)) and tuple(new) == ("true",)
    before, after = _deciding(old), _deciding(new)
    # A later `--cov` would change what an old threshold measures.
    measured = any(each.startswith("--cov") for each in before)
    free = {each for each in after if each in _STRICT_OPTIONS or (_MEASURING_OPTION.fullmatch(each) and not measured)}
    free |= {"-W=error"} & set(after) - set(before)
    return [each for each in before if each not in free] == [each for each in after if each not in free]


def stricter_warnings(key: str, old: Words, new: Words) -> bool:
    """An `error` filter more, or an `ignore` filter fewer, lets fewer warnings pass."""
    if key != "filterwarnings":
        return False
    kept = [each for each in old if each in new or not each.startswith("ignore")]
    return is_subsequence(kept, new) and [each for each in new if not each.startswith("error")] == [
        each for each in kept if not each.startswith("error")
    ]


def more_test_paths(key: str, old: Words, new: Words) -> bool:
    """The old folders are still collected, and first."""
    return key == "testpaths" and bool(old) and tuple(new[: len(old)]) == tuple(old)


def own_import_path(key: str, old: Words, new: Words) -> bool:
    """The project's own folder, searched last, finds what was found anyway."""
    return key == "pythonpath" and tuple(new[: len(old)]) == tuple(old) and set(new[len(old) :]) <= {".", "src"}


def _deciding(options: Words) -> list[str]:
    """Join each option to its value, and leave out those that only report, or only stop a run that has failed."""
    words = iter(options)
    whole = (f"{each}={next(words, '')}" if _TAKES_A_VALUE.fullmatch(each) else each for each in words)
    return [each for each in whole if not _REPORTING_OPTION.fullmatch(each)]


def _without_what_strict_implies(settings: Settings) -> Settings:
    values = {
        key: words for key, words in settings.values.items() if not _STRICT_KEY.fullmatch(key) or words != ("true",)
    }
    values["addopts"] = tuple(each for each in values.get("addopts", ()) if each not in _STRICT_OPTIONS)
    return settings._replace(values=values)
