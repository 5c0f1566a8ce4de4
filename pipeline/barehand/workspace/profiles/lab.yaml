# Where the lab profile differs from the demo.
profile: lab
sources: {}
photos: {}
crops: {size: 256}
domains: {test_share: 0.1}
renders: {train: 1000, test: 100}
compact:
  width: 24
  rendered: 0.35
  partner: {whole: 0.15}
  schedule: {steps: 4000, batch: 12, ema: 0.998}
paper: {structures: []}
release: {name: hands}
