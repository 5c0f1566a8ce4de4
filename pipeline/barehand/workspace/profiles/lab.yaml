# Where the lab profile differs from the demo.
profile: lab
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.1}
renders: {train: 1000, test: 100}
compact:
  rendered: 0.12
  schedule: {steps: 4000, batch: 12, ema: 0.998}
paper: {structures: []}
release: {name: hands}
