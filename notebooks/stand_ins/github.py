"""One repository behind GitHub's REST API, with methods for what people do in it."""

import json
import re
from hashlib import sha256
from itertools import count
from urllib.parse import urlencode

from .server import Reply, Server

_MISSING = Reply({"message": "Not Found"}, 404)


def user(login):
    return {"login": login, "html_url": f"https://github.example/{login}"}


class GitHub(Server):
    def __init__(self, repository="acme/shop", token="stand-in-token", **options):
        super().__init__(**options)
        self.repository, self.token, self.site = repository, token, f"https://github.example/{repository}"
        self.issues, self.pulls, self.reviews = {}, {}, {}
        self.comments, self.code_comments, self.changes, self.activity, self.releases = [], [], [], [], []
        self._ids, self._numbers = count(1000), count(1)
        self.id, self.has_pull_requests, self.former_names, self.requests_left = 42, True, [], 60
        routes = {
            "GET ": lambda _: self.about(),
            "GET /issues": lambda r: self._page(r, self._chosen(r, self.issues.values())),
            "GET /pulls": lambda r: self._page(r, self._chosen(r, map(self._pull, self.pulls))),
            "GET /issues/comments": lambda r: self._page(r, self._sorted(r, self.comments)),
            "GET /pulls/comments": lambda r: self._page(r, self._sorted(r, self.code_comments)),
            "GET /issues/events": lambda r: self._page(r, self.changes[::-1]),
            "GET /activity": lambda r: self._page(r, self.activity[::-1]),
            "GET /releases": lambda r: self._page(r, self.releases[::-1]),
            r"GET /issues/(\d+)": lambda _, n: self.issues.get(int(n), _MISSING),
            r"GET /pulls/(\d+)": lambda _, n: self._pull(int(n)) | self.pulls[int(n)],
            r"GET /pulls/(\d+)/reviews": lambda r, n: self._page(r, self.reviews[int(n)]),
            r"GET /pulls/(\d+)/reviews/(\d+)": self._review,
            r"GET /issues/(\d+)/comments": lambda r, n: self._page(r, self.comments_on(int(n))),
            r"POST /issues/(\d+)/comments": lambda r, n: Reply(
                self.comment(int(n), r.body["body"], "bot"), 201
            ),
            r"GET /issues/(\d+)/labels": lambda r, n: self._page(r, self.issues[int(n)]["labels"]),
            r"POST /issues/(\d+)/labels": lambda r, n: self.label(int(n), *r.body["labels"], by="bot"),
            r"DELETE /issues/(\d+)/labels/([^/]+)": lambda _, n, name: self.unlabel(int(n), name, "bot"),
        }
        self._routes = routes
        self._route()

    def about(self):
        known = {"id": self.id, "full_name": self.repository, "html_url": self.site}
        return known | {"has_pull_requests": self.has_pull_requests}

    def rename(self, repository):
        """Also stands for a transfer. Every address changes, and the old name redirects to the id."""
        old, self.site = self.site, f"https://github.example/{repository}"
        for raw in [*self.issues.values(), *self.comments, *self.code_comments, *self.releases]:
            raw["html_url"] = raw["html_url"].replace(old, self.site)
        self.former_names.append(self.repository)
        self.repository = repository
        self._route()

    def remove(self, number):
        """As when its author is flagged as a spammer."""
        for items in (self.issues, self.pulls, self.reviews):
            items.pop(number, None)

    def open_issue(self, title, body=None, by="reporter", page="issues"):
        number = next(self._numbers)
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "user": user(by),
            "labels": [],
            "assignees": [],
            "html_url": f"{self.site}/{page}/{number}",
            "created_at": self.time(),
            "updated_at": self.time(),
        }
        return number

    def open_pull(self, title, head="a" * 40, by="author"):
        number = self.open_issue(title, by=by, page="pull")
        self.issues[number]["pull_request"], self.reviews[number] = {"merged_at": None}, []
        self.pulls[number] = {"head": {"ref": "topic", "sha": head}, "base": {"ref": "main"}, "draft": False}
        return number

    def comment(self, number, body, by="reporter", on_code=False):
        issue, id = self.edit(number), next(self._ids)
        raw = {"id": id, "body": body, "user": user(by), "created_at": self.time(), "updated_at": self.time()}
        raw["html_url"] = f"{issue['html_url']}#{'discussion_r' if on_code else 'issuecomment-'}{id}"
        api = f"{self.url}/repos/{self.repository}"
        if on_code:
            raw |= {"pull_request_url": f"{api}/pulls/{number}", "path": "cart.py", "line": 3}
        else:
            raw["issue_url"] = f"{api}/issues/{number}"
        (self.code_comments if on_code else self.comments).append(raw)
        return raw

    def comments_on(self, number):
        return [raw for raw in self.comments if raw["issue_url"].endswith(f"/{number}")]

    def label(self, number, *names, by="maintainer"):
        labels = self.issues[number]["labels"]
        for label in ({"name": name} for name in names):
            if label not in labels:
                labels.append(label)
                self.record(number, "labeled", by, label=label)
        return labels

    def unlabel(self, number, name, by="maintainer"):
        if (label := {"name": name}) not in (labels := self.issues[number]["labels"]):
            return Reply({"message": "Label does not exist"}, 404)
        labels.remove(label)
        self.record(number, "unlabeled", by, label=label)
        return labels

    def merge(self, number, by="maintainer"):
        self.edit(number, state="closed", closed_at=self.time(), pull_request={"merged_at": self.time()})
        self.pulls[number]["merged_by"] = user(by)
        self.record(number, "merged", by)
        self.record(number, "closed", by)

    def review(self, number, state, by="reviewer"):
        id = next(self._ids)
        url = f"{self.edit(number)['html_url']}#pullrequestreview-{id}"
        raw = {"id": id, "state": state, "body": "", "user": user(by), "html_url": url}
        self.reviews[number].append(raw if state == "PENDING" else raw | {"submitted_at": self.time()})
        return self.reviews[number][-1]

    def push(self, activity, branch, before, after, by="author"):
        raw = {"id": next(self._ids), "ref": f"refs/heads/{branch}", "before": before, "after": after}
        self.activity.append(raw | {"activity_type": activity, "timestamp": self.time(), "actor": user(by)})

    def release(self, tag, draft=False, by="maintainer"):
        raw = {"id": next(self._ids), "tag_name": tag, "html_url": f"{self.site}/releases/tag/{tag}"}
        self.releases.append(raw | {"author": user(by), "published_at": None if draft else self.time()})
        return self.releases[-1]

    def edit(self, number, **fields):
        self.issues[number] |= fields | {"updated_at": self.time()}
        return self.issues[number]

    def record(self, number, event, by="maintainer", **details):
        """Adds to the list of issue events."""
        raw = {"id": next(self._ids), "event": event, "actor": user(by), "created_at": self.time()}
        self.changes.append(raw | details | {"issue": self.edit(number)})

    def time(self):
        return f"{self.now():%Y-%m-%dT%H:%M:%SZ}"

    def answer(self, request):
        if self.token is None:
            return self._answer_anonymous(request)
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply({"message": "Bad credentials"}, 401)
        return self._answer(request)

    def _answer_anonymous(self, request):
        """Every request counts, whatever its answer."""
        self.requests_left -= 1
        limit = {"x-ratelimit-limit": 60, "x-ratelimit-remaining": max(self.requests_left, 0)}
        if self.requests_left < 0:
            return Reply({"message": "API rate limit exceeded"}, 403, limit)
        reply = self._answer(request)
        return Reply(reply.body, reply.status, reply.headers | limit)

    def _route(self):
        places = f"/(?:repos/{self.repository}|repositories/{self.id})"
        self.routes = [(line.replace(" ", f" {places}"), how) for line, how in self._routes.items()]
        self.routes += [(f"[A-Z]+ /repos/{name}(/.*|)", self._moved) for name in self.former_names]

    def _moved(self, request, rest):
        place = f"{self.url}/repositories/{self.id}{rest}?{urlencode(request.query)}"
        return Reply(None, 301 if request.method == "GET" else 307, {"location": place})

    def _answer(self, request):
        pull = re.search(r"/pulls(?:/(\d+))?", request.path)
        if pull and (not self.has_pull_requests or (pull[1] and int(pull[1]) not in self.pulls)):
            return _MISSING
        reply = super().answer(request)
        if request.method != "GET" or reply.status != 200:
            return reply
        etag = {"etag": f'W/"{sha256(json.dumps(reply.body).encode()).hexdigest()}"'}
        if request.headers.get("If-None-Match") == etag["etag"]:
            return Reply(None, 304, etag)
        return Reply(reply.body, 200, reply.headers | etag)

    def _pull(self, number):
        """As a list has it."""
        raw = self.issues[number] | self.pulls[number] | self.issues[number]["pull_request"]
        return {key: value for key, value in raw.items() if key not in ("pull_request", "merged_by")}

    def _review(self, _, number, id):
        return next((raw for raw in self.reviews[int(number)] if raw["id"] == int(id)), _MISSING)

    def _chosen(self, request, items):
        state = request.query.get("state", "open")
        return self._sorted(request, [raw for raw in items if state in ("all", raw["state"])])

    def _sorted(self, request, items):
        time = f"{request.query.get('sort', 'created')}_at"
        ordered = sorted(items, key=lambda raw: raw[time])
        return ordered if request.query.get("direction") == "asc" else ordered[::-1]

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        link = {"link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
        return Reply(items[(page - 1) * size : page * size], 200, link)
