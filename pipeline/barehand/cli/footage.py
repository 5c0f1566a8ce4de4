"""Commands for a lab's own footage."""

from itertools import cycle
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from barehand import __version__
from barehand.errors import BarehandError

Source = Annotated[Path, Argument(metavar="IN", help="A photo, a video, or a folder of them.")]
Model = Annotated[str, Option(help="shipped, or a folder that `finetune` or the pipeline wrote.")]
Cropped = Annotated[bool, Option("--cropped", help="Each image is already one hand-centred crop.")]
Keypoints = Annotated[
    Path | None, Option(help="Locates the hands instead of the detector: COCO keypoints, or with --calibration a take.")
]
TAKES = "Motion-capture takes"


def recover(
    source: Source,
    out: Annotated[Path, Argument(metavar="OUT", help="A folder that will mirror IN's names.")],
    remove: Annotated[Literal["markers", "objects"], Option(help="By default, held objects stay.")] = "markers",
    model: Model = "shipped",
    cropped: Cropped = False,
    keypoints: Keypoints = None,
    lossless: Annotated[bool, Option("--lossless", help="Encode video without loss.")] = False,
    drift: Annotated[bool, Option(help="Measure how far the detector's keypoints move.")] = True,
    calibration: Annotated[
        Path | None, Option(help="Anipose TOML, OpenCV YAML, or a folder of them.", rich_help_panel=TAKES)
    ] = None,
    offset: Annotated[
        float, Option(help="The take's time at the first video frame, in seconds.", rich_help_panel=TAKES)
    ] = 0,
    unit: Annotated[str | None, Option(help="The calibration's: m, cm or mm.", rich_help_panel=TAKES)] = None,
    axes: Annotated[
        str, Option(help="The take's axes that are the calibration's x, y and z.", rich_help_panel=TAKES)
    ] = "xyz",
    camera: Annotated[
        str | None, Option(help="By default, the one named in the video's name.", rich_help_panel=TAKES)
    ] = None,
) -> None:
    """Give the hands in photos and video their bare skin back. Run it again to resume."""
    from barehand.device import every_device
    from barehand.hand.detector_models import fetch_models
    from barehand.mocap.alignment import Alignment
    from barehand.progress import plural
    from barehand.recovery.batch import recover_files
    from barehand.recovery.locate import Locator
    from barehand.recovery.session import Session
    from barehand.recovery.translators import CompactModel, model_folder
    from barehand.report.findings import PREVIEW, write_findings

    alignment = Alignment(offset, unit, axes, camera)
    locator = Locator.of(cropped, keypoints, calibration, alignment)
    if drift or calibration or not (cropped or keypoints):
        fetch_models()  # if that fails, say so once and not for each file
    networks = [CompactModel(model_folder(model), device) for device in every_device()]
    session = Session(cycle(networks), locator, remove, lossless, drift)
    settings = repr([__version__, networks[0].sha256, remove, cropped, locator.hashes, alignment, lossless, drift])
    summary = write_findings(recover_files(session, settings, source, out), out)
    print(f"{summary} See {out / PREVIEW}")
    if summary.errors:
        failures = [f"{name}: {error}" for name, error in summary.errors.items()]
        raise BarehandError(f"{plural(len(failures), 'file')} failed:", *failures)
    if summary.counts["empty"] == summary.counts["frames"]:
        hint = f"{keypoints} lists none of these files" if keypoints else "give --keypoints, or --cropped for crops"
        raise BarehandError(f"no hand was found in {source}: {hint}")


def finetune(
    source: Source,
    out: Annotated[Path, Argument(metavar="OUT", help="A new folder for the model; pass it to `recover --model`.")],
    bare: Annotated[Path | None, Option(help="Footage of bare hands, best from the same cameras.")] = None,
    steps: Annotated[int, Option(min=1, help="The default takes about five minutes on one core.")] = 500,
    model: Model = "shipped",
    cropped: Cropped = False,
    keypoints: Keypoints = None,
) -> None:
    """Adapt a model to your own marked footage. Run it again to resume."""
    from barehand.recovery import finetune
    from barehand.recovery.footage_crops import hand_crops
    from barehand.recovery.locate import Locator
    from barehand.recovery.translators import kept_model
    from barehand.store.scratch import new_folder
    from barehand.workspace.create import profile_params
    from barehand.workspace.params import checked_params

    start = kept_model(model)
    settings = finetune.finetune_settings(checked_params(profile_params("lab")).compact, steps)
    marked = hand_crops(source, Locator.of(cropped, keypoints), start)
    bare_crops = hand_crops(bare, Locator(), start) if bare else None
    with new_folder(out, [__version__, start.sha256, source, bare, steps, cropped, keypoints]) as built:
        finetune.finetune(start, marked, bare_crops, settings, built)
    print(f"Wrote {out}. Use it with `barehand recover IN OUT --model {out}`.")
