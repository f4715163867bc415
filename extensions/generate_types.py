"""Writes the TypeScript types of the views' read models. Run it as `python -m extensions.generate_types`.

Every `ReadModel` in the packages below gets a type, and so does each class that one refers to. The types of
`axiom_nb/widgets/inbox.py` go to `widgets/src/generated/widgets/inbox.ts`, and so on for each module.
"""

import json
import os
import pkgutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

import msgspec
from msgspec import inspect

from axiom_nb.services.read_models import ReadModel

FOLDER = Path(__file__).parent / "widgets" / "src" / "generated"
_PACKAGES = ("axiom_nb.widgets", "axiom_nb.lab", "axiom_nb.services.editing")
_PLAIN = {
    inspect.AnyType: "unknown",
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.StrType: "string",
    inspect.DateTimeType: "string",
    inspect.DateType: "string",
}
_Object = inspect.StructType | inspect.DataclassType | inspect.TypedDictType


def view_models() -> Iterator[type]:
    for package in _PACKAGES:
        for found in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            for value in vars(import_module(found.name)).values():
                is_model = isinstance(value, type) and issubclass(value, ReadModel)
                # A generic model is written out in full wherever it is used.
                if is_model and value.__module__ == found.name and not getattr(value, "__parameters__", ()):
                    yield value


def generate(models: Iterable[type]) -> dict[Path, str]:
    """The text of each file, by its path in the generated folder."""
    writer = _Writer()
    for model in models:
        writer.type(inspect.type_info(model), model.__module__)
    return {_path(module).with_suffix(".ts"): writer.file(module) for module in writer.declarations}


class _Writer:
    def __init__(self) -> None:
        # Both are keyed by module, and then by the name that a type has in that module's file.
        self.declarations = defaultdict[str, dict[str, str]](dict)
        self._imports = defaultdict[str, dict[str, str]](dict)

    def file(self, module: str) -> str:
        source = module.replace(".", "/")
        header = f"// Generated from {source} by extensions/generate_types.py. Do not edit.\n"
        imports = "".join(sorted(self._imports[module].values()))
        return "\n".join([header + imports, *(text for _, text in sorted(self.declarations[module].items()))])

    def type(self, info: inspect.Type, module: str) -> str:
        """The TypeScript for that type, as it is written in the file of `module`."""
        match info:
            case inspect.Metadata():
                return self.type(info.type, module)
            case inspect.LiteralType():
                return " | ".join(map(json.dumps, info.values))
            case inspect.UnionType():
                return " | ".join(dict.fromkeys(self.type(each, module) for each in info.types))
            case inspect.CollectionType():
                item = self.type(info.item_type, module)
                return f"({item})[]" if " | " in item else f"{item}[]"
            case inspect.TupleType():
                return f"[{', '.join(self.type(each, module) for each in info.item_types)}]"
            case inspect.DictType():
                return f"Record<string, {self.type(info.value_type, module)}>"
            case inspect.StructType() | inspect.DataclassType() | inspect.TypedDictType():
                if get_origin(info.cls):
                    return "{ " + " ".join(self._members(info, module)) + " }"
                return self._named(info, module)
        if type(info) not in _PLAIN:
            raise TypeError(f"A read model in {module} has a field of {info}, which has no form in JSON.")
        return _PLAIN[type(info)]

    def _named(self, info: _Object, module: str) -> str:
        name, own_module = info.cls.__name__, info.cls.__module__
        if name not in (declared := self.declarations[own_module]):
            declared[name] = ""  # A type may refer to itself.
            members = "".join(f"  {member}\n" for member in self._members(info, own_module))
            declared[name] = f"export type {name} = {{\n{members}}};\n"
        if own_module == module:
            return name
        # The alias keeps apart two types that have the same name.
        alias = f"{own_module.rpartition('.')[2]}_{name}"
        path = os.path.relpath(_path(own_module), _path(module).parent)
        line = f'import type {{ {name} as {alias} }} from "./{path}";\n'.replace("./../", "../", 1)
        if self._imports[module].setdefault(alias, line) != line:
            raise TypeError(f"{module} uses two types that would both be named {alias}. Rename one.")
        return alias

    def _members(self, info: _Object, module: str) -> Iterator[str]:
        if isinstance(info, inspect.StructType) and info.tag_field:
            yield f"{info.tag_field}: {json.dumps(info.tag)};"
        for field in info.fields:
            if description := (getattr(field.type, "extra_json_schema", None) or {}).get("description"):
                yield f"/** {description} */"
            key = field.encode_name if field.encode_name.isidentifier() else json.dumps(field.encode_name)
            yield f"{key}{'?' if _may_be_absent(info, field) else ''}: {self.type(field.type, module)};"


def _may_be_absent(info: _Object, field: inspect.Field) -> bool:
    """A field with a default is still sent, unless it is a TypedDict's or the struct omits defaults."""
    cls: Any = get_origin(info.cls) or info.cls
    omits_defaults = issubclass(cls, msgspec.Struct) and cls.__struct_config__.omit_defaults
    return not field.required and (omits_defaults or isinstance(info, inspect.TypedDictType))


def _path(module: str) -> Path:
    return Path(*module.split(".")[1:])


def written() -> dict[Path, str]:
    return {file.relative_to(FOLDER): file.read_text("utf-8") for file in FOLDER.rglob("*.ts")}


if __name__ == "__main__":
    old, new = written(), generate(view_models())
    for path in old.keys() - new.keys():
        (FOLDER / path).unlink()
    for path, text in new.items():
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_text(text, "utf-8")
