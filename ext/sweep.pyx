"""Training runs side by side while measuring what the claims about steps need, in memory that steps do not add to."""

from libc.math cimport INFINITY, NAN

from arithmetic cimport *
from network cimport *

ctypedef fused floating:
    double
    Pack

ctypedef fused secant:
    SecantPack

ctypedef fused rounded:
    RoundedPack

ctypedef fused real:
    double
    Pack
    SecantPack
    RoundedPack

ctypedef fused units:
    Pack

ctypedef fused datum:
    double
    Pack

include "scratch.pxi"
include "activation.pxi"
include "activation_secant.pxi"
include "activation_rounded.pxi"
include "lanes.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    if real in floating:
        return activate_floating(g, x, derivative)
    elif real is SecantPack:
        return activate_secant(g, x, derivative)
    else:
        return activate_rounded(g, x, derivative)


include "objective.pxi"
include "tiles.pxi"
include "sequence_lanes.pxi"
include "updates.pxi"
include "step_constants.pxi"
include "rounding_errors.pxi"
include "seeding.pxi"
include "survey.pxi"
include "survey_errors.pxi"
include "survey_constants.pxi"

LANES = PACK_LANES
FIELD_NAMES = [field.name.lower() for field in Field][:<int>FIELDS]

cdef enum:
    SETTINGS = 4  # η, λ, β and the ceiling


def draw(seeds, values):
    """Fill each row of `values` as default_rng(seed).random() would, for the 64-bit integers in `seeds`."""
    cdef Py_ssize_t runs = values.shape[0], size = values.shape[1], run
    cdef uint64_t* words = <uint64_t*>doubles(seeds, runs)
    cdef double* rows = doubles(values, runs * size)
    with nogil:
        for run in range(runs):
            draw_uniform(words[run], rows + run * size, size)


