"""What the text of a wrapper, such as `ClipReward(-1, 1)`, stands for. Nothing in it is run."""

import ast
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium.wrappers
import numpy as np

from ..core.errors import ParameterError, nearest
from ..core.values import DTYPES
from .objects import is_only_here, local_name, name_of
from .refs import ComponentRef, resolve

_GYMNASIUM, _MINIGRID = "gymnasium.wrappers", "minigrid.wrappers"
_CALL = re.compile(r"((?:[\w.]+:|.*?\.py:)??\w+)\s*(\(.*\))?", re.DOTALL)
_CONSTANTS: dict[str, Any] = {"true": True, "false": False, "null": None, "inf": math.inf}
_CONSTANTS |= {name: np.dtype(name).type for name in DTYPES}

# None of these calls a function that it is given, imports a module by name, or writes a file.
_HARMLESS = {
    _GYMNASIUM: {
        *("AddRenderObservation", "AddWhiteNoise", "AtariPreprocessing", "ClipAction"),
        *("ClipReward", "DelayObservation", "DiscretizeAction", "DiscretizeObservation"),
        *("DtypeObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation"),
        *("GrayscaleObservation", "MaxAndSkipObservation", "NormalizeObservation"),
        *("NormalizeReward", "ObstructView", "OrderEnforcing", "RecordEpisodeStatistics"),
        *("RepeatAction", "RescaleAction", "RescaleObservation", "ReshapeObservation"),
        *("ResizeObservation", "StickyAction", "TimeAwareObservation", "TimeLimit"),
    },
    _MINIGRID: {
        *("ActionBonus", "FlatObsWrapper", "FullyObsWrapper", "ImgObsWrapper"),
        *("OneHotPartialObsWrapper", "PositionBonus", "RGBImgObsWrapper"),
        *("RGBImgPartialObsWrapper", "SymbolicObsWrapper", "ViewSizeWrapper"),
    },
}


class WrapperCall(NamedTuple):
    """A class or function, which is called with an environment and then these arguments."""

    text: str
    name: str
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = {}
    given: Any = None  # the object itself, from a script in this process

    @property
    def is_harmless(self) -> bool:
        """Whether a run folder, which anyone may have written, can be left to choose it."""
        module, _, member = self.name.rpartition(":")
        return member in _HARMLESS.get(module, ())

    @property
    def ref(self) -> ComponentRef:
        if self.is_harmless:  # and so is imported as an installed component is
            module, member = self.name.split(":")
            return ComponentRef(self.name, "registered", "environment", module, member)
        return resolve(self.name, "environment")

    def is_like(self, other: "WrapperCall") -> bool:
        """Whether they are the same but for the folder of a file, which depends on the caller's."""
        ours, theirs = ((os.path.basename(c.name), c.arguments, c.keywords) for c in (self, other))
        return ours == theirs


def read_wrapper(text: str) -> WrapperCall:
    if not (match := _CALL.fullmatch(text.strip())):
        raise ParameterError(
            f"{text!r} is not a wrapper such as ClipReward(-1, 1) or mine.py:Bonus(scale=0.1)"
        )
    name, arguments = match[1], match[2] or "()"
    if ":" not in name:
        if name not in gymnasium.wrappers.__all__ or name == "vector":
            advice = nearest(name, gymnasium.wrappers.__all__)[:200]
            raise ParameterError(f"Gymnasium has no wrapper {name!r}; {advice}")
        name = f"{_GYMNASIUM}:{name}"
    try:
        match ast.parse(f"_{arguments}", mode="eval").body:
            case ast.Call(ast.Name(), given, named) if all(keyword.arg for keyword in named):
                keywords = {str(keyword.arg): _literal(keyword.value) for keyword in named}
                return WrapperCall(text, name, list(map(_literal, given)), keywords)
    except (SyntaxError, ValueError, TypeError, RecursionError):
        pass
    raise ParameterError(
        f"the arguments in {text!r} must be literals, such as 4, -1.5, 'text' or (84, 84). "
        "For anything else, write a function that takes the environment and wraps it"
    )


def as_options(wrappers: Sequence[str]) -> list[str]:
    return [word for wrapper in wrappers for word in ("-w", wrapper)]


def wrapper_text(wrapper: Any, in_process: bool, place: int) -> str:
    """The text for what a script gave: a text already, or a class or a function."""
    if isinstance(wrapper, str):
        return wrapper
    if not callable(wrapper):
        raise ParameterError(f"a wrapper is a text, a class or a function, not {wrapper!r:.80}")
    name = getattr(wrapper, "__name__", "")
    if name in gymnasium.wrappers.__all__ and getattr(gymnasium.wrappers, name) is wrapper:
        return name
    if in_process and is_only_here(wrapper):
        return re.sub(r"[^\w:]+", "_", f"{local_name(wrapper)}_{place}")
    return name_of(wrapper)


class _Constants(ast.NodeTransformer):
    """Reads `inf`, `true` and the name of a dtype, with or without `np.`, as literals."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        is_numpy = isinstance(node.value, ast.Name) and node.value.id in ("np", "numpy")
        return self.visit_Name(ast.Name(node.attr)) if is_numpy else node


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_Constants().visit(node))
