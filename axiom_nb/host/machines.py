"""A home is for one machine, and for a local disk."""

import socket
import time
from pathlib import Path

from axiom_nb.host.attaching import address
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.platform import interrupts

# A host touches its address this often. Three beats that do not come show that it has ended.
HEARTBEAT_S = 2
_LOOK_S = 0.1
_NETWORK_KINDS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "9p", "ceph", "lustre", "gpfs", "beegfs"),
    *("glusterfs", "panfs", "wekafs", "davfs", "webdav", "sshfs", "s3fs", "gcsfuse", "rclone", "juicefs"),
    *("ceph-fuse", "goofys", "mountpoint-s3", "blobfuse", "blobfuse2", "drivefs"),
}


def refuse_if_hosted_elsewhere(home: Home, is_locked: bool = False) -> None:
    """Asked even with the lock in hand, since some shared disks keep each machine's locks to itself.

    With the lock taken, a longer silence is waited for: a process here may be making this same check.
    """
    first, deadline = address.heartbeat(home), time.monotonic() + (3 + is_locked) * HEARTBEAT_S
    while (host := address.read(home)) and host.machine not in (None, socket.gethostname()):
        is_over = time.monotonic() > deadline
        if address.heartbeat(home) not in (first, None) or (is_over and is_locked):
            raise HomeError(
                f"The home {home.folder} is open on the machine {host.machine!r} ({host.program}), and this "
                f"is {socket.gethostname()!r}. Only one machine can use a home at a time. Work there, close "
                "it there, or give this machine a home of its own with AXIOM_HOME."
            )
        if is_over:
            return
        interrupts.allow()
        time.sleep(_LOOK_S)


def disk_warning(folder: Path) -> str | None:
    import psutil

    mounts = [each for each in psutil.disk_partitions(all=True) if folder.is_relative_to(each.mountpoint)]
    # Of two at one place, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount is None or mount.fstype.removeprefix("fuse.") not in _NETWORK_KINDS:
        return None
    return (
        f"The home {folder} is on a network disk ({mount.fstype}), where locks and syncs may not hold, so "
        "history can be lost. Move it to a local disk that outlasts a restart, name it there with a variable "
        "such as AXIOM_HOME=/srv/axiom, and back it up to this disk with `axiom-nb backup`."
    )
