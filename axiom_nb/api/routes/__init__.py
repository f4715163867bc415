"""The routes under /api/v1, a module for each kind of thing, with the shapes that it takes and gives."""

from axiom_nb.api.routes import (
    about,
    action_types,
    changes,
    events,
    firings,
    inbox,
    intake,
    notices,
    problems,
    runs,
    schedules,
    subjects,
    subscriptions,
    workflows,
)

ROUTERS = [
    workflows.router,
    schedules.router,
    firings.router,
    runs.router,
    subjects.router,
    action_types.router,
    subscriptions.router,
    events.router,
    intake.events,
    intake.cloud_events,
    intake.webhooks,
    inbox.router,
    notices.router,
    problems.reading,
    problems.changing,
    changes.router,
    about.router,
]
