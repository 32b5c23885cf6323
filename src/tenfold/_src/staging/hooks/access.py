"""Reading and writing attributes, items, globals and closure cells through the journal."""

from __future__ import annotations

import builtins
import functools
import sys
import threading
import types
import weakref
from typing import Any

import numpy as np

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.sharded import Sharded
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ir.symbolic import SymbolicTensor, is_program_attribute
from tenfold._src.staging.conversion.hook_table import hook, hook_table
from tenfold._src.staging.conversion.origins import Origin, is_called_by_installed_code, is_library_class, origin_of
from tenfold._src.staging.conversion.syntax import PREFIX
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.flow.branching import map_choice
from tenfold._src.staging.flow.ordering import before_store
from tenfold._src.staging.hooks import calls, choices, definitions, library_data, purity, queries
from tenfold._src.staging.hooks.ordinary import is_ordinary
from tenfold._src.staging.hooks.ranks import with_rank
from tenfold._src.staging.hooks.sizes import SHAPED, shape_of
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.journal.package_state import is_code
from tenfold._src.staging.journal.places import (
    ATOMS,
    UNBOUND,
    Attribute,
    ClosureVariable,
    Container,
    Global,
    Place,
    class_attribute,
    defining_class,
    values_in,
)
from tenfold._src.staging.questions import ask, can_ask
from tenfold._src.staging.values import merged_variables
from tenfold._src.staging.values.annotated import is_optional_tensor
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import Choice, StagedText
from tenfold._src.staging.values.treedefs import eager_example
from tenfold._src.state.held_containers import staged_store
from tenfold._src.state.module import Module
from tenfold._src.state.trackable import AutoTrackable
from tenfold._src.state.variable import Variable

_ARRAY_METADATA = frozenset({"shape", "dtype", "ndim", "size", "nbytes", "itemsize"})
_ATTRIBUTE_HOLDERS = frozenset({"SimpleNamespace", "Namespace", "Function", "UserDict", "UserList"})
_MODULE_TRAVERSALS = frozenset({"variables", "trainable_variables", "non_trainable_variables", "submodules"})
_OF_VARIABLES_ONLY = frozenset(dir(Variable)) - {*dir(Tensor), "device", "name"}
hook(made_in_trace)


@hook
def attribute(owner: object, name: str) -> object:
    value = optional_attribute(owner, name)
    return required(value, owner, name) if type(value) is Choice else value


def required(value: Choice, owner: object, name: str) -> object:
    return choices.required(value, AttributeError, _missing_attribute_message(owner, name))


def _missing_attribute_message(owner: object, name: str) -> str:
    return f"{type(owner).__name__!r} object has no attribute {name!r}"


def optional_attribute(owner: Any, name: str) -> object:
    """An attribute. One that exists on only some sides of a tensor branch is a `Choice` that includes `UNBOUND`."""
    journal, kind = context.journal, type(owner)
    if kind in calls.PLAIN_TYPES or (kind is SymbolicTensor and name == "dtype"):
        return getattr(owner, name)
    if journal is not None and is_ordinary(kind):
        return _instance_attribute(journal, owner, name)
    if kind is SymbolicTensor and name in ("shape", "ndim", "get_shape"):
        owner = with_rank(owner)
    if name in ("shape", "get_shape") and journal is not None and isinstance(owner, SHAPED):
        shape = functools.partial(shape_of, owner, sys._getframe(2).f_code.co_filename)
        return shape() if name == "shape" else shape
    if journal is not None and journal.copies.variable_reads and name in _OF_VARIABLES_ONLY:
        merged_variables.note_inspected(owner)
    if journal is None:
        return getattr(owner, name)
    if isinstance(owner, Tensor):
        return _tensor_attribute(journal, owner, name)
    if kind is types.ModuleType or issubclass(kind, types.ModuleType):
        return _module_attribute(journal, owner, name)
    if isinstance(owner, SHAPED) and not hasattr(owner, name) and (found := _of_argument(owner, name)) is not UNBOUND:
        return found
    if kind is Choice:
        return map_choice(owner, lambda option: optional_attribute(option, name))
    if isinstance(owner, StagedNumber) and owner.tag is not None and hasattr(owner.example(), name):
        return optional_attribute(choices.by_type(owner), name)
    if name == "__class__" and issubclass(kind, StagedNumber | StagedArray | HostScalar | StagedText):
        return type(eager_example(owner))
    if isinstance(owner, StagedNumber | StagedArray):
        return owner.attribute(name)
    if kind is HostScalar and name in _ARRAY_METADATA:
        return getattr(owner.value, name)
    if issubclass(kind, np.ndarray) and name not in _ARRAY_METADATA:
        journal.read_array(owner)
    if library_data.is_data(owner) and is_library_class(kind):
        library_data.read(owner)
        library_data.note_part(owner, value := getattr(owner, name))
        return value
    if kind is functools.partial and name == "keywords":
        definitions.name_keywords(owner)
    if kind is super:
        return _super_attribute(owner, name)
    if kind in weakref.ProxyTypes:
        return optional_attribute(owner.__repr__.__self__, name)
    if isinstance(owner, type):
        return _class_level_attribute(journal, owner, name, None)
    return _instance_attribute(journal, owner, name)


