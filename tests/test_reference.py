import dataclasses
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "write_reference.py"))


def test_the_api_reference_is_current():
    assert SCRIPT["PAGE"].read_text("utf-8") == SCRIPT["page"](), "run scripts/write_reference.py"


@pytest.mark.parametrize("name", [name for names in SCRIPT["SECTIONS"].values() for name in names])
def test_every_parameter_and_result_is_described(name):
    thing = pkgutil.resolve_name(name)
    docstring = inspect.getdoc(thing)
    if inspect.isfunction(thing):
        assert "\nReturns:\n" in docstring
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    for parameter in [] if is_error else inspect.signature(thing).parameters:
        assert f"{parameter}: " in docstring or f"`{parameter}`" in docstring
    assert not dataclasses.is_dataclass(thing) or "\nAttributes:\n" in docstring


@pytest.mark.parametrize("call", SCRIPT["STEPS"])
def test_a_step_takes_the_parameters_that_are_listed(call):
    name, *listed = re.findall(r"(\w+)(?:=\w+)?", call)
    step = pkgutil.resolve_name(f"retina_tf.data.steps.{name}")
    assert list(inspect.signature(step).parameters)[: len(listed)] == listed
