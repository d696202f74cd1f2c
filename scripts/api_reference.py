#!/usr/bin/env python
"""Prints docs/api.md from the public names' signatures and docstrings."""

import importlib
import inspect

MODULES = {
    "pyevdtl": None,
    "pyevdtl.data": ["WindowDataset"],
    "pyevdtl.transforms": None,
    "pyevdtl.nn": ["EST"],
    "pyevdtl.io": ["convert"],
    "pyevdtl.sim": None,
    "pyevdtl.tracker": None,
    "pyevdtl.dtl": None,
}


def call_of(name, value):
    parameters = inspect.signature(value).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`".replace("|", "\\|")


def summary_of(value):
    text = value.__doc__ or ""
    if text.startswith(f"{value.__name__}("):  # a dataclass's or a named tuple's own
        return ""
    return " ".join(text.partition("\n\n")[0].split()).replace("|", "\\|")


print("# API reference\n")
print("Every public name, with the opening of its docstring. `help(name)` has the rest.")
for module_name, names in MODULES.items():
    module = importlib.import_module(module_name)
    print(f"\n## {module_name}\n\n| Call | Is or gives |\n|---|---|")
    for name in names or sorted(module.__all__, key=str.lower):
        if callable(value := getattr(module, name)):
            print(f"| {call_of(name, value)} | {summary_of(value)} |")
