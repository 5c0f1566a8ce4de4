from barehand.config import Params
from barehand.sources.domains import Catalogue, write_domains
from barehand.stages.job import CROPS, DOMAIN_INDEX, Job


def run(job: Job) -> None:
    write_domains(CROPS, job.params.sources, job.params.domains, job.params.seed, job.out)


def catalogue(params: Params) -> Catalogue:
    return Catalogue(CROPS, DOMAIN_INDEX, params.sources)