def _instance_attribute(journal: Journal, owner: object, name: str) -> object:
    kind = type(owner)
    if calls.is_convertible(custom := class_attribute(kind, "__getattribute__")):
        return calls.invoke(custom, owner, name)
    try:
        return plain_attribute(owner, name)
    except AttributeError:
        fallback = class_attribute(kind, "__getattr__")
        if fallback is UNBOUND and (custom is object.__getattribute__ or class_attribute(kind, name) is not UNBOUND):
            raise
    return _native_attribute(journal, owner, name) if fallback is UNBOUND else calls.invoke(fallback, owner, name)


def _tensor_attribute(journal: Journal, tensor: Tensor, name: str) -> object:
    if name in ("ref", "experimental_ref"):
        journal.note_identity(tensor)
    is_outside = is_program_attribute(name) and journal.reader and journal.reader.known_path(tensor)
    place = Attribute(tensor, name)
    found = journal.read(place) if is_outside else vars(tensor).get(name, UNBOUND)
    if is_optional_tensor(found) and can_ask() and not journal.loops:
        # Code that handles a mask tests for it many times over, and does not hold together with each test a branch.
        found = found.options[ask(found.tag, f"whether a tensor has `{name}`")]
        journal.write(place, found)
    return getattr(tensor, name) if found is UNBOUND else found


def _of_argument(stand_in: object, name: str) -> object:
    """An attribute, such as a mask, that the program has set on the ragged or sparse tensor which it passed."""
    reader = context.journal.reader
    outside = reader and reader.aliases.behind(stand_in)
    if not reader or not outside or not isinstance(outside.original, SHAPED):
        return UNBOUND
    reader.name(outside.original, outside.path)
    return context.journal.read(Attribute(outside.original, name))


def _native_attribute(journal: Journal, owner: object, name: str) -> object:
    """An attribute that only an extension's own lookup finds, such as a field of a protocol buffer."""
    value = getattr(owner, name)
    if type(value) in ATOMS and journal.reader is not None and journal.is_guarded(owner):
        journal.reader.require(owner, f"{{0}}.__getattribute__({name!r}) == {{1}}", value, f"`{name}` of")
    return value


