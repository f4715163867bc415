"""What a resumed notebook must get right. Each case is three cells, and the last prints what would differ.

The cases of one dictionary are run together, as one notebook, so their variables have different names.
"""

# ruff: noqa: E501

PROJECT = {
    "data/rows.txt": "one\ntwo\n",
    "lib/elsewhere.py": "VALUE = 7",
    "briefly/gone_from_path.py": "VALUE = 8",
    "reads_variable.py": "import os\nMODE = os.environ.get('MODE')",
    "config.py": """
        import threading
        RATE, UNUSED, OPTIONS, NESTED = 1, 2, {'a': 1}, {'inner': []}
        LOCK = threading.Lock()
        _level = 0
        def set_level(level):
            global _level
            _level = level
        def report():
            return RATE, OPTIONS, NESTED, _level
        def greet():
            return 'hello'
        class Counter:
            made = 0
            def __init__(self):
                Counter.made += 1
    """,
    "stamped.py": """
        import dataclasses, datetime, functools, pathlib, threading, uuid
        STARTED = datetime.datetime.now()
        FOLDER = pathlib.Path('runs', str(STARTED))
        TAGS = {'id': uuid.uuid4().hex}
        @dataclasses.dataclass
        class Settings:
            debug: bool = False
        @functools.cache
        def settings():
            return Settings()
        @functools.lru_cache(maxsize=4)
        def lock(name):
            return threading.Lock()
        def counted(function):
            calls = 0
            @functools.wraps(function)
            def wrapper():
                nonlocal calls
                calls += 1
                return function(), calls
            return wrapper
        @counted
        def ticket():
            return 'ticket'
        def remember(item, seen=[]):
            seen.append(item)
            return seen
        @functools.singledispatch
        def describe(value):
            return 'anything'
    """,
    "late.py": "LIMIT = 1\ndef set_limit(n):\n    global LIMIT\n    LIMIT = n",
    "shout.py": "def load_ipython_extension(shell):\n    shell.register_magic_function(str.upper, 'line', 'shout')",
    "script.py": "BASE = 10\ndef from_script(n):\n    return BASE + n",
}

