"""A worker with real function bodies and a real presence file, whose jobs end as the seed decides."""

from axiom_nb.actions.library import Library
from axiom_nb.engine.core import Command
from axiom_nb.host.presence import Presence
from axiom_nb.model.rows import as_plain
from axiom_nb.worker.bodies import Bodies
from tests.simulation.story import PLACE

FAILURE = {"error": {"type": "ValueError", "message": "broken"}}


class Worker:
    """It ends its jobs in any order, and reports each until it hears that it was committed."""

    def __init__(self, id, role, world):
        self.id, self.role, self._world = id, role, world
        self.has_joined = self.is_retiring = False
        self._presence = Presence(world.home, id)
        # By job: those that wait, those that run, and the reports that are yet to be committed.
        self._queued, self._running, self._began, self._outcomes = {}, {}, [], {}
        self._turns = []
        self._library = library = Library(world, resolve=None)
        library.live.update(world.functions)
        self._bodies = Bodies(world.home, world, library, decided=None)
        # Its thread is not needed, since turns are taken on this one.
        self._bodies.queue.put(None)
        self._bodies.thread.join()
        # The host knows a connection by this very object.
        self.mailbox = self._receive

    @property
    def holding(self):
        return [*self._queued, *self._running, *self._outcomes]

    def step(self):
        """Works a little, host or no host. Returns its commands in order, each with what hears its reply."""
        self._work()
        calls = []
        if not self.has_joined:
            if self._world.chance.random() < 0.25:
                return []
            self.has_joined = True
            self._world.host.staffing.joined(self.id, self.mailbox)
            functions = list(self._world.functions) if self.role == "process" else []
            offer = {"functions": functions, "place": PLACE, "role": self.role}
            calls.append(self._call("join", offer=offer, holding=self.holding))
        if self._began or self._outcomes:
            calls.append(self._report())
        if turns := self._turns:
            self._turns = []
            calls.append(self._call("decide", decisions=self._bodies._take_all(turns)))
        return calls

    def end(self, orderly):
        for run in list(self._bodies._parked):
            self._bodies._forget(run)
        if orderly:
            self._presence.close(heard=False)
        else:
            self._presence._lock.release()

    def _receive(self, messages):
        for kind, *content in as_plain(messages):
            if kind == "job":
                self._queued[content[0]["id"]] = content[0]
            elif kind == "turn":
                self._turns.append(content[0])
            elif kind == "rejoin":
                self.has_joined = False
            elif kind == "start_runner":
                self._world.start_worker(*content[:2])
            elif kind == "retire":
                self.is_retiring = True

    def _work(self):
        world, chance = self._world, self._world.chance
        for id in [id for id in self._queued if chance.random() < 0.9]:
            job = self._queued.pop(id)
            self._running[id] = job, world.now, self._presence.mark(id, durably=False)
            world.begun.append((world.now, job))
            if job["timed"] or self._library.content("action", job["name"], job["revision"])["rate"]:
                self._began.append(id)
        for id in [id for id in self._running if chance.random() < 0.8]:
            job, began_at, slot = self._running.pop(id)
            fails = job["name"].endswith("broken") or chance.random() < 0.1
            self._outcomes[id] = world.now - began_at, FAILURE if fails else {"output": {"job": id}}, slot

    def _report(self):
        def hear(refusal):
            if refusal is None:
                del self._began[: len(began)]
                for id, _, _ in outcomes:
                    self._presence.unmark(self._outcomes.pop(id)[2])

        began, outcomes = list(self._began), [(id, *ended[:2]) for id, ended in self._outcomes.items()]
        return self._call("report", hear, began=began, outcomes=outcomes)

    def _call(self, name, hear=lambda reply: None, **args):
        return Command(name, {"worker": self.id, **args}), hear
