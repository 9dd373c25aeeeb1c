"""Build a conda-forge environment with py-rattler: ``installer.py PREFIX SPEC...``.

It runs as a process of its own because rattler's threads cannot be interrupted, and its event loop
cannot run inside a notebook's. It prints the number of packages, then a line for each one installed.
"""

from __future__ import annotations

import asyncio
import os
import sys


async def build(prefix: str, specs: list[str]) -> None:
    import rattler

    class Reporter(rattler.InstallerReporter):
        def on_transaction_operation_complete(self, operation: int) -> None:
            os.write(1, b"installed\n")

    client = rattler.Client.from_config(rattler.Config.from_toml('tls-root-certs = "system"'))
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    print(len(records), flush=True)
    await rattler.install(records, prefix, client=client, reporter=Reporter())  # type: ignore[abstract]


if __name__ == "__main__":
    try:
        asyncio.run(build(sys.argv[1], sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
