# Where the paper profile differs from the demo.
profile: paper
sources: {}
photos: {}
crops: {size: 256, margin: 2.0}  # at 1.5, masking 75% would hide 30% of the hand
domains: {test_share: 0.0909, max_test: 3000}  # 3K of 33K
priors: {count: 100000}
renders: {train: 10000, test: 1000}
compact:
  start: null
  width: 32
  rendered: 0.12
  dad: {judged: 4, discriminator_width: 32}
  schedule: {steps: 100000, batch: 16, optimiser: muon, learning_rate: 0.002, ema: 0.999, checkpoint_steps: 1000}
# The paper gives neither its widths nor its numbers of steps; those are ours.
paper:
  backbone: vit_base_patch16_224.dino
  blocks: null
  distinct_batches: 0
  partner: {markers: {spot: 0.6, line: 0.4, region: 0.2, whole: 0.15}, widen: 0.0}
saliency:
  width: 32
  schedule: {steps: 50000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
patch_saliency:
  width: 512
  schedule: {steps: 10000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
tokenizer:
  backbone: resnet50
  width: 64
  codebook: 512
  anneal_steps: 5000
  judged: 16
  discriminator_width: 64
  schedule: {steps: 100000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
sketcher:
  width: 512
  depth: 12
  masked: 0.75
  token_loss: squared
  schedule: {steps: 100000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
sketcher_finetune:
  unlabelled: 16
  fixed_point: 1.0
  reconstruction: 1.0
  schedule: {steps: 20000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
translator:
  backbone_weights: vgg16.tv_in1k
  backbone_width: 64
  width: 64
  matte: 0.0
  window: 1.0
  rendered: 0.0
  dad: {judged: 16, discriminator_width: 64, paired: 0.0, background: 1.0, adversarial: 1.0}
  schedule: {steps: 100000, batch: 16, optimiser: adam, learning_rate: 0.0001, anneal: false, ema: 0.999, checkpoint_steps: 1000}
evaluate:
  extractors: [fid-inception, vit_base_patch8_224.dino]
release: {name: hands, translator: paper-normal}
