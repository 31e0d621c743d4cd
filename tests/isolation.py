"""Runs a program where there is only loopback, since Ray and the AWS libraries probe outside addresses."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess

# Its processes all end with the namespace.
ISOLATED = "unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"
SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41


def can_isolate():
    return bool(shutil.which("unshare")) and not subprocess.run([*ISOLATED, "true"], capture_output=True).returncode


def enter_loopback():
    """For the program that `ISOLATED` has started, before it does anything else."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"] and os.getpid() == 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))


def hiding(*folders):
    """The start of a command, for which these folders are empty and its own."""
    mounts = "".join(f'mount -t tmpfs tmpfs "${number}" && ' for number in range(1, len(folders) + 1))
    return "unshare", "--mount", "sh", "-c", f'{mounts}shift {len(folders)} && exec "$@"', "sh", *map(str, folders)
