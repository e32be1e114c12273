"""Opening a saved run, whose stored numbers are never taken on trust."""

import os
from dataclasses import replace

import numpy as np

from pgdverify.arguments import Floats, flag, non_negative, positive, real_array, whole_number
from pgdverify.data.columns import reading
from pgdverify.errors import InputError
from pgdverify.formats.run_file import Damaged, Record, read_arrays, read_header, read_method, read_problem
from pgdverify.kernels.jobs import History
from pgdverify.parts import UnknownKind
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.training.observe import measure_path, require_declaration
from pgdverify.training.run import Run
from pgdverify.training.train import train

# Two honest evaluations of one error function, even in float32, agree to this share of its size.
SAME_ERROR = 1e-4


def load(path: str | os.PathLike[str], problem: ErrorFunction | None = None) -> Run:
    """The run that `Run.save` wrote, with its histories computed afresh.

    A file holds no code, so the run of an Objective needs that Objective as `problem`.
    """
    with reading(path) as file:
        arrays = read_arrays(file)
        try:
            return _restore(read_header(arrays), arrays, problem)
        except Damaged as damage:
            raise InputError(f"the run in it is damaged ({damage}); save it again") from None


def _restore(header: Record, arrays: Record, given: ErrorFunction | None) -> Run:
    if given is not None and not isinstance(given, ErrorFunction):
        raise InputError(
            f"problem is a {type(given).__name__}; give the Objective that the run was made with"
        )
    if given is None and not header["compiled"]:
        raise InputError(
            f"this is a run of the {header['description']}, whose code a file cannot hold; "
            "in Python, use load(path, problem=objective)"
        )
    if given is not None and np.shape(arrays["start"]) != (given.size,):
        raise InputError(
            f"the run has {np.size(arrays['start'])} weights and problem has {given.size}; give the run's own"
        )
    try:
        saved = _saved_run(header, arrays, given or read_problem(header, arrays))
    except UnknownKind:
        raise
    except (InputError, TypeError, ValueError, KeyError, OverflowError) as error:
        raise Damaged(error) from None

    parts, _ = saved.problem.definition() or ({}, None)
    outside = given is not None or not all(part.built_in for part in parts.values())
    if not saved.observed:
        assert saved.method is not None
        again = train(saved.problem, saved.method, saved.steps, start=saved.start)
        again = replace(again, seed=saved.seed, notes=saved.notes)
        if _same(again.final, saved.final) and _same(again.error, saved.error):
            return again
        if saved.path is None:
            _require_same_error(saved.error[:1], again.error[:1], outside)
            note = (
                "Training here does not give the saved run's bits, and the file holds no path. This run was "
                f"trained again from its start: it ends at E = {again.error[-1]:.17g}, "
                f"and the saved one at {saved.error[-1]:.17g}."
            )
            return replace(again, notes=(*saved.notes, note))
        note = "Training here does not give the saved run's bits, so its stored path is checked as an observed one."
        saved = replace(saved, observed=True, notes=(*saved.notes, note))
    assert saved.path is not None
    history = measure_path(saved.problem, saved.path)
    _require_same_error(saved.error, history.error, outside)
    measured = history._asdict()
    measured["recorded_data_error"] = measured.pop("data_error")
    return replace(saved, start=saved.path[0], final=saved.path[-1], **measured)


def _saved_run(header: Record, arrays: Record, problem: ErrorFunction) -> Run:
    """The run exactly as the file states it."""
    method, observed = read_method(header), flag("observed", header["observed"])
    require_declaration(problem, method, "sum")
    entries = max(1, np.size(arrays["error"]))

    def array(name: str, *shape: int) -> Floats:
        values = real_array(name, arrays[name])
        if values.shape != shape:
            raise Damaged(f"{name} has shape {values.shape}, not {shape}")
        return values

    if method is None and not observed:
        raise Damaged("a trained run has no method")
    return Run(
        problem,
        method,
        array("start", problem.size),
        array("final", problem.size),
        *History(*(array(name, entries) for name in History._fields)),
        path=array("weights", entries, problem.size) if observed or "weights" in arrays else None,
        observed=observed,
        precision=positive("precision", header["precision"]),
        resolution=non_negative("resolution", header["resolution"]),
        seed=None if header["seed"] is None else whole_number("seed", header["seed"], least=0),
        reduction=str(header["reduction"]),
        notes=tuple(map(str, header["notes"])),
    )


def _same(first: Floats, second: Floats) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _require_same_error(saved: Floats, computed: Floats, outside: bool) -> None:
    """Only code from outside the file and the package can be the wrong one."""
    with np.errstate(all="ignore"):
        differs = np.abs(computed - saved) > SAME_ERROR * (np.abs(saved) + abs(saved[0]))
    if outside and differs.any():
        entry = int(differs.argmax())
        raise InputError(
            f"problem gives E = {computed[entry]:.6g} at entry {entry}, where the run has {saved[entry]:.6g}; "
            "give the run's own"
        )
