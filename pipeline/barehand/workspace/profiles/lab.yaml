# Where the lab profile differs from the demo.
profile: lab
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.1, max_test: 3000}
renders: {train: 500, test: 50}
compact:
  rendered: 0.12
  schedule: {steps: 1000, learning_rate: 0.00006}
paper: {structures: []}
evaluate: {extractors: [inception_v3.tv_in1k, vit_small_patch16_224.dino]}
release: {name: hands}
