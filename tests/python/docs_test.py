"""Runs every ```python block of the README and the docs. As a script, remakes their pictures.

A block must print the ```text block that directly follows it, or nothing if there is none. It must
also save each picture that the page shows after it, up to the next heading or ```python block.
"""

import contextlib
import io
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OPTIONAL_LIBRARIES = {"cupy", "jax", "numba", "pykeops", "scipy", "torch"}

FENCE = re.compile(r"^```.*?^```$", re.M | re.S)
BLOCK = re.compile(r"^```python\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.M | re.S)
PICTURE = re.compile(r"!\[[^\]]*\]\((?!https?:)([^)\s]+)")


@dataclass
class Block:
    page: Path
    line: int  # of the opening fence
    code: str
    output: str
    pictures: list[Path]


def find_pictures(page, prose):
    return [page.parent / name for name in PICTURE.findall(prose)]


def find_blocks(page):
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        prose = FENCE.sub("", text[match.end() :].split("\n```python\n")[0]).split("\n#")[0]
        line = text.count("\n", 0, match.start()) + 1
        yield Block(page, line, match[1], match[2] or "", find_pictures(page, prose))


def run(block, folder):
    """Gives what the block prints. Tracebacks show the page's own lines."""
    program = compile("\n" * block.line + block.code, block.page, "exec")
    plt.switch_backend("Agg")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(program, {"__name__": "__main__"})
        finally:
            plt.close("all")
    return printed.getvalue()


BLOCKS = [block for page in PAGES for block in find_blocks(page)]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda b: f"{b.page.relative_to(ROOT)}:{b.line}")
def test_a_block_prints_and_saves_what_its_page_shows(block, tmp_path):
    try:
        printed = run(block, tmp_path)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL_LIBRARIES:  # so that a misspelt import fails
            raise
        pytest.skip(f"the block imports {error.name}, which is not installed")
    assert printed == block.output
    assert {p.name for p in block.pictures} <= {p.name for p in tmp_path.iterdir()}


def test_no_block_is_missed():
    fences = sum(page.read_text(encoding="utf-8").count("```python") for page in PAGES)
    assert len(BLOCKS) == fences > 0


def test_every_picture_shown_exists():
    shown = [
        picture
        for page in PAGES
        for picture in find_pictures(page, FENCE.sub("", page.read_text(encoding="utf-8")))
    ]
    assert shown
    assert [picture for picture in shown if not picture.is_file()] == []


def test_every_cookbook_picture_has_a_block_and_is_small():
    stored = set(ROOT.glob("docs/cookbook/*"))
    assert stored <= {picture for block in BLOCKS for picture in block.pictures}
    assert max(picture.stat().st_size for picture in stored) < 40_000


def remake_pictures():
    for block in BLOCKS:
        if block.pictures:
            with tempfile.TemporaryDirectory() as folder:
                run(block, folder)
                for picture in block.pictures:
                    # A palette more than halves a plot's size.
                    plot = Image.open(Path(folder, picture.name)).convert("RGB")
                    plot.quantize(64, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    remake_pictures()
