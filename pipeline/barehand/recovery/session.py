"""Recovering one photo or video, and noting what was done to each frame."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from barehand.config import Domain
from barehand.errors import BarehandError
from barehand.hand.tracks import Located
from barehand.media.patch import visible_rgb
from barehand.media.photo import PhotoFile
from barehand.media.rewrite import Shot, rewrite
from barehand.media.video import is_video
from barehand.media.warp import warp
from barehand.metrics.doubt import doubt, keypoint_drift
from barehand.progress import counted
from barehand.recovery.frame import Layer, patch_for, recovered_layers, to_crop
from barehand.recovery.locate import Locator
from barehand.recovery.steady import Steadier
from barehand.recovery.translators import CompactModel
from barehand.report.findings import Finding
from barehand.threads import side_by_side

THUMBNAIL = 224


class Retouched(NamedTuple):
    """One frame."""

    before: np.ndarray
    after: np.ndarray
    most_changed: Located | None
    finding: Finding


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    worst: Finding | None = None
    before_and_after: np.ndarray | None = None  # of the worst frame's most changed hand

    def add(self, frame: Retouched) -> None:
        finding = frame.finding._replace(frame=len(self.findings))
        self.findings.append(finding)
        if frame.most_changed and (self.worst is None or finding.badness > self.worst.badness):
            move = to_crop(frame.most_changed.box, THUMBNAIL)
            pair = [warp(picture, move, THUMBNAIL) for picture in (frame.before, frame.after)]
            self.worst, self.before_and_after = finding, np.hstack(pair)


@dataclass(frozen=True)
class Session:
    models: Iterator[CompactModel]  # an endless cycle, so that the devices take frames in turn
    locator: Locator
    remove: Domain
    lossless: bool
    measure_drift: bool

    def recover(self, source: Path, target: Path) -> Outcome:
        """A file in which nothing is to be removed is copied byte for byte."""
        outcome = Outcome()
        (self._video if is_video(source) else self._photo)(source, target, outcome)
        if outcome.worst is None:
            shutil.copyfile(source, target)
        return outcome

    def _photo(self, source: Path, target: Path, outcome: Outcome) -> None:
        photo, model = PhotoFile(source), next(self.models)
        image = photo.rgb().copy()
        layers = recovered_layers(model, image, self.locator.in_photo(model, image, source), self.remove)
        outcome.add(frame := self._retouched(image, layers, photo.upright))
        if frame.most_changed:
            photo.save(target)

    def _video(self, source: Path, target: Path, outcome: Outcome) -> None:
        hands, steadier = self.locator.in_video(next(self.models), source), Steadier()
        if not hands:
            raise BarehandError("it has no frames")

        def draft(shot: Shot) -> tuple[Shot, list[Layer]]:
            return shot, recovered_layers(next(self.models), shot.rgb(), hands[shot.number], self.remove)

        def finish(drafted: tuple[Shot, list[Layer]]) -> tuple[Shot, Retouched]:
            shot, layers = drafted
            frame = self._retouched(shot.rgb(), layers, shot.rgb().copy())
            if frame.most_changed:
                shot.replace(frame.after)
            return shot, frame

        def edit(shots: Iterator[Shot]) -> Iterator[Shot]:
            # Only the steadying needs the frames in turn.
            steadied = ((shot, steadier.blend(layers)) for shot, layers in side_by_side(draft, shots))
            finished = side_by_side(finish, steadied)
            for shot, frame in counted(finished, f"recovering {source.name}", "frames", len(hands)):
                outcome.add(frame)
                yield shot

        rewrite(source, target, edit, self.lossless)

    def _retouched(self, image: np.ndarray, layers: Sequence[Layer], pixels: np.ndarray) -> Retouched:
        """`pixels`, which show as `image`, are changed in place."""
        patches = [(layer, patch) for layer in layers if (patch := patch_for(image, layer))]
        for _, patch in patches:
            patch.apply(pixels)
        after = visible_rgb(pixels)

        hands, changed = [layer.hand for layer in layers], [layer for layer, _ in patches]
        measured = (keypoint_drift(image, after, layer.hand) for layer in changed if self.measure_drift)
        drifts = list(filter(None, measured))
        drift = max((seen.distance for seen in drifts), default=0.0 if hands and not changed else None)
        most_changed = max(changed, key=lambda layer: layer.changed_share, default=None)
        share = most_changed.changed_share if most_changed else 0
        smallest = min((hand.box[2] for hand in hands), default=np.inf)
        is_guessed = not self.locator.cropped and any(hand.is_guessed for hand in hands)
        reasons = doubt(share, any(seen.is_doubtful for seen in drifts), smallest, is_guessed)
        area = sum(int(np.count_nonzero(patch.matte)) for _, patch in patches)
        finding = Finding(0, len(hands), area, share, drift, reasons)
        return Retouched(image, after, most_changed and most_changed.hand, finding)
