"""Reading runs from .npz files. docs/formats.md defines the format; every release reads all earlier ones."""

import json
import os
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pgdverify.arguments import Floats, flag, non_negative, positive, real_array, require_memory, whole_number
from pgdverify.data.columns import reading
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError
from pgdverify.formats.run_file import FORMAT, HEADER
from pgdverify.kernels.jobs import History
from pgdverify.methods import Batch, Method, Online
from pgdverify.problems.activations import ACTIVATIONS, Activation, Logistic
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.models import FeedForward, Model, RecurrentNeuron
from pgdverify.problems.penalties import L2
from pgdverify.problems.problem import Problem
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
        arrays = _read_arrays(file)
        try:
            return _restore(_read_header(arrays), arrays, problem)
        except _Damaged as damage:
            raise InputError(f"the run in it is damaged ({damage}); save it again") from None


class _Damaged(Exception):
    pass


class _Record(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise _Damaged(f"{key} is missing")


def _read_arrays(file: Path) -> _Record:
    try:
        with zipfile.ZipFile(file) as archive:
            if f"{HEADER}.npy" not in archive.namelist():
                raise InputError("this archive is not a saved run; write one with run.save or check --save")
            numbers = sum(member.file_size for member in archive.infolist()) // 8
            require_memory("the run", 2 * numbers, "open it on a larger machine")
        with np.load(file, allow_pickle=False) as stored:
            return _Record(stored)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}; check the path") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"not a whole .npz file of numbers ({error}); if it was cut short, copy or save it again"
        ) from None


def _read_header(arrays: _Record) -> _Record:
    try:
        header = json.loads(str(arrays[HEADER]), object_hook=_Record)
        newer = whole_number("format", header["format"], least=1) > FORMAT
    except (ValueError, TypeError, RecursionError) as error:
        raise _Damaged(f"its header: {error}") from None
    if newer:
        raise InputError(
            f"the run has format {header['format']}, and this release reads up to {FORMAT}; upgrade pgdverify"
        )
    assert isinstance(header, _Record)
    return header


def _restore(header: _Record, arrays: _Record, given: ErrorFunction | None) -> Run:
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
        saved = _saved_run(header, arrays, given or _problem(header, arrays))
    except (InputError, TypeError, KeyError, OverflowError) as error:
        raise _Damaged(error) from None

    if not saved.observed:
        assert saved.method is not None
        again = train(saved.problem, saved.method, saved.steps, start=saved.start)
        again = replace(again, seed=saved.seed, notes=saved.notes)
        if _same(again.final, saved.final) and _same(again.error, saved.error):
            return again
        if saved.path is None:
            _require_same_error(saved.error[:1], again.error[:1], given)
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
    _require_same_error(saved.error, history.error, given)
    measured = history._asdict()
    measured["recorded_data_error"] = measured.pop("data_error")
    return replace(saved, start=saved.path[0], final=saved.path[-1], **measured)


def _saved_run(header: _Record, arrays: _Record, problem: ErrorFunction) -> Run:
    """The run exactly as the file states it."""
    method, observed = _method(header["method"]), flag("observed", header["observed"])
    require_declaration(problem, method, "sum")
    entries = max(1, np.size(arrays["error"]))

    def array(name: str, *shape: int) -> Floats:
        values = real_array(name, arrays[name])
        if values.shape != shape:
            raise _Damaged(f"{name} has shape {values.shape}, not {shape}")
        return values

    if method is None and not observed:
        raise _Damaged("a trained run has no method")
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


def _problem(header: _Record, arrays: _Record) -> Problem:
    settings = header["problem"]
    activation = _activation(settings["activation"], settings["slope"])
    model: Model
    if settings["model"] == "recurrent":
        model = RecurrentNeuron(activation, settings["bias"])
    else:
        output = _activation(settings["output"], settings["output_slope"])
        model = FeedForward(
            settings["hidden"], activation, None if output == activation else output, settings["bias"]
        )
    notes = tuple(map(str, header["data_notes"]))
    data = Dataset(arrays["inputs"], arrays["targets"], name=str(settings["data"]), notes=notes)
    if model.size(data.inputs.shape[1]) != np.size(arrays["start"]):
        raise _Damaged("start does not have the model's size")
    return Problem(model, data, L2(settings["lambda"], biases=not settings["free_biases"]))


def _activation(name: str, slope: float) -> Activation:
    return Logistic(slope) if name == Logistic.name else ACTIVATIONS[name]()


def _method(settings: _Record | None) -> Method | None:
    if settings is None:
        return None
    return (
        Batch(settings["eta"]) if settings["method"] == "batch" else Online(settings["eta"], settings["beta"])
    )


def _same(first: Floats, second: Floats) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _require_same_error(saved: Floats, computed: Floats, given: ErrorFunction | None) -> None:
    """Only a problem from the caller can be the wrong one."""
    with np.errstate(all="ignore"):
        differs = np.abs(computed - saved) > SAME_ERROR * (np.abs(saved) + abs(saved[0]))
    if given is not None and differs.any():
        entry = int(differs.argmax())
        raise InputError(
            f"problem gives E = {computed[entry]:.6g} at entry {entry}, where the run has {saved[entry]:.6g}; "
            "give the run's own"
        )
