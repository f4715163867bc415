import threading
from contextlib import suppress

import axiom_nb


def test_a_home_closes_while_other_threads_query_it(home):
    def query():
        with suppress(axiom_nb.AxiomError):
            while True:
                ax.sql("select count(*) from range(3_000_000) where hash(range) = 7")
                busy.set()

    for _ in range(3):
        ax, busy = axiom_nb.open(home), threading.Event()
        readers = [threading.Thread(target=query) for _ in range(3)]
        for reader in readers:
            reader.start()
        assert busy.wait(30)
        ax.close()
        for reader in readers:
            reader.join(30)
        assert not any(reader.is_alive() for reader in readers)
