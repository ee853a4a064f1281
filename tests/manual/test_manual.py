"""The README, the docs and the help pages say only what works."""

import hashlib
import re
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pysurvq as sq
import rbridge

ROOT = Path(__file__).parents[2]
R_PACKAGE = ROOT / "rbridge" / "r"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
R_EXPORTS = re.findall(r"^export\((\w+)\)", (R_PACKAGE / "NAMESPACE").read_text(), re.MULTILINE)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def code_of(page, language):
    """The page's blocks in one language, each on its own lines, so that errors point at them."""
    text, code = page.read_text(), ""
    for block in FENCE.finditer(text):
        if block[1] == language:
            code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n")) + block[2]
    return code


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page, "python")], ids=lambda page: page.name
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec(compile(code_of(page, "python"), str(page), "exec"), {"__name__": "__main__"})
    plt.close("all")


def test_r_blocks_run(tmp_path):
    scripts = {f"{page.stem}.R": code for page in PAGES if (code := code_of(page, "r"))}
    for name, code in scripts.items():
        (tmp_path / name).write_text(code)
    command = ["Rscript", Path(__file__).with_name("run_pages.R"), *scripts]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Running README.R" in run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_readme_lists_every_page_and_vignette():
    readme = PAGES[0].read_text()
    vignettes = [*ROOT.glob("vignettes/*.Rmd"), *ROOT.glob("vignettes/*.py")]
    paths = [path.relative_to(ROOT).as_posix() for path in PAGES[1:] + vignettes]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_reference_names_every_export():
    code = " ".join(re.findall(r"`([^`]+)`", prose_of(ROOT / "docs" / "reference.md")))
    modules = (sq, sq.metrics, sq.plot, sq.simulate, rbridge)
    exports = {*R_EXPORTS, *(name for module in modules for name in module.__all__)}
    assert exports - set(re.findall(r"\w+", code)) == set()


def test_every_r_export_is_in_an_example():
    pages = [page.read_text() for page in R_PACKAGE.glob("man/*.Rd")]
    examples = "".join(page.partition("\\examples{")[2] for page in pages)
    assert [name for name in R_EXPORTS if f"{name}(" not in examples] == []


@pytest.mark.parametrize("source", sorted(ROOT.glob("vignettes/*.Rmd")), ids=lambda path: path.name)
def test_r_package_has_the_current_vignette(source):
    stamp = f"MD5 {hashlib.md5(source.read_bytes()).hexdigest()}"
    assert stamp in (R_PACKAGE / "vignettes" / source.name).read_text(), "Run `make r-vignettes`."


@pytest.mark.parametrize("name", ["rbridge/r/DESCRIPTION", "CITATION.cff", "CHANGELOG.md"])
def test_one_version_everywhere(name):
    stated = re.search(r"^(?:[Vv]ersion:|##) (\d\S+)", (ROOT / name).read_text(), re.MULTILINE)
    assert stated[1] == sq.__version__
