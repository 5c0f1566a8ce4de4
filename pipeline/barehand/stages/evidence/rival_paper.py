from pathlib import Path

from barehand.evidence.settings import Settings
from barehand.recovery.chain import Chain
from barehand.stages.devices import device_of
from barehand.stages.evidence.budget import equal_batches
from barehand.stages.job import Job
from barehand.stages.training import trained
from barehand.train.frozen import Frozen
from barehand.train.wrapper import WrapperObjective


def run(job: Job, settings: Settings) -> None:
    translator, sketch = job.params.translator, Frozen(chain_in(settings.chains[job.key], job).sketch)
    batches = equal_batches(job, settings, translator.dad.judged)
    trained(job, lambda: WrapperObjective(sketch, translator), batches, settings.budget.schedule)


def chain_in(folder: str, job: Job) -> Chain:
    return Chain(Path(folder), job.params.paper.backbone, job.params.crops.size, device_of(job))
