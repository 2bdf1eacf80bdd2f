"""A mypy plugin that gives `Reply[Model]` the fields of `Model`, with the types of their JSON.

For `run: Reply[RunView]`, `run.key` is a `str`, `run.created_at` is a `str` too, and `run.problem`
is a `Reply[Problem] | None`. A misspelt field is an error. So is a model's property or method,
because a reply is only decoded JSON.
"""

from functools import partial

from mypy.errorcodes import ATTR_DEFINED
from mypy.expandtype import expand_type_by_instance
from mypy.maptype import map_instance_to_supertype
from mypy.nodes import StrExpr, Var
from mypy.plugin import Plugin
from mypy.types import (
    AnyType,
    Instance,
    TupleType,
    TypeAliasType,
    TypeOfAny,
    UnionType,
    flatten_nested_unions,
    get_proper_type,
)

REPLY = "signoff.client.Reply"
SENT_AS_TEXT = ("datetime.datetime", "datetime.timedelta", "builtins.bytes")
SENT_AS_LISTS = ("builtins.list", "builtins.tuple", "builtins.set", "builtins.frozenset")


class ReplyPlugin(Plugin):
    def get_attribute_hook(self, fullname):
        owner, _, name = fullname.rpartition(".")
        return partial(field_type, name) if owner == REPLY else None

    def get_method_hook(self, fullname):
        return item_type if fullname in (f"{REPLY}.__getitem__", f"{REPLY}.get") else None


def item_type(use):
    """Checks `reply["items"]`, the way to read a field that has the name of a method of dict."""
    key = use.args[0][0]
    return field_type(key.value if isinstance(key, StrExpr) else "<computed>", use)


def field_type(name, use):
    """Returns a field's type. mypy passes the whole union, such as `Reply[Problem] | None`."""
    owners = map(get_proper_type, flatten_nested_unions([use.type]))
    replies = [o for o in owners if isinstance(o, Instance) and o.type.fullname == REPLY]
    return UnionType.make_union([field_of(reply, name, use) for reply in replies])


def field_of(reply, name, use):
    model = get_proper_type(reply.args[0])
    symbol = model.type.get(name) if isinstance(model, Instance) else None
    if not (symbol and isinstance(field := symbol.node, Var) and not field.is_classvar):
        use.api.fail(f'The JSON of "{model}" has no field "{name}"', use.context, code=ATTR_DEFINED)
        return AnyType(TypeOfAny.from_error)
    declared = expand_type_by_instance(field.type, map_instance_to_supertype(model, field.info))
    return as_json(declared, reply, use.api.named_generic_type)


def as_json(declared, reply, builtin):
    """Returns the type that a value has once it has been sent as JSON and decoded."""
    if isinstance(declared, TypeAliasType) and declared.is_recursive:  # Such as JsonValue.
        return declared
    match get_proper_type(declared):
        case UnionType(items=items):
            return UnionType.make_union([as_json(each, reply, builtin) for each in items])
        case TupleType(items=items):
            return builtin("builtins.list", [as_json(UnionType.make_union(items), reply, builtin)])
        case Instance(type=info, args=args) as instance:
            if info.has_base("pydantic.main.BaseModel") or "dataclass" in info.metadata:
                return reply.copy_modified(args=[instance])
            if info.fullname in SENT_AS_TEXT:
                return builtin("builtins.str", [])
            if info.fullname in SENT_AS_LISTS:
                return builtin("builtins.list", [as_json(args[0], reply, builtin)])
            return instance.copy_modified(args=[as_json(each, reply, builtin) for each in args])
    return declared


def plugin(version):
    return ReplyPlugin
