"""The real core, store and function bodies on one thread. A seed decides the worker and the crashes."""

from axiom_nb.engine.core import Command, Core
from axiom_nb.engine.writer import as_reply
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.rows import as_plain
from axiom_nb.store import Store
from axiom_nb.workers.bodies import Bodies
from axiom_nb.workers.library import Library
from tests.simulation.story import PLACE


class World:
    """Commands go as an attached process sends them: with an id, and again after a crash until answered."""

    def __init__(self, chance, functions):
        self.chance, self.functions = chance, functions
        self.store, self.now = Store(None), 1_767_225_600_000_000
        self.unanswered, self.answered = {}, []
        # As it was committed, since the store's own copy goes when it is folded.
        self.journal = []
        self.crashes = self.sent = 0
        self.worker = None
        self._load(worker_died=True)

    def call(self, name, **args):
        self.sent += 1
        receipt = f"call-{self.sent}"
        self.unanswered[receipt] = Command(name, args, receipt)

    def step(self, crash):
        """One commit of some of what is pending. A crash comes before it, or before or after its replies."""
        chance = self.chance
        calls = [call for call in self.unanswered.values() if call.resent or chance.random() < 0.75]
        commands = [*calls, *self.worker.commands()]
        chance.shuffle(commands)
        copies = [Command(c.name, as_reply(c.args), c.receipt, c.resent) for c in commands]
        result = self.core.apply(copies, self.now)
        fate = chance.choice(["lost", "unheard", "heard", "heard"]) if crash else "heard"
        if fate != "lost":
            self._append(result)
        if fate == "heard":
            self._announce(commands, result)
        if crash:
            self._crash()
        elif chance.random() < 0.3:
            self.store.fold()
            self.core.shed()

    @property
    def is_quiet(self):
        due = self.core.next_due()
        return not (self.unanswered or self.core.in_progress() or (due is not None and due <= self.now))

    def close(self):
        self.worker.close()
        self.store.close()

    # The worker's link.

    def read(self, query, **params):
        self.store.fold()
        return self.store.read(query, **params)

    def ask(self, _, kind, name, revision):
        return self.core.catalog.revision(kind, name, revision)

    def _crash(self):
        """The commit with which the successor takes over may be its last, too."""
        heard = False
        while not heard:
            self.crashes += 1
            heard = self.chance.random() < 0.8
            self._load(worker_died=self.chance.random() < 0.3, heard=heard)

    def _load(self, worker_died, heard=True):
        self.store.fold()
        self.core = Core(self.store, DEFAULT_LIMITS, self.store.last, self.now, self.chance)
        for command in self.unanswered.values():
            command.resent = True
        if worker_died:
            if self.worker:
                self.worker.close()
            self.worker = Worker(f"worker-{self.crashes}", self)
        gone = sorted(self.core.roster.known() - {self.worker.id})
        commands = [Command("expect", {"workers": [self.worker.id]})]
        commands += [Command("leave", {"worker": id, "begun": None, "crashed": True}) for id in gone]
        commands.append(self.worker.join())
        self._append(result := self.core.apply(commands, self.now, fire_due=False))
        if heard:
            self._announce(commands, result)

    def _append(self, result):
        if result.facts:
            self.store.append(self.core.n, result.facts)
            self.journal.append(as_plain(result.facts))

    def _announce(self, commands, result):
        for command, reply in zip(commands, result.replies, strict=True):
            if command.receipt:
                del self.unanswered[command.receipt]
                self.answered.append((command, as_reply(reply)))
            elif command.name == "report":
                self.worker.committed(command.args["outcomes"])
        self.worker.receive(as_reply(result.messages.get(self.worker.id, [])))


class Worker:
    """Finishes its jobs in any order, fails some, and reports each until it hears that it was committed."""

    def __init__(self, id, world):
        self.id, self._world = id, world
        self._jobs, self._outcomes, self._turns = {}, {}, []
        library = Library(world, resolve=None)
        library.live.update(world.functions)
        self._bodies = Bodies(Home(None), world, library, decided=None)
        # Its thread is not needed, since turns are taken on this one.
        self._bodies.queue.put(None)
        self._bodies.thread.join()

    def join(self):
        offer = {"functions": list(self._world.functions), "place": PLACE, "role": "process"}
        return Command("join", {"worker": self.id, "offer": offer, "holding": [*self._jobs, *self._outcomes]})

    def receive(self, messages):
        for kind, *content in messages:
            if kind == "job":
                self._jobs[content[0]["id"]] = content[0]
            elif kind == "turn":
                self._turns.append(content[0])

    def commands(self):
        chance, began = self._world.chance, [id for id, job in self._jobs.items() if job["timed"]]
        for id in [id for id in self._jobs if chance.random() < 0.8]:
            job, failure = self._jobs.pop(id), {"error": {"type": "ValueError", "message": "broken"}}
            fails = job["name"].endswith("broken") or chance.random() < 0.1
            self._outcomes[id] = failure if fails else {"output": {"job": id}}
        outcomes = [(id, 0, outcome) for id, outcome in self._outcomes.items()]
        turns, self._turns = self._turns, []
        return [
            Command("report", {"worker": self.id, "began": began, "outcomes": outcomes}),
            Command("decide", {"worker": self.id, "decisions": self._bodies._take_all(turns)}),
        ]

    def committed(self, outcomes):
        for id, _, _ in outcomes:
            del self._outcomes[id]

    def close(self):
        for run in list(self._bodies._parked):
            self._bodies._forget(run)
