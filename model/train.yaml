# Where each pass differs from the lab profile.
first:
  renders: {train: 400, test: 20}
  compact:
    start: null
    objects: 0.1
    # Without sensors, so that benchmarks/recovery.py can test this model on a family that it never saw.
    partner:
      markers: {balls: 0.2, stickers: 0.08, paint: 0.15, tape: 0.1, rings: 0.35, gloves: 0.1, line: 0.03}
    dad: {judged: 1}
    schedule: {steps: 2400, batch: 8, learning_rate: 0.004, ema: 0.99}
second:
  seed: 1
  renders: {train: 1000, test: 20}
  compact:
    objects: 0.12
    dad: {judged: 1}
    schedule: {steps: 7000, batch: 10, learning_rate: 0.003, ema: 0.998}
