# The only description of the graph. Each stage has one output, and gets its `foreach` key from DVC_STAGE.
# Deps under pipeline/ are the code that a stage imports; `barehand init` swaps them for barehand's version.
stages:
  hand:
    cmd: barehand stage hand
    deps: [pipeline/barehand]
    outs: [data/hand]

  priors:
    cmd: barehand stage priors
    deps: [data/hand, pipeline/barehand]
    params: [seed, crops.size, crops.margin, priors]
    outs: [data/priors]

  renders:
    cmd: barehand stage renders
    deps: [data/hand, pipeline/barehand]
    params: [seed, crops.size, crops.margin, renders]
    outs: [data/renders]

  photos:
    foreach: ${photos}
    do:
      cmd: barehand stage photos
      deps: [data/hand, pipeline/barehand]
      params: [seed, crops.size, crops.margin, "photos.${key}"]
      outs: ["data/photos/${key}"]

  crops:
    foreach: ${sources}
    do:
      cmd: barehand stage crops
      deps: ["${item.path}", pipeline/barehand]
      params: [crops, "sources.${key}.format"]
      outs: ["data/crops/${item.role}/${key}"]

  domains:
    cmd: barehand stage domains
    deps: [data/crops/train, pipeline/barehand]
    params: [seed, sources, domains]
    outs: [data/domains]

  compact:
    cmd: barehand stage compact
    deps: [data/crops/train, data/domains, data/renders, pipeline/barehand]
    params: [seed, compact]
    outs: [data/models/compact]

  translate:
    cmd: barehand stage translate
    deps: [data/crops, data/domains, data/models/compact, pipeline/barehand]
    params: [sources]
    outs: [data/translated/compact]

  evaluate:
    cmd: barehand stage evaluate
    deps: [data/crops, data/domains, data/translated, pipeline/barehand]
    params: [sources, evaluate]
    metrics: [data/reports/metrics.json]

  report:
    cmd: barehand stage report
    deps: [data/crops, data/domains, data/models, data/translated, data/reports/metrics.json, pipeline/barehand]
    params: [sources, report, release.name]
    outs: [data/reports/index.html]

  release:
    cmd: barehand stage release
    deps: [data/domains, data/models, data/translated, data/reports/metrics.json, pipeline/barehand]
    params: [sources, release]
    outs: [data/release]

plots:
  - data/models/compact/live/plots/metrics: {x: step}
  - data/models/compact/live/plots/images
