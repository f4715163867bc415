"""One project behind the REST API of Jira Cloud or of Jira Data Center."""

import re
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from zoneinfo import ZoneInfo

from notebooks.stand_ins.server import Reply, Server

STATUSES = {
    name: {"id": str(id), "name": name, "statusCategory": {"key": category}}
    for id, (name, category) in enumerate(
        [("To Do", "new"), ("In Progress", "indeterminate"), ("Shipped", "done"), ("Dropped", "done")], 1
    )
}
_JQL = re.compile(r'project = "(\w+)" AND updated >= (?:(\d+)|"(.+)") ORDER BY key ASC')


class Jira(Server):
    site, user, token = "https://jira.example", "bot@example.com", "stand-in-token"
    # Whatever a client asks for.
    page_size = 50
    cloud_id = "1324a887-45db-1bf4-1e99-ef0ff456d421"

    def __init__(self, cloud, zone="Etc/GMT+8", **options):
        super().__init__(**options)
        self.cloud, self.zone, self.issues, self.unindexed = cloud, ZoneInfo(zone), {}, set()
        self._ids, self.is_token_scoped = count(10000), False
        # The project's key. As in Jira, an earlier one goes on working.
        self.project = "OPS"
        # Data Center's history names users by these keys.
        self.user_keys = {}
        api, deployment = f"/rest/api/{'[23]' if cloud else 2}", "Cloud" if cloud else "Server"
        routes = {
            "GET /myself": lambda _: self.person("bot") | {"timeZone": zone},
            "GET /serverInfo": lambda _: {"baseUrl": self.site, "deploymentType": deployment},
            "GET /project/(?:OPS|NEW)": lambda _: {"id": "10001", "key": self.project},
            r"GET /status/(\d+)": lambda _, id: next(s for s in STATUSES.values() if s["id"] == id),
            "GET /user": lambda r: self._user(r.query["key"]),
            "GET /search": lambda r: self._page(r, "issues", self._found(r)),
            "GET /issue/([^/]+)/comment": self._comments,
            "POST /issue/([^/]+)/comment": self._post,
            "PUT /issue/([^/]+)": self._put,
        }
        if cloud:
            gone = Reply({"errorMessages": ["The requested API has been removed."]}, 410)
            routes |= {
                "GET /search": lambda _: gone,
                "GET /search/jql": self._search,
                "GET /issue/([^/]+)/changelog": lambda r, id: self._page(r, "values", self._issue(id)["log"]),
            }
        self.routes = [(line.replace(" ", f" {api}"), how) for line, how in routes.items()]

    def create(self, summary, description=None, by="reporter"):
        key, now = f"OPS-{len(self.issues) + 1}", self.time()
        fields = {"summary": summary, "description": self.text(description), "status": STATUSES["To Do"]}
        fields |= {"reporter": self.person(by), "labels": [], "created": now, "updated": now}
        self.issues[key] = {
            "id": str(next(self._ids)),
            "key": key,
            "fields": fields,
            "log": [],
            "comments": [],
        }
        return key

    def change(self, key, field, before, after, ids=(None, None), by="maintainer", **fields):
        self.issues[key]["fields"] |= fields | {"updated": self.time()}
        item = {"field": field, "from": ids[0], "fromString": before, "to": ids[1], "toString": after}
        entry = {"id": str(next(self._ids)), "author": self.person(by), "created": self.time()}
        self.issues[key]["log"].append(entry | {"items": [item]})

    def move(self, key, status):
        old, new = self.issues[key]["fields"]["status"], STATUSES[status]
        ids = old["id"], new["id"]
        self.change(key, "status", old["name"], status, ids, status=new, resolutiondate=self.time())

    def set_labels(self, key, labels):
        if labels != (old := self.issues[key]["fields"]["labels"]):
            self.change(key, "labels", " ".join(old), " ".join(labels), labels=labels)

    def comment(self, key, body, by="reporter"):
        self.issues[key]["fields"]["updated"] = now = self.time()
        raw = {"id": str(next(self._ids)), "body": self.text(body), "author": self.person(by)}
        self.issues[key]["comments"].append(raw | {"created": now, "updated": now})
        return self.issues[key]["comments"][-1]

    def person(self, name):
        return {"accountId" if self.cloud else "name": name, "displayName": name.title()}

    def text(self, text):
        if not self.cloud or not isinstance(text, str):
            return text
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
        return {"type": "doc", "version": 1, "content": [paragraph]}

    def time(self):
        local = self.now().astimezone(self.zone)
        return f"{local:%Y-%m-%dT%H:%M:%S}.{local.microsecond // 1000:03}{local:%z}"

    def answer(self, request):
        basic = b64encode(f"{self.user}:{self.token}".encode()).decode()
        if self.cloud and request.path == "/_edge/tenant_info":
            return Reply({"cloudId": self.cloud_id})
        path = request.path.removeprefix(f"/ex/jira/{self.cloud_id}")
        is_right = request.headers.get("Authorization") == (
            f"Basic {basic}" if self.cloud else f"Bearer {self.token}"
        )
        # A token with scopes works only through Atlassian's gateway.
        if is_right and (path != request.path or not self.is_token_scoped):
            return super().answer(replace(request, path=path))
        # A search with a bad token succeeds, as that of an anonymous visitor.
        failed = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
        return Reply({"issues": [], "isLast": True}, 200 if "search" in request.path else 401, failed)

    def _user(self, key):
        return (
            self.person(self.user_keys[key]) if key in self.user_keys else Reply({"errorMessages": []}, 404)
        )

    def _issue(self, name):
        return next(issue for issue in self.issues.values() if name in (issue["id"], issue["key"]))

    def _found(self, request):
        project, milliseconds, date = _JQL.fullmatch(request.query["jql"]).groups()
        if date:
            start = datetime.strptime(date.replace("/", "-"), "%Y-%m-%d %H:%M").replace(tzinfo=self.zone)
        else:
            start = datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
        return [
            self._in_search(request, issue)
            for key, issue in self.issues.items()
            if project in ("OPS", self.project) and key not in self.unindexed
            if datetime.fromisoformat(issue["fields"]["updated"]) >= start
        ]

    def _in_search(self, request, issue):
        """Cloud gives only the end of a long history, and the start of a long thread."""
        log, comments = issue["log"], issue["comments"]
        thread = {"comments": comments[:20] if self.cloud else comments, "total": len(comments)}
        fields, asked = issue["fields"] | {"comment": thread}, request.query.get("fields", "").split(",")
        raw = {"id": issue["id"], "key": issue["key"], "fields": {k: fields.get(k) for k in asked}}
        if request.query.get("expand") == "changelog":
            raw["changelog"] = {"histories": log[::-1][:40] if self.cloud else log, "total": len(log)}
        return raw

    def _search(self, request):
        found, start = self._found(request), int(request.query.get("nextPageToken", "0"), 16)
        end = start + self.page_size
        more = {"isLast": False, "nextPageToken": f"{end:x}"} if end < len(found) else {"isLast": True}
        return {"issues": found[start:end], **more}

    def _page(self, request, key, items):
        start, size = int(request.query.get("startAt", 0)), self.page_size
        return {key: items[start : start + size], "startAt": start, "maxResults": size, "total": len(items)}

    def _comments(self, request, name):
        hidden = () if request.query.get("expand") == "properties" else ("properties",)
        shown = [{k: v for k, v in raw.items() if k not in hidden} for raw in self._issue(name)["comments"]]
        return self._page(request, "comments", shown)

    def _post(self, request, key):
        if isinstance(request.body["body"], str) == ("/api/3/" in request.path):
            return Reply({"errorMessages": [], "errors": {"comment": "Comment body is not valid!"}}, 400)
        raw = self.comment(key, request.body["body"], "bot")
        raw["properties"] = request.body.get("properties", [])
        return Reply(raw, 201)

    def _put(self, request, key):
        labels = set(self.issues[key]["fields"]["labels"])
        for edit in request.body["update"]["labels"]:
            if " " in edit.get("add", ""):
                return Reply({"errorMessages": [], "errors": {"labels": "A label cannot have spaces."}}, 400)
            labels = labels | {edit["add"]} if "add" in edit else labels - {edit["remove"]}
        self.set_labels(key, sorted(labels))
        return Reply(None, 204)
