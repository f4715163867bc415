"""The step that sends a notebook action's report to one of its addresses."""

from axiom_nb.actions.call import Call
from axiom_nb.actions.reports.sending import send_report
from axiom_nb.actions.runner import JsonRunner
from axiom_nb.protocol.work import Outcome


class ReportSender(JsonRunner):
    def run(self, call: Call) -> Outcome:
        # The inputs and outputs that the action declares are its notebook's.
        call.definition = call.definition.changed(inputs=[], outputs=[])
        return super().run(call)

    def output(self, call: Call) -> object:
        return send_report(call)
