"""What the translators of Table 1 share: their photos, their markers and their number of steps."""

from dataclasses import replace
from itertools import chain

from barehand.evidence.layout import MARKED
from barehand.evidence.marking import lifelike
from barehand.evidence.settings import Settings
from barehand.sources.crops import read_table
from barehand.stages.job import Job
from barehand.stages.training import spooled, training_photos, training_renders
from barehand.train.pairs import DadBatches
from barehand.train.pools import Pools


def equal_batches(job: Job, settings: Settings, unpaired: int, varied: bool = True) -> DadBatches:
    """The marked photos include synthetic ones, so that unpaired methods meet the markers that they are tested on."""
    photos, budget = training_photos(job), settings.budget
    pools = Pools(
        spooled(job, "photos", lambda d: chain(photos(d), read_table(MARKED / "table") if d == "markers" else [])),
        spooled(job, "renders", training_renders),
    )
    batch, objects = budget.schedule.batch, budget.removes.count("objects") / len(budget.removes)
    return DadBatches(
        pools, replace(lifelike(settings.markers.table), lifelike=varied), batch, min(unpaired, batch), objects
    )
