"""One round of each search that subdivides boxes. pgdverify.proofs.subdivision drives them.

Each function writes both halves of every box that it cannot settle to `halves`, in the order of `boxes`. It
returns their number, and the work done in evaluations of a box.
"""

from libc.math cimport fabs

include "numbers/sets/interval.pxi"
include "prove/enclosures.pxi"
include "prove/factors.pxi"
include "prove/boxes/search.pxi"
include "prove/boxes/exclusion.pxi"
include "prove/boxes/flow.pxi"

# A side this thin, relative to its ends, is not cut while another can be. It is below the width at which the
# searches give up, so their depth and memory are bounded.
cdef double THINNEST = 2.0**-40


cdef void weigh_sides(BoxSearch* s, Box* box, Plain* sides) noexcept nogil:
    """How far each side of the box moves the net inputs that are not saturated."""
    cdef Py_ssize_t n = s.net.size, j, i
    cdef Plain total
    for i in range(n):
        total = <Plain>penalty_curvature(s.lam)
        for j in range(s.net.samples):
            total = total + largest(s.factors.ranges[j].first) * largest(s.directions[j * n + i])
        sides[i] = total * largest(box.offset[i])


cdef void halve(
    const Boxes* boxes, Py_ssize_t first, unsigned settled, Plain* sides, Boxes* halves
) noexcept nogil:
    """Append each unsettled lane's halves, cut across the longest of `sides`, unless they overflow."""
    cdef Py_ssize_t n = boxes.columns, i, longest, widest
    cdef const double* lower
    cdef const double* upper
    cdef double total, width
    cdef int lane
    for lane in range(min(<Py_ssize_t>BOXES, boxes.rows - first)):
        if (settled >> lane) & 1:
            continue
        lower, upper = boxes.lower + (first + lane) * n, boxes.upper + (first + lane) * n
        longest, widest, total = -1, -1, 0.0
        for i in range(n):
            width = upper[i] - lower[i]
            if width > THINNEST * (1 + fabs(lower[i])):
                total += sides[i].at(lane)
                if longest < 0 or sides[i].at(lane) > sides[longest].at(lane):
                    longest = i
                if widest < 0 or width > upper[widest] - lower[widest]:
                    widest = i
            halves.lower[halves.rows * n + i] = halves.lower[(halves.rows + 1) * n + i] = lower[i]
            halves.upper[halves.rows * n + i] = halves.upper[(halves.rows + 1) * n + i] = upper[i]
        i = max(0, longest if total < 1e100 else widest)
        halves.upper[halves.rows * n + i] = 0.5 * lower[i] + 0.5 * upper[i]
        halves.lower[(halves.rows + 1) * n + i] = halves.upper[halves.rows * n + i]
        halves.rows += 2


cdef Boxes room_for_halves(halves, const Boxes* boxes) except *:
    cdef Boxes room = writable_boxes(halves, 2 * boxes.rows, boxes.columns)
    room.rows = 0
    return room


def exclude_stationary(network, stop, double lam, double level, known, boxes, halves):
    """Settles a box that has no stationary point in the level set, or lies in one of the `known` boxes."""
    cdef Scratch scratch = Scratch()
    cdef BoxSearch s = begin_search(network, stop, lam, level, scratch)
    cdef Boxes given = unpack_boxes(boxes, len(boxes), s.net.size), out = room_for_halves(halves, &given)
    cdef Boxes isolated = unpack_boxes(known, len(known), s.net.size)
    cdef Box box
    cdef Plain sides[MOST_WEIGHTS]
    cdef unsigned settled
    cdef Py_ssize_t group, i
    with nogil:
        for group in range(blocks(given.rows, BOXES)):
            load_boxes(&given, group * BOXES, box.w)
            settled = above_level(&s, &box)
            for i in range(s.net.size):
                settled |= not_zero(box.gradient[i])
            for i in range(isolated.rows):
                settled |= inside(box.w, &isolated, i)
            if settled != EVERY_LANE:
                factorise(&s, box.w)
                settled |= excluded_by_signals(&s, &box)
            if settled != EVERY_LANE:
                settled |= excluded_by_mean_value(&s, &box)
                weigh_sides(&s, &box, sides)
                halve(&given, group * BOXES, settled, sides, &out)
    return out.rows, given.rows


def confirm_stable(network, stop, double lam, double level, double eta, region, boxes, halves):
    """Settles a box above the level, or one where ∇²E ≺ 2/η and a step ends in `region`."""
    cdef Scratch scratch = Scratch()
    cdef BoxSearch s = begin_search(network, stop, lam, level, scratch)
    cdef Boxes given = unpack_boxes(boxes, len(boxes), s.net.size), out = room_for_halves(halves, &given)
    cdef Boxes outer = unpack_boxes(region, 1, s.net.size)
    cdef Box box
    cdef Row upper[MOST_WEIGHTS]
    cdef Row moved
    cdef Interval limit = stability_limit(eta)
    cdef Plain sides[MOST_WEIGHTS]
    cdef unsigned settled
    cdef Py_ssize_t group, i
    with nogil:
        for group in range(blocks(given.rows, BOXES)):
            load_boxes(&given, group * BOXES, box.w)
            settled = above_level(&s, &box)
            if settled != EVERY_LANE:
                for i in range(s.net.size):
                    moved[i] = box.w[i] - box.gradient[i] * eta
                factorise(&s, box.w)
                hessian_above(&s, 1.0, upper)
                settled |= inside(moved, &outer, 0) & eigenvalues_below(upper, s.net.size, limit)
                weigh_sides(&s, &box, sides)
                halve(&given, group * BOXES, settled, sides, &out)
    return out.rows, given.rows


def follow_starts(
    network, stop, double lam, double level, double eta, region, Py_ssize_t steps, double widest,
    boxes, halves,
):
    """Settles a box whose starts all descend to below the level, in `region`, within `steps` steps."""
    cdef Scratch scratch = Scratch()
    cdef BoxSearch s = begin_search(network, stop, lam, level, scratch)
    cdef Boxes given = unpack_boxes(boxes, len(boxes), s.net.size), out = room_for_halves(halves, &given)
    cdef Flow flow = Flow(eta, steps, unpack_boxes(region, 1, s.net.size), widest)
    cdef Box box
    cdef Plain sides[MOST_WEIGHTS]
    cdef double taken[BOXES]
    cdef double work = 0
    cdef unsigned settled
    cdef Py_ssize_t group, i
    with nogil:
        for group in range(blocks(given.rows, BOXES)):
            load_boxes(&given, group * BOXES, box.w)
            for i in range(BOXES):
                taken[i] = 0
            settled = descends_into_level(&s, &box, &flow, taken)
            for i in range(s.net.size):
                sides[i] = largest(box.offset[i])
            halve(&given, group * BOXES, settled, sides, &out)
            for i in range(min(<Py_ssize_t>BOXES, given.rows - group * BOXES)):
                work += taken[i]
    return out.rows, int(work)
