from collections.abc import Mapping, Sequence

from barehand.config import Domain
from barehand.metrics.paired import cover_psnr
from barehand.recover.tables import translated
from barehand.recover.translators import Translator
from barehand.sources.sample import Sample


def gain_on_twins(translator: Translator, renders: Mapping[Domain, Sequence[Sample]]) -> dict[str, float]:
    """PSNR against the bare twin where a marker or object was, before and after translation."""
    return {
        f"{mode}_psnr_{when}": score["psnr"]
        for mode, samples in renders.items()
        for when, images in {"before": samples, "after": translated(samples, translator, mode)}.items()
        if (score := cover_psnr(images))
    }
