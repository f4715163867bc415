"""Jupyter's kernel client, without the fixed waits and the spare work that a short notebook would feel."""

import asyncio
import time
from contextlib import suppress
from functools import cache
from queue import Empty
from typing import Any

import zmq
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import ZMQSocketChannel
from traitlets import Instance, Type, default

# nbclient answers an Output widget on the socket that it waits on, which can swallow the wake-up.
_LOOK_AGAIN_S = 0.2
_WELCOME_S, _RECONNECT_MS = 0.02, 10


class _Channel(ZMQSocketChannel):
    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        assert self.socket is not None
        give_up_at = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not int(self.socket.get(zmq.EVENTS)) & zmq.POLLIN.value:
            if (left_s := give_up_at - time.monotonic()) <= 0:
                raise Empty
            await _readable(self.socket.fileno(), min(left_s, _LOOK_AGAIN_S))
        return self.session.deserialize(self.session.feed_identities(self.socket.recv_multipart())[1])


async def _readable(descriptor: int, timeout_s: float) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    timer = loop.call_later(timeout_s, woken.set)
    loop.add_reader(descriptor, woken.set)
    try:
        await woken.wait()
    finally:
        timer.cancel()
        loop.remove_reader(descriptor)


@cache
def _context() -> Any:
    context: Any = zmq.Context()
    context.setsockopt(zmq.RECONNECT_IVL, _RECONNECT_MS)
    return context


class Client(AsyncKernelClient):
    context: Any = Instance(zmq.Context)
    shell_channel_class: Any = Type(_Channel)
    iopub_channel_class: Any = Type(_Channel)
    control_channel_class: Any = Type(_Channel)

    @default("context")
    def _context_default(self) -> Any:
        return _context()

    def start_channels(self, *_: Any, **__: Any) -> None:
        """The manager knows whether the kernel is alive, and nothing is there to answer `input()`."""
        super().start_channels(hb=False, stdin=False)

    def stop_channels(self) -> None:
        for channel in (self.shell_channel, self.iopub_channel, self.control_channel):
            channel.close()

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Output is lost until the subscription has reached the kernel, which any output shows it has."""
        give_up_at, wait_s = time.monotonic() + (timeout or float("inf")), _WELCOME_S
        while time.monotonic() < give_up_at and await self.is_alive():
            with suppress(Empty):
                await self.iopub_channel.get_msg(timeout=wait_s)
                return
            self.kernel_info()
            wait_s = _LOOK_AGAIN_S
        raise RuntimeError("Kernel did not answer")
