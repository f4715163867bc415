"""Who may call what."""

import re

from fastapi.routing import iter_route_contexts

from axiom_nb.api.app import App
from axiom_nb.model.people.tokens import TOKEN_ROLES
from tests.serving import commits, ok, refused

# Written out here, so that a slip in a route's own declaration is noticed. Any other route is the owner's.
ROLES = {
    r"POST /api/v1/events": {"owner", "emitter"},
    r"(POST|OPTIONS) /api/v1/cloudevents": {"owner", "emitter", "work-service"},
    r"\w+ /api/v1/inbox.*|GET /api/v1/changes|GET /inbox/(state|tasks/.*)": {"owner", "person"},
    r"GET /api/v1/(me|openapi.json)": set(TOKEN_ROLES),
    r"GET (/api/v1/problems|/metrics)": {"owner", "monitor"},
    r"POST /api/v1/sources/x/webhook": set(),
}
# The inbox page's own files, which hold no data. A browser cannot send a token for them.
OPEN = {"GET /": 307, "GET /inbox": 200, "GET /inbox/page.js": 200, "GET /inbox/page.css": 200}
OPEN["GET /inbox/"] = 307
OPEN |= {f"GET /problems{file}": 200 for file in ("", "/page.js", "/page.css")}
ROUTES = [
    f"{method} {re.sub('{.*?}', 'x', route.path)}"
    for route in iter_route_contexts(App().routes)
    for method in route.methods
    if route.path != "/healthz"  # It needs no token, and commits. See test_monitoring.py.
]


def status(server, client, route):
    method, path = route.split()
    with client.stream(method, server.url + path) as response:
        return response.status_code


def test_no_route_opens_without_a_valid_token(server, ax, clock):
    nobody, guessing, revoked = server.client(), server.client(), server.client("owner", "gone")
    expired = server.client("owner", expires_in="PT1H")
    guessing.headers["Authorization"] = f"Bearer axiom_{'A' * 43}"
    ax.tokens.revoke("gone")
    clock.advance("PT1H")
    before = commits(ax)
    assert len(ROUTES) > 45
    for client in (nobody, guessing, revoked, expired):
        statuses = {route: status(server, client, route) for route in ROUTES}
        assert statuses == {route: OPEN.get(route, 401) for route in ROUTES}
    assert commits(ax) == before


def test_each_role_opens_its_own_routes_and_no_other(server):
    for role in TOKEN_ROLES:
        client = server.client(role, "somebody")
        for route in ROUTES - OPEN.keys():
            allowed = next(
                (roles for pattern, roles in ROLES.items() if re.fullmatch(pattern, route)), {"owner"}
            )
            expected = {200, 204, 404, 415, 422} if role in allowed else {403} if allowed else {401}
            assert status(server, client, route) in expected, (role, route)


def test_a_token_counts_only_in_the_authorization_header(server, ax):
    secret, client = ax.tokens.make("person", "dana", groups="finance").secret, server.client()
    for headers in (
        {"Cookie": f"token={secret}"},
        {"Authorization": secret},
        {"Authorization": b"Bearer \xff"},
    ):
        response = client.get("/me", params={"token": secret}, headers=headers)
        refused(response, 401, "token")
        assert response.headers["WWW-Authenticate"] == "Bearer"
    me = ok(client.get("/me", headers={"Authorization": f"bearer {secret}"}))
    assert (me["role"], me["name"], me["groups"]) == ("person", "dana", ["finance"])


def test_no_route_invokes_an_action():
    assert sorted(route for route in ROUTES if "action" in route) == [
        "DELETE /api/v1/action-types/x",
        "GET /api/v1/action-types",
        "GET /api/v1/action-types/x",
        "POST /api/v1/action-types",
    ]
