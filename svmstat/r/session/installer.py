"""Build the private R with py-rattler: ``installer.py PREFIX CHANNEL SPEC...``.

It runs as a process of its own because rattler's threads cannot be interrupted, and its event loop
cannot run inside a notebook's. It prints the number of packages, then a line for each one installed.
A spec that starts with ``pip:`` is a wheel from PyPI.
"""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

RECEIPT = "svmstat-receipt"
NOT_BUILT = 3
"""The exit status when the channel answers, but lacks a package for this kind of computer."""

# R has a process of its own, so an Arm computer can emulate an Intel build of it.
_EMULATED: dict[str, Any] = {"osx-arm64": "osx-64", "win-arm64": "win-64"}
_PIP_PREFIX = "pip:"


class NotBuiltError(Exception):
    pass


async def solve(channel: str, specs: list[str], native: Any, client: Any) -> tuple[Any, list[Any]]:
    """The first platform that this computer can run and that has every package, and those packages."""
    import rattler
    from rattler.exceptions import SolverError

    gateway, system = rattler.Gateway(client=client), rattler.VirtualPackage.detect()
    reasons = []
    for platform in filter(None, (native, _EMULATED.get(native))):
        try:
            return platform, await rattler.solve(
                [channel], specs, gateway=gateway, platforms=[platform, "noarch"], virtual_packages=system
            )
        except SolverError as error:
            reasons.append(f"For {platform}: {str(error).strip()}")
    raise NotBuiltError("\n".join(reasons))


async def build(prefix: Path, channel: str, specs: list[str]) -> None:
    import rattler

    class Reporter(rattler.InstallerReporter):
        def on_transaction_operation_complete(self, operation: int) -> None:
            os.write(1, b"installed\n")

    wheels = [spec.removeprefix(_PIP_PREFIX) for spec in specs if spec.startswith(_PIP_PREFIX)]
    specs = [spec for spec in specs if not spec.startswith(_PIP_PREFIX)]
    client = rattler.Client.from_config(rattler.Config.from_toml('tls-root-certs = "system"'))
    platform, records = await solve(channel, specs, str(rattler.Subdir.current()), client)
    # Only now is it known that something can replace the R that is there.
    (prefix / RECEIPT).unlink(missing_ok=True)
    if prefix.exists():
        shutil.rmtree(prefix)
    print(len(records), flush=True)
    reporter = Reporter()  # type: ignore[abstract]
    await rattler.install(
        records, prefix, platform=rattler.Subdir(platform), client=client, reporter=reporter
    )
    quote_prefix(prefix)
    if wheels:
        pip = [str(python_in(prefix)), "-I", "-m", "pip", "install", "--quiet", "--no-user"]
        subprocess.run([*pip, "--only-binary=:all:", *wheels], stdout=sys.stderr, check=True)


def python_in(prefix: Path) -> Path:
    return prefix / ("python.exe" if sys.platform == "win32" else "bin/python")


def quote_prefix(prefix: Path) -> None:
    """conda pastes the folder into R's shell scripts unquoted, where a space or an apostrophe breaks them."""
    folder = os.fsencode(prefix)
    heading = os.fsencode(f"#!/bin/sh\nsvmstat_prefix={shlex.quote(str(prefix))}\n")
    for script in (prefix / name for name in ("bin/R", "lib/R/bin/R", "lib/R/etc/ldpaths")):
        if script.is_file() and not script.is_symlink() and folder in (text := script.read_bytes()):
            # The scripts run ${SED} unquoted too, so it is left for the PATH to find.
            text = text.replace(folder + b"/bin/sed", b"sed").replace(folder, b"${svmstat_prefix}")
            script.write_bytes(heading + text)


if __name__ == "__main__":
    try:
        asyncio.run(build(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(NOT_BUILT if isinstance(error, NotBuiltError) else 1)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
