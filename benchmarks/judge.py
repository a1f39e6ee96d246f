"""Measures the judge's false alarms and power, beside what R-hat and ESS alone would flag.

python benchmarks/judge.py [--replicates 1000] [--sizes 1 10 100]
"""

import argparse
import zlib
from collections import Counter

import numpy as np
from judge_cases import SHAPES, Case, correct, faults

from bayeszoo.inference.estimate import Estimate
from bayeszoo.inference.judge import judge


def row(name: str, case: Case, replicates: int) -> str:
    rng, counts = np.random.default_rng(zlib.crc32(name.encode())), Counter[str]()
    for _ in range(replicates):
        verdict = judge(Estimate("chains", case.draw(rng)), case.reference)
        counts[verdict.word] += 1
        counts["flagged"] += any(
            not check.passed for check in verdict.checks if check.name.startswith(("r_hat", "ess"))
        )
    shares = (f"{counts[key] / replicates:.1%}" for key in ("agrees", "disagrees", "inconclusive", "flagged"))
    return f"| {name} | {replicates} | {' | '.join(shares)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1, 10, 100])
    parser.add_argument("--kinds", nargs="*", default=["independent", "autocorrelated"], help="also: sticky")
    parser.add_argument("--no-faults", action="store_true")
    asked = parser.parse_args()
    print(
        "| Draws | Replicates | agrees | disagrees | inconclusive | R-hat or ESS flags |",
        "| --- " * 6 + "|",
        sep="\n",
    )
    for name, case in {} if asked.no_faults else faults().items():
        print(row(name, case, asked.replicates // 2), flush=True)
    for size in asked.sizes:
        for kind in asked.kinds:
            for shape in SHAPES:
                print(
                    row(f"{shape}, {size}-D, {kind}", correct(shape, size, kind), asked.replicates),
                    flush=True,
                )


if __name__ == "__main__":
    main()