def survey_runs(network, weights, settings, Py_ssize_t steps, bint online, results, stop):
    """Advance each row of `weights` in place under that row of `settings`, and fill that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t runs = len(weights), size = net.size, fields = min(results.shape[1], <int>FIELDS), pack, run
    cdef double* rows = doubles(weights, runs * size)
    cdef double* given = doubles(settings, runs * SETTINGS)
    cdef double* out = doubles(results, runs * fields)
    cdef Scratch scratch = Scratch()
    cdef Pack* vectors = <Pack*>scratch.take(5 * size, sizeof(Pack))
    cdef Pack chosen[SETTINGS]
    cdef Survey survey
    cdef Entry ends[2]
    survey.online, survey.steps = online, steps
    survey.target_squares = float(network.targets @ network.targets)
    set_slope_widths(&net, &survey)
    survey.found = <Pack*>scratch.take(<int>FIELDS, sizeof(Pack))
    survey.work = <Pack*>scratch.take(size + max(workspace(&net, True), pack_workspace(&net)), sizeof(Pack))
    survey.rich_work = scratch.take(2 * size + 3 + workspace(&net, True), sizeof(SecantPack))
    survey.checkpoints = <Pack*>scratch.take(CHECKPOINTS * size if online else 0, sizeof(Pack))
    survey.least_allowed = <Pack*>scratch.take(CHECKPOINTS, sizeof(Pack))
    survey.candidate.weights = vectors + 4 * size
    ends[0].weights, ends[0].gradient = vectors, vectors + size
    ends[1].weights, ends[1].gradient = vectors + 2 * size, vectors + 3 * size
    with nogil:
        for pack in range(blocks(runs, PACK_LANES)):
            run = pack * PACK_LANES
            survey.screening = True
            while True:
                load(&chosen[0], given, SETTINGS, run, runs)
                survey.eta, survey.lam, survey.beta, survey.ceiling = chosen[0], chosen[1], chosen[2], chosen[3]
                load(ends[0].weights, rows, size, run, runs)
                if follow(&net, &survey, ends):
                    break
                survey.screening = False
            unload(ends[steps % 2].weights, rows, size, run, runs)
            unload(survey.found, out, fields, run, runs)
            if stopped(&net):
                break


cdef void load(Pack* lanes, const double* rows, Py_ssize_t width, Py_ssize_t run, Py_ssize_t runs) noexcept nogil:
    gather(lanes, 1, rows + run * width, width, runs - run, width)


cdef void unload(Pack* lanes, double* rows, Py_ssize_t width, Py_ssize_t run, Py_ssize_t runs) noexcept nogil:
    scatter(lanes, 1, rows + run * width, width, runs - run, width)


cdef void measure_entry(const Network* network, Survey* survey, Entry* here) noexcept nogil:
    cdef Network net = network[0]
    cdef Pack squares
    if net.hidden:
        squares = pack_squares(&net, here.weights, here.gradient, survey.work)
    else:
        sequence_squares(&net, 1, here.weights, &squares, here.gradient, survey.work)
    here.error = total_error(&net, here.weights, survey.lam, squares, here.gradient)
    here.gradient_square = sum_of_squares(here.gradient, net.size)
    here.weight_square = sum_of_squares(here.weights, net.size)


cdef void take_epoch(const Network* network, Survey* survey, Pack* weights, Pack* step_size) noexcept nogil:
    cdef Network net = network[0]
    online_epoch(&net, weights, step_size[0], survey.lam, survey.work)


cdef void begin(const Network* net, Survey* survey, Entry* start) noexcept nogil:
    cdef Pack* found = survey.found
    cdef Py_ssize_t stretch
    clear(found, <int>FIELDS)
    found[<int>ESCAPE_ENTRY] = found[<int>RISE_STEP] = found[<int>UNMET_STEP] = <Pack>-1.0
    found[<int>LARGEST_RISE] = found[<int>LARGEST_CLIMB] = <Pack>-INFINITY
    found[<int>CONSTANT] = survey.candidate.estimate = <Pack>-INFINITY
    found[<int>LEAST_ALLOWED] = survey.least_error = <Pack>INFINITY
    for stretch in range(CHECKPOINTS):
        survey.least_allowed[stretch] = <Pack>INFINITY
    survey.candidate.width = survey.candidate.step_size = <Pack>0.0
    survey.misled, survey.crowded = False, True
    survey.rounding, survey.rounded_entry = rounding_at(net, survey, start.weights, NULL), 0
    found[<int>START_ROUNDING] = survey.rounding


cdef bint follow(const Network* net, Survey* survey, Entry* ends) noexcept nogil:
    """Train from ends[0], with entry n in ends[n % 2]. False if the screen misled, and the pack must be redone."""
    cdef Entry* here = ends
    cdef Entry* last = ends + 1
    cdef Py_ssize_t stride = max(1, blocks(survey.steps, CHECKPOINTS)), entry
    cdef Pack one = <Pack>1.0, fall, noise
    begin(net, survey, here)
    last.alive = one
    for entry in range(survey.steps + 1):
        measure_entry(net, survey, here)
        # 0 times anything that is not finite is NaN.
        here.alive = where_positive(
            mad(here.error, 0.0, mad(here.gradient_square, 0.0, mad(here.weight_square, 0.0, one))),
            last.alive, <Pack>0.0,
        )
        watch_weights(net, survey, last, here, entry)
        if entry:
            fall = last.step_size * last.gradient_square
            # What rounding scales with: the terms that cancel, the outputs, and E's slope along the weights.
            noise = root((last.gradient_square + here.gradient_square) * (last.weight_square + here.weight_square))
            noise = (noise + last.error + here.error + fall + <Pack>(survey.target_squares + 1e-140)) * SCREEN_WIDTH
            watch_error(net, survey, last, here, entry - 1, here.error - last.error + fall, noise)
            watch_constant(net, survey, last, here, entry - 1, here.error - last.error + fall, noise)
            if survey.online:
                lower_to(survey.least_allowed + (entry - 1) // stride, here.alive, last.allowed)
        if entry == survey.steps or survey.misled or stopped(net):
            break
        here, last = last, here
        last.accurate = False
        copy(here.weights, last.weights, net.size)
        if survey.online:
            if entry % stride == 0:
                copy(survey.checkpoints + entry // stride * net.size, last.weights, net.size)
            last.step_size = epoch_step_size(survey.eta, survey.beta, entry)
            if survey.crowded:
                measure_accurately(net, survey, last)
            else:
                measure_epoch(net, survey, last)
            take_epoch(net, survey, here.weights, &last.step_size)
        else:
            last.step_size, last.moves = survey.eta, survey.eta * survey.eta * last.gradient_square
            batch_step(net, here.weights, last.gradient, survey.eta)
    finish(net, survey, here, last, stride)
    return not survey.misled


cdef void finish(const Network* net, Survey* survey, Entry* end, Entry* spare, Py_ssize_t stride) noexcept nogil:
    cdef Pack* found = survey.found
    cdef Candidate* candidate = &survey.candidate
    cdef Pack waiting = above(candidate.estimate, <Pack>-INFINITY, <Pack>1.0)
    cdef int field
    found[<int>FINAL_ERROR] = end.error
    found[<int>FINAL_GRADIENT_NORM] = root(end.gradient_square)
    found[<int>FINAL_WEIGHT_NORM] = root(end.weight_square)
    for field in range(<int>LARGEST_OUTER, <int>LARGEST_PENALISED + 1):
        found[field] = root(found[field])
    if anywhere(waiting):
        copy(spare.weights, candidate.weights, net.size)
        measure_entry(net, survey, spare)
        spare.step_size = candidate.step_size
        measure_accurately(net, survey, spare)
        admit(survey, waiting, spare.constant, candidate.estimate, candidate.width)
    found[<int>CONSTANT] = where_positive(found[<int>CONSTANT] + <Pack>INFINITY, found[<int>CONSTANT], <Pack>NAN)
    if survey.online:
        find_unmet_epoch(net, survey, spare, stride)
