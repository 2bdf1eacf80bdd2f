"""A mypy plugin that checks `value.but(field=…)` as mypy itself checks `dataclasses.replace`."""

from mypy.expandtype import expand_type_by_instance
from mypy.maptype import map_instance_to_supertype
from mypy.nodes import ARG_NAMED_OPT, ARG_STAR2, Var
from mypy.plugin import Plugin
from mypy.types import Instance, TypeVarType, get_proper_type


class ButPlugin(Plugin):
    def get_method_signature_hook(self, fullname):
        return signature if fullname.endswith(".but") else None


def signature(call):
    """Gives `but` one optional keyword for each field of the model that it is called on."""
    model = call.type.upper_bound if isinstance(call.type, TypeVarType) else call.type
    model = get_proper_type(model)
    if not isinstance(model, Instance) or ARG_STAR2 in call.context.arg_kinds:
        return call.default_signature
    fields = {
        name: expand_type_by_instance(symbol.type, map_instance_to_supertype(model, base))
        for base in reversed(model.type.mro)
        if not base.fullname.startswith(("pydantic.", "builtins."))
        for name, symbol in base.names.items()
        if isinstance(symbol.node, Var) and symbol.type and not symbol.node.is_classvar
    }
    return call.default_signature.copy_modified(
        arg_names=list(fields),
        arg_types=list(fields.values()),
        arg_kinds=[ARG_NAMED_OPT] * len(fields),
    )


def plugin(version):
    return ButPlugin
