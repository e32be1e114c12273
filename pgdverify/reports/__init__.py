"""Results as people and programs read them: the terminal, JSON, plots and HTML."""

import os
import sys
from contextlib import suppress

# A notebook exports MPLBACKEND to the programs that it starts, and matplotlib cannot be imported where that backend
# is not installed. Nothing here draws through a backend, so the setting is passed on only if matplotlib accepts it.
if os.environ.get("MPLBACKEND") and "matplotlib" not in sys.modules:
    _backend = os.environ.pop("MPLBACKEND")
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
