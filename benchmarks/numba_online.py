"""The online method in Numba, with the workload's shape compiled in.

Each function returns one that takes `Workload.arrays` and an array for the history, which it fills.
"""

import math
from collections.abc import Callable

import numpy as np

from benchmarks.numba_activations import Function, compiled
from benchmarks.workloads import BETA, Workload
from pgdverify.arguments import Floats


def scalar(workload: Workload, g: Function, slope: Function) -> Callable[..., None]:
    (samples, width), hidden, entries = workload.dataset.inputs.shape, workload.hidden, workload.entries
    size = workload.problem.size

    @compiled
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        w, gradient, units = np.empty(size), np.empty(size), np.empty(hidden)

        def forward(j: int) -> float:
            total = 0.0
            for i in range(hidden):
                net = 0.0
                for a in range(width):
                    net += w[hidden + i * width + a] * inputs[j, a]
                units[i] = g(net)
                total += w[i] * units[i]
            return g(total)

        def backward(j: int, signal: float, keep: float, target: Floats) -> None:
            for i in range(hidden):
                delta = signal * (w[i] * slope(units[i]))
                target[i] = keep * target[i] + signal * units[i]
                for a in range(width):
                    k = hidden + i * width + a
                    target[k] = keep * target[k] + delta * inputs[j, a]

        for k in range(size):
            w[k] = starts[0, k]
        lam = lams[0]
        for n in range(entries):
            squares = length = steepness = 0.0
            for k in range(size):
                length += w[k] * w[k]
                gradient[k] = 2 * lam * w[k]
            for j in range(samples):
                output = forward(j)
                squares += (output - targets[j]) ** 2
                backward(j, (output - targets[j]) * slope(output), 1.0, gradient)
            for k in range(size):
                steepness += gradient[k] * gradient[k]
            history[0, n, 0, 0] = squares / 2 + lam * length
            history[0, n, 1, 0] = math.sqrt(steepness)
            history[0, n, 2, 0] = math.sqrt(length)
            eta = 1 / (1 / etas[0] + n * BETA)
            for j in range(samples):
                output = forward(j)
                backward(j, eta * (targets[j] - output) * slope(output), 1 - 2 * eta * lam / samples, w)

    return train


def in_lanes(workload: Workload, g: Function, slope: Function, lanes: int) -> Callable[..., None]:
    """The innermost loops go over `lanes` runs, which LLVM vectorises."""
    (samples, width), hidden, entries = workload.dataset.inputs.shape, workload.hidden, workload.entries
    size, runs = workload.problem.size, workload.runs

    @compiled
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        w, gradient, units = np.empty((size, lanes)), np.empty((size, lanes)), np.empty((hidden, lanes))
        first_eta, eta, lam, keep = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
        residual, signal, delta, x = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(width)
        squares, length, steepness = np.empty(lanes), np.empty(lanes), np.empty(lanes)

        def forward(j: int) -> None:
            target = targets[j]
            for a in range(width):
                x[a] = inputs[j, a]
            for i in range(hidden):
                for r in range(lanes):
                    net = 0.0
                    for a in range(width):
                        net += w[hidden + i * width + a, r] * x[a]
                    units[i, r] = g(net)
            for r in range(lanes):
                total = 0.0
                for i in range(hidden):
                    total += w[i, r] * units[i, r]
                output = g(total)
                residual[r] = output - target
                signal[r] = (output - target) * slope(output)

        for block in range(len(history)):
            for r in range(lanes):
                run = min(block * lanes + r, runs - 1)
                first_eta[r], lam[r] = etas[run], lams[run]
                for k in range(size):
                    w[k, r] = starts[run, k]
            for n in range(entries):
                for r in range(lanes):
                    squares[r] = length[r] = steepness[r] = 0.0
                    eta[r] = first_eta[r] / (1 + n * BETA * first_eta[r])
                    keep[r] = 1 - eta[r] * lam[r] * (2 / samples)
                for k in range(size):
                    for r in range(lanes):
                        length[r] += w[k, r] * w[k, r]
                        gradient[k, r] = 2 * lam[r] * w[k, r]
                for j in range(samples):
                    forward(j)
                    for r in range(lanes):
                        squares[r] += residual[r] * residual[r]
                    for i in range(hidden):
                        for r in range(lanes):
                            delta[r] = signal[r] * w[i, r] * slope(units[i, r])
                            gradient[i, r] += signal[r] * units[i, r]
                        for a in range(width):
                            for r in range(lanes):
                                gradient[hidden + i * width + a, r] += delta[r] * x[a]
                for k in range(size):
                    for r in range(lanes):
                        steepness[r] += gradient[k, r] * gradient[k, r]
                for r in range(lanes):
                    history[block, n, 0, r] = squares[r] / 2 + lam[r] * length[r]
                    history[block, n, 1, r] = math.sqrt(steepness[r])
                    history[block, n, 2, r] = math.sqrt(length[r])
                for j in range(samples):
                    forward(j)
                    for i in range(hidden):
                        for r in range(lanes):
                            move = eta[r] * signal[r]
                            delta[r] = move * w[i, r] * slope(units[i, r])
                            w[i, r] = keep[r] * w[i, r] - move * units[i, r]
                        for a in range(width):
                            k = hidden + i * width + a
                            for r in range(lanes):
                                w[k, r] = keep[r] * w[k, r] - delta[r] * x[a]

    return train


