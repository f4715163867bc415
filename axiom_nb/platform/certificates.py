"""The certificate authorities that requests to other servers trust."""

import ssl
from functools import cache

import httpx


@cache
def ssl_context() -> ssl.SSLContext:
    """httpx alone would ignore the system's store, where a company puts its private authority."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context
