"""The routes that any token may call: they describe the token and the API."""

from typing import Any

from fastapi import Request
from pydantic import BaseModel

from axiom_nb.api.access import Caller, routes_for
from axiom_nb.api.shapes import Time
from axiom_nb.model.people.tokens import TOKEN_ROLES, TokenRole

router = routes_for(*TOKEN_ROLES, tag="about")


class Me(BaseModel):
    id: str
    role: TokenRole
    name: str
    groups: list[str]
    expires_at: Time | None


@router.get("/me")
def get_me(caller: Caller) -> Me:
    """What the token says about its holder."""
    return Me.model_validate(caller)


@router.get("/openapi.json")
def get_openapi(request: Request) -> dict[str, Any]:
    """This document."""
    return dict(request.app.openapi())
