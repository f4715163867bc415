"""The core. Commands and the time go in. Facts, replies and messages for workers come out."""

from collections.abc import Sequence
from random import Random
from typing import cast

from msgspec import Struct

from axiom_nb.engine.batch import Batch, Reader
from axiom_nb.engine.dispatch_table import dispatch_table
from axiom_nb.engine.facts import Facts
from axiom_nb.engine.parts import Parts
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import RunState
from axiom_nb.protocol import commands
from axiom_nb.protocol.from_workers import Leave
from axiom_nb.protocol.messages import Envelope, Message, R, ToWorker

_ABOUT_A_RUN_OR_TASK = commands.AnswerTask, commands.ClaimTask, commands.CancelRun, commands.RetryRun


class Result(Struct):
    """The writer commits the facts, and only then passes on the rest."""

    facts: dict[str, list[object]]
    # One for each message: its reply, or the error that refused it.
    replies: list[object]
    # By the id of the worker that is to get them.
    messages: dict[str, list[ToWorker]]
    # The runs that ended or became blocked, by id.
    halted: dict[str, RunState]


class Core:
    def __init__(
        self, reader: Reader, limits: Limits, last: int, now: int, random: Random, facts: Facts | None = None
    ) -> None:
        """`last` is the number of the last commit, and the reader must see every commit up to it."""
        self.batch = Batch(reader, limits, last, now, random, facts or Facts())
        self.parts = Parts(self.batch)
        self._handlers = dispatch_table(self.parts)
        self.parts.recover()

    @property
    def now(self) -> int:
        return self.batch.now

    @staticmethod
    def reads_history(envelope: Envelope) -> bool:
        """Whether the reader must see every commit so far when this message is applied."""
        match envelope.message:
            case commands.RetryRun() | commands.ForkRun() | Leave(crashed=True):
                return True
            case commands.Define(entries=entries) if any(map(_is_rated_action, entries)):
                return True
        return envelope.resent and envelope.receipt is not None

    def apply(self, envelopes: Sequence[Envelope], now: int, *, fire_due: bool = True) -> Result:
        batch, parts = self.batch, self.parts
        batch.now = now
        batch.run_deferred()
        for fire in parts.fire_due if fire_due else ():
            fire()
        earlier = self._earlier_replies(envelopes)
        self._read_ahead([each.message for each in envelopes if each.receipt not in earlier])
        replies = [earlier[e.receipt] if e.receipt in earlier else self._reply_to(e) for e in envelopes]
        self._hand_out_work()
        for finish in parts.before_commit:
            finish()
        result = Result(batch.facts.take(), replies, dict(batch.messages), batch.halted)
        batch.messages.clear()
        batch.halted = {}
        if result.facts:
            batch.next_n()
        return result

    def next_due(self) -> int | None:
        """When `apply` must next be called, even if no command has come."""
        times = [time for next_due in self.parts.next_due if (time := next_due()) is not None]
        return min(times) if times else None

    def in_progress(self) -> bool:
        """Whether anything will happen without an event, a person or time passing."""
        return any(in_progress() for in_progress in self.parts.in_progress)

    def has_room(self) -> bool:
        """Whether the work that is ready to run is within the limits of the backlog."""
        attempts, activations, limits = self.parts.attempts, self.parts.activations, self.batch.limits
        return (
            attempts.backlog() + activations.backlog() + self.parts.concurrency.backlog() <= limits.backlog
            and attempts.backlog_bytes() + activations.backlog_bytes() <= limits.backlog_bytes
        )

    def evict(self) -> None:
        """Forgets what can be read back. The reader must see every commit so far."""
        for evict in self.parts.evict:
            evict()

    def handle(self, message: Message[R]) -> R:
        """Calls the message's handler. Outside `apply`, this is only for queries."""
        return cast(R, self._handlers[type(message)](message))

    def _earlier_replies(self, envelopes: Sequence[Envelope]) -> dict[str | None, object]:
        """The replies to commands that an earlier host had already applied, by receipt."""
        resent = [each.receipt for each in envelopes if each.resent and each.receipt]
        return dict(self.batch.reader.read("receipts", ids=resent)) if resent else {}

    def _read_ahead(self, messages: Sequence[object]) -> None:
        """Loads what the whole batch needs at once, since reading a thousand rows costs as much as one."""
        if events := [event for m in messages if isinstance(m, commands.Emit) for event in m.events]:
            self.parts.routing.read_ahead(events)
        if len(ids := [m.id for m in messages if isinstance(m, _ABOUT_A_RUN_OR_TASK)]) > 1:
            self.parts.cache.read_ahead(self.batch.reader.read("runs_of_ids", ids=ids))

    def _reply_to(self, envelope: Envelope) -> object:
        """A handler that refuses its command must raise before it changes anything."""
        try:
            reply = self.handle(envelope.message)
        except HomeError:
            raise
        except AxiomError as refusal:
            return refusal
        self.batch.run_deferred()
        if receipt := envelope.receipt:
            self.batch.facts.put("receipts", receipt, {"id": receipt, "reply": reply, "created_at": self.now})
        return reply

    def _hand_out_work(self) -> None:
        """Work that turns out to be blocked can cause events and so more work, which is why this loops."""
        while True:
            self.batch.run_deferred()
            for hand_out in self.parts.hand_out:
                hand_out()
            if not self.batch.deferred:
                return


def _is_rated_action(entry: commands.Entry) -> bool:
    return entry["kind"] == "action" and ActionContent.read(entry["content"]).rate is not None
