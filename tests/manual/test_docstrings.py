"""Every public name has a docstring that numpydoc accepts, and its examples run."""

import doctest
import inspect
from dataclasses import is_dataclass
from importlib import import_module

import pytest
from numpydoc.validate import validate

PUBLIC = [
    "pysurvq",
    "pysurvq.distributions",
    "pysurvq.estimator",
    "pysurvq.evaluation",
    "pysurvq.metrics",
    "pysurvq.plot",
    "pysurvq.simulate",
    "rbridge",
]
# A docstring and a summary; known sections in order; each parameter and the result, described.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR03", "PR07", "RT01", "RT03", "YD01"}


def is_ours(value):
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    return is_code and value.__module__.split(".")[0] in ("pysurvq", "rbridge")


def is_result(value):
    """Users read such a class and never make one, so it documents attributes, not parameters."""
    return is_dataclass(value) and "Attributes\n" in value.__doc__


def public_names():
    found = {}
    for module in map(import_module, PUBLIC):
        for value in filter(is_ours, map(vars(module).get, module.__all__)):
            found[f"{value.__module__}.{value.__qualname__}"] = value
            for name, method in (
                inspect.getmembers(value, is_ours) if inspect.isclass(value) else []
            ):
                if not name.startswith("_") and "<locals>" not in method.__qualname__:
                    found[f"{method.__module__}.{method.__qualname__}"] = method
    return found


NAMES = public_names()


def test_numpydoc_accepts_every_docstring():
    assert len(NAMES) > 100
    problems = [
        f"{name}: {message}"
        for name in NAMES
        for code, message in validate(name)["errors"]
        if code in CHECKS and not (code == "PR01" and is_result(NAMES[name]))
    ]
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("name", [name for name in NAMES if ">>>" in (NAMES[name].__doc__ or "")])
def test_an_example_gives_what_it_shows(name):
    value = NAMES[name]
    names = dict(vars(inspect.getmodule(value)))
    example = doctest.DocTestParser().get_doctest(value.__doc__, names, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
