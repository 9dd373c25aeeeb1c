"""Upgrade format version 1, as plain data. It was a dump of the classes of its day, each saying what it ``is``."""

from typing import Any

Json = dict[str, Any]

_OF_NUMBERS = ("drop", "fill", "rescale", "elementwise", "product", "project", "polynomial")
_OF_LABELS = ("relevel", "encode", "split", "filter_words", "join_words", "count")
_TYPES = {name: name for name in _OF_NUMBERS + _OF_LABELS} | {"transform": "identity"}
_TYPES |= {"encode_factors": "encode", "linear_scorer": "linear", "kernel_scorer": "kernel"}

_SVM = ("cost", "margin", "epsilon", "scaled", "event")
_ARGUMENTS = {
    "svm_linear": (*_SVM, "loss", "penalty", "intercept", "center", "multiclass"),
    "svm_rbf": (*_SVM, "rbf_sigma"),
    "svm_poly": (*_SVM, "degree", "scale_factor", "offset"),
    "svm_sigmoid": (*_SVM, "scale_factor", "offset"),
    "logistic_reg": ("event",),
    "linear_reg": (),
}
_ENGINE_DEFAULTS = {"tolerance": None, "cache_mb": 1000, "dual": False}


def upgraded(old: Json) -> Json:
    """The ``fit`` of a version-2 file, from that of a version-1 file."""
    fit = _plain(old)
    prepared, model = fit["prepared"], fit["model"]
    columns, scorer, solve = prepared["schema"], model["scorer"], model["report"]
    support_rows = scorer.pop("rows", [])
    if "kernel" in scorer:
        scorer["kernel"]["name"] = scorer["kernel"].pop("kind")
    if isinstance(solve["optimality"], dict):
        solve["optimality"] = solve["optimality"]["number"]
    prediction = {
        "columns": list(columns["kinds"]),
        "kinds": list(columns["kinds"].values()),
        "roles": columns["roles"],
        "transforms": [step["transform"] for step in prepared["steps"]],
        "terms": model["terms"],
        "scorer": scorer,
        "task": _task(model),
    }
    provenance = {
        "steps": list(map(_step, prepared["steps"], old["prepared"]["steps"])),
        "asked": _specification(fit["spec"]),
        "settled": _specification(model["spec"]),
        "imported": solve["optimality"] == "NaN",
        "solve": solve,
        **{name: model[name] for name in ("center", "scale", "outcome_center", "outcome_scale", "epsilon")},
        "class_weights": model["class_weights"],
        "support_rows": support_rows,
        "training_rows": prepared["n_rows"],
        "fitted_rows": model["n_rows"],
        "means": prepared["means"],
        "fingerprint": fit["fingerprint"],
        "notes": fit["notes"],
    }
    return {"prediction": prediction, "provenance": provenance}


def _plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(_plain, value)) if isinstance(value, list) else value
    kind, fields = value["is"], {name: item for name, item in value.items() if name != "is"}
    if kind in ("floats", "integers") and len(fields["shape"]) == 1:
        return fields["values"]
    if kind in ("floats", "integers"):
        return {"type": "dense", "by_columns": fields.pop("layout", None) == "columns", **fields}
    if kind == "sparse":
        return {"type": "sparse", **fields}
    if kind == "number":
        return {"number": fields["value"]}
    if kind == "mapping":
        return dict(zip(fields["keys"], _plain(fields["values"]), strict=True))
    if kind == "powers":
        powers = range(1, min(int(fields.pop("degree")), 1000) + 1)  # a damaged degree must not fill memory
        fields["names"] = [f"{fields['column']}_poly_{power}" for power in powers]
        del fields["witness"]
    plain = {name: _plain(item) for name, item in fields.items()}
    return plain | ({"type": _TYPES[kind]} if kind in _TYPES else {})


def _task(model: Json) -> Json:
    if not model["classes"]:
        return {"type": "regression"}
    in_pairs = (model["spec"]["loss"], model["spec"]["intercept"]) == ("hinge", "free")
    multiclass = "binary" if len(model["classes"]) == 2 else "pairs" if in_pairs else "rest"
    kept = {name: model[name] for name in ("classes", "event", "calibration")}
    return {"type": "classification", "multiclass": multiclass, **kept}


def _step(step: Json, old: Json) -> Json:
    options, columns = step["step"], zip(step["statistics"].items(), old["statistics"]["values"], strict=True)
    return {
        "name": old["step"]["is"].removeprefix("step_"),
        "selectors": options.pop("selectors"),
        "id": options.pop("id"),
        "options": options,
        "columns": step["columns"],
        "statistics": [
            {"name": name, "numbers" if isinstance(stored, dict) else "values": values}
            for (name, values), stored in columns
        ],
        "means": step["means"],
    }


def _specification(spec: Json) -> Json:
    options = {name: spec[name] for name, usual in _ENGINE_DEFAULTS.items() if spec[name] != usual}
    return {
        "name": spec["family"],
        "arguments": {name: spec[name] for name in _ARGUMENTS[spec["family"]]},
        "engine_options": options,
        **{name: spec[name] for name in ("mode", "class_weights", "engine")},
    }
