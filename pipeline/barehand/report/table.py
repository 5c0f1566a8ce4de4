"""The headline table, from `metrics.json`."""

from typing import Any, NamedTuple

from barehand.config import MODES
from barehand.metrics.distances import FID_TRUSTED_COUNT


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def headline(metrics: dict[str, Any]) -> Table:
    extractors, bare = list(metrics["extractors"]), metrics["bare"]
    header = ["domain", "images", "method", "PSNR in cover (dB)"]
    header += [f"{score}, {name}" for name in extractors for score in ("FID", "KID")]

    def row(domain: str, count: int, method: str, scores: dict[str, Any]) -> list[str]:
        psnr = f"{scores['psnr']:.1f}" if "psnr" in scores else ""
        return [
            domain,
            str(count),
            method,
            psnr,
            *(cell for name in extractors for cell in distance_cells(scores.get(name))),
        ]

    domains: dict[str, Any] = {domain: metrics[domain] for domain in MODES if domain in metrics}
    rows = [
        row(domain, scores["count"], method, method_scores)
        for domain, scores in domains.items()
        for method, method_scores in scores["methods"].items()
    ]
    rows.append(row("bare", bare["floor"]["count"], "floor", bare["floor"]))

    notes = [
        f"FID and KID are to {bare['count']} held-out bare hands, with backgrounds masked. "
        "The floor is the same distance for bare training hands. KID is the mean and spread over subsets."
    ]
    notes += caveats({"bare": bare, **domains})
    notes += [
        f"{method} returns {share:.0%} of the held-out bare hands at 45 dB or better."
        for method, share in bare["unharmed"].items()
    ]
    return Table(header, rows, notes)


def caveats(sets: dict[str, dict[str, int]]) -> list[str]:
    """What a reader must know about sets with these counts."""
    notes = [
        f"{counts['unmasked']} of the {counts['count']} images of {name} have neither mask nor keypoints "
        "and were scored unmasked."
        for name, counts in sets.items()
        if counts["unmasked"]
    ]
    if any(counts["count"] < FID_TRUSTED_COUNT for counts in sets.values()):
        notes.append(f"With under {FID_TRUSTED_COUNT} images FID is biased upward: compare it only at equal counts.")
    return notes


def distance_cells(scores: dict[str, float] | None) -> list[str]:
    if scores is None:
        return ["too few", "too few"]
    return [
        f"{scores['fid']:.1f}",
        f"{scores['kid']:.3g} ± {scores['kid_spread']:.2g} (of {scores['kid_subset']})",
    ]