def plain_attribute(owner: object, name: str) -> object:
    """What `object.__getattribute__` does."""
    journal, kind = context.journal, type(owner)
    found = class_attribute(kind, name)
    if isinstance(found, property) and found.fget is not None:
        if isinstance(owner, Module) and name in _MODULE_TRAVERSALS and not calls.is_convertible(found.fget):
            _read_module(journal, owner, set())
        return hook_table.installed_call(found.fget, owner)
    if not _holds_user_state(owner) or (
        _is_data_descriptor(found) and not isinstance(found, types.MemberDescriptorType)
    ):
        if calls.is_convertible(_descriptor_get(found)):
            return _bind(found, owner, kind)
        if _is_data_descriptor(found) and not name.startswith("__") and purity.is_shared_state(owner):
            return queries.query("getattr", getattr, (owner, name), {})
        return journal.inherit_tracking(owner, getattr(owner, name))
    place = Attribute(owner, name)
    # A package's method is not guarded against being shadowed later, which would cost a check for every call it makes.
    is_method = hasattr(found, "__get__") and not isinstance(
        found, functools.cached_property | types.MemberDescriptorType
    )
    is_fixed = is_method and (base := defining_class(kind, name)) is not None and not _is_users(base)
    own = UNBOUND if is_fixed and place.get() is UNBOUND else journal.read(place)
    if isinstance(own, Choice) and found is not UNBOUND and not hasattr(found, "__get__"):
        return choices.with_default(own, _class_level_attribute(journal, kind, name, owner))
    if own is not UNBOUND:
        return own
    if isinstance(found, functools.cached_property):
        journal.write(place, calls.invoke(found.func, owner))
        return place.get()
    if found is UNBOUND or isinstance(found, types.MemberDescriptorType):
        raise AttributeError(_missing_attribute_message(owner, name), name=name, obj=owner)
    return _class_level_attribute(journal, kind, name, owner)


def _holds_user_state(owner: object) -> bool:
    """Whether to journal an object's attributes. Of library classes, only those that hold changing state."""
    kind = type(owner)
    if isinstance(owner, threading.local):
        reader = context.journal.reader
        return reader is not None and (reader.known_path(owner) is not None or context.journal.is_ignored(owner))
    if not is_library_class(kind):
        return not isinstance(owner, HostScalar)
    is_holder = isinstance(owner, AutoTrackable | types.FunctionType) or kind.__name__ in _ATTRIBUTE_HOLDERS
    return is_holder or purity.is_shared_state(owner)


def _is_data_descriptor(found: object) -> bool:
    return hasattr(type(found), "__set__") and hasattr(type(found), "__get__")


def _descriptor_get(found: object) -> Any:
    return class_attribute(type(found), "__get__")


def _bind(found: Any, owner: object, kind: type) -> object:
    getter = _descriptor_get(found)
    if getter is UNBOUND:
        return found
    return calls.invoke(getter, found, owner, kind) if calls.is_convertible(getter) else found.__get__(owner, kind)


def _class_level_attribute(journal: Journal, kind: type, name: str, instance: object) -> object:
    base = defining_class(kind, name)
    if base is None or (instance is None and _is_data_descriptor(class_attribute(type(kind), name))):
        if base is None and _is_users(kind):
            journal.read(Attribute(kind, name))
        return getattr(kind, name)
    found = base.__dict__[name]
    for nearer in filter(_is_users, kind.__mro__[: kind.__mro__.index(base)]):
        journal.read(Attribute(nearer, name))
    if _descriptor_get(found) is not UNBOUND:
        if _is_users(base):
            journal.read(Attribute(base, name))
        elif not is_library_class(type(found)):
            journal.ignore(found)
        return _bind(found, instance, kind)
    if not _is_users(base):
        if journal.reader is not None and not is_library_class(base):
            journal.packages.read(Attribute(base, name), found)
        journal.ignore(found)
        return found
    return journal.read(Attribute(base, name))


def _is_users(defined: type | types.ModuleType) -> bool:
    """Whether a module or class is the user's own, so that all it holds may change."""
    return origin(defined) is Origin.USER


def origin(defined: type | types.ModuleType) -> Origin:
    if isinstance(defined, type) and defined.__module__.startswith("tensorflow."):
        # The alias gives some of tenfold's classes the names of modules that nothing has imported.
        return Origin.LIBRARY
    module = defined if isinstance(defined, types.ModuleType) else sys.modules.get(defined.__module__)
    if module is None or module.__name__ == "__main__":
        return Origin.USER
    if filename := vars(module).get("__file__"):
        return origin_of(filename)
    return Origin.USER if module.__spec__ is None else Origin.LIBRARY


