# Where the study profile differs from the demo: the paper's chain at 256 px, at a size that a CPU trains in hours.
profile: study
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.1, max_test: 3000}
release: {name: hands}
priors: {count: 10000}
renders: {train: 1000, test: 100}
paper: {structures: [normal], distinct_batches: 700}
saliency:
  width: 16
  schedule: {steps: 1500, batch: 6, learning_rate: 0.004}
patch_saliency:
  width: 128
  schedule: {steps: 300, batch: 4}
tokenizer:
  width: 24
  codebook: 512
  anneal_steps: 500
  judged: 1
  schedule: {steps: 2400, batch: 3, learning_rate: 0.004}
sketcher:
  depth: 12
  masked: 0.75
  schedule: {steps: 1200, batch: 4, learning_rate: 0.003}
sketcher_finetune:
  schedule: {steps: 200, batch: 4}
translator:
  removes: [markers]
  width: 16
  schedule: {steps: 1000, batch: 3, learning_rate: 0.004}
