"""Jobs that run in step share their like steps, and nothing else."""

from contextvars import ContextVar
from functools import partial

import pytest

from landing_core.base.batching import batched, in_groups, in_step


def test_like_steps_are_done_in_one_call():
    calls = []

    def scaled(factor, numbers):
        calls.append((factor, list(numbers)))
        return [factor * number for number in numbers]

    def job(number):
        return batched(scaled, 10, batched(scaled, 2 + number % 2, number)) if number else None

    assert in_step([partial(job, number) for number in range(4)]) == [None, 30, 40, 90]
    assert calls == [(3, [1, 3]), (2, [2]), (10, [3, 4, 9])]
    assert job(2) == 40


def test_a_fault_is_met_only_by_the_job_that_causes_it():
    def job(text):
        try:
            return batched(as_numbers, None, text)
        except ValueError:
            return "bad"

    def as_numbers(_, texts):
        return list(map(int, texts))

    assert in_step([partial(job, text) for text in ("1", "x", "3")]) == [1, "bad", 3]
    with pytest.raises(ValueError, match="'x'"):
        in_step([partial(batched, as_numbers, None, text) for text in ("1", "x")])


def test_a_job_sees_the_context_of_its_caller():
    held = ContextVar("held", default=None)
    held.set("lease")
    assert in_step([held.get, held.get]) == ["lease", "lease"]


def test_groups_close_by_size_or_by_count():
    assert list(in_groups([1, 9, 1, 1, 1, 20, 2], int, 10, most=3)) == [[1, 9], [1, 1, 1], [20], [2]]
