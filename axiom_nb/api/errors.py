"""Turns each error into a status and a body that names the cause."""

from dataclasses import asdict
from http import HTTPStatus
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from axiom_nb.model.errors import (
    AxiomError,
    Conflict,
    HomeError,
    LimitExceeded,
    NotACandidate,
    NotFound,
    SecretUnreadable,
)
from axiom_nb.model.remedies import worded

# The first class that matches gives the status. Any other error is the request's fault, and gets 422.
_STATUSES = {
    LimitExceeded: 413,
    NotACandidate: 403,
    NotFound: 404,
    Conflict: 409,
    HomeError: 503,
    SecretUnreadable: 503,
}
# A message may quote the request, which may be large.
_MESSAGE_CHARS, _FIELDS = 2000, 50


class Problem(BaseModel):
    code: str
    severity: Literal["error", "warning"]
    message: str
    node_id: str | None
    edge_id: str | None


class Error(BaseModel):
    """The request changed nothing, unless the status is 503 and the message says that it may have."""

    error: str = Field(description="The kind of error, such as `NotFound` or `InvalidAnswer`.")
    message: str = Field(description="The cause, and what to do about it.")
    fields: dict[str, str] | None = Field(default=None, description="The cause for each field at fault.")
    problems: list[Problem] | None = Field(default=None, description="The problems of an invalid workflow.")
    run_id: str | None = Field(default=None, description="The run that is already active.")


class Refused(HTTPException):
    """An error in the HTTP request itself, found before the request reaches the home."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(AxiomError)
    async def explain_axiom_error(request: Request, error: AxiomError) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
        details = {name: value for name in ("fields", "run_id") if (value := getattr(error, name, None))}
        if problems := getattr(error, "problems", None):
            details["problems"] = [asdict(problem) for problem in problems]
        return _response(status, Error(error=type(error).__name__, message=str(error), **details))

    @app.exception_handler(RequestValidationError)
    async def explain_invalid_request(request: Request, error: RequestValidationError) -> Response:
        fields = {
            ".".join(map(str, fault["loc"][1:] or fault["loc"])): fault["msg"]
            for fault in error.errors()[:_FIELDS]
        }
        causes = "; ".join(f"{name}: {cause}" for name, cause in fields.items())
        message = f"The request does not fit this route. {causes}."
        return _response(422, Error(error="InvalidInput", message=message, fields=fields))

    @app.exception_handler(HTTPException)
    async def explain_http_error(request: Request, error: HTTPException) -> Response:
        message = error.detail
        if error.status_code in (404, 405):
            message = f"There is no route {request.method} {request.scope['path']}."
            message += " /api/v1/openapi.json lists them."
        kind = HTTPStatus(error.status_code).phrase.replace(" ", "")
        response = _response(error.status_code, Error(error=kind, message=message))
        response.headers.update(error.headers or {})
        return response


def _response(status: int, error: Error) -> Response:
    error.message = _shortened(worded(error.message, "screen"))
    if error.fields:
        error.fields = {_shortened(k): _shortened(v) for k, v in list(error.fields.items())[:_FIELDS]}
    return Response(error.model_dump_json(exclude_unset=True), status, media_type="application/json")


def _shortened(text: str) -> str:
    half = _MESSAGE_CHARS // 2
    return text if len(text) <= _MESSAGE_CHARS else f"{text[:half]}…{text[-half:]}"
