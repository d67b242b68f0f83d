"""Every benchmark in turn, ours beside the peers'. It takes over two hours on two cores.

    python -m benchmarks SHARED [--recbole PYTHON] [--large]

SHARED holds the referee and its data. --large adds the shops of millions of events. docs/benchmarks.md has the figures.
"""

import subprocess
import sys

import click

LARGE = [
    ["commands", "--events=1300000", "--shape=grocer", "--products=92000", "--days=365", "--only=5"],
    ["commands", "--events=2760000", "--shape=marketplace", "--products=235000", "--days=138", "--only=5"],
    ["load", "--events=10000000", "--runs=1"],
]


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True))
@click.option("--recbole", help="A Python that has papers/requirements.txt, for KGCN.")
@click.option("--large", is_flag=True)
def main(shared, recbole, large):
    parts = [["accuracy", shared], ["product_pages", shared], ["history"]]
    parts += [["peers", shared, *(["--recbole", recbole] if recbole else [])]]
    parts += [["load"], ["publish"], ["reads"], ["http_reads", "--model=blend"], ["commands"], ["faults"]]
    failed = []
    for name, *arguments in parts + LARGE * large:
        print(f"\n== {name} {' '.join(arguments)}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
