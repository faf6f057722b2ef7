"""The manual's commands and Python blocks run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page)], ids=lambda page: page.name)
def test_the_blocks_of_a_page_run(page, tmp_path, town_run):
    """In order, as one program, in a folder where RUN is a trained run."""
    shutil.copytree(town_run, tmp_path / "RUN")
    program = ["import subprocess as _subprocess"]
    for language, code in blocks(page):
        shell = ["bash", "-e", "-o", "pipefail", "-c", code]
        program.append(code if language == "python" else f"_subprocess.run({shell!r}, check=True)")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(program)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_nothing_tells_users_to_install_the_project_by_name():
    """It is not on PyPI, so the name would fetch someone else's package."""
    code = [*(ROOT / "src").rglob("*.py"), *(ROOT / "examples").glob("*.py")]
    for path in [*PAGES, ROOT / "CHANGELOG.md", *code]:
        by_name = re.search(r"""install (-\S+ )*["']?rejoinder(?![/\w-])""", path.read_text("utf-8"))
        assert not by_name, path