def _module_attribute(journal: Journal, module: types.ModuleType, name: str) -> object:
    whose = origin(module)
    if whose is Origin.USER:
        value = journal.read(Global(vars(module), name))
        return getattr(module, name) if value is UNBOUND else value
    value = getattr(module, name)
    if whose is Origin.INSTALLED and not is_code(value):
        return installed_global(value, vars(module), name)
    place = Global(vars(module), name)
    if callable(value) and journal.reader and not journal.has_written(place) and not is_called_by_installed_code():
        journal.packages.read_function(place, value)
    journal.ignore(value)
    return value


@hook
def imported(value: object, namespace: dict[str, object], module_name: str, level: int, name: str) -> object:
    """`value`, which `from ... import name` has given."""
    module = __import__(module_name, namespace, None, [name], level)
    return attribute(module, name) if hasattr(module, name) else value


def _super_attribute(proxy: Any, name: str) -> object:
    order = proxy.__self_class__.__mro__
    for base in order[order.index(proxy.__thisclass__) + 1 :]:
        found = vars(base).get(name, UNBOUND)
        if isinstance(found, property) and found.fget is not None and not isinstance(proxy.__self__, type):
            return calls.invoke(found.fget, proxy.__self__)
        if found is not UNBOUND:
            break
    return getattr(proxy, name)


