"""Every private part of a library that driving a kernel relies on.

tests/unit/test_kernel_private_apis.py fails if one of them changes. The parent of kernels cannot import
this package, so it has its own list in `fork_server.private_apis`.
"""

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager, KernelManager


def use_kernel_spec(manager: KernelManager, spec: KernelSpec) -> None:
    """Otherwise the manager looks for an installed kernel of its name."""
    manager._kernel_spec = spec


def interpreter_of(manager: KernelManager) -> str:
    """The program that the manager would start."""
    manager._launch_args = {}
    return manager.format_kernel_cmd()[0]


class ManagerOfOtherProcess(AsyncKernelManager):
    """For a kernel that it did not start. A subclass replaces `is_alive`, which its clients then ask."""

    async def _async_is_alive(self) -> bool:
        return bool(await self.is_alive())
