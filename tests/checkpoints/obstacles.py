"""What cannot be restored. Each case is three cells, and then what the reason for blocking must say.

The cases of `NEEDED` are run together, as one notebook, so their variables have different names.
"""

# ruff: noqa: E501

NEEDED = {
    "a lock": (
        "import threading; lock = threading.Lock()", "pass", "print(lock.locked())",
        "The variable 'lock' cannot be saved .* from cell 1, and cell 3 needs it. Tag cell 1 `setup`",
    ),
    "a connection that a function uses": (
        "def count(): return shop.execute('SELECT 1').fetchall()", "import sqlite3; shop = sqlite3.connect('shop.db')", "print(count())",
        "'shop' cannot be saved .* from cell 2, and cell 3 needs it through 'count'",
    ),
    "a lock inside an object": (
        "import threading, types; service = types.SimpleNamespace(parts=[threading.RLock()])", "pass", "print(service.parts[0].acquire())",
        "'service', which holds a RLock, cannot be saved",
    ),
    "a generator that has begun": (
        "batches = (n for n in range(3))", "next(batches)", "print(next(batches))",
        "'batches' cannot be saved .* has been used since it was made",
    ),
    "an open file": (
        "rows = open('data/rows.txt')", "rows.readline()", "print(rows.readline())",
        "'rows' cannot be saved .* has been used since it was made",
    ),
    "a temporary folder": (
        "import os, tempfile; scratch = tempfile.TemporaryDirectory(dir='.')", "pass", "print(os.path.isdir(scratch.name))",
        "'scratch' cannot be saved",
    ),
    "a variable that is looked up by text": (
        "import threading; hidden = threading.Lock()", "pass", "print(eval('hidden').locked())",
        "'hidden' cannot be saved",
    ),
    "a library that was configured": (
        "import calendar", "calendar.setfirstweekday(6)", "print(calendar.firstweekday())",
        r"What calendar.setfirstweekday\(\) changed cannot be saved. It comes from cell 2",
    ),
    "a library that a decorator configured": (
        "import pkgutil\n@pkgutil.iter_importer_modules.register(int)\ndef of_number(n, prefix=''): return [n]", "pass", "print(pkgutil.iter_importer_modules(1))",
        r"What pkgutil.iter_importer_modules.register\(\) changed",
    ),
    "a library whose old setting was kept": (
        "import mimetypes; ignored = mimetypes.add_type('text/x-own', '.own')", "pass", "print(mimetypes.guess_type('a.own'))",
        r"What mimetypes.add_type\(\) changed",
    ),
    "a database's random numbers": (
        "import duckdb", "duckdb.sql('SELECT setseed(0.5)').fetchall();", "print(duckdb.sql('SELECT random()').fetchall())",
        r"The seed that setseed\(\) gave .* from cell 2.* Set the seed again",
    ),
    "a function in a Polars expression that reads a variable": (
        "import polars; factor = 2; scaled = polars.col('x').map_elements(lambda v: v * factor)", "factor = 3", "print(polars.DataFrame({'x': [1]}).select(scaled))",
        "'scaled' cannot be saved .*Polars would give its Python function a copy of 'factor'.* Tag cell 1 `setup`",
    ),
    "a film whose frames only its decoder has": (
        "from PIL import Image; Image.new('RGB', (2, 2)).save('film.webp', save_all=True, append_images=[Image.new('RGB', (2, 2), 200)])", "film = Image.open('film.webp'); film.load();", "film.seek(1)",
        "'film' cannot be saved .*frames of this WEBP image are in its decoder",
    ),
    "the address of an object": (
        "node = ['a']", "visited = {id(node)}", "print(id(node) in visited)",
        "'visited' holds the id\\(\\) of an object.* from cell 2",
    ),
}  # fmt: skip

