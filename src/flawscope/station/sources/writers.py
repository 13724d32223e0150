"""Asking the system whether a program has a file open for writing."""

import os
import sys

if sys.platform == "linux":
    import fcntl
    import signal
    from pathlib import Path

    _SHARES = {b"nfs", b"nfs4", b"cifs", b"smb3"}
    """These refuse a lease whenever their server has given none, so a refusal says nothing."""

    def is_being_written(path: str) -> bool:
        """False where it cannot be told, as for another user's file."""
        try:
            file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return False
        try:
            # A writer that comes during the lease would send SIGIO, which kills. SIGURG does not.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and _is_local(file)
        finally:
            os.close(file)
        return False

    def _is_local(file: int) -> bool:
        try:
            device = os.fstat(file).st_dev
            mounts = Path("/proc/self/mountinfo").read_bytes().splitlines()
        except OSError:
            return False
        number = b"%d:%d" % (os.major(device), os.minor(device))
        own = [mount for mount in mounts if mount.split()[2] == number]
        return _SHARES.isdisjoint(mount.partition(b" - ")[2].split()[0] for mount in own)

elif sys.platform == "win32":
    import ctypes
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    _READ, _SHARE_READ_AND_DELETE, _OPEN_EXISTING, _SHARING_VIOLATION = 0x80000000, 5, 3, 32
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _kernel.CreateFileW.restype = HANDLE

    def is_being_written(path: str) -> bool:
        """Opening a file without sharing the right to write fails while a writer has it."""
        handle = _kernel.CreateFileW(
            os.fspath(path), _READ, _SHARE_READ_AND_DELETE, None, _OPEN_EXISTING, 0, None
        )
        if handle == HANDLE(-1).value:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        _kernel.CloseHandle(HANDLE(handle))
        return False

else:

    def is_being_written(path: str) -> bool:
        """This system does not tell."""
        return False