PYTHON = {
    "two names for one object": """
        first = [1]; second = first; holder = {'it': first}; pair = (1, 'a' * 50); pairs = [pair]
        ---
        second.append(2)
        ---
        holder['it'].append(3)
        print(first, first is second is holder['it'], pairs[0] is pair)
    """,
    "functions see later globals": """
        rate = 1
        def scaled(n, *, by=2): return n * rate * by
        def bump():
            global rate
            rate += 1
        table = {'f': lambda: defined_later}
        ---
        rate = 10; defined_later = 'late'
        ---
        bump()
        print(scaled(2), rate, table['f'](), scaled.__globals__['rate'])
    """,
    "classes pass isinstance and see later globals": """
        class Animal:
            count = 0
            def __init__(self): Animal.count += 1
            def speak(self): return noise
            class Inner: pass
        rex = Animal()
        ---
        class Dog(Animal):
            def speak(self): return super().speak() + '!'
        noise = 'woof'; pets = [Dog(), rex]
        ---
        noise = 'grr'; Animal.legs = 4
        print(isinstance(rex, Animal), isinstance(pets[0], Animal), pets[0].speak(), Animal.count, pets[0].legs)
        print(Animal.Inner.__qualname__, Animal.__subclasses__())
    """,
    "a redefined class leaves its old instances": """
        class Old:
            def which(self): return 1
        old = Old()
        ---
        class Old:
            def which(self): return 2
        ---
        print(old.which(), Old().which(), isinstance(old, Old))
    """,
    "slots, metaclasses and subclass hooks": """
        import abc, typing
        seen = []
        class Meta(type):
            def __new__(meta, name, bases, body, **options):
                seen.append(name)
                return super().__new__(meta, name, bases, body, **options)
        class Plugin(metaclass=Meta):
            known = []
            def __init_subclass__(cls, *, key): cls.known.append(key)
        class Csv(Plugin, key='csv'): pass
        class Slim:
            __slots__ = ('x',)
        class Shape(abc.ABC):
            @abc.abstractmethod
            def area(self): ...
        Shape.register(Slim)
        T = typing.TypeVar('T'); UserId = typing.NewType('UserId', int)
        class Box(typing.Generic[T]): pass
        ---
        slim = Slim(); slim.x = 1
        ---
        class Tsv(Plugin, key='tsv'): pass
        print(seen, Plugin.known, slim.x, hasattr(slim, '__dict__'), isinstance(slim, Shape), Box[int], UserId(3))
        try: Shape()
        except TypeError as error: print(error)
    """,
    "dataclasses and named tuples": """
        import collections, dataclasses, typing
        @dataclasses.dataclass(frozen=True)
        class Point:
            x: int
            tags: list = dataclasses.field(default_factory=list)
        Row = collections.namedtuple('Row', 'a b')
        class Typed(typing.NamedTuple):
            n: int = 3
        point, row = Point(1), Row(1, 2)
        ---
        moved = dataclasses.replace(point, x=2)
        ---
        @dataclasses.dataclass(frozen=True)
        class Point3(Point):
            z: int = 0
        print(moved, Point(1) == point, Point3(5), row._replace(a=9), Typed(), dataclasses.asdict(moved))
        print(dataclasses.fields(Point)[0].default is dataclasses.MISSING)
    """,
    "enums": """
        import enum
        class Colour(enum.Enum):
            RED = 1; GREEN = 2; CRIMSON = 1
        class Planet(enum.Enum):
            EARTH = (5.97, 6.37)
            def __init__(self, mass, radius): self.mass = mass
        class Access(enum.IntFlag):
            READ = 1; WRITE = 2
        class Word(enum.StrEnum):
            YES = enum.auto()
        chosen = Colour.RED
        ---
        by_colour = {Colour.GREEN: Access.READ | Access.WRITE}
        ---
        print(chosen is Colour(1), list(Colour.__members__), Planet.EARTH.mass, by_colour[Colour['GREEN']] is Access(3))
        print(Word.YES == 'yes', list(Access), repr(Word('yes')))
    """,
    "closures share their variable": """
        def counter():
            n = 0
            def add():
                nonlocal n
                n += 1
            return add, lambda: n
        add, read = counter()
        ---
        add()
        ---
        add(); print(read())
    """,
    "caches, dispatch and properties": """
        import functools, os
        calls = []
        @functools.lru_cache(maxsize=2, typed=True)
        def slow(n, by=1):
            calls.append(n)
            return [n * by]
        @functools.cache
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        @functools.singledispatch
        def kind(value): return 'other'
        class Lazy:
            @functools.cached_property
            def value(self):
                calls.append('lazy')
                return 1
        lazy = Lazy(); kept = slow(1, by=2); slow(2); fib(20)
        ---
        @kind.register
        def _(value: int): return 'int'
        lazy.value; slow(1, by=2); del _
        ---
        slow(3)
        print(slow(1, by=2) is kept, slow(2), lazy.value, calls, kind(1), kind(''), fib.cache_info().currsize)
    """,
    "iterators keep their place": """
        import itertools, io
        numbers = iter([1, 2, 3]); counting = itertools.count(); text = io.StringIO('ab'); prices = {'a': 1}
        names = prices.keys(); stock = {'a': 1, 'b': 2}; levels = iter(stock.items()); next(levels)
        ---
        next(numbers), next(counting), text.read(1); prices['b'] = 2
        ---
        prices['c'] = stock['b'] = 3
        print(next(numbers), next(counting), text.read(), names, list(levels))
    """,
    "sets keep their order": """
        words = {f'word {n}' for n in range(200)}; ints = set(range(0, 4000, 64)); frozen = frozenset(words)
        for n in range(0, 150): words.discard(f'word {n}')
        orders = [list(words), list(ints), list(frozen)]
        ---
        words.add('another'); orders[0] = list(words)
        ---
        print([list(words), list(ints), list(frozen)] == orders, 'word 160' in words, len(words))
        words.update(map(str, range(500))); print(list(words)[:5], ints.pop())
    """,
    "exceptions": """
        class Refused(Exception):
            def __init__(self, code, why):
                super().__init__(f'{code}: {why}')
                self.code = code
        ---
        problem = Refused(4, 'no')
        ---
        try: raise problem
        except Refused as caught: print(caught, caught.code)
    """,
    "deleted variables stay deleted": """
        doomed = 1
        ---
        del doomed
        ---
        try: doomed
        except NameError as error: print(error)
    """,
    "imports and submodules": """
        import xml.dom.minidom, wsgiref
        from fractions import Fraction as F
        ---
        import wsgiref.headers as _unused
        ---
        print(xml.dom.minidom.parseString('<a/>').firstChild.tagName, wsgiref.headers.Headers([]).keys(), F(1, 2))
    """,
    "sys.path": """
        import os, sys
        sys.path.insert(0, os.path.abspath('lib'))
        sys.path.append('briefly'); import gone_from_path; sys.path.remove('briefly')
        ---
        pass
        ---
        import elsewhere
        print(elsewhere.VALUE, gone_from_path.VALUE, 'briefly' in sys.path)
    """,
    "os.environ": """
        import os
        from os import environ
        os.environ['MODE'] = 'first'
        import reads_variable
        os.environ['MODE'] = 'second'; del os.environ['PATH']
        ---
        %env COLOUR=blue
        ---
        environ['LAST'] = 'x'
        print(reads_variable.MODE, os.environ['MODE'], 'PATH' in os.environ, os.getenv('COLOUR'), os.getenv('LAST'))
    """,
    "the global random state": """
        import random
        from random import random as draw, randint
        random.seed(5); own = random.Random(6)
        ---
        draw(), own.random(), random.gauss(0, 1)
        ---
        print(draw(), random.random(), randint(0, 10**9), random.gauss(0, 1), own.random())
    """,
    "assignments to a project's module": """
        import config
        from config import OPTIONS, LOCK
        config.RATE = 5; config.NEW = [1]; config.set_level(3); inner = config.NESTED['inner']; config.Counter()
        def load():
            import late
            late.set_limit(9)
        load()
        ---
        OPTIONS['b'] = 2; del config.UNUSED
        original_greet = config.greet
        config.greet = lambda: original_greet().upper()
        ---
        import late
        inner.append('x'); OPTIONS['c'] = 3
        print(config.report(), config.NEW, hasattr(config, 'UNUSED'), config.greet(), config.Counter.made)
        print(late.LIMIT, LOCK is config.LOCK)
    """,
    "assignments to a library": """
        import builtins, calendar, functools, math, mimetypes, string, textwrap, colorsys
        math.answer = 42; builtins.everywhere = 'yes'; string.Template.shout = lambda self: self.template.upper()
        real_floor = math.floor
        @functools.wraps(real_floor)
        def floor(x): return real_floor(x) + 100
        math.floor = floor
        def tag(module): module.tagged = True
        ---
        from keyword import softkwlist
        softkwlist += ['soft']; tag(colorsys); setattr(textwrap, 'extra', 1); calendar.mdays[0] = 99; mimetypes.suffix_map.update({'.x': '.y'})
        ---
        print(math.answer, everywhere, string.Template('a').shout(), math.floor(1.5), colorsys.tagged)
        print(textwrap.extra, calendar.mdays[0], mimetypes.suffix_map['.x'], __import__('keyword').softkwlist)
        math.floor = real_floor
    """,
    "loaded extensions and magics": """
        %load_ext shout
        from IPython.core.magic import register_line_magic
        @register_line_magic
        def twice(line): return line * times
        times = 2
        %precision 2
        ---
        %run script.py
        %config InteractiveShell.cache_size = 77
        ---
        loud = %shout quiet
        doubled = %twice ab
        print(loud, doubled, from_script(1), get_ipython().cache_size, get_ipython().display_formatter.format(1 / 3)[0])
    """,
    "warnings filters": """
        import warnings
        class Mine(UserWarning): pass
        warnings.filterwarnings('error', category=Mine)
        ---
        warnings.filterwarnings('ignore', message='quiet')
        ---
        with warnings.catch_warnings(record=True) as heard: warnings.warn('quiet please')
        try: warnings.warn('x', Mine)
        except Mine: print('raised', heard)
    """,
    "logging": """
        import logging, sys
        log = logging.getLogger('work'); log.setLevel('INFO'); log.propagate = False
        log.addHandler(to_screen := logging.StreamHandler(sys.stdout))
        to_screen.setFormatter(logging.Formatter('%(levelname)s/%(message)s'))
        log.addHandler(logging.FileHandler('work.log', mode='w')); log_file = os.path.abspath('work.log')
        log.info('one')
        ---
        log.info('two')
        ---
        log.debug('no'); log.info('three'); print(open(log_file).read().split(), to_screen in log.handlers)
    """,
    "the decimal context and other settings": """
        import csv, decimal, socket, sys
        context = decimal.getcontext(); context.prec = 5
        sys.setrecursionlimit(4321); csv.register_dialect('pipes', delimiter='|')
        ---
        socket.setdefaulttimeout(77); os.umask(0o027)
        ---
        context.rounding = decimal.ROUND_DOWN
        print(decimal.Decimal(2) / 3, sys.getrecursionlimit(), csv.get_dialect('pipes').delimiter)
        print(socket.getdefaulttimeout(), os.umask(0o022))
    """,
    "the source of functions": """
        import inspect
        def documented():
            return 'my source'
        ---
        pass
        ---
        print(inspect.getsource(documented), len(In), get_ipython().execution_count)
    """,
    "what cannot be saved and is not used again": """
        import threading
        with open('data/rows.txt') as file: lines = file.readlines()
        unused_lock = threading.Lock(); squares = (n * n for n in range(3)); total = sum(squares)
        left_open = open('left_open.txt', 'w'); left_open.write('written')
        ---
        pass
        ---
        for path in ['rows.txt']:
            with open(path) as file: print(file.readlines() == lines, total, [squares for squares in (1, 2)])
    """,
    "containers and objects that have hooks": """
        import collections, random, threading
        class Doubling(dict):
            def __setitem__(self, key, value): super().__setitem__(key, value * 2)
        class Recent(collections.OrderedDict):
            def __setitem__(self, key, value): super().__setitem__(key, value + 1)
        class Noting(list):
            def append(self, item): super().append(('noted', item))
            def extend(self, items): super().extend(('noted', item) for item in items)
        class Upper(set):
            def __init__(self, words): super().__init__(word + '!' for word in words)
        class Tagged(str):
            def __new__(cls, text): return super().__new__(cls, f'<{text}>')
        class Numbered:
            made = 0
            def __new__(cls):
                cls.made += 1
                return super().__new__(cls)
        class Proxy:
            def __init__(self, inner): self.inner = inner
            def __getattr__(self, name): return getattr(self.inner, name)
        class Forgetful:
            cache = None
            def __getstate__(self): return {}
        class Reconnects:
            def __init__(self): self.lock, self.n = threading.Lock(), 1
            def __getstate__(self): return {'n': self.n}
            def __setstate__(self, state): self.lock, self.n = threading.Lock(), state['n']
        class Dice(random.Random): sides = 6
        hooked = [Doubling(), Recent(), Noting(), Upper('a'), Tagged('t')]; numbered = Numbered(); proxy = Proxy([1])
        forgetful = Forgetful(); reconnects = Reconnects(); dice = Dice(1)
        ---
        hooked[0]['a'] = hooked[1]['a'] = 1; hooked[2].append(1); forgetful.cache = 'kept'; dice.sides = 20
        ---
        print(hooked, Numbered.made, proxy.count(1), forgetful.cache, reconnects.lock.locked(), dice.sides, dice.random())
    """,
    "objects whose hash reads a global": """
        by_place = {}
        class Place:
            def __init__(self, x): self.x = x
            def __hash__(self): return hash(rounded(self.x))
            def __eq__(self, other): return hash(self) == hash(other)
        def rounded(x): return round(x, digits)
        digits = 1
        ---
        by_place[Place(1.04)] = 'here'
        ---
        print(by_place.get(Place(1.01)))
    """,
    "the cause of an exception": """
        try: raise ValueError('outer') from KeyError('inner')
        except ValueError as raised: chained = raised
        ---
        pass
        ---
        print(repr(chained), repr(chained.__cause__), chained.__suppress_context__)
    """,
    "one value that is not a number": """
        import math
        blanks = [None, math.nan]; labels_of = {math.nan: 'blank'}
        ---
        another_nan = [float('nan')]
        ---
        print(math.nan in blanks, labels_of.get(math.nan), math.nan in another_nan)
    """,
    "what a project's module computes or remembers": """
        import stamped
        from stamped import settings
        first_seen = str(stamped.FOLDER), stamped.TAGS['id']; own_settings = settings(); stamped.lock('a')
        stamped.describe.register(int)(lambda value: 'a number')
        ---
        settings().debug = True; stamped.ticket(); stamped.remember(1)
        ---
        print(first_seen == (str(stamped.FOLDER), stamped.TAGS['id']), stamped.ticket(), stamped.remember(2))
        print(settings(), settings() is own_settings, stamped.lock('a').locked(), stamped.describe(1))
    """,
    "a library's class that is changed in a loop": """
        import fractions, textwrap
        for patched in (fractions.Fraction, textwrap.TextWrapper):
            for method in ['__repr__']: setattr(patched, method, lambda self: 'patched')
        del patched
        ---
        pass
        ---
        print(repr(textwrap.TextWrapper()), repr(fractions.Fraction(1, 2)))
    """,
    "an object's attributes under another name": """
        import argparse
        class Bunch(dict):
            def __init__(self, **items):
                super().__init__(**items); self.__dict__ = self
        class Shared:
            state = {}
            def __init__(self): self.__dict__ = self.state
        twins = Shared(), Shared()
        options = argparse.Namespace(rate=1); as_dict = vars(options); bunch = Bunch(rate=1)
        ---
        options.rate = bunch.rate = 2
        ---
        options.rate += 1; bunch['rate'] += 1; twins[0].rate = 1
        print(as_dict, bunch, bunch.rate, twins[1].rate)
    """,
    "the classes that logging makes, and the collector": """
        import gc, logging
        plain_record = logging.getLogRecordFactory()
        def stamped_record(*arguments, **keywords):
            record = plain_record(*arguments, **keywords); record.stamp = 'yes'
            return record
        logging.setLogRecordFactory(stamped_record); gc.set_threshold(1234)
        ---
        class Loud(logging.Logger): pass
        logging.setLoggerClass(Loud); loud_log = logging.getLogger('loud')
        ---
        print(hasattr(logging.makeLogRecord({}), 'stamp'), type(logging.getLogger('new')), type(loud_log), gc.get_threshold())
    """,
    "models of pydantic": """
        import pydantic
        class Order(pydantic.BaseModel):
            n: int
            @pydantic.field_validator('n')
            @classmethod
            def at_least(cls, n): return max(n, least)
        least = 1; order = Order(n=0)
        ---
        least = 5
        ---
        class Rush(Order):
            by: str = 'noon'
        print(order, Order(n='2'), isinstance(order, Order), order.model_dump(), Rush(n=1), order == Order.model_construct(n=1))
    """,
    "the working folder": """
        pass
        ---
        os.chdir('data')
        ---
        print(os.path.basename(os.getcwd()), open('rows.txt').read().split())
    """,
    "earlier results": """
        40 + 2
        ---
        'second'
        ---
        print(_, __, Out[1], _2)
    """,
}

