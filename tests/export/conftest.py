"""The databases that run `to_sql` queries, among them a throw-away PostgreSQL server."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

import svmstat as sv


def _programs():
    """The folder with PostgreSQL's server programs. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in [*os.get_exec_path(), *debian]:
        if (initdb := shutil.which("initdb", path=folder)) and shutil.which("pg_ctl", path=folder):
            return Path(initdb).parent
    reason = "PostgreSQL is not installed. Install it, or put initdb and pg_ctl on the PATH."
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres_server():
    """The connection string of a server with default settings, on a socket in a private folder."""
    if os.name != "posix":
        pytest.skip("The test server listens on a Unix socket.")
    programs = _programs()
    # Not pytest's own folder: no other user may enter that, and a socket's path has about 100 bytes at most.
    with tempfile.TemporaryDirectory(prefix="svmstat-pg-", dir="/tmp") as folder:
        data, log, owner = Path(folder, "data"), Path(folder, "log"), {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            import pwd

            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program, *arguments):
            command = [programs / program, "-D", data, *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **owner)
            assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")

        run("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        try:
            run("pg_ctl", "start", "-l", log, "-o", f"-h '' -k {folder} -p 5432 -F")
            yield f"host={folder} port=5432 user=tests dbname=postgres"
        finally:
            if (data / "postmaster.pid").exists():
                run("pg_ctl", "stop", "--mode=immediate")


def _quote(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """One connection. Its tables are gone after the test."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def run(self, query):
        cursor = self.connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description], dtype=object)

    def load(self, frame, types=None, table="rows"):
        """Store a frame, with the SQL `types` given for some columns."""
        plain = {"f": "FLOAT8", "i": "BIGINT", "b": "BOOLEAN"}
        types = {name: plain.get(dtype.kind, "TEXT") for name, dtype in frame.dtypes.items()} | (types or {})
        columns = ", ".join(f"{_quote(name)} {type}" for name, type in types.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {_quote(table)}")
        self.connection.execute(f"CREATE TABLE {_quote(table)} ({columns})")
        values = frame.to_numpy(object, copy=True)
        values[frame.isna().to_numpy()] = None
        if self.dialect == "postgres":
            with self.connection.cursor().copy(f"COPY {_quote(table)} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        elif self.dialect == "duckdb":
            self.connection.register("given", pd.DataFrame(values, dtype=object).map(str, na_action="ignore"))
            self.connection.execute(f"INSERT INTO {_quote(table)} SELECT * FROM given")
        else:
            places = ", ".join("?" * len(types))
            self.connection.executemany(f"INSERT INTO {_quote(table)} VALUES ({places})", values.tolist())

    def score(self, fit, type=None, table="rows"):
        """The predictions for a table, in the order of its column "key"."""
        result = self.run(sv.to_sql(fit, table, dialect=self.dialect, type=type, keep="key"))
        return result.sort_values("key").drop(columns="key")

    def check(self, fit, frame, types=None, table="rows", stored=None, stored_as=None):
        """Each type of prediction agrees with `predict` on the frame, which is in the table as `stored`."""
        stored = frame if stored is None else stored
        self.load(stored.assign(key=np.arange(len(frame))), stored_as, table)
        for type in types or (["class", "decision"] if fit.classes else [None]):
            self.compare(self.score(fit, type, table), fit.predict(frame, type))

    @staticmethod
    def compare(theirs, ours):
        """Row by row, with NULL for infinity. The tolerance covers a different order of summing."""
        assert list(theirs.columns) == list(ours.columns)
        assert ours.notna().any(axis=None)
        if "pred_class" in ours:
            wanted = ours["pred_class"].astype(object)
            assert theirs["pred_class"].tolist() == wanted.where(wanted.notna(), None).tolist()
        else:
            known = np.isfinite(ours.to_numpy())
            assert np.array_equal(np.not_equal(theirs.to_numpy(), None), known)
            got = theirs.to_numpy()[known].astype(float)
            np.testing.assert_allclose(got, ours.to_numpy()[known], rtol=1e-9, atol=1e-9)


@pytest.fixture
def postgres(postgres_server):
    with psycopg.connect(postgres_server) as connection, connection.transaction(force_rollback=True):
        yield Database("postgres", connection)


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection)


@pytest.fixture(name="duckdb")
def _duckdb():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield Database("duckdb", connection)


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)
