"""What a notebook calls to begin, and to take over from the notebooks before it.

The cell after the parameters is:

    from diatom.report import notebook, show

    folder = notebook.start(out)
"""

import ast
import glob
import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython import get_ipython

import diatom
from diatom import storage
from diatom.errors import DiatomError, suggest
from diatom.report import aspect_file, earlier, parameters, records, show, style, topic_names
from diatom.report.records import ARTIFACTS, Record
from diatom.storage import patterns

if TYPE_CHECKING:
    from diatom.analysis.opinions import Opinions
    from diatom.corpus import Corpus
    from diatom.models import TopicModel
    from diatom.report.topic_evidence import TopicEvidence

_DECLARES = re.compile(r"^out: ", re.MULTILINE)


@dataclass
class _Run:
    """The running notebook. stamps: its outputs as `start` found them."""

    record: Record = field(default_factory=Record)
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)
    language: str = "en"


_run = _Run()


def start(out: str) -> Path:
    """Check the parameters, set the figures' style, and return the folder for this run's files.

    The parameters cell must declare `out: str = ""`. An empty `out` is reports/notebooks, beside
    the notebooks' folder. Each parameter is rebound in its declared type, so a list given as
    "25,50" is a list from here on, and each path as `find` gives it. The outputs that the cell's
    `# Writes:` lines name are marked incomplete, and a file of the user's among them is refused.
    """
    global _run
    namespace = get_ipython().user_ns
    cell, names = _find_parameters(namespace)
    known, writes = parameters.declared(cell), parameters.writes(cell)
    out = parameters.checked(known, {"out": out})["out"]
    folder = Path(find(out)).expanduser() if out else _default_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DiatomError(
            f"{folder.absolute()} cannot be a folder ({error.strerror}). Give another out."
        ) from error
    _run = _Run(record := Record(writes))
    if writes:  # before any check, since a failed check is a failed step
        # The outputs on disk still depend on what the previous run loaded.
        previous = records.read_record(folder, record.name) or Record()
        records.write_record(folder, replace(record, artifacts=previous.artifacts))
        if record.name not in ARTIFACTS:
            record.artifacts = previous.artifacts
        if record.name == "corpus" and not _is_report(folder):
            _write_latest_directory(folder, _format_paths(namespace.get("reviews") or ""))
    namespace.update(parameters.checked(known, {name: namespace.get(name) for name in names}))
    given_values = [namespace[name] for name in known if name != "out"]  # with glob patterns
    for name, parameter in known.items():
        parameter.check_rule(name, namespace[name])
        if parameter.is_path:
            namespace[name] = _existing(name, namespace[name], parameter.words)
    record.settings = {name: deepcopy(namespace[name]) for name in known if name != "out"}
    if writes and record.name in ARTIFACTS:
        values = [find(v) if isinstance(v, str) else v for v in record.settings.values()]
        values += [value for value in given_values if isinstance(value, list)]
        record.files = records.compute_file_keys(folder, values, writes)
    style.apply()
    show.begin(None if _is_report(folder) else folder)
    if not _is_report(folder):  # whose runner has checked for all its notebooks
        accepted = topic_names.accepted(folder, writes) | aspect_file.accepted(folder)
        storage.check_results(folder, writes, accepted)
        shared = records.collect_artifact_outputs(folder, [record.name] if writes else [])
        _run.stamps = {
            file: _stamp(file) for name in {*writes} - shared for file in folder.glob(name)
        }
        show.aside(f"This notebook works in the folder {folder.resolve()}.")
    return folder


def project_folder() -> Path:
    """The folder above notebooks/ for a notebook that runs there, and else the working folder."""
    return Path(".." if Path.cwd().name == "notebooks" else "")


def find(path: str) -> str:
    """`path`, from the working folder if it is there, or else from the folder above notebooks/.

    JupyterLab shows the project's folder, but runs a notebook in the notebook's own.
    """
    above = project_folder() / path
    is_above = path and not Path(path).expanduser().exists() and above.exists()
    return str(above) if is_above else path


def finish(folder: Path) -> None:
    """Remove what an earlier run of this notebook wrote, and this run had no result for."""
    for file, stamp in _run.stamps.items():
        if file.is_file() and _stamp(file) == stamp:
            storage.remove_results(folder, glob.escape(file.relative_to(folder).as_posix()))


def save(thing: Any, folder: Path, name: str) -> None:
    """Save a corpus, a model or the like as `name` in `folder`, for the notebooks that follow.

    Saving "corpus", "model" or "opinions" completes that output, and removes the tables and
    figures that were made from a different one.
    """
    _save(thing, folder, name, _run.record)