SCIENCE = {
    "views of one array": """
        import numpy as np
        grid = np.arange(12.0).reshape(3, 4); row = grid[1]; column = grid.T[2, ::-1]; raw = grid.view('u1')
        large = np.zeros((300, 400), order='F'); corner = large[:2, :2]
        labels = np.array(['a', None, 3], dtype=object); tail = labels[1:]
        windows = np.lib.stride_tricks.sliding_window_view(row, 2)
        records = np.zeros(2, dtype=[('n', 'i4'), ('when', 'M8[D]')]); ns = records['n']
        ---
        row[:] = -1; corner += 1; tail[0] = 'b'
        ---
        column[0] = 99; corner[0, 0] = 5; tail[1] = 4; row[0] = 7; ns[1] = 2
        print(grid.tolist(), large.sum(), large.flags.f_contiguous, labels, windows[0], windows.flags.writeable)
        print(corner.base is large, large.flags.owndata, records, raw[32:40].view('f8'))
    """,
    "other kinds of array": """
        masked = np.ma.masked_less(np.arange(4), 2); part = masked[1:]
        mapped = np.memmap('mapped.bin', 'i4', 'w+', shape=4); half = mapped[2:]
        buffer = bytearray(4); over = np.frombuffer(buffer, 'u1'); missing = np.nan
        matrix = np.asmatrix(np.eye(2)); scalar = np.array(3); empty = np.empty((0, 3)); rec = np.rec.array([(1, 2.0)])
        ---
        part[0] = 10; half[0] = 3
        ---
        part[2] = np.ma.masked; half[1] = 4; mapped.flush(); over[0] = 1
        print(masked, np.fromfile('mapped.bin', 'i4'), buffer, missing is np.nan, repr(matrix), scalar, empty.shape, rec.f1)
    """,
    "arrays over other objects, and subclasses": """
        import array
        class Measured(np.ndarray):
            def __array_finalize__(self, source): self.unit = getattr(source, 'unit', None)
        lengths = np.arange(3.0).view(Measured); lengths.unit = 'm'; last_two = lengths[1:]
        people = np.zeros(2, dtype=[('age', 'i4')]); person = people[1]
        typed = array.array('d', [0, 0]); over_typed = np.frombuffer(typed)
        ---
        last_two[0] = 7
        ---
        last_two[1] = 8; person['age'] = 40; over_typed[0] = 1
        print(lengths, lengths.unit, last_two.unit, people, typed)
    """,
    "NumPy's missing value": """
        blank = [np.nan, None]; named = {np.nan: 'blank'}
        mixed = np.array([np.nan, float('nan')] * 600, dtype=object); few = mixed[:2].copy()
        ---
        pass
        ---
        print(np.nan in blank, named.get(np.nan), [each is np.nan for each in (*mixed[:2], *few)])
    """,
    "SciPy": """
        import scipy.sparse, scipy.stats
        normal = scipy.stats.norm(0, 1); sparse = scipy.sparse.csr_array(np.eye(2)); entries = sparse.data
        ---
        np.random.seed(3); normal.rvs()
        ---
        entries[0] = 5
        print(normal.rvs(), np.random.rand(), sparse.toarray())
    """,
    "NumPy's random states and options": """
        from numpy.random import rand
        np.random.seed(1); generator = np.random.default_rng(2); np.random.normal()
        np.set_printoptions(precision=2); np.seterr(divide='raise')
        ---
        rand(); generator.random()
        ---
        print(rand(), np.random.normal(), generator.random(), np.array([1 / 3]), np.geterr()['divide'])
    """,
    "pandas copies on write": """
        import pandas as pd
        frame = pd.DataFrame({'a': [1.0, 2.0, 3.0], 'b': [4.0, 5.0, 6.0], 's': list('xyz'), 'n': pd.array([1, None, 3])})
        head = frame[:2]; series = frame['a']; shallow = frame.copy(deep=False); keyed = frame.set_index('b')
        values = np.arange(3.0); sharing = pd.Series(values, copy=False)
        ---
        head.iloc[0, 0] = -1
        ---
        series.iloc[1] = -2; shallow.loc[0, ['s', 'n']] = ['changed', 9]; frame.loc[2, 'b'] = -3; values[0] = 8
        print(frame, head, series, shallow, keyed, sharing, sep='\\n')
    """,
    "attributes that a cell gives a table": """
        titled = pd.DataFrame({'a': [1]}); titled.title = 'Sales'; titled_column = pd.Series([1]); titled_column.unit = 'kg'
        styled = titled.style.format('{:.2f}').set_uuid('x')
        ---
        pass
        ---
        print(getattr(titled, 'title', None), getattr(titled_column, 'unit', None), styled.to_string())
    """,
    "long and unusual columns": """
        wide = pd.DataFrame({
            'text': [f'row {n}' for n in range(50_000)], 'number': np.arange(50_000.0),
            'objects': pd.Series(['a', np.nan] * 25_000, dtype=object), 'kind': pd.Categorical(['x', 'y'] * 25_000),
            'when': pd.date_range('2026-01-01', periods=50_000, freq='min', tz='Europe/Oslo'),
        })
        wide.attrs['source'] = 'test'; grouped = wide.groupby('kind', observed=True)
        ---
        wide.loc[0, 'objects'] = 'changed'; some = wide.iloc[10:13]
        ---
        print(wide.dtypes, wide.head(2), some, wide.objects[1] is np.nan, wide.attrs, grouped.number.sum())
    """,
    "pandas options and additions": """
        pd.set_option('display.max_rows', 4); pd.options.display.float_format = '{:.1f}'.format
        pd.DataFrame.shout = lambda self: list(self.columns.str.upper())
        @pd.api.extensions.register_series_accessor('mine')
        class Mine:
            def __init__(self, series): self.total = series.sum()
        ---
        from tqdm import tqdm
        tqdm.pandas(disable=True)
        ---
        print(pd.Series(np.arange(9) / 3), frame.shout(), pd.Series([1, 2]).mine.total)
        print(pd.Series([1]).progress_apply(str).tolist())
    """,
    "Matplotlib options and figures": """
        import matplotlib.pyplot as plt
        from matplotlib import rcParams
        plt.style.use('ggplot'); plt.rcParams['figure.figsize'] = (2, 1)
        %config InlineBackend.figure_formats = ['jpeg']
        figure, axes = plt.subplots(); line, = axes.plot([1, 2])
        ---
        line.set_color('k'); rcParams['lines.linewidth'] = 7
        ---
        axes.plot([2, 1]); display(figure); plt.plot([3, 1])
        print(plt.rcParams['lines.linewidth'], len(axes.lines), plt.get_fignums(), plt.rcParams['axes.facecolor'])
    """,
    "the parts of a figure follow one another": """
        import copy
        from matplotlib.figure import Figure
        drawing = Figure(figsize=(2, 2)); frame_of_axes = drawing.subplots().bbox
        ---
        twin_box = copy.copy(frame_of_axes); print(twin_box.bounds)
        ---
        drawing.set_size_inches(4, 4); print(frame_of_axes.bounds, twin_box.bounds)
    """,
    "a colour bar follows its image, and a cell's callback is still called": """
        from matplotlib.figure import Figure
        heat = Figure(); left, right = heat.subplots(1, 2); image = left.imshow([[1, 2], [3, 4]])
        bar = heat.colorbar(image); bins = right.hexbin([1, 2, 3], [1, 3, 2], marginals=True)
        left.callbacks.connect('ylim_changed', lambda axes: print('moved', axes.get_ylim()));
        ---
        image.set_cmap('gray'); image.set_clim(0, 10); bins.set_cmap('cool')
        ---
        left.set_ylim(0, 5); print(bar.cmap.name, bar.ax.get_ylim(), bins.hbar.cmap.name)
    """,
    "a figure keeps its dpi, its canvas and what was drawn on it": """
        import io, numpy as np
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
        fine = Figure(figsize=(2, 2), dpi=50); canvas = FigureCanvasAgg(fine); fine.subplots()
        canvas.mpl_connect('draw_event', lambda event: print('drawn'));
        ---
        fine.set_dpi(80); canvas.draw()
        ---
        print(fine.dpi, fine.bbox.size, fine.canvas is canvas, np.asarray(canvas.buffer_rgba()).sum())
        fine.savefig(saved_figure := io.BytesIO(), format='raw'); print(len(saved_figure.getvalue()))
    """,
    "Pillow's images keep their palettes, tags and frames, and are decoded no sooner": """
        import numpy as np
        from PIL import Image
        clear = Image.new('RGBA', (2, 2), (1, 2, 3, 4)).quantize(); tagged = Image.new('RGB', (4, 4)); tags = tagged.getexif()
        noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (160, 160, 3), 'u1'))
        for suffix in ('gif', 'tiff', 'png'):
            noise.save(f'frames.{suffix}', save_all=True, append_images=[noise.rotate(90), noise.rotate(180)])
        for suffix in ('jpg', 'tiff', 'png', 'webp', 'bmp'): noise.save(f'still.{suffix}')
        films = [Image.open(f'frames.{suffix}') for suffix in ('gif', 'tiff', 'png')]
        stills = [Image.open(f'still.{suffix}') for suffix in ('jpg', 'tiff', 'png', 'webp', 'bmp')]
        photo, drafted = Image.open('still.jpg'), Image.open('still.jpg')
        ---
        tags[274] = 3; drafted.draft('L', (40, 40)); photo.label = 'cat'
        for film in films: film.seek(1); film.paste(0, (0, 0, 9, 9))
        for still in stills: still.paste(0, (0, 0, 9, 9)); still.info['seen'] = True
        ---
        photo.thumbnail((20, 20)); print(clear.convert('RGBA').getpixel((0, 0)), dict(tagged.getexif()), photo.label)
        print([(each.format, each.size, np.asarray(each).sum()) for each in (photo, drafted, *stills, *films)])
        for film in films: film.seek(2); print(film.n_frames, np.asarray(film).sum())
        print([(each.info['seen'], len(each.getexif())) for each in stills], stills[2].text)
    """,
    "attrs, dtypes and the pieces of a Polars column": """
        import numpy as np, pandas as pd, polars as pl
        noted = pd.DataFrame({'x': [1.0]}); notes = noted.attrs; floats = np.zeros(2)
        pieces = [pl.concat([pl.Series(np.random.default_rng(n).normal(size=size)) for n in range(3)], rechunk=False) for size in (99, 30_001)]
        ordered = pl.Series(np.arange(90_000)).sort(descending=True)
        doubled = pl.col('x').map_elements(lambda each_value: len(range(each_value)), return_dtype=pl.Int64)
        ---
        notes['unit'] = 'kg'
        ---
        print(noted.attrs, floats.dtype is np.dtype(float), [(each.n_chunks(), each.sum()) for each in pieces], ordered.flags)
        print(pl.DataFrame({'x': [2]}).select(doubled).item())
    """,
    "scikit-learn": """
        import sklearn
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        sklearn.set_config(transform_output='pandas')
        class Double(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None): return self
            def transform(self, X): return X * factor
        factor = 2; X = pd.DataFrame(generator.random((30, 2)), columns=['p', 'q'])
        ---
        model = make_pipeline(Double(), StandardScaler(), RandomForestRegressor(3)).fit(X, X.p)
        ---
        factor = 3
        print(model.predict(X[:2]), type(model[:2].transform(X)), sklearn.clone(model).fit(X, X.q).score(X, X.q))
    """,
    "Polars": """
        import polars as pl
        pl.Config.set_tbl_rows(3)
        polar = pl.DataFrame({'n': np.arange(50_000), 'text': wide.text.tolist(), 'some': [1.5, None] * 25_000})
        plan = polar.lazy().filter(pl.col('n') % 2 == 0); expression = pl.col('n').sum()
        ---
        polar = polar.with_columns(kind=pl.lit('a').cast(pl.Categorical)); same = polar
        ---
        same[0, 'n'] = -1
        print(polar, plan.select(expression).collect())
    """,
    "DuckDB's default connection": """
        import duckdb
        duckdb.sql("CREATE TABLE sales AS SELECT range AS n, 170141183460469231731687303715884105727 AS big FROM range(3)")
        duckdb.sql("CREATE SEQUENCE ids; CREATE VIEW total AS SELECT sum(n) FROM sales; SET default_order = 'DESC'")
        ---
        duckdb.execute("INSERT INTO sales SELECT nextval('ids') + 10, 0").fetchone()
        ---
        print(duckdb.sql("SELECT n, big, (FROM total), (SELECT nextval('ids')) FROM sales ORDER BY n").fetchall())
        print(duckdb.sql("SELECT count(*) FROM frame").fetchall())
    """,
}