def _read_module(journal: Journal, value: object, seen: set[int]) -> None:
    """Guard on what `Module.variables` and its like find, though they are not converted."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Module):
        names = [name for name, held in vars(value).items() if held is None or _may_hold_state(held)]
        children = [journal.read(Attribute(value, name)) for name in names]
        if journal.reader is not None and journal.is_guarded(value):
            for name in [name for name, held in vars(value).items() if type(held) in (list, dict) and not held]:
                if journal.is_guarded(empty := journal.read(Attribute(value, name))):
                    journal.reader.require(empty, "not ({0} and {1}({0}))", _starts_with_state, "the contents of")
            journal.reader.require(
                value, "len({0}.__dict__) == {1}", journal.original_attribute_count(value), "the attributes of"
            )
    elif isinstance(value, list | tuple | dict) and _may_hold_state(value):
        children = list(values_in(journal.read_contents(value)))
    else:
        return
    for child in children:
        _read_module(journal, child, seen)


def _starts_with_state(container: Container) -> bool:
    return _may_hold_state(next(iter(values_in(container))))


def _may_hold_state(value: object, depth: int = 0) -> bool:
    if isinstance(value, Module | Variable | Sharded):
        return True
    if not isinstance(value, list | tuple | dict) or depth > 8:
        return False
    return any(_may_hold_state(each, depth + 1) for each in values_in(value))


def set_attribute(owner: object, name: str, value: object) -> None:
    """Store `value`, or delete the attribute if that is `UNBOUND`."""
    deletes = value is UNBOUND
    if context.journal is None or (isinstance(owner, Tensor) and not _changes_tensor(owner, name, value)):
        return delattr(owner, name) if deletes else setattr(owner, name, value)
    if isinstance(owner, Choice):
        return map_choice(owner, lambda option: set_attribute(option, name, value))
    if not deletes and hasattr(type(owner), "__tf_intercept_store__") and owner.__tf_intercept_store__(name, value):  # type: ignore[attr-defined]
        return None
    if method := calls.converted_method(owner, "__delattr__" if deletes else "__setattr__"):
        if deletes:
            return method(name)
        with staged_store(owner, name, value):
            return method(name, value)
    inherited = class_attribute(type(owner), "__setattr__")
    if getattr(inherited, "__name__", "") == "__setitem__" and not deletes:
        return calls.invoke(inherited, owner, name, value)  # a dictionary whose entries are its attributes
    if inherited is AutoTrackable.__setattr__ and not deletes:
        return calls.invoke(inherited, owner, name, value)
    if isinstance(inherited, types.FunctionType) and not isinstance(owner, AutoTrackable):
        return delattr(owner, name) if deletes else setattr(owner, name, value)  # a frozen dataclass, say
    return set_plain_attribute(owner, name, value)


def _changes_tensor(tensor: Tensor, name: str, value: object) -> bool:
    """Libraries clear an attribute by setting it to `None`, which is no store if the tensor does not have it."""
    return is_program_attribute(name) and not (value is None and _getattr_or_none(tensor, name) is None)


def _getattr_or_none(tensor: Tensor, name: str) -> object:
    try:
        return _tensor_attribute(context.journal, tensor, name)
    except AttributeError:
        return None


def set_plain_attribute(owner: object, name: str, value: object = UNBOUND) -> None:
    """What `object.__setattr__` and `object.__delattr__` do."""
    journal, found = context.journal, class_attribute(type(owner), name)
    arguments = () if value is UNBOUND else (value,)
    if name == "__class__" and value is not type(owner) and journal.must_log(owner):
        cannot_stage("This changes the class of an object from outside, which a graph cannot do again.")
    if _is_data_descriptor(found) and not isinstance(found, types.MemberDescriptorType):
        if isinstance(found, property) and (function := found.fset if arguments else found.fdel):
            return calls.invoke(function, owner, *arguments)
        return calls.invoke(getattr(type(found), "__set__" if arguments else "__delete__"), found, owner, *arguments)
    place: Place = Global(vars(owner), name) if isinstance(owner, types.ModuleType) else Attribute(owner, name)
    if not arguments:
        choices.required(journal.read(place), AttributeError, name)
    if isinstance(owner, type | types.ModuleType):
        tracked = _is_users(owner) or (isinstance(place, Global) and origin(owner) is Origin.INSTALLED)
    else:
        tracked = _holds_user_state(owner) or isinstance(owner, TensorLike | CompositeTensor)
    if tracked:
        if arguments:
            before_store(journal, place, choices.is_unbound(place.get()))
        journal.write(place, value)
    else:
        place.set(value)


@hook
def load_global(namespace: dict[str, object], name: str) -> object:
    journal = context.journal
    value = namespace.get(name, UNBOUND) if journal is None else journal.read(Global(namespace, name))
    if value is UNBOUND:
        value = getattr(builtins, name, UNBOUND)
    if value is UNBOUND:
        raise NameError(f"name {name!r} is not defined", name=name)
    return value


@hook
def installed_global(value: object, namespace: dict[str, object], name: str) -> object:
    """`value`, which has been read from the global `name` of an installed package."""
    if is_code(value) or name not in namespace or (journal := context.journal) is None or journal.reader is None:
        return value
    place = Global(namespace, name)
    is_plain = type(value) in ATOMS or isinstance(value, Tensor | np.ndarray | np.generic)
    if is_plain or library_data.is_data(value) or journal.has_written(place):
        return journal.read(place)
    journal.packages.read(place, value)
    journal.ignore(value)
    return value


def closure_variable(closure: types.FunctionType) -> ClosureVariable:
    """The one variable that a generated lambda closes over."""
    assert closure.__closure__ is not None
    return ClosureVariable(closure.__closure__[0], closure.__code__.co_freevars[0])


@hook
def load_cell(closure: types.FunctionType) -> object:
    place = closure_variable(closure)
    value = place.get() if context.journal is None else context.journal.read(place)
    if value is UNBOUND:
        raise NameError(f"cannot access free variable {place.name!r} where it is not associated with a value")
    return value


def write(place: Place, value: object) -> None:
    if value is UNBOUND and place.get() is UNBOUND:
        raise NameError(f"name {place.name!r} is not defined")
    if context.journal is None:
        place.set(value)
    else:
        context.journal.write(place, value)


@hook
def enter_function(closure: types.FunctionType, *var_keywords: object) -> None:
    """At the start of a function: note the cells of its variables, and its `**kwargs`, as the trace's own."""
    if context.journal is not None:
        for made in (*(closure.__closure__ or ()), *var_keywords):
            context.journal.mark_created(made)


@hook
def user_locals(frame_locals: object) -> object:
    """What `locals()` gives, as a dictionary of the trace's own and without the names that conversion has added."""
    if not isinstance(frame_locals, dict):
        return frame_locals
    return made_in_trace({name: value for name, value in frame_locals.items() if not str(name).startswith(PREFIX)})
