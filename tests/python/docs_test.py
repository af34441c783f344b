"""Runs every ```python block of the README and the docs. As a script, remakes their pictures.

A block must print the ```text block that directly follows it, or nothing if there is none. It must
also save each picture that the page shows after it, up to the next heading or ```python block.
The recipes in DENSE must also agree with their versions here, which store every pair.
A block that reads a public data set runs where the folder TILEFOLD_DATA holds that.
"""

import contextlib
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OPTIONAL_LIBRARIES = {"cupy", "jax", "numba", "pykeops", "scipy", "torch"}

DATA_SETS = ("LINEAR_11375941.csv", "optdigits.tes", "optdigits.tra", "zipcodes.csv")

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


def run_on_ranks(code):
    if not (shutil.which("mpirun") and importlib.util.find_spec("mpi4py")):
        pytest.skip("there is no MPI")
    command = ["mpirun", "-n", "4", sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, timeout=120)


def run(block, folder):
    """Gives what the block prints, and its variables. Tracebacks show the page's own lines."""
    if "mpi4py" in block.code:
        return run_on_ranks(block.code), None
    for name in DATA_SETS:
        if name in block.code:
            if not (source := Path(os.environ.get("TILEFOLD_DATA", ""), name)).is_file():
                pytest.skip(f"TILEFOLD_DATA names no folder with {name}")
            shutil.copy(source, folder)
    program = compile("\n" * block.line + block.code, block.page, "exec")
    variables = {"__name__": "__main__"}
    plt.switch_backend("Agg")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(program, variables)
        finally:
            plt.close("all")
    return printed.getvalue(), SimpleNamespace(**variables)


def dense_gaussian_process(recipe):
    torch = pytest.importorskip("torch")
    x, y, grid, probes = map(torch.tensor, (recipe.x, recipe.y, recipe.grid, recipe.probes))

    def kernel(a, scale):
        return torch.exp(-((a[:, None] - x) ** 2) / (2 * scale**2))

    def covariance(scale):
        return kernel(x, scale) + recipe.noise**2 * torch.eye(len(x), dtype=x.dtype)

    def log_likelihood(scale):
        return torch.distributions.MultivariateNormal(0 * y, covariance(scale)).log_prob(y)

    mean = kernel(grid, recipe.scale) @ torch.linalg.solve(covariance(recipe.scale), y)
    np.testing.assert_allclose(recipe.mean, mean, atol=1e-3)

    scale = torch.tensor(0.4, dtype=x.dtype, requires_grad=True)
    matrix = covariance(scale)
    trace = (torch.linalg.solve(matrix.detach(), probes) * (matrix @ probes)).sum(0).mean()
    (slope,) = torch.autograd.grad(-(y @ torch.linalg.solve(matrix, y) + trace) / 2, scale)
    assert recipe.slope(scale.item()) == pytest.approx(slope.item(), rel=1e-3)

    # The probes' noise moves the fit a little from the exact likelihood's peak.
    best = max(np.arange(0.3, 0.7, 0.01), key=log_likelihood)
    assert recipe.scale == pytest.approx(best, abs=0.02)


def dense_sinkhorn(recipe):
    """Scales the matrix itself, which float64 has the range for."""
    torch = pytest.importorskip("torch")
    x, y = torch.tensor(recipe.x), torch.tensor(recipe.y)
    kernel = torch.exp(-((x[:, None] - y) ** 2).sum(2) / recipe.eps)
    v = y.new_ones(len(y))
    for _ in range(recipe.iterations):
        u = len(y) / (kernel @ v)
        v = len(x) / (u @ kernel)
    plan = u[:, None] * kernel * v / (len(x) * len(y))
    np.testing.assert_allclose(len(x) * plan.sum(1), 1, atol=0.01)
    np.testing.assert_allclose(recipe.f, recipe.eps * u.log(), atol=1e-10)
    np.testing.assert_allclose(recipe.g, recipe.eps * v.log(), atol=1e-10)
    np.testing.assert_allclose(recipe.moved, plan @ y / plan.sum(1, keepdim=True), atol=1e-10)


def dense_registration(recipe):
    torch = pytest.importorskip("torch")
    pose = torch.tensor([0.0, 1, 0, 0], requires_grad=True)
    optimizer = torch.optim.SGD([pose], **recipe.optimizer.defaults)
    for _ in range(recipe.steps):
        optimizer.zero_grad()
        moved = recipe.move(recipe.source, pose)
        across, within = (
            torch.cdist(moved, other, compute_mode="donot_use_mm_for_euclid_dist").mean()
            for other in (recipe.target, moved)
        )
        loss = 2 * across - within
        loss.backward()
        optimizer.step()
    torch.testing.assert_close(recipe.loss, loss)
    torch.testing.assert_close(recipe.pose, pose)


DENSE = {  # by the recipe's picture
    "gaussian-process.png": dense_gaussian_process,
    "sinkhorn.png": dense_sinkhorn,
    "registration.png": dense_registration,
}
BLOCKS = [block for page in PAGES for block in find_blocks(page)]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda b: f"{b.page.relative_to(ROOT)}:{b.line}")
def test_a_block_prints_and_saves_what_its_page_shows(block, tmp_path):
    try:
        printed, variables = run(block, tmp_path)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL_LIBRARIES:  # so that a misspelt import fails
            raise
        pytest.skip(f"the block imports {error.name}, which is not installed")
    assert printed == block.output
    assert {p.name for p in block.pictures} <= {p.name for p in tmp_path.iterdir()}
    for picture in block.pictures:
        if picture.name in DENSE:
            DENSE[picture.name](variables)


def test_no_block_is_missed():
    fences = sum(page.read_text(encoding="utf-8").count("```python") for page in PAGES)
    assert len(BLOCKS) == fences > 0
    assert set(DENSE) <= {picture.name for block in BLOCKS for picture in block.pictures}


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