TORCH = """
    import numpy as np, torch
    torch.manual_seed(0); torch.set_default_dtype(torch.float64)
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__(); self.layers = torch.nn.Sequential(torch.nn.Linear(200, 200), torch.nn.Dropout(), torch.nn.Linear(200, 1))
        def forward(self, x): return self.layers(x) * scale
    inputs = torch.from_numpy(np.random.default_rng(0).random((300, 200))[10:]); borrowed = torch.from_numpy(np.zeros(1))
    late = torch.from_numpy(np.ones(2)); late_array = late.numpy(); array = np.zeros(4); borrowed = torch.from_numpy(array[1:])
    scale = 1; net = Net(); optimizer = torch.optim.Adam(net.parameters()); best = net.state_dict()
    own = torch.zeros(2, 3, dtype=torch.float32); column = own[:, 1]; as_array = own.numpy(); halves = torch.ones(2, dtype=torch.bfloat16)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(inputs), batch_size=100, shuffle=True)
    loss = net(inputs).pow(2).mean(); loss.backward()
    ---
    optimizer.step(); scale = 2; column += 1; borrowed[0] = 5; late += 1; print(loss.item(), loss.requires_grad)
    for [batch] in loader:
        optimizer.zero_grad(); loss = net(batch).pow(2).mean(); loss.backward(); optimizer.step()
    ---
    as_array[0, 0] = 7; array[2] = 6; column += 1; late_array += 1; optimizer.step()
    print(own, as_array, borrowed, array, late, halves, torch.rand(2), net(inputs).sum().item(), best['layers.2.bias'])
"""
