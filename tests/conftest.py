import os
import signal

# Small inputs gain nothing from threads, and parallel test workers would fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_configure():
    """A job in the background starts out ignoring Ctrl-C, which some tests send."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
