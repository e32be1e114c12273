"""What every proof assumes of the processor's doubles."""


def arithmetic_fault() -> str | None:
    """Why this thread's doubles are not IEEE 754's default, in whole sentences; None if they are.

    Arb is affected too: it misreads a subnormal double that the processor takes for 0.
    """
    # Names, so that the compiler folds none of this into a constant.
    one, quarter_ulp, least_normal = 1.0, 2.0**-54, 2.0**-1022
    if least_normal / 2 * 2 != least_normal:
        return (
            "This thread flushes subnormal numbers to zero, so rounding errors have no valid bound. "
            "torch.set_flush_denormal(True) does that, as may a library built with -ffast-math. "
            "Turn it off, or use another process."
        )
    if not one + quarter_ulp == one < one + 3 * quarter_ulp:
        return (
            "Another library has changed this thread's rounding mode, so rounding errors have no valid "
            "bound. Restore rounding to nearest, or use another process."
        )
    return None
