"""Work on several small files' frames as one. A call to Polars costs as much as a few hundred rows do."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import polars as pl

from landing_core.base.batching import batched

_OWNER = "\0frame"

Figures = tuple[Any, ...]


@dataclass(frozen=True)
class _Question:
    identity: Hashable
    columns: Sequence[pl.Expr] = field(compare=False)
    figures: Sequence[pl.Expr] = field(compare=False)


def work_out(
    frame: pl.DataFrame, columns: Sequence[pl.Expr] = (), figures: Sequence[pl.Expr] = ()
) -> tuple[list[pl.Series], Figures]:
    """Give new columns, each cell of which depends on its own row alone, and figures that sum up the frame.

    Frames are stacked only where they are asked the very same expressions, so keep those in a cache.
    """
    question = _Question((frame.width, *map(id, (*columns, *figures))), columns, figures)
    return batched(_answers, question, frame) if frame.height else _answers(question, [frame])[0]


def unstacked(stack: pl.DataFrame, heights: Sequence[int]) -> list[pl.DataFrame]:
    return [stack.slice(start, height) for start, height in zip(accumulate(heights, initial=0), heights, strict=False)]


def _answers(question: _Question, frames: Sequence[pl.DataFrame]) -> list[tuple[list[pl.Series], Figures]]:
    columns, figures = question.columns, question.figures
    if len(frames) == 1:
        found = frames[0].select(*columns, *figures).get_columns()
        return [(found[: len(columns)], tuple(one[0] if len(one) else None for one in found[len(columns) :]))]
    stack, heights = pl.concat(frames, rechunk=True), [frame.height for frame in frames]
    places = pl.int_range(len(frames), eager=True).repeat_by(pl.Series(heights)).explode()
    summed = stack.group_by(places.set_sorted().alias(_OWNER), maintain_order=True).agg(figures).drop(_OWNER)
    parts = unstacked(stack.select(columns), heights)
    return [(part.get_columns(), row) for part, row in zip(parts, summed.rows(), strict=True)]
