"""One-step-ahead samples from columns in time order."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.data.cells import MOST_CELLS
from pgdverify.data.columns import Column, Kind, Table, place
from pgdverify.errors import InputError

# A column is taken for the time if this share of its steps go forward as time does.
MOST_STEPS = 0.75


def lagged(series: Floats, lags: int, jumps: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Inputs and targets for predicting column 0 from every column's last `lags` values, newest first.

    A sample that would reach across a NaN or a jump is left out: rows are never spliced together.
    """
    count, width = len(series) - lags, series.shape[1]
    if count < 1:
        raise InputError(f"--lags is {lags}, and the series has only {len(series)} rows; use fewer lags")
    if count * width * lags > MOST_CELLS:
        raise InputError(f"--lags {lags} makes more than the limit of {MOST_CELLS:,} cells; use fewer lags")
    broken = np.isnan(series[:-1]).any(axis=1) | jumps
    whole = ~sliding_window_view(broken, lags).any(axis=1) & ~np.isnan(series[lags:, 0])
    past = sliding_window_view(series[:-1], lags, axis=0)[whole, :, ::-1]
    return past.reshape(len(past), width * lags), series[lags:, 0][whole]


def time_jumps(table: Table, clocks: Sequence[Column], *, allowed: bool) -> NDArray[np.bool_]:
    """For each row but the last, whether time skips ahead after it."""
    rows = table.rows
    jumps = np.zeros(len(rows) - 1, bool)
    hollow = [row for row in table.hollow if row < rows[-1]]
    if hollow and not any(clock.kind in (Kind.COUNTER, Kind.DATE) for clock in clocks):
        if not allowed:
            raise InputError(f"row {hollow[0]} is empty; delete it, or use --drop-missing if it is a gap")
        jumps[np.searchsorted(rows, hollow) - 1] = True
    for clock in clocks:
        remedy = f"or use --ignore {clock.name!r} if it is not the time"
        if _runs_backwards(clock):
            raise InputError(f"column {clock.name!r} runs backwards; put the oldest row first, {remedy}")
        if (at := _step_back(clock)) is not None:
            raise InputError(
                f"{place(rows[at], clock.name)} goes back in time; give one series, oldest row first, {remedy}"
            )
        if clock.values is None or len(rows) < 5 or not np.isfinite(clock.values).all():
            continue
        steps = np.diff(clock.values)
        if clock.kind != Kind.NUMBER or steps.min() < 1 or (steps == 1).mean() < MOST_STEPS:
            continue
        if steps.max() > 1 and not allowed:
            at = int(np.argmax(steps > 1)) + 1
            raise InputError(
                f"{place(rows[at], clock.name)} jumps from {clock.values[at - 1]:.15g} to "
                f"{clock.values[at]:.15g}, so the series has a gap; use --drop-missing to leave out "
                f"the samples that span it, {remedy}"
            )
        jumps |= steps > 1
    return jumps


def _step_back(clock: Column) -> int | None:
    """Where time that mostly goes forward turns back, as it does between series that are stacked in one file."""
    if clock.values is not None:
        steps = np.diff(clock.values)
        back, forward = steps < 0, steps >= 0 if clock.kind == Kind.DATE else steps == 1
        # Months, weekdays and hours start again from 0 or 1.
        if not (clock.values > 1).all():
            return None
    elif clock.kind == Kind.DATE and clock.cells is not None:
        # Only the day is compared, since clocks are put back in autumn.
        found = [re.match(r"\d{4}\D\d\d(\D\d\d|$)", cell) for cell in clock.cells.tolist()]
        if not all(found):
            return None
        days = np.array([match[0] for match in found if match])
        back = days[1:] < days[:-1]
        forward = ~back
    else:
        return None
    return int(back.argmax()) + 1 if back.any() and forward.mean() >= MOST_STEPS else None


def _runs_backwards(clock: Column) -> bool:
    if clock.values is not None:
        later, earlier = clock.values[1:], clock.values[:-1]
        falling = later < earlier if clock.kind == Kind.DATE else later == earlier - 1
        return len(later) >= 4 and bool(falling.all())
    # Dates that begin with the year sort as text.
    if clock.kind != Kind.DATE or clock.cells is None or not re.match(r"\d{4}\D\d\d", clock.cells[0]):
        return False
    return len(clock.cells) > 1 and bool((clock.cells[1:] < clock.cells[:-1]).all())
