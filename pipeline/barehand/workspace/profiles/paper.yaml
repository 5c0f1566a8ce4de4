# Where the paper profile differs from the demo.
profile: paper
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.0909}  # 3K of 33K
priors: {count: 100000}
renders: {train: 10000, test: 1000}
compact:
  width: 32
  rendered: 0.35
  partner: {whole: 0.15}
  dad: {judged: 4, discriminator_width: 32}
  schedule: {steps: 100000, batch: 16, learning_rate: 0.001, ema: 0.999, checkpoint_steps: 1000}
evaluate:
  extractors: [fid-inception, vit_base_patch8_224.dino]
release: {name: hands}