def save_evidence(opinions: Opinions, folder: Path, name: str = "evidence") -> None:
    """Save the page that a count of these opinions opens."""
    from diatom.report.evidence import Evidence

    save(Evidence(opinions, alone=not _is_report(folder)), folder, name)


def save_topic_evidence(evidence: TopicEvidence, output_directory: Path) -> None:
    """Save the page that a topic's count of reviews opens."""
    from diatom.report.topic_evidence import DIRECTORY

    save(replace(evidence, alone=not _is_report(output_directory)), output_directory, DIRECTORY)


def load_corpus(folder: Path) -> Corpus:
    """The corpus that 01_dataset left in `folder`; the built-in one if no file was ever given."""
    if not _is_report(folder):
        _check_latest_directory(folder)
    _check_artifact(folder, "corpus")
    if not (folder / ARTIFACTS["corpus"].manifest).exists():
        show.note("01_dataset has left no corpus in this folder, so the built-in reviews are used.")
        _save(diatom.Corpus.builtin(), folder, "corpus", Record())
    corpus = diatom.Corpus.load(folder / "corpus")
    _run.language = corpus.tokenizer.language
    _record_input(folder, "corpus")
    show.aside(f"Its {len(corpus):,} reviews came from {corpus.origin['source']}.")
    return corpus


def load_model(folder: Path, corpus: Corpus) -> TopicModel:
    """The model that 03_training left in `folder`, or else one fitted now at its defaults.

    It was fitted on `corpus`, unless 03_training took it from an earlier report for this corpus.
    """
    from diatom.analysis.topics import is_fitted_on

    record = _check_artifact(folder, "model")
    if not (folder / ARTIFACTS["model"].manifest).exists():
        show.note("03_training has left no model in this folder, so the default one is fitted.")
        inputs = {"corpus": records.compute_artifact_key(folder, "corpus")}
        _save(diatom.Diatom().fit(corpus), folder, "model", Record(artifacts=inputs))
    model = diatom.load(folder / "model")
    # A model that no notebook saved has no record, but has the fingerprint of its corpus.
    if not (record or earlier.is_adopted(folder, corpus) or is_fitted_on(model, corpus)):
        raise DiatomError(
            f"The model in {folder} was fitted on another corpus than the one there now, from "
            f"{corpus.origin['source']}. Run 03_training again."
        )
    _record_input(folder, "model")
    return model


def load_opinions(folder: Path, corpus: Corpus, max_reviews: int = 0) -> Opinions:
    """The opinions that 03b_opinions left in `folder`, or else some read now at its defaults."""
    from diatom.analysis.opinions import Opinions

    record = _check_artifact(folder, "opinions")
    if not record and aspect_file.read_edited_rows(folder):
        raise DiatomError(f"{folder / aspect_file.FILE} has been edited. Run 03b_opinions.")
    _record_input(folder, "opinions")
    if (folder / ARTIFACTS["opinions"].manifest).exists():
        opinions = Opinions.load(folder / "opinions", corpus)
        if 0 < max_reviews < len(opinions.sample):
            raise DiatomError(
                f"03b_opinions has read {len(opinions.sample):,} reviews for this folder, which is "
                "more than max_reviews. Give that notebook the same max_reviews, or this one none."
            )
        return opinions
    show.note("03b_opinions has left no opinions in this folder, so they are read now.")
    miner = diatom.OpinionMiner().fit(corpus)
    opinions = Opinions.read(miner, corpus, max_reviews or None).with_points(miner)
    save_evidence(opinions, folder)
    return opinions


def _save(thing: Any, folder: Path, name: str, source: Record) -> None:
    """`source` has the settings and inputs that `thing` was made from."""
    thing.save(folder / name)
    storage.adopt_results(folder, [f"{name}/{file}" for file in storage.listed(folder / name)])
    if name not in ARTIFACTS:
        return
    manifest = ARTIFACTS[name].manifest
    record = replace(
        source,
        writes=source.writes if manifest in source.writes else [manifest],
        artifacts={key: value for key, value in source.artifacts.items() if key != name},
        models=records.resolve_models(source.settings, _run.language),
        completed_at=f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
    )
    records.write_record(folder, record)
    if source is _run.record and manifest in source.writes:
        _run.record = record
    elif name in _run.record.artifacts:  # the notebook has replaced one of its own inputs
        _record_input(folder, name)
    if not _is_report(folder) and (removed := records.remove_stale_outputs(folder)):
        top_names = list(dict.fromkeys(n.partition("/")[0] for n in removed if n[0] != "."))
        show.aside(f"Removed the results of the earlier {name}: {', '.join(top_names)}.")


