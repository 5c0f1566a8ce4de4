"""What a stage is given, and where the stages keep their outputs."""

from dataclasses import dataclass
from pathlib import Path

from barehand.config import Params

HAND = Path("data/hand")
PRIORS = Path("data/priors")
RENDERS = Path("data/renders")
CROPS = Path("data/crops")
DOMAIN_INDEX = Path("data/domains")
FITS = Path("data/fits")
MODELS = Path("data/models")
TRANSLATED = Path("data/translated")
METRICS = Path("data/reports/metrics.json")
REPORT = Path("data/reports/index.html")
RELEASE = Path("data/release")


@dataclass(frozen=True)
class Job:
    name: str
    key: str  # of a `foreach` stage, else empty
    params: Params
    out: Path  # where to build the stage's output; it may hold what a killed attempt finished

    @property
    def scratch(self) -> Path:
        """For checkpoints and other files that last until the stage succeeds."""
        return self.out.parent


def hand_model(params: Params) -> Path:
    """The user's MANO if there is one, else the open hand."""
    return (HAND / ("mano" if "mano" in params.hand_files else "open")).resolve()
