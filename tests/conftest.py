import io
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext, redirect_stdout
from importlib import import_module
from pathlib import Path

# Tests run side by side, so threads would only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Only the tests that ask for the pretrained reader wait for it.
os.environ["DIATOM_READER"] = "words"

import pytest
from hypothesis import HealthCheck, settings
from uv import find_uv_bin

import diatom
import planted
import reprs
from diatom import cli
from diatom.isolation.environment import get_package_index

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure():
    """Apply pyproject.toml's `filterwarnings` to subprocesses, such as kernels and Dask workers."""
    package = Path(diatom.__file__).parent
    paths = [path.relative_to(package.parent) for path in package.rglob("*.py")]
    modules = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    # PYTHONWARNINGS matches module names literally, so each needs its own filter.
    filters = ["error::FutureWarning"] + [
        f"error::{category}:{module}"
        for category in ("DeprecationWarning", "PendingDeprecationWarning")
        for module in [*modules, "__main__"]  # __main__ is the module of notebook cells
    ]
    os.environ["PYTHONWARNINGS"] = ",".join(filters)


@pytest.fixture(scope="session")
def pyldavis(tmp_path_factory):
    """pyLDAvis, installed as docs/other-tools.md says: without its dependency on gensim."""
    target = tmp_path_factory.mktemp("pyldavis")
    command = [find_uv_bin(), "--quiet", "pip", "install", "--python", sys.executable, "--no-deps"]
    command += ["--default-index", get_package_index(), "--target", target]
    subprocess.run([*command, "pyldavis==3.4.1", "funcy==2.1"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(target)
        yield import_module("pyLDAvis")


@pytest.fixture(scope="session", autouse=True)
def forbid_reprs_in_pages():
    """Check every report that any test writes."""
    from diatom.report import pages

    write_pages = pages.write

    def check_and_write(executed_pages, *args):
        for executed_page in executed_pages:
            assert not reprs.find_reprs(executed_page), executed_page.name
        write_pages(executed_pages, *args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "write", check_and_write)
        yield


@pytest.fixture(scope="session")
def corpus():
    return diatom.Corpus.read(*planted.tables())


@pytest.fixture(scope="session")
def model(corpus):
    return diatom.Diatom(n_plot_topics=4, n_opinion_topics=4).fit(corpus)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs `diatom run` on DataFrames. The runs share a kernel, which saves its imports."""

    from diatom.report import kernel

    def run(reviews, plots=None, *options, folder=None):
        folder = folder or tmp_path_factory.mktemp("run")
        reviews.to_csv(folder / "reviews.csv", index=False)
        words = ["run", folder / "reviews.csv", "--out", folder / "out", *options]
        if plots is not None:
            plots.to_csv(folder / "plots.csv", index=False)
            words += ["--plots", folder / "plots.csv"]
        with redirect_stdout(io.StringIO()) as printed:
            if cli.main([str(word) for word in words]):
                return None
        assert printed.getvalue().splitlines()[-1] == str(folder / "out" / "index.html")
        return folder / "out"

    with kernel.running() as shared, pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "running", lambda: nullcontext(shared))
        yield run


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not chromium:
        assert not os.environ.get("CI"), "CI needs chromium on its PATH"
        pytest.skip("There is no chromium on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url),
        )
        yield page
    assert not faults
