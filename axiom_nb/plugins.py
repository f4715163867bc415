"""What another package needs to add a mode of action, a type of source or a format for values."""

from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.runner import GetSetting, JsonRunner
from axiom_nb.sources.types import SourceType
from axiom_nb.values.formats import ValueFormat

__all__ = ["Call", "Failed", "GetSetting", "JsonRunner", "SourceType", "ValueFormat"]
