import importlib
import sys

SUITES = (
    *("stepping", "inputs", "languages", "serving", "vectors"),
    *("wrappers", "trainers", "agents", "studies", "saving", "footprint"),
)

if __name__ == "__main__":
    print("| case | glue | peer | ratio | target |\n| --- | --- | --- | --- | --- |")
    for suite in sys.argv[1:] or SUITES:
        print(f"| **{suite}** | | | | |")
        for row in importlib.import_module(f"benchmarks.{suite}").measure():
            print(f"| {' | '.join(row.cells())} |", flush=True)
