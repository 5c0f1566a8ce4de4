"""Recovering one photo or video, and noting what was done to each frame."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from barehand.config import Domain
from barehand.errors import BarehandError
from barehand.hand.tracks import Located
from barehand.media import video
from barehand.media.patch import Patch
from barehand.media.photo import PhotoFile
from barehand.media.warp import warp
from barehand.metrics.doubt import Drift, doubt, keypoint_drift, nearest_hand
from barehand.progress import progress
from barehand.recovery.frame import recover_hands, to_crop
from barehand.recovery.locate import Locator
from barehand.recovery.steady import Steadier
from barehand.recovery.translators import CompactModel
from barehand.report.findings import Finding

THUMBNAIL = 224


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    worst: Finding | None = None
    before_and_after: np.ndarray | None = None  # of the worst frame's most changed hand


@dataclass(frozen=True)
class Session:
    model: CompactModel
    locator: Locator
    remove: Domain
    lossless: bool
    measure_drift: bool

    def recover(self, source: Path, target: Path) -> Outcome:
        """A file in which nothing is to be removed is copied byte for byte."""
        outcome = Outcome()
        (self._video if source.suffix.lower() in video.CONTAINERS else self._photo)(source, target, outcome)
        if outcome.worst is None:
            shutil.copyfile(source, target)
        return outcome

    def _photo(self, source: Path, target: Path, outcome: Outcome) -> None:
        photo = PhotoFile(source)
        image = photo.rgb()
        if patches := self._frame(image, self.locator.in_photo(image, source), outcome):
            for patch in patches:
                patch.apply(photo.upright)
            photo.save(target)

    def _video(self, source: Path, target: Path, outcome: Outcome) -> None:
        hands, steadier = self.locator.in_video(source), Steadier()
        if not hands:
            raise BarehandError("it has no frames")
        with progress(f"recovering {source.name}", len(hands), "frames") as bar:

            def patches_for(image: np.ndarray) -> list[Patch]:
                bar.update()
                return self._frame(image, hands[len(outcome.findings)], outcome, steadier)

            video.rewrite(source, target, patches_for, self.lossless)

    def _frame(
        self, image: np.ndarray, hands: Sequence[Located], outcome: Outcome, steadier: Steadier | None = None
    ) -> list[Patch]:
        results = recover_hands(self.model, image, hands, self.remove, steadier)
        changed = [(hand, result.changed) for hand, result in zip(hands, results, strict=True) if result.patch]
        patches = [result.patch for result in results if result.patch]
        after = image.copy() if patches else image
        for patch in patches:
            patch.apply(after)

        drifts = [seen for hand, _ in changed if self.measure_drift and (seen := self._drift(image, after, hand))]
        drift = max((seen.distance for seen in drifts), default=0.0 if hands and not changed else None)
        most_changed, share = max(changed, key=lambda pair: pair[1], default=(None, 0))
        smallest = min((hand.box[2] for hand in hands), default=np.inf)
        is_guessed = not self.locator.cropped and any(hand.is_guessed for hand in hands)
        area = sum(int(np.count_nonzero(patch.matte)) for patch in patches)
        reasons = doubt(share, any(seen.is_doubtful for seen in drifts), smallest, is_guessed)
        finding = Finding(len(outcome.findings), len(hands), area, share, drift, reasons)
        outcome.findings.append(finding)
        if most_changed and (outcome.worst is None or finding.badness > outcome.worst.badness):
            pair = [warp(picture, to_crop(most_changed, THUMBNAIL), THUMBNAIL) for picture in (image, after)]
            outcome.worst, outcome.before_and_after = finding, np.hstack(pair)
        return patches

    def _drift(self, before: np.ndarray, after: np.ndarray, hand: Located) -> Drift | None:
        is_unlabelled = self.locator.cropped or hand.markers is not None
        return keypoint_drift(before, after, nearest_hand(before, hand.box) if is_unlabelled else hand.keypoints)