# The first cell of each has the tag `setup`, which does not help.
NEEDED_DESPITE_SETUP = {
    "the id of SQLite's last row": (
        "import sqlite3; counted = sqlite3.connect(':memory:'); counted.execute('CREATE TABLE t (x)')", "counted.execute('INSERT INTO t VALUES (1)'); counted.commit()", "print(counted.execute('SELECT last_insert_rowid()').fetchall())",
        "counts its changes.* Read the count in the cell that makes them",
    ),
    "uncommitted rows": (
        "import sqlite3; books = sqlite3.connect('books.db'); books.execute('CREATE TABLE IF NOT EXISTS t (n)');", "books.execute('INSERT INTO t VALUES (1)');", "print(books.execute('SELECT * FROM t').fetchall())",
        "'books' has uncommitted changes.* Commit them",
    ),
    "uncommitted rows that a cursor would see": (
        "import sqlite3; notes = sqlite3.connect('notes.db'); pen = notes.cursor(); pen.execute('CREATE TABLE IF NOT EXISTS t (n)');", "pen.execute('INSERT INTO t VALUES (1)');", "print(pen.execute('SELECT * FROM t').fetchall())",
        "'notes' has uncommitted changes.* through 'pen'",
    ),
    "rows that were not fetched": (
        "import sqlite3; cursor = sqlite3.connect(':memory:').cursor()", "cursor.execute('SELECT 1');", "print(cursor.fetchall())",
        "The rows that 'cursor' has not fetched yet",
    ),
    "a temporary table": (
        "import sqlite3; staging = sqlite3.connect('staging.db')", "staging.execute('CREATE TEMP TABLE t (n)');", "print(staging.execute('SELECT * FROM t').fetchall())",
        "'staging' has temporary tables.* from cell 2",
    ),
    "a transaction of SQLAlchemy": (
        "import sqlalchemy as sa; ledger = sa.create_engine('sqlite:///ledger.db').connect(); ledger.execute(sa.text('CREATE TABLE IF NOT EXISTS t (n)')); ledger.commit()", "ledger.execute(sa.text('INSERT INTO t VALUES (1)'));", "ledger.commit(); print(ledger.execute(sa.text('SELECT * FROM t')).all())",
        "'ledger' has uncommitted changes",
    ),
    "a setting of another kind of connection": (
        "import sqlalchemy as sa; strict = sa.create_engine('sqlite:///strict.db').connect()", "strict.exec_driver_sql('PRAGMA foreign_keys = 1'); strict.commit()", "print(strict.exec_driver_sql('PRAGMA foreign_keys').all())",
        "'strict' has settings or temporary tables.* from cell 2",
    ),
    "a client that was configured": (
        "import socket; client = socket.socket(socket.AF_UNIX)", "client.settimeout(3)", "print(client.gettimeout())",
        r"What client.settimeout\(\) changed cannot be saved. It comes from cell 2",
    ),
    "an event that was set": (
        "import threading; ready = threading.Event()", "ready.set()", "print(ready.is_set())",
        r"What ready.set\(\) changed",
    ),
    "a context variable": (
        "import contextvars; user = contextvars.ContextVar('user', default=None)", "token = user.set('me')", "print(user.get())",
        r"What user.set\(\) changed",
    ),
    "a queue": (
        "import queue; jobs = queue.Queue()", "jobs.put(1)", "print(jobs.qsize())",
        "'jobs' cannot be saved .* has been used since it was made",
    ),
}  # fmt: skip

# These block whatever the later cells do.
ALWAYS = {
    "a thread": (
        "import threading, time", "threading.Thread(target=lambda: time.sleep(170), name='ticker', daemon=True).start()", "print(threading.active_count())",
        "The thread 'ticker' is still running. It comes from cell 2",
    ),
    "work in a pool of threads": (
        "import concurrent.futures, threading, time; began = threading.Event()", "concurrent.futures.ThreadPoolExecutor(1, 'pool').submit(lambda: (began.set(), time.sleep(170))); began.wait();", "print(threading.active_count())",
        "The thread 'pool_0' is still running. It comes from cell 2",
    ),
    "a task of asyncio": (
        "import asyncio\nasync def tick(): await asyncio.sleep(170)", "asyncio.get_running_loop().create_task(tick(), name='ticker');", "print('ticker' in [each.get_name() for each in asyncio.all_tasks()])",
        "The task 'ticker' is still running. It comes from cell 2",
    ),
    "an archive that is not finished": (
        "import zipfile", "archive = zipfile.ZipFile('all.zip', 'w'); archive.writestr('a', 'b')", "print('done')",
        "'archive' is still writing a file.* from cell 2.* Close it",
    ),
    "a file that a setup cell would empty": (
        "# setup\nresults = open('results.txt', 'w')", "results.write('dear'); results.close()", "print(open('results.txt').read())",
        "'results' is a file that cell 1 would empty",
    ),
    "a module that a cell makes": (
        "import sys, types", "sys.modules['wave'] = types.SimpleNamespace(stub=True)", "import wave; print(hasattr(wave, 'stub'))",
        "What was put in sys.modules cannot be saved. It comes from cell 2",
    ),
    "an exit handler": (
        "import atexit", "atexit.register(print, 'bye');", "print('done')",
        r"What atexit.register\(\) changed",
    ),
}  # fmt: skip
