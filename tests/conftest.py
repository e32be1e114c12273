import os

from hypothesis import settings

# The tests run in parallel processes, whose idle BLAS threads would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Seeded, so that a failure in CI replays anywhere.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
