# The only description of the graph. Each stage has one output, and gets its `foreach` key from DVC_STAGE.
# Deps under pipeline/ are the code that a stage imports; `barehand init` swaps them for barehand's version.
stages:
  hand:
    cmd: barehand stage hand
    deps: [
      pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand/camera.py,
      pipeline/barehand/hand/skeleton.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/seeds.py,
      pipeline/barehand/sources/cutouts.py, pipeline/barehand/stages/hands.py, pipeline/barehand/store
    ]
    outs: [data/hand/open]

  hand_files:
    foreach: ${hand_files}
    do:
      cmd: barehand stage hand_files
      deps: [
        "${item.path}", pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand/camera.py,
        pipeline/barehand/hand/skeleton.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/seeds.py,
        pipeline/barehand/sources/cutouts.py, pipeline/barehand/stages/hands.py, pipeline/barehand/store
      ]
      params: [hand_files]
      # Never cached, so never pushed: MANO may not be passed on.
      outs: [{"data/hand/${key}": {cache: false}}]

  priors:
    cmd: barehand stage priors
    deps: [
      data/hand, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand,
      pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/mocap/camera.py,
      pipeline/barehand/mocap/trajectories.py, pipeline/barehand/render, pipeline/barehand/seeds.py,
      pipeline/barehand/sources/formats/coco.py, pipeline/barehand/sources/labels.py,
      pipeline/barehand/stages/renders.py, pipeline/barehand/store
    ]
    params: [seed, crops.size, crops.margin, hand_files, priors]
    outs: [data/priors]

  renders:
    cmd: barehand stage renders
    deps: [
      data/hand, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand,
      pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/mocap/camera.py,
      pipeline/barehand/mocap/trajectories.py, pipeline/barehand/render, pipeline/barehand/seeds.py,
      pipeline/barehand/sources/formats/coco.py, pipeline/barehand/sources/labels.py,
      pipeline/barehand/stages/renders.py, pipeline/barehand/store
    ]
    params: [seed, crops.size, crops.margin, hand_files, renders]
    outs: [data/renders]

  photos:
    foreach: ${photos}
    do:
      cmd: barehand stage photos
      deps: [
        data/hand, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand,
        pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/mocap/camera.py, pipeline/barehand/mocap/trajectories.py, pipeline/barehand/render,
        pipeline/barehand/seeds.py, pipeline/barehand/sources/formats/coco.py, pipeline/barehand/sources/labels.py,
        pipeline/barehand/stages/renders.py, pipeline/barehand/store
      ]
      params: [seed, crops.size, crops.margin, hand_files, "photos.${key}"]
      outs: ["data/photos/${key}"]

  solve:
    foreach: ${sources}
    do:
      cmd: barehand stage solve
      deps: [
        "${item.path}", data/hand, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand,
        pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/mocap,
        pipeline/barehand/seeds.py, pipeline/barehand/sources/solving.py, pipeline/barehand/stages/solve.py,
        pipeline/barehand/store
      ]
      params: [hand_files, "sources.${key}.format"]
      outs: ["data/solved/${key}"]

  crops:
    foreach: ${sources}
    do:
      cmd: barehand stage crops
      deps: [
        "${item.path}", "data/solved/${key}", pipeline/barehand/config.py, pipeline/barehand/execute,
        pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media,
        pipeline/barehand/mesh/arrays.py, pipeline/barehand/mocap, pipeline/barehand/models, pipeline/barehand/recovery,
        pipeline/barehand/sources, pipeline/barehand/stages/crops.py, pipeline/barehand/store
      ]
      params: [crops, "sources.${key}.format"]
      outs: ["data/crops/${item.role}/${key}"]

  domains:
    cmd: barehand stage domains
    deps: [
      data/crops/train, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand/sample.py,
      pipeline/barehand/hand/skeleton.py, pipeline/barehand/media, pipeline/barehand/seeds.py,
      pipeline/barehand/sources, pipeline/barehand/stages/domains.py, pipeline/barehand/store
    ]
    params: [seed, sources, domains]
    outs: [data/domains]

  fit:
    cmd: barehand stage fit
    deps: [
      data/crops/train, data/domains, data/hand, pipeline/barehand/config.py, pipeline/barehand/execute,
      pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
      pipeline/barehand/metrics/fits.py, pipeline/barehand/metrics/paired.py, pipeline/barehand/render,
      pipeline/barehand/seeds.py, pipeline/barehand/sources, pipeline/barehand/stages/fit.py, pipeline/barehand/store
    ]
    params: [hand_files, fit]
    outs: [data/fits]

  compact:
    cmd: barehand stage compact
    deps: [
      data/crops/train, data/domains, data/fits, data/hand, data/renders, pipeline/barehand/compact/data.py,
      pipeline/barehand/compact/export.py, pipeline/barehand/compact/network.py, pipeline/barehand/compact/objective.py,
      pipeline/barehand/compact/training.py, pipeline/barehand/config.py, pipeline/barehand/degrade,
      pipeline/barehand/execute, pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media,
      pipeline/barehand/mesh, pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/render,
      pipeline/barehand/seeds.py, pipeline/barehand/sources, pipeline/barehand/stages/compact.py,
      pipeline/barehand/store, pipeline/barehand/train
    ]
    params: [seed, compact]
    outs: [data/models/compact]

  saliency:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage saliency
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, pipeline/barehand/config.py,
        pipeline/barehand/degrade, pipeline/barehand/evidence/rivals.py, pipeline/barehand/execute,
        pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, paper.partner, saliency]
      outs: ["data/models/paper-${item}/saliency"]

  patch_saliency:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage patch_saliency
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, "data/models/paper-${item}/saliency",
        pipeline/barehand/config.py, pipeline/barehand/degrade, pipeline/barehand/evidence/rivals.py,
        pipeline/barehand/execute, pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media,
        pipeline/barehand/mesh, pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, paper.backbone, paper.blocks, paper.distinct_batches, paper.partner, patch_saliency]
      outs: ["data/models/paper-${item}/patch_saliency"]

  tokenizer:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage tokenizer
      deps: [
        data/priors, data/renders, pipeline/barehand/config.py, pipeline/barehand/degrade,
        pipeline/barehand/evidence/rivals.py, pipeline/barehand/execute, pipeline/barehand/hand,
        pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, tokenizer]
      outs: ["data/models/paper-${item}/tokenizer"]

  sketcher:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage sketcher
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, "data/models/paper-${item}/patch_saliency",
        "data/models/paper-${item}/saliency", "data/models/paper-${item}/tokenizer", pipeline/barehand/config.py,
        pipeline/barehand/degrade, pipeline/barehand/evidence/rivals.py, pipeline/barehand/execute,
        pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, paper.backbone, paper.distinct_batches, paper.partner, sketcher]
      outs: ["data/models/paper-${item}/sketcher"]

  sketcher_finetune:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage sketcher_finetune
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, "data/models/paper-${item}/patch_saliency",
        "data/models/paper-${item}/saliency", "data/models/paper-${item}/sketcher",
        "data/models/paper-${item}/tokenizer", pipeline/barehand/config.py, pipeline/barehand/degrade,
        pipeline/barehand/evidence/rivals.py, pipeline/barehand/execute, pipeline/barehand/hand,
        pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, paper.backbone, paper.distinct_batches, paper.partner, sketcher.token_loss, sketcher_finetune]
      outs: ["data/models/paper-${item}/sketcher_finetune"]

  translator:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage translator
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, "data/models/paper-${item}/patch_saliency",
        "data/models/paper-${item}/saliency", "data/models/paper-${item}/sketcher_finetune",
        pipeline/barehand/config.py, pipeline/barehand/degrade, pipeline/barehand/evidence/rivals.py,
        pipeline/barehand/execute, pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media,
        pipeline/barehand/mesh, pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [seed, paper.backbone, paper.partner, translator]
      outs: ["data/models/paper-${item}/translator"]

  translate:
    cmd: barehand stage translate
    deps: [
      data/crops, data/domains, data/models/compact, pipeline/barehand/config.py, pipeline/barehand/execute,
      pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mocap,
      pipeline/barehand/models, pipeline/barehand/pages, pipeline/barehand/recovery, pipeline/barehand/seeds.py,
      pipeline/barehand/sources, pipeline/barehand/stages/translate.py, pipeline/barehand/store
    ]
    params: [sources, release.translator]
    outs: [data/translated/compact]

  translate_shipped:
    cmd: barehand stage translate_shipped
    deps: [
      data/crops, data/domains, pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand,
      pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mocap, pipeline/barehand/models,
      pipeline/barehand/pages, pipeline/barehand/recovery, pipeline/barehand/seeds.py, pipeline/barehand/sources,
      pipeline/barehand/stages/translate.py, pipeline/barehand/store
    ]
    params: [sources, release.translator]
    outs: [data/translated/shipped]

  translate_paper:
    foreach: ${paper.structures}
    do:
      cmd: barehand stage translate_paper
      deps: [
        data/crops, data/domains, "data/models/paper-${item}", pipeline/barehand/config.py, pipeline/barehand/degrade,
        pipeline/barehand/evidence/rivals.py, pipeline/barehand/execute, pipeline/barehand/hand,
        pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh,
        pipeline/barehand/metrics/paired.py, pipeline/barehand/models, pipeline/barehand/paper,
        pipeline/barehand/render, pipeline/barehand/seeds.py, pipeline/barehand/sources,
        pipeline/barehand/stages/paper.py, pipeline/barehand/store, pipeline/barehand/train
      ]
      params: [sources, release.translator]
      outs: ["data/translated/paper-${item}"]

  gate:
    cmd: barehand stage gate
    deps: [
      data/crops, data/domains, "data/translated/${release.translator}", review, pipeline/barehand/config.py,
      pipeline/barehand/execute, pipeline/barehand/hand, pipeline/barehand/hardware.py, pipeline/barehand/media,
      pipeline/barehand/mocap, pipeline/barehand/models, pipeline/barehand/pages, pipeline/barehand/publish,
      pipeline/barehand/recovery, pipeline/barehand/release, pipeline/barehand/review/verdicts.py,
      pipeline/barehand/seeds.py, pipeline/barehand/sources, pipeline/barehand/stages/gate.py, pipeline/barehand/store,
      pipeline/barehand/workspace/history.py
    ]
    params: [sources, crops.margin, release.key]
    outs: [data/gate]

  evaluate:
    cmd: barehand stage evaluate
    deps: [
      data/crops, data/domains, data/gate, data/models/compact, data/renders, data/translated,
      pipeline/barehand/config.py, pipeline/barehand/degrade, pipeline/barehand/execute, pipeline/barehand/hand,
      pipeline/barehand/hardware.py, pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/metrics,
      pipeline/barehand/mocap, pipeline/barehand/models, pipeline/barehand/pages, pipeline/barehand/publish,
      pipeline/barehand/recovery, pipeline/barehand/release, pipeline/barehand/render,
      pipeline/barehand/review/verdicts.py, pipeline/barehand/seeds.py, pipeline/barehand/sources,
      pipeline/barehand/stages/evaluate.py, pipeline/barehand/store, pipeline/barehand/train
    ]
    params: [sources, domains.max_test, paper.structures, evaluate, release.translator]
    metrics: [data/reports/metrics.json]

  report:
    cmd: barehand stage report
    deps: [
      data/crops, data/domains, data/fits, data/gate, data/models, data/translated, data/reports/metrics.json,
      pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand/sample.py,
      pipeline/barehand/hand/skeleton.py, pipeline/barehand/media, pipeline/barehand/metrics/bootstrap.py,
      pipeline/barehand/metrics/distances.py, pipeline/barehand/pages, pipeline/barehand/publish,
      pipeline/barehand/release, pipeline/barehand/report, pipeline/barehand/review/verdicts.py,
      pipeline/barehand/seeds.py, pipeline/barehand/sources, pipeline/barehand/stages/report.py, pipeline/barehand/store
    ]
    params: [sources, report, release.name, release.translator]
    outs: [data/reports/index.html]

  release:
    cmd: barehand stage release
    deps: [
      data/crops, data/domains, data/gate, data/hand, data/models, data/translated, data/reports/metrics.json,
      pipeline/barehand/config.py, pipeline/barehand/execute, pipeline/barehand/hand, pipeline/barehand/hardware.py,
      pipeline/barehand/media, pipeline/barehand/mesh, pipeline/barehand/mocap, pipeline/barehand/models,
      pipeline/barehand/pages, pipeline/barehand/publish, pipeline/barehand/recovery, pipeline/barehand/release,
      pipeline/barehand/render/raster.py, pipeline/barehand/review/verdicts.py, pipeline/barehand/seeds.py,
      pipeline/barehand/sources, pipeline/barehand/stages/release.py, pipeline/barehand/store,
      pipeline/barehand/train/weights.py
    ]
    params: [sources, hand_files, release]
    outs: [data/release]

plots:
  - data/models/compact/live/plots/metrics: {x: step}
  - data/models/compact/live/plots/images
