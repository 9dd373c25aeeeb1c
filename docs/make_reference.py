"""Write docs/reference.md from the public names and docstrings, and the model file's JSON Schema."""

import inspect
import json
from pathlib import Path

import msgspec

import svmstat as sv
from svmstat.export.model_file.schema import ModelFile
from svmstat.export.model_file.text import json_text

PAGE = Path(__file__).with_name("reference.md")
SCHEMA = PAGE.with_name("model-file.schema.json")
TOPICS = {
    "tables": "Data and selectors",
    "rng": "Random numbers",
    "resampling": "Splits and resamples",
    "preprocessing": "Recipes",
    "models": "Models",
    "workflows": "Workflows and fits",
    "geometry": "Boundaries",
    "scoring": "Metrics",
    "parameters": "Tuning",
    "tuning": "Tuning",
    "comparison": "Tuning",
    "inference": "Inference",
    "plots": "Plots and the report",
    "reporting": "Plots and the report",
    "export": "Saving and SQL",
    "r": "R",
    "errors": "Errors and warnings",
}
INTRODUCTION = """# API reference

Every public name, as `svmstat.<name>`. `help()` on any of them gives its arguments in full.
`python docs/make_reference.py` writes this page. The [scikit-learn estimators](scikit-learn.md) have their own.
"""


def entry(name, value, indent=""):
    target = value.fget if isinstance(value, property) else value
    call = ""
    if inspect.isfunction(value):
        signature = inspect.signature(value)
        kept = [
            item.replace(annotation=item.empty)
            for item in signature.parameters.values()
            if item.name != "self"
        ]
        call = str(signature.replace(parameters=kept, return_annotation=signature.empty))
    summary = " ".join(inspect.getdoc(target).split("\n\n")[0].split()).replace("``", "`")
    return f"{indent}- `{name}{call}`: {summary}"


def members(cls):
    for owner in cls.__mro__:
        for name, value in vars(owner).items():
            public = owner.__module__.startswith("svmstat") and not name.startswith("_")
            if public and (inspect.isfunction(value) or isinstance(value, property)) and value.__doc__:
                yield entry(name, value, "  ")


def render():
    sections = {title: [] for title in TOPICS.values()}
    metrics = []
    for name in sorted(sv.__all__, key=str.lower):
        value = getattr(sv, name)
        if isinstance(value, sv.Metric):
            metrics.append(f"`{name}`")
        elif not name.endswith("_vec") and name != "__version__":
            lines = sections[TOPICS[value.__module__.split(".")[1]]]
            lines += [entry(name, value), *(members(value) if inspect.isclass(value) else ())]
    sections["Metrics"].append(
        f"- Each of these is a `Metric`, with a `_vec` form for plain columns: {', '.join(metrics)}."
    )
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items()
    )


def in_order(part):
    """Releases of msgspec list a union's members in different orders."""
    return part | {"anyOf": sorted(part["anyOf"], key=json.dumps)} if "anyOf" in part else part


def render_schema():
    described = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(ModelFile)}
    return "".join(json_text(json.loads(json.dumps(described), object_hook=in_order))) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(render_schema(), encoding="utf-8")
    PAGE.write_text(render(), encoding="utf-8")
