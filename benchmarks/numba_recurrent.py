"""Batch descent on the recurrent neuron in Numba, in the manner of numba_online.py."""

import math
from collections.abc import Callable

import numpy as np

from benchmarks.numba_activations import Function, compiled, in_order
from benchmarks.workloads import Workload
from pgdverify.arguments import Floats


def scalar(workload: Workload, g: Function, slope: Function) -> Callable[..., None]:
    """The output's sensitivities are carried forwards, beside the chain of activations."""
    (samples, width), entries = workload.dataset.inputs.shape, workload.entries

    @compiled
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        w, gradient, sensitivity = np.empty(width), np.empty(width), np.empty(width)
        feedback, eta, lam = starts[0, 0], etas[0], lams[0]
        for a in range(width):
            w[a] = starts[0, 1 + a]
        for n in range(entries):
            output = squares = feedback_sensitivity = 0.0
            length, feedback_gradient = feedback * feedback, 2 * lam * feedback
            for a in range(width):
                length += w[a] * w[a]
                gradient[a], sensitivity[a] = 2 * lam * w[a], 0.0
            for j in range(samples):
                net, before = 0.0, output
                for a in range(width):
                    net += w[a] * inputs[j, a]
                output = g(net + feedback * before)
                residual, derivative = output - targets[j], slope(output)
                squares += residual * residual
                feedback_sensitivity = derivative * (before + feedback * feedback_sensitivity)
                feedback_gradient += residual * feedback_sensitivity
                for a in range(width):
                    sensitivity[a] = derivative * (inputs[j, a] + feedback * sensitivity[a])
                    gradient[a] += residual * sensitivity[a]
            steepness = feedback_gradient * feedback_gradient
            feedback -= eta * feedback_gradient
            for a in range(width):
                steepness += gradient[a] * gradient[a]
                w[a] -= eta * gradient[a]
            history[0, n, 0, 0] = squares / 2 + lam * length
            history[0, n, 1, 0] = math.sqrt(steepness)
            history[0, n, 2, 0] = math.sqrt(length)

    return train


def in_lanes(workload: Workload, g: Function, slope: Function, lanes: int) -> Callable[..., None]:
    (samples, width), entries, runs = workload.dataset.inputs.shape, workload.entries, workload.runs
    size = width + 1

    @compiled
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        w, gradient = np.empty((size, lanes)), np.empty((size, lanes))
        outputs, earlier = np.empty((samples, lanes)), np.empty((samples, lanes))
        eta, lam, carried, x = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(width)
        squares, length, steepness = np.empty(lanes), np.empty(lanes), np.empty(lanes)
        for block in range(len(history)):
            for r in range(lanes):
                run = min(block * lanes + r, runs - 1)
                eta[r], lam[r] = etas[run], lams[run]
                for k in range(size):
                    w[k, r] = starts[run, k]
            for n in range(entries):
                for r in range(lanes):
                    carried[r] = 0.0
                for j in range(samples):
                    for a in range(width):
                        x[a] = inputs[j, a]
                    for r in range(lanes):
                        earlier[j, r] = carried[r]
                        net = w[0, r] * carried[r]
                        for a in range(width):
                            net += w[1 + a, r] * x[a]
                        outputs[j, r] = carried[r] = g(net)
                for r in range(lanes):
                    carried[r] = squares[r] = length[r] = steepness[r] = 0.0
                for k in range(size):
                    for r in range(lanes):
                        length[r] += w[k, r] * w[k, r]
                        gradient[k, r] = 2 * lam[r] * w[k, r]
                for back in range(samples):
                    j = samples - 1 - back
                    target = targets[j]
                    for a in range(width):
                        x[a] = inputs[j, a]
                    for r in range(lanes):
                        residual = outputs[j, r] - target
                        squares[r] += residual * residual
                        carried[r] = (residual + w[0, r] * carried[r]) * slope(outputs[j, r])
                        gradient[0, r] += carried[r] * earlier[j, r]
                    for a in range(width):
                        for r in range(lanes):
                            gradient[1 + a, r] += carried[r] * x[a]
                for k in range(size):
                    for r in range(lanes):
                        steepness[r] += gradient[k, r] * gradient[k, r]
                        w[k, r] -= eta[r] * gradient[k, r]
                for r in range(lanes):
                    history[block, n, 0, r] = squares[r] / 2 + lam[r] * length[r]
                    history[block, n, 1, r] = math.sqrt(steepness[r])
                    history[block, n, 2, r] = math.sqrt(length[r])

    return train


def long(workload: Workload, g: Function, slope: Function) -> Callable[..., None]:
    """BLAS takes both products with the inputs, which leaves only the two recurrences to loops."""
    samples, entries = len(workload.dataset), workload.entries

    @in_order
    def train(
        inputs: Floats, targets: Floats, starts: Floats, etas: Floats, lams: Floats, history: Floats
    ) -> None:
        w, gradient, lam = starts[0].copy(), np.empty_like(starts[0]), lams[0]
        outputs, column = np.zeros(samples + 1), np.empty(samples)
        for n in range(entries):
            np.dot(inputs, w[1:], column)
            feedback = w[0]
            output = signal = squares = feedback_gradient = 0.0
            for j in range(samples):
                outputs[j + 1] = output = g(column[j] + feedback * output)
            for j in range(samples - 1, -1, -1):
                residual, derivative = outputs[j + 1] - targets[j], slope(outputs[j + 1])
                column[j] = signal = (derivative * feedback) * signal + derivative * residual
                squares += residual * residual
                feedback_gradient += signal * outputs[j]
            gradient[0] = feedback_gradient
            np.dot(column, inputs, gradient[1:])
            gradient += 2 * lam * w
            history[0, n, 0, 0] = squares / 2 + lam * np.dot(w, w)
            history[0, n, 1, 0] = math.sqrt(np.dot(gradient, gradient))
            history[0, n, 2, 0] = math.sqrt(np.dot(w, w))
            w -= etas[0] * gradient

    return train
