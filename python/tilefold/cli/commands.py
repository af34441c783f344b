"""One command, from its parsed arguments to its output."""

import argparse
import contextlib
import sys
from collections.abc import Iterator

import tilefold as tf
from tilefold import _machine, _watch

from . import output
from .jobs import prepare
from .sources import Sources

PROGRESS_DELAY_SECONDS = 0.5


def run(arguments: argparse.Namespace) -> None:
    if arguments.command == "info":
        print(_machine.report())
        return
    table = output.destination(arguments.output, "-o", output.TABLE_SUFFIXES)
    plot = output.destination(arguments.plot, "--plot", output.PLOT_SUFFIXES)
    sources = Sources(arguments)
    job = prepare(arguments, sources)
    if arguments.command == "explain":
        print(tf.explain(job.call, *job.operands, **job.options))
        return
    output.protect(sources.files, [table, plot])
    del sources  # it holds the text of every table

    with progress_bar(arguments.call):
        result = job.present(job.call(*job.operands, **job.options))

    with contextlib.ExitStack() as drafts:
        if table:
            output.save(result, drafts.enter_context(output.draft_of(table)))
        if plot:
            from .plots import draw  # Matplotlib is slow to import

            subject = arguments.values if arguments.call == "fourier" else arguments.formula
            draw(result, subject, drafts.enter_context(output.draft_of(plot)))
    if not table:
        output.write_csv(result, sys.stdout)


@contextlib.contextmanager
def progress_bar(name: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with (
        tqdm(
            total=1, desc=name, bar_format=layout, delay=PROGRESS_DELAY_SECONDS, leave=False
        ) as bar,
        _watch.progress(lambda share_done: bar.update(share_done - bar.n)),
    ):
        yield
