"""A worker with real function bodies and a real presence file, whose jobs end as the seed decides."""

import orjson

from axiom_nb.actions.library import Library
from axiom_nb.host.presence import Presence
from axiom_nb.model.definitions import digest
from axiom_nb.model.rows import as_journalled
from axiom_nb.protocol.activations import Activation
from axiom_nb.protocol.from_workers import FoundKey, Join, ReportCacheKeys, ReportDecisions, ReportJobs
from axiom_nb.protocol.link import ignore
from axiom_nb.protocol.messages import Envelope
from axiom_nb.protocol.to_workers import (
    ComputeCacheKey,
    Rejoin,
    Retire,
    RunJob,
    StartRunner,
    decode_for_worker,
)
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
        self._activations, self._key_requests = [], []
        self._library = library = Library(world, resolve=None)
        library.live.update(world.functions)
        self._bodies = Bodies(world.home, world, library, decided=None)
        # Its thread is not needed, since activations are taken on this one.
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
            self._world.host.monitor.joined(self.id, self.mailbox)
            functions = list(self._world.functions) if self.role == "process" else []
            capabilities = {"functions": functions, "place": PLACE, "role": self.role}
            calls.append((Envelope(Join(self.id, capabilities, self.holding)), ignore))
        if self._began or self._outcomes:
            calls.append(self._report())
        if requests := self._key_requests:
            self._key_requests = []
            found = [
                FoundKey(r.step, r.id, self._key(r.action, r.revision, r.inputs, r.subject), [])
                for r in requests
            ]
            calls.append((Envelope(ReportCacheKeys(found)), ignore))
        if activations := self._activations:
            self._activations = []
            calls.append((Envelope(ReportDecisions(self.id, self._bodies._take_all(activations))), ignore))
        return calls

    def end(self, orderly):
        for run in list(self._bodies._parked):
            self._bodies._forget(run)
        if orderly:
            self._presence.close(acknowledged=False)
        else:
            self._presence._lock.release()

    def _receive(self, messages):
        for message in decode_for_worker(orjson.loads(as_journalled(messages))):
            match message:
                case RunJob(job=job):
                    self._queued[job["id"]] = job
                case Activation():
                    self._activations.append(message)
                case ComputeCacheKey():
                    self._key_requests.append(message)
                case Rejoin():
                    self.has_joined = False
                case StartRunner():
                    self._world.start_worker(message.id, message.role)
                case Retire():
                    self.is_retiring = True

    def _work(self):
        world, chance = self._world, self._world.chance
        for id in [id for id in self._queued if chance.random() < 0.9]:
            job = self._queued.pop(id)
            self._running[id] = job, world.now, self._presence.mark(id, durably=False)
            world.begun.append((world.now, job))
            if job["timed"] or self._library.action(job["name"], job["revision"]).rate:
                self._began.append(id)
        for id in [id for id in self._running if chance.random() < 0.8]:
            job, began_at, slot = self._running.pop(id)
            fails = job["name"].endswith("broken") or chance.random() < 0.1
            outcome = FAILURE if fails else {"output": {"job": id}}
            if not fails and (key := self._key(job["name"], job["revision"], job["inputs"], job["subject"])):
                outcome["cache_key"] = key
            self._outcomes[id] = world.now - began_at, outcome, slot

    def _key(self, action, revision, inputs, subject):
        if not (cache := self._library.action(action, revision).cache):
            return None
        return {"digest": digest([action, revision, inputs, cache["is_by_subject"] and subject]), "files": {}}

    def _report(self):
        def hear(refusal):
            if refusal is None:
                del self._began[: len(began)]
                for id, _, _ in outcomes:
                    self._presence.unmark(self._outcomes.pop(id)[2])

        began, outcomes = list(self._began), [(id, *ended[:2]) for id, ended in self._outcomes.items()]
        return Envelope(ReportJobs(self.id, began, outcomes)), hear
