"""Has papermill execute notebooks, and makes a report of them."""

import json
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diatom import storage
from diatom.errors import DiatomError
from diatom.report import parameters
from diatom.report.parameters import Parameter

if TYPE_CHECKING:
    from diatom.report.kernel import Kernel

#: The tag of a cell that only teaches. A report neither runs it nor shows it.
LESSON = "lesson"
_EXPLAINED = ("DiatomError", "DivergedError", "NotFittedError")


@dataclass(frozen=True)
class Step:
    """A notebook, by its name in notebooks/ ("01_dataset") or its path, and its parameters.

    The runner sets `out`. The page is named after the notebook (dataset.html), and takes its
    title from the first heading.
    """

    notebook: str | Path
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        if isinstance(self.notebook, Path):
            return self.notebook
        return storage.shipped(f"notebooks/{self.notebook}.ipynb")

    @property
    def page(self) -> str:
        return re.sub(r"^\d+\w?_", "", self.path.stem)

    def cell(self) -> str:
        """The source of the cell that is tagged `parameters`."""
        cells = json.loads(self.path.read_text("utf-8"))["cells"]
        tagged = (c["source"] for c in cells if "parameters" in c["metadata"].get("tags", []))
        return "".join(next(tagged, ""))

    def declared(self) -> dict[str, Parameter]:
        """Every parameter but `out`."""
        return {k: v for k, v in parameters.declared(self.cell()).items() if k != "out"}

    def values(self) -> dict[str, Any]:
        """Every parameter but `out`, checked, with its default where none is given."""
        known = self.declared()
        defaults = {name: parameter.default for name, parameter in known.items()}
        return defaults | parameters.checked(known, self.parameters)


def run(
    steps: Sequence[Step],
    out: storage.PathLike,
    *,
    title: str,
    command: str = "",
    kind: str = "report",
    resume: bool = False,
) -> Path:
    """Execute `steps` in order, write their pages and an index, and return the index's path.

    The notebooks run in the current directory. Their `out` is one empty folder, whose files
    replace the earlier report in `out` only once every step has succeeded.

    command: how to make the report again, which is `args.command_line`.
    kind: a report never replaces one of another kind, such as "comparison report".
    resume: keep from the earlier report the leading steps whose inputs have not changed.
    """
    values = [step.values() for step in steps]
    final = Path(out).expanduser().absolute()
    page_names = ["index.html", "references.bib", *(f"{step.page}.html" for step in steps)]
    writes = page_names + [name for step in steps for name in parameters.writes(step.cell())]
    from diatom.report import kernel

    with ExitStack() as folders, kernel.running() as shared:  # which starts during the imports
        from diatom.report import aspect_file, pages, records, references, step_cache, topic_names

        accepted = topic_names.accepted(final, writes) | aspect_file.accepted(final)
        staging = folders.enter_context(storage.replace_folder(final, kind, writes, accepted))
        cache = step_cache.StepCache(final, staging, pages.versions()) if resume else None
        done = []
        for number, (step, given) in enumerate(zip(steps, values, strict=True), 1):
            began, counter = time.perf_counter(), f"[{number}/{len(steps)}]"
            asked = {name: given[name] for name in step.parameters}
            if cache and (kept := cache.take(step.path, given, parameters.writes(step.cell()))):
                done.append(pages.Page.restored(kept | {"parameters": asked}))
                print(counter, f"{done[-1].title} (unchanged)", file=sys.stderr, flush=True)
                continue
            executed = _execute(step, given, staging, shared, counter)
            done.append(pages.Page.of(step.page, executed, asked, time.perf_counter() - began))
            if cache:
                cache.record(vars(done[-1]))
            if number < len(steps):
                shared.forget()
        if cache:
            cache.close()
        references.write(staging, values)
        pages.write(done, staging, title, command)
        keys = {name: records.compute_artifact_key(staging, name) for name in records.ARTIFACTS}
        artifacts = {name: key for name, key in keys.items() if key}
        records.write_record(staging, records.Record(page_names, artifacts=artifacts))
    return final / "index.html"


def _execute(step: Step, given: dict[str, Any], out: Path, shared: Kernel, counter: str) -> Any:
    import nbformat
    import papermill
    from nbclient.exceptions import DeadKernelError

    def announce(cell: Any, **_: Any) -> None:
        if cell.cell_type == "markdown":
            marks, _space, heading = cell.source.partition("\n")[0].partition(" ")
            if marks in ("#", "##"):
                lead = counter if marks == "#" else " " * (len(counter) + 2)
                print(lead, heading, file=sys.stderr, flush=True)

    name, source = step.path.stem, nbformat.read(step.path, as_version=4)
    source.cells = [cell for cell in source.cells if LESSON not in cell.metadata.get("tags", [])]
    try:
        executed = papermill.execute_notebook(
            source,
            None,
            given | {"out": str(out)},
            kernel_name="python3",
            progress_bar=False,
            stderr_file=sys.stderr if os.environ.get("DIATOM_DEBUG") else None,
            start_timeout=300,
            km=shared,
            on_cell_start=announce,
        )
    except papermill.PapermillExecutionError as error:
        if os.environ.get("DIATOM_DEBUG"):
            raise
        cause = " ".join(error.evalue.split())
        if error.ename not in _EXPLAINED:
            cause = f"{name} failed with {error.ename}: {cause[:300]} (DIATOM_DEBUG=1 shows where)."
        raise DiatomError(cause) from None
    except DeadKernelError:
        raise DiatomError(
            f"Python was stopped while it ran {name}, most likely for lack of memory. Close other "
            "programs, or use fewer reviews or topics."
        ) from None
    return executed
