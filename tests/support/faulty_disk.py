"""A folder on a disk that can hang or fail: a read-only FUSE view of another folder.

It is mounted in a namespace of its own, which `enter` puts a program in, so nothing stays behind.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FLUSH, INIT = 1, 2, 3, 14, 15, 18, 25, 26
UNANSWERED = FORGET, 36, 42  # with INTERRUPT and BATCH_FORGET
KEEP_CACHE, READ_ONLY, CHUNK = 2, 1, 1 << 17
AUTO_INVAL_DATA = 1 << 12
IN_HEADER = struct.Struct("<IIQQIIII")


def can_mount() -> bool:
    unshared = subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False)
    return unshared.returncode == 0 and os.access("/dev/fuse", os.R_OK | os.W_OK)


needs_fuse = pytest.mark.skipif(not can_mount(), reason="mounting needs root and /dev/fuse")


class FaultyDisk:
    """Nothing of a file's name or size is cached, so every look reaches the disk. If it
    `revalidates`, so does every read of pages that are cached, as on NFS."""

    def __init__(self, source: Path, revalidates: bool = False) -> None:
        self._features = AUTO_INVAL_DATA if revalidates else 0
        self._scratch = tempfile.TemporaryDirectory(prefix="czk-disk-")
        self.folder = Path(self._scratch.name)
        self.failing = False  # every request gets EIO
        self.flushes = False  # every close waits for the disk, as with sshfs; set it before any
        self.bad_from: int | None = None  # reads of a .params from this byte on get EIO
        self.hang_from: int | None = None  # such a read makes the disk hang
        self._nodes = [source, source]  # then paths in /proc, which follow a file as a disk does
        self._numbers: dict[int, int] = {}  # of nodes, by the inode of their source
        self._running = threading.Event()
        self._running.set()
        self._device = os.open("/dev/fuse", os.O_RDWR)
        self._holder = subprocess.Popen(
            ["unshare", "--mount", sys.executable, __file__, self.folder, str(self._device)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self._device],
        )
        assert self._holder.stdout
        assert self._holder.stdout.readline() == b"mounted\n"
        self.enter = ["nsenter", f"--mount=/proc/{self._holder.pid}/ns/mnt"]
        self._server = threading.Thread(target=self._serve, daemon=True)
        self._server.start()

    def __enter__(self) -> FaultyDisk:
        return self

    def __exit__(self, *failure: object) -> None:
        self.resume()
        self._holder.communicate()
        self._server.join()
        for descriptor in (self._device, *(int(node.name) for node in self._nodes[2:])):
            os.close(descriptor)
        self._scratch.cleanup()

    def hang(self) -> None:
        """The next request is taken and not answered, so that not even SIGKILL frees its sender."""
        self._running.clear()

    def hangs(self) -> bool:
        return not self._running.is_set()

    def resume(self) -> None:
        self.hang_from = None
        self._running.set()

    def unmount(self) -> None:
        """Leaves an empty folder. Files that are open stay so."""
        subprocess.run([*self.enter, "umount", "--lazy", self.folder], check=True)

    def _attributes(self, node: int) -> bytes:
        about = self._nodes[node].stat()
        times = [int(about.st_mtime)] * 3
        sizes = struct.pack("<6Q", node, about.st_size, about.st_blocks, *times)
        return sizes + struct.pack("<10I", 0, 0, 0, about.st_mode, 1, 0, 0, 0, 4096, 0)

    def _read(self, path: Path, offset: int, size: int) -> bytes:
        if ".params" in path.readlink().name:
            if self.hang_from is not None and offset + size > self.hang_from:
                self.hang()
                self._running.wait()
            if self.bad_from is not None and offset + size > self.bad_from:
                raise OSError(errno.EIO, "a bad block")
        with path.open("rb") as file:
            return os.pread(file.fileno(), size, offset)

    def _answer(self, opcode: int, node: int, body: bytes) -> bytes:
        if opcode == INIT:
            return struct.pack("<4I2H2I", 7, 31, CHUNK, self._features, 16, 12, CHUNK, 1).ljust(
                64, b"\0"
            )
        if opcode == RELEASE or (opcode == FLUSH and self.flushes):
            return b""
        if opcode not in (LOOKUP, GETATTR, OPEN, READ):
            raise OSError(errno.ENOSYS, "not served")
        if self.failing:
            raise OSError(errno.EIO, "the disk has failed")
        if opcode == LOOKUP:
            path = self._nodes[node] / body.rstrip(b"\0").decode()
            inode = path.stat().st_ino
            if inode not in self._numbers:
                self._nodes.append(Path(f"/proc/self/fd/{os.open(path, os.O_PATH)}"))
                self._numbers[inode] = len(self._nodes) - 1
            found = self._numbers[inode]
            return struct.pack("<Q32x", found) + self._attributes(found)
        if opcode == GETATTR:
            return bytes(16) + self._attributes(node)
        if opcode == OPEN:
            return struct.pack("<QII", 0, KEEP_CACHE, 0)
        return self._read(self._nodes[node], *struct.unpack_from("<QI", body, 8))

    def _serve(self) -> None:
        while True:
            try:
                request = os.read(self._device, 2 * CHUNK)
            except OSError:  # it has been unmounted
                return
            self._running.wait()
            _, opcode, unique, node, *_ = IN_HEADER.unpack_from(request)
            if opcode in UNANSWERED:
                continue
            try:
                error, reply = 0, self._answer(opcode, node, request[IN_HEADER.size :])
            except OSError as failure:
                error, reply = -(failure.errno or errno.EIO), b""
            with suppress(OSError):  # its sender has been killed
                os.write(self._device, struct.pack("<IiQ", 16 + len(reply), error, unique) + reply)


def _hold_mount(folder: bytes, device: int) -> None:
    forced_and_lazy = 3
    libc = ctypes.CDLL(None, use_errno=True)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert libc.mount(b"disk", folder, b"fuse", READ_ONLY, options) == 0, ctypes.get_errno()
    os.close(device)
    print("mounted", flush=True)
    sys.stdin.read()
    libc.umount2(folder, forced_and_lazy)


if __name__ == "__main__":
    _hold_mount(os.fsencode(sys.argv[1]), int(sys.argv[2]))
