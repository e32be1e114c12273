"""Random formulas in x, with a true and a perturbed derivative, and an oracle that uses neither sympy nor
pgdverify: difference quotients at 300 digits.

A formula is a tree of tuples (operation, *arguments), with names and decimals as strings at the leaves.
"""

import operator
import random
from functools import reduce

import mpmath
import sympy

mp = mpmath.MPContext()
mp.dps = 300
STEP = mp.mpf(10) ** -120

NUMBERS = ["2", "3", "0.5", "0.1", "1.7", "6.022e23", "1.380649e-23", "299792458.0"]
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# a is real, m is any integer, and sums run over k from 1 to n.
SYMBOLS = {name: sympy.Symbol(name, real=True) for name in "xa"}
SYMBOLS |= {"m": sympy.Symbol("m", integer=True)}
SYMBOLS |= {name: sympy.Symbol(name, integer=True, positive=True) for name in "kn"}


def formula(rng, depth, leaves, sums=False):
    def part():
        return formula(rng, depth - 1, leaves)

    if depth == 0:
        return rng.choice(leaves)
    if sums:
        total = ("sum", formula(rng, depth - 1, [*leaves, "k", ("-", "x", "k")]))
        return rng.choice([total, ("^", total, 2), ("*", "x", total)])
    match rng.choice(["arithmetic", "arithmetic", "scaled", "power", "function", "kink", "pieces"]):
        case "arithmetic":
            return rng.choice("++-**/"), part(), part()
        case "scaled":
            return "*", rng.choice(NUMBERS), part()
        case "power":
            return "^", part(), rng.choice([2, 3, 4, 12, -1, -2])
        case "function":
            # Of moderate numbers only: exp(6e23) has no value to compare.
            name = rng.choice(["exp", "tanh", "sin", "log", "sqrt"])
            return name, rng.choice(
                [*leaves, ("abs", "x"), ("max", "x", "0"), ("*", "x", rng.choice(leaves))]
            )
        case "kink":
            return rng.choice([("abs", part()), ("max", part(), part()), ("max", part(), "0")])
    return "if", part(), rng.choice(["0", "1", rng.choice(leaves)]), part(), part()


def slope(tree):
    """The derivative in x, by the rules that a person would use."""
    match tree:
        case str():
            return "1" if tree == "x" else "0"
        case "+" | "-" as sign, u, v:
            return sign, slope(u), slope(v)
        case "*", u, v:
            return "+", ("*", slope(u), v), ("*", u, slope(v))
        case "/", u, v:
            return "-", ("/", slope(u), v), ("/", ("*", u, slope(v)), ("^", v, 2))
        case "^", u, power:
            return "*", ("*", str(power), ("^", u, power - 1)), slope(u)
        case "exp", u:
            return "*", tree, slope(u)
        case "tanh", u:
            return "*", ("-", "1", ("^", tree, 2)), slope(u)
        case "sin", u:
            return "*", ("cos", u), slope(u)
        case "log", u:
            return "/", slope(u), u
        case "sqrt", u:
            return "if", u, "0", ("/", slope(u), ("*", "2", tree)), "0"
        case "abs", u:
            return "if", u, "0", slope(u), ("-", "0", slope(u))
        case "max", u, v:
            return "if", u, v, slope(u), slope(v)
        case "if", u, v, first, second:
            return "if", u, v, slope(first), slope(second)
        case "sum", u:
            return "sum", slope(u)


def perturbed(tree, rng):
    """With one slip somewhere, which may happen to change nothing."""
    if isinstance(tree, tuple) and rng.random() < 0.6:
        place = rng.choice([i for i, part in enumerate(tree) if i and not isinstance(part, int)])
        return (*tree[:place], perturbed(tree[place], rng), *tree[place + 1 :])
    slips = [("*", "1.001", tree), ("+", tree, "1"), ("abs", tree), ("if", "x", "-2", tree, "0")]
    slips.append(("if", ("^", "m", 2), "0", tree, "0"))
    return rng.choice(slips)


