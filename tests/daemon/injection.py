"""Steers czk-faulty, the program that tests/faults links from czk's objects and its injection."""

import ctypes
import mmap

from harness import CZK

FAULTY = CZK.with_name("czk-faulty")
PLAN_VARIABLE = "CZK_TEST_FAULTS"
# With this variable czk-faulty and czk-simulated take no GPU for silent, and so place jobs alike on
# every machine. The second is such a daemon's options.
PATIENT = {"CZK_TEST_PATIENT": "1"}
PATIENT_DAEMON = {"program": (FAULTY, "serve"), "environment": PATIENT}
NONE, ERROR, NO_MEMORY, HANG, WRONG_RESULT, STICKY_ERROR, STOP = range(7)


class Plan(ctypes.Structure):
    """The start of fault_plan_t."""

    _fields_ = (
        ("site", ctypes.c_char * 32),
        *((name, ctypes.c_int64) for name in ("fault", "spared", "times", "hits")),
        *((name, ctypes.c_int64) for name in ("gpus", "gpu_bytes")),
    )


class Injector:
    """Give `options` to a Daemon."""

    def __init__(self, folder):
        path = folder / "faults"
        path.write_bytes(bytes(ctypes.sizeof(Plan)))
        with path.open("r+b") as file:
            self._plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {PLAN_VARIABLE: str(path)}
        self.options = {"program": (FAULTY, "serve"), "environment": self.environment}

    def pretend_gpus(self, count):
        """The CPU plays so many GPUs of the CUDA backend."""
        self._plan.gpus, self._plan.gpu_bytes = count, 64 << 30

    def inject(self, site, fault, spared=0, times=1):
        """The next `times` calls at the site get the fault, after `spared` that do not."""
        plan = self._plan
        plan.fault = NONE
        plan.site, plan.spared, plan.times, plan.hits = site.encode(), spared, times, 0
        plan.fault = fault

    @property
    def hits(self):
        return self._plan.hits

    def stop(self):
        """Whether any call was hit."""
        self._plan.fault = NONE
        return self._plan.hits > 0
