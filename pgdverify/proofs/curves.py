"""Polynomial curves that the online epochs nearly follow. They are guesses: nothing here is rigorous."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.epochs import directions, from_balls, jacobians
from pgdverify.proofs.intervals import ULP, Intervals
from pgdverify.verifier.leg import Span

DEGREE = 11
MOST_ITERATIONS = 30
# Below this η·‖∇²E‖, the Hessian is near enough to the epoch's dearer Jacobian for Newton's method.
SMALL_STEP = 0.05


@dataclass(frozen=True)
class Nodes:
    """A span at its interpolation nodes. The matrices act on a curve's coefficients."""

    u: Intervals
    etas: Intervals
    paces: Intervals
    degree: int

    @staticmethod
    def of(span: Span, count: int) -> Nodes:
        nodes = span.nodes(count)
        etas = [span.step_size(u) for u in nodes]
        columns = from_balls(np.array([nodes, etas, [span.pace(eta) for eta in etas]]))
        return Nodes(columns[0], columns[1], columns[2], 1 if span.single else DEGREE)

    @cached_property
    def values(self) -> Floats:
        """To the curve's points."""
        return np.vander(self.u.midpoint(), self.degree + 1, increasing=True)

    @cached_property
    def velocities(self) -> Floats:
        """To the curve's move in an epoch, divided by η."""
        paces, chords = self.paces.midpoint(), np.zeros_like(self.values)
        following = self.u.midpoint() + self.etas.midpoint() * paces
        for k in range(self.degree):
            chords[:, k + 1] = chords[:, k] * following + self.values[:, k]
        return np.asarray(chords * paces[:, None])


def fit(enclosed: Enclosed, span: Span, nodes: Nodes, start: Floats, velocity: Floats) -> Floats:
    """The coefficients of a curve from about `start`, where it moves by about η·velocity an epoch.

    Newton's method minimises what the defects and the gap at the start add to the tube. With one symmetric
    matrix for every node's Jacobian, each of its eigenvectors is a small problem of its own.
    """
    half, path = float(span.half), np.zeros((nodes.degree + 1, len(start)))
    if span.single:
        move = -float(span.eta) * directions(enclosed, Intervals.of(start[None]), nodes.etas).midpoint()[0]
        return np.array([start + move / 2, move / 2])
    path[:2] = start + velocity * half, velocity * half
    rates, basis = np.linalg.eigh(_symmetric_jacobian(enclosed, span, nodes, path[0]))
    weight, at_start = half / 2, (-1.0) ** np.arange(len(path))
    systems = weight * (nodes.velocities + rates[:, None, None] * nodes.values)
    solvers = np.linalg.pinv(np.concatenate([systems, np.tile(at_start, (len(start), 1, 1))], axis=1))
    previous = np.inf
    for _ in range(MOST_ITERATIONS):
        defects = directions(enclosed, Intervals.of(nodes.values @ path), nodes.etas).midpoint()
        misses = np.vstack([weight * (defects + nodes.velocities @ path), at_start @ path - start])
        change = np.einsum("nkm,mn->kn", solvers, misses @ basis) @ basis.T
        size = np.abs(nodes.values @ change).max()
        if not size < 0.7 * previous:
            break
        path, previous = path - change, size
        if size <= ULP * np.abs(start).max():
            break
    return path


def _symmetric_jacobian(enclosed: Enclosed, span: Span, nodes: Nodes, w: Floats) -> Floats:
    hessian = enclosed.hessian_ball(w)[0]
    if float(span.eta) * np.linalg.norm(hessian) < SMALL_STEP:
        return hessian
    matrix = jacobians(enclosed, Intervals.of(w[None]), nodes.etas[[len(nodes.etas) // 2]]).midpoint()[0]
    return np.asarray(matrix / 2 + matrix.T / 2)
