"""The process that embeds R through rpy2.

It runs as a script, often on another Python, so it imports nothing from svmstat.
Requests and replies are pickles of built-in values. An R value travels as None or as
``(type, content, attributes)``, where numbers are raw bytes; ``values.py`` is the other end.
"""

import os
import pickle
import queue
import shutil
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

PICKLE_PROTOCOL = 5
_NUMBER_FORMATS: dict[str, Any] = {"double": "d", "integer": "i", "logical": "i"}


class Converter:
    """Moves values between the wire and R's memory."""

    def __init__(self, r: Any) -> None:
        self._r = r
        self._vectors = {"double": r.FloatSexpVector, "integer": r.IntSexpVector, "logical": r.IntSexpVector}

    def to_r(self, value: Any) -> Any:
        r = self._r
        if value is None:
            return r.NULL
        kind, content, attributes = value
        if kind == "list":
            made = r.ListSexpVector([self.to_r(item) for item in content])
        elif kind == "character":
            made = r.StrSexpVector([r.NA_Character if item is None else item for item in content])
        else:
            made = self._vectors[kind].from_memoryview(memoryview(content).cast(_NUMBER_FORMATS[kind]))
            if kind == "logical":
                made = r.baseenv["as.logical"](made)
        for name, attribute in attributes.items():
            made = r.baseenv["attr<-"](made, name, self.to_r(attribute))
        return made

    def from_r(self, value: Any) -> Any:
        r = self._r
        if value is r.NULL or value.typeof == r.RTYPES.NILSXP:
            return None
        content: Any
        if value.typeof == r.RTYPES.VECSXP:
            kind, content = "list", [self.from_r(item) for item in value]
        elif value.typeof == r.RTYPES.STRSXP:
            kind, content = "character", [item if isinstance(item, str) else None for item in value]
        else:
            kind = {"REALSXP": "double", "INTSXP": "integer", "LGLSXP": "logical"}[value.typeof.name]
            content = value.memoryview().tobytes(order="A") if len(value) else b""
        return kind, content, {name: self.from_r(value.do_slot(name)) for name in value.list_attrs()}


def _listen(channel: BinaryIO, requests: queue.SimpleQueue[Any], scratch: str) -> None:
    try:
        while True:
            requests.put(pickle.load(channel))
    finally:
        # The client is gone, perhaps killed before it could tidy up. Stop even if R is busy.
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _expose_dlls() -> None:
    """On Windows, Python does not look for DLLs on the PATH, and R's packages look nowhere else for R's."""
    if sys.platform == "win32":
        from rpy2.situation import get_r_exec

        programs = Path(get_r_exec(os.environ["R_HOME"])).parent
        os.environ["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
        for folder in filter(os.path.isdir, os.get_exec_path()):
            os.add_dll_directory(str(Path(folder).absolute()))


def main(bridge_script: str, scratch: str, *libraries: str) -> None:
    # Keep the pipes to ourselves: whatever R or its compiled code prints goes to the log.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests, scratch), daemon=True).start()

    _expose_dlls()
    import rpy2.rinterface as r

    r.embedded.set_initoptions(("svmstat", "--quiet", "--no-save", "--no-restore", "--no-init-file"))
    # On Windows R has no console without the callbacks, and would crash on printing.
    r.initr(interactive=False, _want_setcallbacks=sys.platform == "win32")
    bridge = r.baseenv["new.env"](parent=r.baseenv)
    r.baseenv["sys.source"](bridge_script, envir=bridge)
    bridge["start"](r.StrSexpVector(libraries))
    converter = Converter(r)
    while True:
        reply = bridge["serve"](converter.to_r(requests.get()))
        pickle.dump(converter.from_r(reply), outgoing, PICKLE_PROTOCOL)
        outgoing.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
