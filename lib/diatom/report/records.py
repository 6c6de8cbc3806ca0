"""The one rule for stale results.

Each step records its settings, the keys of its inputs, and its models. Its outputs are current if
it has completed, every input still has its recorded key, and every step that it read from is
current. A notebook refuses outputs that are not current, and a report reuses a step only if its
record is unchanged.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from diatom import storage
from diatom.errors import DiatomError
from diatom.report import aspect_file
from diatom.storage import patterns

FORMAT_VERSION = 1
_DIRECTORY, _SUFFIX = ".records", "-step.json"
# A fit may have taken hours, so a stale one is refused on loading and not removed.
_FIT_DIRECTORIES = ("model/", "other_seeds/", "aspect_model/")


class Artifact(NamedTuple):
    """An output that later notebooks load. `manifest` has the checksums of its other files."""

    manifest: str
    notebook: str


ARTIFACTS = {
    "corpus": Artifact("corpus/corpus.json", "01_dataset"),
    "model": Artifact("model/model.json", "03_training"),
    "opinions": Artifact("opinions/opinions.json", "03b_opinions"),
}


@dataclass
class Record:
    """What one step's outputs were made from.

    writes: glob patterns of the outputs. settings: the step's parameters.
    files: the key of each input file, by its path relative to the output directory.
    artifacts: the key of each of `ARTIFACTS` that the step loaded.
    models: the pretrained models that the settings resolved to.
    output_key: the key of the step's own artifact when the record was written.
    completed_at: the time of completion; empty while the step runs, and after it fails.
    """

    writes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    artifacts: dict[str, str] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    output_key: str = ""
    completed_at: str = ""

    @property
    def name(self) -> str:
        """The name of the step's artifact, or else one derived from its first output."""
        names = (name for name, artifact in ARTIFACTS.items() if artifact.manifest in self.writes)
        return next(names, "") or re.sub(r"\W+", "_", self.writes[0])


def resolve_reader(reader: str, language: str) -> str:
    """Return the identity of the reader that the setting `reader` resolves to on this machine."""
    from diatom.models.opinions.readers import Reader

    resolved = Reader.choose(reader, language)[0]
    return f"{resolved} ({storage.compute_key(repr(resolved))[:8]})"


def resolve_models(settings: Mapping[str, Any], language: str) -> dict[str, str]:
    """Return `Record.models` for a step's `settings`. An earlier model has its own reader."""
    earlier_model = Path(settings.get("earlier_model") or os.devnull).expanduser()
    if "reader" not in settings or any(earlier_model.glob("**/miner/model.json")):
        return {}
    return {"reader": resolve_reader(settings["reader"], language)}


def compute_file_keys(
    output_directory: Path, values: Iterable[Any], writes: Iterable[str]
) -> dict[str, str]:
    """Return `Record.files` for a step whose parameters have these `values`.

    Every value that names an existing path, or is a glob pattern, is an input. So is the editable
    aspects file, for the step that `writes` it.
    """
    destination = storage.destination(output_directory).resolve()
    names = [aspect_file.FILE] if aspect_file.FILE in writes else []
    entries = (entry for value in values for entry in (value if type(value) is list else [value]))
    for entry in entries:
        if isinstance(entry, str) and _is_input(entry):
            path = Path(entry).expanduser().resolve()
            with suppress(ValueError):  # a path on another drive stays absolute
                path = path.relative_to(destination, walk_up=True)
            names.append(path.as_posix())
    return {name: _compute_file_key(destination, name) for name in names}


def compute_artifact_key(output_directory: Path, name: str) -> str:
    """Return the key of the artifact `name`, or "" if there is none."""
    manifest = output_directory / ARTIFACTS[name].manifest if name in ARTIFACTS else None
    return storage.digest(manifest) if manifest and manifest.is_file() else ""


def write_record(output_directory: Path, record: Record) -> None:
    record.output_key = compute_artifact_key(output_directory, record.name)
    name = f"{_DIRECTORY}/{record.name}{_SUFFIX}"
    storage.write_json(output_directory / name, "step-record", FORMAT_VERSION, asdict(record))
    storage.adopt_results(output_directory, [name])


def read_record(output_directory: Path, name: str) -> Record | None:
    """Return the record of the step `name`, or None if its artifact was saved without one."""
    path = output_directory / _DIRECTORY / f"{name}{_SUFFIX}"
    if not path.exists():
        return None
    body = storage.read_json(path, "step-record", FORMAT_VERSION)
    with storage.damage_reported(path):
        record = Record(**{key: body[key] for key in asdict(Record())})
    is_replaced = compute_artifact_key(output_directory, name) not in ("", record.output_key)
    return None if is_replaced else record


