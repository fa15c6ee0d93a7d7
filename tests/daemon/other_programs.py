"""Programs that take memory, and keep it until their input ends."""

import subprocess
import sys
from contextlib import contextmanager

# The first takes as many bytes as `size` says. The last two leave that many, and the very last
# fails if the GPU has more again at once.
OPEN_GPU = """
cuda, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
"""
TAKE_GPU_MEMORY = f"""{OPEN_GPU}
assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0
"""
FILL_GPU_MEMORY = f"""{OPEN_GPU}
free, total, step = ctypes.c_size_t(), ctypes.c_size_t(), 1 << 36
while step >= 2 << 20:
    assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    if free.value < size + step or cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(step)):
        step //= 2
"""
LEAVE_GPU_MEMORY = f"{FILL_GPU_MEMORY}assert free.value < size + (32 << 20)"


@contextmanager
def other_program(code, size):
    script = f"import ctypes\nsize = {size}\n{code}\nprint('taken', flush=True)\nopen(0).read()"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"taken\n"
        yield


# For each size that it reads, it prints the seconds until 6 GiB are free again, which is a
# quarter of a GPU of 24 GB. It gives up after two.
NEIGHBOUR = f"""import ctypes, time
{OPEN_GPU}
def free_bytes():
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    return free.value
print(0, flush=True)
for line in open(0):
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(int(line))) == 0, "refused"
    start = time.monotonic()
    while free_bytes() < 6 << 30 and time.monotonic() < start + 2:
        time.sleep(0.002)
    print(time.monotonic() - start, flush=True)
"""


@contextmanager
def gpu_neighbour():
    """Gives a function that takes that many more bytes, and says how soon czk made up for them."""
    command = [sys.executable, "-c", NEIGHBOUR]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def take(size):
            print(size, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        process.stdout.readline()
        yield take
