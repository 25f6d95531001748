"""A Griffe extension that keeps out of the reference what only firth itself uses."""

import griffe

INTERNAL = ("For firth's own use", "For the `Encoder` protocol")


class PublicMembers(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        for name, member in list(cls.members.items()):
            if not member.is_alias and _is_internal(member):
                cls.del_member(name)


def _is_internal(member: griffe.Object) -> bool:
    if member.docstring:
        return member.docstring.value.startswith(INTERNAL)
    if not member.is_attribute or "property" in member.labels:
        return False
    is_field = member.annotation is not None and "instance-attribute" in member.labels
    return not is_field  # a class variable, or what a constructor keeps