def _check_artifact(folder: Path, name: str) -> Record | None:
    """Raise unless the artifact `name` is current, and say which run it came from."""
    if _is_report(folder):  # its steps have all been run or reused in this report
        return records.read_record(folder, name)
    if (record := records.check_current(folder, name)) and name != "corpus":
        settings = {key: value for key, value in record.settings.items() if value or key == "seed"}
        given = ", ".join(f"{key}={value}" for key, value in (settings | record.models).items())
        show.aside(f"Loaded the {name} of {record.completed_at}: {given or 'default settings'}.")
    return record


def _record_input(folder: Path, name: str) -> None:
    """Record that the running notebook's outputs depend on the artifact `name` as it is now."""
    _run.record.artifacts[name] = records.compute_artifact_key(folder, name)
    if _run.record.writes and _run.record.name not in ARTIFACTS:
        records.write_record(folder, _run.record)


def _check_latest_directory(folder: Path) -> None:
    """Refuse a default or empty `folder` if 01_dataset was last given another one."""
    try:
        latest = storage.read_json(_get_latest_path(), "latest-corpus", 1)
    except DiatomError, OSError:
        return
    if latest["folder"] == str(folder.resolve()) or not Path(latest["folder"]).is_dir():
        return
    has_corpus = (folder / "corpus").exists()
    if get_ipython().user_ns["out"] == "" if has_corpus else latest["reviews"]:
        raise DiatomError(
            f"01_dataset was last run on {latest['reviews'] or 'the built-in reviews'} in "
            f"{latest['folder']}, but this notebook works in {folder.resolve()}. Give both the "
            "same out."
        )


def _format_paths(paths: Any) -> str:
    return ", ".join(map(str, paths)) if isinstance(paths, list | tuple) else str(paths)


def _write_latest_directory(folder: Path, reviews: str) -> None:
    with suppress(OSError):  # the notebooks work without a cache
        body = {"reviews": reviews, "folder": str(folder.resolve())}
        storage.write_json(_get_latest_path(), "latest-corpus", 1, body)


def _get_latest_path() -> Path:
    """Return the cache file for the last run of 01_dataset from this working directory."""
    key = storage.compute_key(str(_default_folder().resolve()))
    return storage.cache_dir("notebooks") / f"{key}.json"


def _stamp(file: Path) -> tuple[int, int]:
    """Differs once the file has been replaced, even by the same content."""
    return file.lstat().st_ino, file.lstat().st_mtime_ns


def _is_report(folder: Path) -> bool:
    return storage.destination(folder) != folder


def _default_folder() -> Path:
    return project_folder() / "reports" / "notebooks"


def _expand_pattern(path: str) -> list[str]:
    """Return the files that a glob pattern matches, from where `find` looks, or else `path`."""
    if not patterns.is_glob_pattern(find(path)):
        return [path]
    with suppress(DiatomError):
        return list(map(str, patterns.expand_glob_pattern(path)))
    return list(map(str, patterns.expand_glob_pattern(project_folder() / path)))


def _existing(name: str, given: Any, words: tuple[str, ...]) -> Any:
    """The path or paths of the parameter `name`, as found. `words` may stand in for one."""
    if isinstance(given, list):
        return [_existing(name, path, words) for entry in given for path in _expand_pattern(entry)]
    if not given or given in words:
        return given
    if (path := Path(find(given)).expanduser()).exists():
        return find(given)
    starts = dict.fromkeys([Path.cwd(), project_folder().resolve()])
    where = "" if path.is_absolute() else f" in {' or in '.join(map(str, starts))}"
    beside = [file.name for start in starts for file in (start / path).parent.glob("*")]
    hint = suggest(path.name, beside)
    remedy = hint if hint.endswith("?") else f"Check the parameter {name}."
    raise DiatomError(f"There is no file {given}{where}. {remedy}")


def _find_parameters(namespace: dict[str, Any]) -> tuple[str, list[str]]:
    """Return the source of the parameters cell, and the names that are declared or given."""
    cells = namespace["In"]
    at = max((n for n, cell in enumerate(cells) if _DECLARES.search(cell)), default=None)
    if at is None:
        raise DiatomError("Run the parameters cell first. It must declare out: str.")
    names = list(parameters.declared(cells[at]))
    # papermill puts what it is given in a cell of its own, right after the parameters.
    if (injected := "".join(cells[at + 1 : at + 2])).startswith("# Parameters"):
        lines = ast.parse(injected).body
        names += [ast.unparse(line.targets[0]) for line in lines if isinstance(line, ast.Assign)]
    return cells[at], names
