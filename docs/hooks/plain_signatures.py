"""A Griffe extension that shows values in place of the private names that signatures give them."""

from collections.abc import Iterator
from dataclasses import fields, replace

import griffe
from griffe import Expr, ExprAttribute, ExprCall, ExprName, ExprSubscript

Expression = Expr | str | None


class PlainSignatures(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for name in pkg.exports:
            for item in _with_members(pkg[name].final_target):
                _make_plain(item, pkg)


def _with_members(item: griffe.Object) -> Iterator[griffe.Object]:
    yield item
    for member in item.all_members.values():
        yield member.final_target if member.is_alias else member


def _make_plain(item: griffe.Object, package: griffe.Module) -> None:
    if item.is_attribute:
        item.annotation = _plain_type(item.annotation, package)
        item.value = _plain_default(item.value)
    elif item.is_function:
        for parameter in item.parameters:
            parameter.annotation = _plain_type(parameter.annotation, package)
            parameter.default = _plain_default(parameter.default)


def _plain_default(default: Expression) -> Expression:
    """`1` for `SEED`, and none for a `field()` that gives none."""
    if isinstance(default, ExprCall) and default.canonical_path == "dataclasses.field":
        return next((keyword.value for keyword in default.arguments if keyword.name == "default"), None)
    return repr(griffe.dynamic_import(default.canonical_path)) if _is_firths(default) else default


def _plain_type(hint: Expression, package: griffe.Module) -> Expression:
    """`int` for a bounded one, and the choices for their name. The reference explains the other aliases."""
    if _is_firths(hint):
        named = package[hint.canonical_path.removeprefix("firth.")]
        value = named.value if named.is_attribute else None
        return _plain_type(value, package) if _is_a("Literal", value) or _is_a("Annotated", value) else hint
    if not isinstance(hint, Expr) or isinstance(hint, ExprName | ExprAttribute):
        return hint
    if _is_a("Annotated", hint):
        return _plain_type(hint.slice.elements[0], package)
    parts = {}
    for field in fields(hint):
        part = getattr(hint, field.name)
        is_several = isinstance(part, list)
        parts[field.name] = [_plain_type(each, package) for each in part] if is_several else _plain_type(part, package)
    return replace(hint, **parts)


def _is_a(form: str, hint: Expression) -> bool:
    return isinstance(hint, ExprSubscript) and hint.canonical_path == f"typing.{form}"


def _is_firths(name: Expression) -> bool:
    return isinstance(name, ExprName | ExprAttribute) and name.canonical_path.startswith("firth.")
