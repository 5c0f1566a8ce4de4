# Where the study profile differs from the demo: the paper's chain at 256 px, at a size that a CPU trains in hours.
profile: study
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.1, max_test: 3000}
evaluate: {extractors: [inception_v3.tv_in1k, vit_small_patch16_224.dino]}
release: {name: hands}
priors: {count: 10000}
renders: {train: 1000, test: 100}
compact:
  rendered: 0.12
  schedule: {steps: 1000, learning_rate: 0.00006}
paper:
  distinct_batches: 1000
  partner:
    markers: {balls: 0.2, stickers: 0.08, paint: 0.15, tape: 0.1, sensors: 0.1, rings: 0.22, gloves: 0.12, line: 0.03}
    widen: 1.0
    lifelike: true
saliency:
  schedule: {steps: 1000, batch: 4, learning_rate: 0.004}
patch_saliency:
  width: 128
  schedule: {steps: 200, batch: 4}
tokenizer:
  width: 24
  codebook: 512
  anneal_steps: 400
  judged: 1
  schedule: {steps: 1200, batch: 3, learning_rate: 0.004}
sketcher:
  depth: 6
  schedule: {steps: 1200, batch: 4, learning_rate: 0.003}
sketcher_finetune:
  unlabelled: 1
  fixed_point: 5.0
  schedule: {steps: 1000, batch: 4, learning_rate: 0.0015}
translator:
  backbone_width: 16
  width: 16
  rendered: 0.12
  schedule: {steps: 6000, batch: 4}
