from collections.abc import Mapping, Sequence

from barehand.config import Domain
from barehand.metrics.paired import twin_psnr
from barehand.recovery.tables import translated
from barehand.recovery.translators import Translator
from barehand.sources.sample import Sample


def gain_on_twins(translator: Translator, renders: Mapping[Domain, Sequence[Sample]]) -> dict[str, float]:
    """PSNR against the bare twin before and after translation: where a marker or object was, and in the whole crop."""
    scores: dict[str, float] = {}
    for mode, samples in renders.items():
        for when, images in {"before": samples, "after": list(translated(samples, translator, mode))}.items():
            scores |= {f"{mode}_{name}_{when}": value for name, value in twin_psnr(images).items() if name != "paired"}
    return scores
