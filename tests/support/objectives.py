"""Small error functions with known gradients, as a user would write them."""

import numpy as np

import pgdverify as pv
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.supplied_gradient import GRADIENT_CORRECT


def least_squares(seed=0, rows=20, size=4, dtype=np.float64, exact=False, offset=0.0):
    """The value and gradient of ½‖Aw − b‖² computed in `dtype`, and A and b as doubles."""
    generator = np.random.default_rng(seed)
    a = generator.standard_normal((rows, size)).astype(dtype)
    b = a @ generator.standard_normal(size).astype(dtype)
    b = b if exact else b + generator.standard_normal(rows).astype(dtype)

    def value(w):
        return float((np.sum((a @ w.astype(dtype) - b) ** 2) / 2 + offset) - offset)

    def gradient(w):
        return (a.T @ (a @ w.astype(dtype) - b)).astype(np.float64)

    return value, gradient, a.astype(np.float64), b.astype(np.float64)


def network_problem(lam=0.0, biases=True):
    model = pv.RecurrentNeuron(pv.Logistic(0.8))
    return pv.Problem(model, pv.datasets.logical_or(), pv.L2(lam, biases))


def network_objective(penalty, **options):
    """The recurrent paper's problem as a black box."""
    problem = network_problem()
    return pv.Objective(problem.error, problem.gradient, problem.size, penalty, **options)


def checked(objective, eta, steps, start=None):
    return pv.check(pv.train(objective, pv.Batch(eta), steps, start=start))


def verdicts(report):
    return {finding.claim: finding.verdict for finding in report}


def gradient_finding(objective, path):
    """On the rows of `path`, without the cost of the other claims."""
    return GRADIENT_CORRECT.finding(Evidence(pv.observe(objective, None, np.array(path))))
