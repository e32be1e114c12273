"""Time training beside Numba and JAX, check that all compute the same numbers, and print Markdown tables."""

import argparse

from benchmarks import scaling
from benchmarks.timing import machine
from benchmarks.workloads import WORKLOADS, neighbours


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="W1 to W6 (default: all)")
    parser.add_argument("--neighbours", action="store_true", help="add tanh, a larger and a smaller shape")
    parser.add_argument("--variants", action="store_true", help="list the time of each peer's variants")
    parser.add_argument("--threads", action="store_true", help="add two threads against one")
    parser.add_argument("--growth", action="store_true", help="add ten times the steps, samples and weights")
    parser.add_argument("--no-peers", action="store_true", help="leave out the comparison with the peers")
    parser.add_argument("--seconds", type=float, default=4, help="time spent on each row (default: 4)")
    arguments = parser.parse_args()

    chosen = {}
    for name in arguments.workloads or WORKLOADS:
        if name not in WORKLOADS:
            parser.error(f"there is no workload {name}; choose from {', '.join(WORKLOADS)}")
        chosen[name] = WORKLOADS[name]
        if arguments.neighbours:
            chosen |= {
                name + letter: near for letter, near in zip("abc", neighbours(chosen[name]), strict=True)
            }

    print(machine())
    if not arguments.no_peers:
        from benchmarks.comparison import compare

        compare(chosen, arguments.seconds, arguments.variants)
    if arguments.threads:
        scaling.two_threads(chosen, arguments.seconds)
    if arguments.growth:
        scaling.growth(arguments.seconds)


main()