def as_text(tree):
    match tree:
        case str():
            return f"({tree})"
        case "^", u, power:
            return f"({as_text(u)}{str(power).translate(RAISED)})"
        case "if", u, v, first, second:
            return f"({as_text(first)} if {as_text(u)} > {as_text(v)}  # or\n else {as_text(second)})"
        case sign, u, v if sign in ARITHMETIC:
            return f"({as_text(u)} {sign} {as_text(v)})"
        case name, *arguments:
            return f"{name}({', '.join(map(as_text, arguments))})"


def as_sympy(tree):
    """Decimals become floats, and are rounded as sympy combines them."""
    match tree:
        case str():
            return SYMBOLS.get(tree) or sympy.S(float(tree) if "." in tree else int(tree))
        case "^", u, power:
            return as_sympy(u) ** power
        case "if", u, v, first, second:
            return sympy.Piecewise((as_sympy(first), as_sympy(u) > as_sympy(v)), (as_sympy(second), True))
        case "sum", u:
            return sympy.Sum(as_sympy(u), (SYMBOLS["k"], 1, SYMBOLS["n"]))
        case name, *arguments:
            function = ARITHMETIC.get(name) or getattr(sympy, {"abs": "Abs", "max": "Max"}.get(name, name))
            return function(*map(as_sympy, arguments))


def value(tree, point):
    """Raises ArithmeticError where a step is not real."""
    match tree:
        case str():
            return mp.mpf(point.get(tree, tree))
        case "^", u, power:
            return value(u, point) ** power
        case "if", u, v, first, second:
            return value(first if value(u, point) > value(v, point) else second, point)
        case "sum", u:
            return reduce(operator.add, (value(u, point | {"k": k + 1}) for k in range(int(point["n"]))))
        case name, *arguments:
            function = ARITHMETIC.get(name) or {"abs": abs, "max": max}.get(name) or getattr(mp, name)
            result = function(*(value(argument, point) for argument in arguments))
            if result.imag or not mp.isfinite(result):
                raise ArithmeticError
            return result


def is_wrong_at(tree, claim, point, tolerance, if_undefined=True):
    """None where the formula has no derivative."""
    try:
        below, here, above = (value(tree, point | {"x": mp.mpf(point["x"]) + i * STEP}) for i in (-1, 0, 1))
    except ArithmeticError:
        return None
    true = (above - below) / (2 * STEP)
    if not mp.almosteq((above - here) / STEP, true, 1e-60, 1e-60):
        return None
    try:
        return not mp.almosteq(value(claim, point), true, tolerance, 1e-100)
    except ArithmeticError:
        return if_undefined


def example(seed):
    """A formula, its derivative, and one that the oracle shows to be wrong, as text or sympy expressions."""
    rng = random.Random(seed)
    write, sums = rng.choice([(as_text, False), (as_text, False), (as_sympy, False), (as_sympy, True)])
    points = [
        {"x": rng.uniform(-4, 4), "a": rng.uniform(-3, 3), "m": rng.randint(-2, 2), "n": rng.randint(1, 4)}
        for _ in range(30)
    ]
    while True:
        tree = formula(rng, rng.choice([2, 2, 3]), ["x", "x", ("-", "x", "1"), "a", "m"], sums)
        true = slope(tree)
        wrong = perturbed(true, rng)
        # sympy makes 0 of 0/u as it is typed, so only text keeps a slip that leaves the claim undefined.
        if not any(is_wrong_at(tree, wrong, point, 1e-6, write is as_text) for point in points):
            continue
        try:
            written = [write(each) for each in (tree, true, wrong)]
        except TypeError, ValueError:
            continue  # sympy refuses to compare with 1/0, even in a branch that never applies
        assert not any(is_wrong_at(tree, true, point, 1e-40) for point in points)
        return written
