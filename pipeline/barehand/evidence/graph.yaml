# Written by `barehand evidence`, which gives each stage its command, its working folder and its code.
stages:
  marked:
    foreach: ${markers}
    do:
      deps: [data/crops/train, data/domains, data/fits]
      params: [seed, evidence/params.yaml: ["markers.${key}", marked_photos]]
      outs: ["data/evidence/marked/${key}"]

  inputs:
    deps: [data/crops, data/domains, data/hand]
    params: [seed, sources, fit, evidence/params.yaml: [markers.table]]
    outs: [data/evidence/inputs]

  rival:
    foreach: ${rivals}
    do:
      deps: [data/crops/train, data/domains, data/fits, data/hand, data/renders, data/evidence/marked/table]
      params: [seed, compact, evidence/params.yaml: [budget, "rivals.${key}"]]
      outs: ["data/evidence/rivals/${key}"]

  rival_paper:
    foreach: ${chains}
    do:
      deps: [
        data/crops/train, data/domains, data/fits, data/hand, data/renders, data/evidence/marked/table,
        "${item}/saliency", "${item}/patch_saliency", "${item}/sketcher_finetune"
      ]
      params: [seed, paper.backbone, translator, evidence/params.yaml: [budget]]
      outs: ["data/evidence/rivals/${key}"]

  outputs:
    deps: [data/evidence/inputs, data/evidence/rivals, data/hand, "${model}", evidence/outside]
    params: [fit, evidence/params.yaml: [budget.removes, rivals, chains]]
    outs: [data/evidence/outputs]

  table_1:
    deps: [data/evidence/inputs, data/evidence/outputs]
    params: [evaluate, evidence/params.yaml: [model, budget.schedule, resamples, gallery]]
    outs: [data/evidence/table-1]

  table_2:
    deps: [data/crops, data/domains, data/evidence/ablations]
    params: [sources, evaluate, sketcher.masked, evidence/params.yaml: [resamples, ablations, gammas]]
    outs: [data/evidence/table-2]

  recovered:
    deps: [data/evidence/marked/pose, "${model}"]
    params: [crops.margin]
    outs: [data/evidence/recovered]

  pose_networks:
    foreach: {bare: marked/pose, marked: marked/pose, recovered: recovered/all, released: recovered/released}
    do:
      deps: ["data/evidence/${item}"]
      params: [seed, evidence/params.yaml: [pose]]
      outs: ["data/evidence/pose-networks/${key}"]

  pose:
    deps: [data/evidence/inputs, data/evidence/outputs, data/evidence/recovered, data/evidence/pose-networks]
    params: [evidence/params.yaml: [pose, resamples, measured_labels]]
    outs: [data/evidence/pose]

  report:
    deps: [
      data/evidence/table-1, data/evidence/table-2, data/evidence/pose, data/evidence/inputs, data/evidence/outputs,
      data/evidence/rivals, data/evidence/pose-networks
    ]
    params: [release.name]
    outs: [data/evidence/report]
