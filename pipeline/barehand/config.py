"""The types of params.yaml, whose comments say what each value does.

Plain dataclasses, so that training code can take them without pydantic; `workspace.params` checks them.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MinLen, MultipleOf

Domain = Literal["bare", "markers", "objects"]
Role = Literal["train", "test", "translate"]
Profile = Literal["demo", "lab", "study", "paper"]
TokenLoss = Literal["squared", "cross_entropy"]
Backend = Literal["numba", "pyrender"]
Structure = Literal["normal", "depth", "iuv"]
STRUCTURES: tuple[Structure, ...] = ("normal", "depth", "iuv")
DOMAINS: tuple[Domain, ...] = ("bare", "markers", "objects")
MANO, OPEN_HAND = "mano", "open-hand"  # the hand models, as their parameters name them
# What a translator can be told to remove. A mode is an index into this.
MODES: tuple[Domain, ...] = ("markers", "objects")

Count = Annotated[int, Gt(0)]
Width = Annotated[int, Gt(0), MultipleOf(8)]
Weight = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, le=1)]
ImageSize = Annotated[int, Interval(ge=64, le=1024), MultipleOf(32)]


class Section:
    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


@dataclass(frozen=True)
class Runtime(Section):
    device: Literal["auto", "cpu", "cuda"]
    workers: Annotated[int, Ge(0)]
    ranks: Annotated[int, Ge(0)] = 0
    ray: str | None = None
    exchange: str | None = None


@dataclass(frozen=True)
class Source(Section):
    path: str
    domain: Domain
    role: Role
    format: str
    licence: str


@dataclass(frozen=True)
class HandFile(Section):
    path: str
    uv: str | None = None


@dataclass(frozen=True)
class Crops(Section):
    size: ImageSize
    margin: Annotated[float, Interval(ge=1, le=4)]
    max_rejected: Share
    frames: bool = False


@dataclass(frozen=True)
class Domains(Section):
    test_share: Annotated[float, Interval(ge=0, lt=1)]
    min_occlusion: Share
    max_train: Count
    max_test: Count


@dataclass(frozen=True)
class Priors(Section):
    count: Count
    backend: Backend


@dataclass(frozen=True)
class Renders(Section):
    train: Count
    test: Count


@dataclass(frozen=True)
class Fit(Section):
    max_error: Annotated[float, Gt(0)]


@dataclass(frozen=True)
class Partner(Section):
    markers: dict[str, Share]
    widen: Share
    lifelike: bool


@dataclass(frozen=True)
class Schedule(Section):
    steps: Count
    batch: Count
    optimiser: Literal["adam", "muon"]
    learning_rate: Annotated[float, Gt(0)]
    anneal: bool
    ema: Annotated[float, Interval(ge=0, lt=1)]
    checkpoint_steps: Count
    echoes: Count = 1


@dataclass(frozen=True)
class Dad(Section):
    judged: Count
    discriminator_width: Count
    paired: Weight
    background: Weight
    adversarial: Weight


@dataclass(frozen=True)
class Compact(Section):
    start: str | None
    width: Width
    objects: Share
    window: Annotated[float, Interval(gt=0, le=1)]
    rendered: Share
    untouched: Share
    matte: Weight
    structure: Weight
    partner: Partner
    dad: Dad
    schedule: Schedule


@dataclass(frozen=True)
class Paper(Section):
    structures: list[Structure]
    backbone: str
    distinct_batches: Annotated[int, Ge(0)]
    partner: Partner
    blocks: Count | None = None


@dataclass(frozen=True)
class Saliency(Section):
    width: Width
    schedule: Schedule


@dataclass(frozen=True)
class Tokenizer(Section):
    backbone: Literal["resnet10t", "resnet18", "resnet34", "resnet50"]
    width: Width
    codebook: Literal[64, 128, 256, 512, 1024, 2048, 4096]
    kl: Weight
    adversarial: Weight
    anneal_steps: Count
    judged: Count
    discriminator_width: Count
    schedule: Schedule


@dataclass(frozen=True)
class Sketcher(Section):
    width: Annotated[int, Gt(0), MultipleOf(32)]
    depth: Count
    masked: Annotated[float, Interval(ge=0, lt=1)]
    token_loss: TokenLoss
    schedule: Schedule


@dataclass(frozen=True)
class Finetune(Section):
    unlabelled: Count
    fixed_point: Weight
    reconstruction: Weight
    schedule: Schedule


@dataclass(frozen=True)
class Translator(Section):
    removes: Annotated[list[Literal["markers", "objects"]], MinLen(1)]
    backbone_weights: str | None
    backbone_width: Width
    width: Width
    rendered: Share
    dad: Dad
    schedule: Schedule
    paradigm: Literal["dad", "cycle", "paired"] = "dad"
    network: Literal["wrapper", "unet"] = "wrapper"
    structured: bool = True
    matte: Weight = 0
    window: Annotated[float, Interval(gt=0, le=1)] = 1


@dataclass(frozen=True)
class Evaluate(Section):
    extractors: Annotated[list[str], MinLen(1)]


@dataclass(frozen=True)
class Report(Section):
    gallery: Count


@dataclass(frozen=True)
class Release(Section):
    name: str
    translator: str
    key: Annotated[str, MinLen(16)] | None
    permissions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Params(Section):
    barehand: str
    profile: Profile
    seed: int
    runtime: Runtime
    publish_to: str
    sources: dict[str, Source]
    hand_files: dict[Literal["mano", "poses", "scans", "objects"], HandFile]
    photos: dict[Literal[Domain, "session"], Count]
    crops: Crops
    domains: Domains
    priors: Priors
    renders: Renders
    fit: Fit
    compact: Compact
    paper: Paper
    saliency: Saliency
    patch_saliency: Saliency
    tokenizer: Tokenizer
    sketcher: Sketcher
    sketcher_finetune: Finetune
    translator: Translator
    evaluate: Evaluate
    report: Report
    release: Release

    @property
    def chains(self) -> list[str]:
        return [f"paper-{structure}" for structure in self.paper.structures]

    @property
    def translators(self) -> list[str]:
        return ["shipped", "compact", *self.chains]

    def splits_to_translate(self, translator: str) -> set[str]:
        """A translator that is not released is run only on what is scored."""
        return {"train", "test", "translate"} if translator == self.release.translator else {"test"}
