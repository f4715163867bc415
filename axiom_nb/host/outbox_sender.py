"""Sends the outbox's work items over HTTP, once they are committed and off the writer's thread."""

import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING

from axiom_nb.host.endpoint import Submit
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.protocol.casehub import WorkService, create_event
from axiom_nb.protocol.from_workers import ItemPosted
from axiom_nb.protocol.link import ignore
from axiom_nb.protocol.messages import Envelope, ToWorker
from axiom_nb.protocol.to_workers import PostItem
from axiom_nb.secrets.storage import reveal

if TYPE_CHECKING:
    import httpx

_TIMEOUT_S = 10


class OutboxSender:
    """It keeps no state: the outbox says what to send, how many at once, and when to try again."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._posts: SimpleQueue[PostItem | None] = SimpleQueue()
        self._client: httpx.Client | None = None
        self._making_client = threading.Lock()

    def take(self, messages: list[ToWorker]) -> None:
        for message in messages:
            if isinstance(message, PostItem):
                self._posts.put(message)

    def start(self, submit: Submit) -> None:
        def run() -> None:
            while post := self._posts.get():
                try:
                    threading.Thread(
                        target=self._deliver, args=[submit, post], name="axiom-post", daemon=True
                    ).start()
                except RuntimeError:  # No more threads can be started.
                    self._deliver(submit, post)
            if self._client:
                self._client.close()

        threading.Thread(target=run, name="axiom-outbox", daemon=True).start()

    def close(self) -> None:
        self._posts.put(None)

    def _deliver(self, submit: Submit, post: PostItem) -> None:
        try:
            error = self._post(post)
        except Exception as fault:
            error = str(fault) if isinstance(fault, AxiomError) else f"{type(fault).__name__}: {fault}"
        submit(Envelope(ItemPosted(post.item.caller_ref, error)), ignore)

    def _post(self, post: PostItem) -> str | None:
        """Returns None if the service acknowledged the item, and otherwise why it did not."""
        import httpx
        from cloudevents.core.bindings.http import to_structured_event
        from cloudevents.core.v1.event import CloudEvent

        from axiom_nb.platform.certificates import ssl_context

        service = post.service
        message = to_structured_event(CloudEvent(*create_event(post.item, post.task, service.tenant)))
        headers = message.headers | self._authorization(service)
        with self._making_client:
            client = self._client = self._client or httpx.Client(timeout=_TIMEOUT_S, verify=ssl_context())
        # Only the status is read. A body could be endless, or repeat the secret.
        with client.stream("POST", service.url, headers=headers, content=message.body) as response:
            return None if response.is_success else f"The service answered {response.status_code}."

    def _authorization(self, service: WorkService) -> dict[str, str]:
        if service.secret is None:
            return {}
        token = reveal(self._home, service.secret).strip()
        if not (token.isascii() and token.isprintable()):  # The library's own refusal would quote it.
            raise InvalidInput(f"The secret {service.secret!r} must be one line of ASCII, to go in a header.")
        return {"Authorization": f"Bearer {token}"}
