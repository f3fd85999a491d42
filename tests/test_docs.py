"""Every page's Python and console blocks run, and print what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXTERNAL_PROGRAMS = ("coqc", "pdflatex", "node", "dot")


def find_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def parametrize_pages(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if find_blocks(page, language)], ids=lambda p: p.stem
    )


@pytest.fixture
def shell(tmp_path):
    """Run a command in a directory that has a copy of the examples."""
    for directory in ("examples", "certificates"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    (tmp_path / "docs/images").mkdir(parents=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "timeout": 600}
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    return lambda *arguments: subprocess.run(arguments, cwd=tmp_path, env=environment, **options)


@parametrize_pages("console")
def test_console_blocks(page, shell, program):
    for step in re.split(r"^\$ ", "".join(find_blocks(page, "console")).replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *expected_lines = step.splitlines()
        for name in set(EXTERNAL_PROGRAMS) & set(re.findall(r"(?<![.\w])\w+", command)):
            program(name)
        process = shell(program("bash"), "-c", command)
        status = re.search(r"# exit (\d+)$", command)
        assert process.returncode == (int(status[1]) if status else 0), f"{command}\n{process.stdout}"
        for line in expected_lines:
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
            assert re.search(pattern, process.stdout), f"{command}\nlacks {line!r} in\n{process.stdout}"


@parametrize_pages("python")
def test_python_blocks(page, shell, tmp_path):
    preamble = "import doctest\nrunner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)\n"
    doctest_template = (
        "assert not runner.run(test := doctest.DocTestParser().get_doctest({!r}, globals(), 'page', None, 0),"
        " clear_globs=False).failed\nglobals().update(test.globs)\n"
    )
    parts = [doctest_template.format(block) if ">>>" in block else block for block in find_blocks(page, "python")]
    (tmp_path / "page.py").write_text(preamble + "\n".join(parts), encoding="utf-8")
    process = shell(sys.executable, "page.py")
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_scripts(script, shell):
    process = shell(sys.executable, f"examples/{script.name}")
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_link_targets_exist(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", prose):
        target_path = page.parent / target if target else page
        assert target_path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