def wide(workload: Workload, g: Function, slope: Function) -> Callable[..., None]:
    """BLAS takes the full gradient, and each update is fused with the next sample's sums."""
    (samples, width), hidden, entries = workload.dataset.inputs.shape, workload.hidden, workload.entries

    @compiled
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        outer = starts[0, :hidden].copy()
        inner = starts[0, hidden:].copy().reshape(hidden, width).T.copy()
        table, units, deltas = np.empty((samples, hidden)), np.empty(hidden), np.empty(hidden)
        sums, lam = np.empty(hidden), lams[0]
        for n in range(entries):
            np.dot(inputs, inner, table)
            sums[:] = table[0]
            outer_gradient, squares = 2 * lam * outer, 0.0
            for j in range(samples):
                total = 0.0
                for i in range(hidden):
                    units[i] = g(table[j, i])
                    total += outer[i] * units[i]
                output = g(total)
                squares += (output - targets[j]) ** 2
                signal = (output - targets[j]) * slope(output)
                for i in range(hidden):
                    outer_gradient[i] += signal * units[i]
                    table[j, i] = signal * outer[i] * slope(units[i])
            inner_gradient = (np.dot(inputs.T, table) + 2 * lam * inner).ravel()
            length = np.dot(outer, outer) + np.dot(inner.ravel(), inner.ravel())
            steepness = np.dot(outer_gradient, outer_gradient) + np.dot(inner_gradient, inner_gradient)
            history[0, n, 0, 0] = squares / 2 + lam * length
            history[0, n, 1, 0] = math.sqrt(steepness)
            history[0, n, 2, 0] = math.sqrt(length)

            eta = 1 / (1 / etas[0] + n * BETA)
            keep = 1 - 2 * eta * lam / samples
            for j in range(samples):
                total = 0.0
                for i in range(hidden):
                    units[i] = g(sums[i])
                    total += outer[i] * units[i]
                output = g(total)
                move = eta * (targets[j] - output) * slope(output)
                for i in range(hidden):
                    deltas[i] = move * outer[i] * slope(units[i])
                    outer[i] = keep * outer[i] + move * units[i]
                    sums[i] = 0.0
                following = (j + 1) % samples
                for a in range(width):
                    now, then = inputs[j, a], inputs[following, a]
                    for i in range(hidden):
                        weight = keep * inner[a, i] + now * deltas[i]
                        inner[a, i] = weight
                        sums[i] += then * weight

    return train