def check_current(output_directory: Path, name: str) -> Record | None:
    """Return the record of the artifact `name`, and raise `DiatomError` unless it is current."""
    if not (record := read_record(output_directory, name)):
        return None
    for upstream_name in record.artifacts:
        check_current(output_directory, upstream_name)
    notebook = ARTIFACTS[name].notebook
    if not record.completed_at:
        cause = f"the last run of {notebook} failed or has not finished"
    elif changed := next(_find_changed_inputs(output_directory, record), None):
        cause = f"{changed} has changed since it was read"
    elif not compute_artifact_key(output_directory, name):
        cause = f"{ARTIFACTS[name].manifest} has been removed"
    else:
        return record
    raise DiatomError(
        f"Cannot use the {name} in {output_directory}: {cause}. Run {notebook} again."
    )


def remove_stale_outputs(output_directory: Path) -> list[str]:
    """Remove the unedited outputs of each step whose artifacts have changed. Return their names."""
    records = _read_records(output_directory)
    stale_names: set[str] = set()
    for _ in ARTIFACTS:  # each pass follows one more link of a chain of artifacts
        stale_names |= {
            name
            for name, record in records.items()
            for upstream, key in record.artifacts.items()
            if upstream in stale_names or compute_artifact_key(output_directory, upstream) != key
        }
    globs = {pattern for name in stale_names for pattern in records[name].writes}
    globs -= collect_artifact_outputs(output_directory, stale_names)
    removable = sorted(pattern for pattern in globs if not pattern.startswith(_FIT_DIRECTORIES))
    return [name for glob in removable for name in storage.remove_results(output_directory, glob)]


def collect_artifact_outputs(output_directory: Path, excluded: Iterable[str]) -> set[str]:
    """Return the output patterns of the steps that save an artifact, other than `excluded`.

    Other steps may declare the same patterns, for when they have to compute that artifact.
    """
    records = (read_record(output_directory, name) for name in ARTIFACTS.keys() - set(excluded))
    return {pattern for record in records if record for pattern in record.writes}


def _read_records(output_directory: Path) -> dict[str, Record]:
    paths = (output_directory / _DIRECTORY).glob(f"*{_SUFFIX}")
    names = (path.name.removesuffix(_SUFFIX) for path in paths)
    return {name: record for name in names if (record := read_record(output_directory, name))}


def _find_changed_inputs(output_directory: Path, record: Record) -> Iterator[str]:
    for name, key in record.artifacts.items():
        if compute_artifact_key(output_directory, name) != key:
            yield f"the {name}"
    directory = output_directory.resolve()
    for name, key in record.files.items():
        path = (directory / name).resolve()
        # An input may be moved away after use. The steps rewrite a directory of outputs.
        is_rewritten = path.is_dir() and path.is_relative_to(directory)
        is_comparable = name == aspect_file.FILE or (_is_input(str(path)) and not is_rewritten)
        if is_comparable and _compute_file_key(directory, name) != key:
            yield str(path)


def _is_input(value: str) -> bool:
    # Unlike Path's method, this one accepts any text, such as "~nobody".
    path = Path(os.path.expanduser(value))  # noqa: PTH111
    return bool(value) and (path.exists() or bool(_list_matches(path)))


def _list_matches(path: Path) -> list[Path]:
    with suppress(DiatomError, RuntimeError):  # no match, or no such home directory
        return patterns.expand_glob_pattern(path) if patterns.is_glob_pattern(path) else []
    return []


def _compute_file_key(output_directory: Path, name: str) -> str:
    if name == aspect_file.FILE:  # by its rows, so that saving it again is no change
        return storage.compute_key(aspect_file.read_edited_rows(output_directory))
    path = (output_directory / name).resolve()
    if not path.is_dir():
        files = [file for file in _list_matches(path) or [path] if file.is_file()]
        return storage.compute_key([{file.name: storage.digest(file)} for file in files])
    files = patterns.list_visible_files(path)
    if path in output_directory.parents:  # a run's own outputs are not its input
        files = [f for f in files if not (output_directory in f.parents and storage.is_output(f))]
    return storage.compute_key({f.relative_to(path).as_posix(): storage.digest(f) for f in files})
