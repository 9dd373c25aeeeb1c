"""Time svmstat beside its peers, each in a fresh process, and print the table of docs/performance.md."""

import argparse
import json
import re
import subprocess
import sys

from benchmarks.cases import CASES, GROWTH, PANDAS, TRAINING, R
from benchmarks.data import ROOT
from benchmarks.measure import duration

PAGE = ROOT / "docs" / "performance.md"
HEADER = "| Work | svmstat | Peer | Peer's time | Ratio | Target | Peer's objective |\n|---|--:|---|--:|--:|---|--:|"


ELSEWHERE = {
    R: (sys.executable, "r_peer"),
    PANDAS: (sys.executable, "ours"),
    TRAINING: (sys.executable, "ours"),
}


def measure(python, module, case, **extra):
    request = json.dumps([module, case.work, case.arguments | extra, case.memory])
    done = subprocess.run(
        [python, "-m", "benchmarks.measure", request], cwd=ROOT, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{case.title} failed in {module}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def cost(measured):
    memory = "" if measured["megabytes"] is None else f", {measured['megabytes']:,.0f} MB"
    return duration(measured["seconds"]) + memory


def _verdict(target, met):
    return f"{target}, met" if met else f"{target}, **missed**"


def rows(case, peer_python):
    ours = measure(sys.executable, "ours", case)
    start = f"| {case.title} | {cost(ours)} |"
    if not (case.targets and peer_python):
        verdict = (
            "" if case.seconds is None else _verdict(duration(case.seconds), ours["seconds"] < case.seconds)
        )
        yield f"{start} | | | {verdict} | |"
        return
    for peer, target in case.targets.items():
        theirs = measure(*ELSEWHERE.get(peer, (peer_python, "peers")), case, peer=peer)
        ratio, excess = theirs["seconds"] / ours["seconds"], ""
        if ours["objective"] is not None:
            excess = f"{(theirs['objective'] - ours['objective']) / abs(ours['objective']):+.0e}"
        verdict = "" if target is None else _verdict(f"{target}x", ratio >= target)
        yield f"{start} {peer} | {cost(theirs)} | {ratio:,.{1 if ratio >= 1 else 2}f}x | {verdict} | {excess} |"
        start = "| | |"


def record(case, lines):
    """Replace the case's rows in the page, or add them at the end of its table."""
    page = PAGE.read_text()
    own = re.search(rf"^\| {re.escape(case.title)} \|.*\n(\| \| \|.*\n)*", page, flags=re.M)
    start, end = own.span() if own else (page.index("\n\n", page.index(HEADER)) + 1,) * 2
    PAGE.write_text(page[:start] + lines + page[end:])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--peer-python", help="the Python that has the peers; without it only svmstat is timed"
    )
    parser.add_argument("--only", default="", help="a regular expression for the titles to run")
    parser.add_argument("--write", action="store_true", help=f"put the rows in docs/{PAGE.name}")
    arguments = parser.parse_args()
    print(HEADER)
    for case in CASES + GROWTH:
        if re.search(arguments.only, case.title):
            lines = "".join(line + "\n" for line in rows(case, arguments.peer_python))
            print(lines, end="", flush=True)
            if arguments.write:
                record(case, lines)


if __name__ == "__main__":
    main()
