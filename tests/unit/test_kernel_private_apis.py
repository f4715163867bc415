"""Fails when a library changes something private that starting a kernel relies on."""

import asyncio
import gzip
import importlib
import inspect
import io
import sys
from types import SimpleNamespace

import numpy
from ipykernel import ipkernel, kernelbase, version_info
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from axiom_nb.actions.notebook.kernels import private_apis as driver
from axiom_nb.actions.notebook.kernels.fork_server import private_apis as parent


def test_a_manager_takes_our_kernel_spec_and_names_its_program():
    manager = KernelManager(kernel_name="not-installed")
    driver.use_kernel_spec(manager, KernelSpec(argv=["/opt/python", "{connection_file}"]))
    assert driver.interpreter_of(manager) == "/opt/python"


def test_a_client_asks_our_manager_whether_the_kernel_is_alive():
    class Manager(driver.ManagerOfOtherProcess):
        async def is_alive(self):
            return answers.pop()

    answers, client = [False, True], Manager().client()
    assert [asyncio.run(client.is_alive()) for _ in range(2)] == [True, False]


def test_narwhals_has_the_modules_that_are_imported_ahead():
    assert all(map(importlib.import_module, parent.NARWHALS_MODULES))


def test_every_kind_of_file_has_the_concrete_class():
    with gzip.GzipFile(fileobj=io.BytesIO(), mode="w") as packed:
        assert all(issubclass(kind, parent.STREAM) for kind in (type(packed), io.FileIO, io.TextIOWrapper))
    assert type(parent.STREAM) is type and parent.STREAM is not object


def test_numpy_tells_its_global_generator_and_whether_one_was_seeded():
    assert parent.global_generator(numpy.random) is numpy.random.rand.__self__
    generator = numpy.random.RandomState()
    assert not parent.was_seeded(generator)
    generator.seed(1)
    assert parent.was_seeded(generator)


def test_ipykernel_looks_for_children_through_the_method_that_we_replace():
    assert "self._process_children()" in inspect.getsource(kernelbase.Kernel)
    kernel, answers = SimpleNamespace(_process_children=lambda: ["child"]), [True, False]
    parent.search_for_children_only_if(kernel, answers.pop)
    assert [kernel._process_children(), kernel._process_children()] == [[], ["child"]]


def test_a_new_kernel_looks_at_modules_through_the_name_that_we_replace():
    if version_info >= (7, 4):  # In 7.0 the kernel does not look there.
        assert "sys.modules" in inspect.getsource(ipkernel.IPythonKernel.__init__)
    with parent.hiding_modules_from_debugger():
        assert ipkernel.sys.modules == {}
    assert ipkernel.sys is sys
