# The evidence's parameters. `barehand evidence run` reruns only the stages that a change affects.
model: data/models/compact  # the trained compact translator: the row compact-full, and the one that recovers for pose

markers:  # synthetic markers for photos of bare hands, and the chance of each kind
  table: {balls: 0.2, stickers: 0.08, paint: 0.15, tape: 0.1, sensors: 0.1, rings: 0.22, gloves: 0.12, line: 0.03}
  pose: {balls: 0.6, sensors: 0.3, stickers: 0.1}  # the kinds that give a lab its labels
marked_photos: 2000  # how many training photos get them

budget:  # Table 1: what each of the rivals and chains is trained with
  removes: [markers, objects]
  width: 16  # of the baselines' U-Net
  discriminator_width: 16
  schedule: {steps: 600, batch: 4, optimiser: muon, learning_rate: 0.003, anneal: true, ema: 0.99, checkpoint_steps: 75}
# Each with its own learning rate.
rivals: {cyclegan: 0.003, ganerated: 0.003, h-gan: 0.003, uag: 0.003, cut: 0.003, syn-pix2pix: 0.003, compact: 0.003}
# The paper's translator is trained on top of each of these folders' sketcher. Their own translators are scored too.
chains: {}

pose:
  backbone: resnet18.a1_in1k
  size: 128  # pixels
  seeds: 3
  schedule: {steps: 400, batch: 16, optimiser: muon, learning_rate: 0.003, anneal: true, ema: 0.98, checkpoint_steps: 75}
# Marked sources whose keypoints were measured, as by mocap. Labels that an estimator gave to marked photos are no truth.
measured_labels: []

ablations:  # Table 2: what each variant changes in the workspace's params.yaml
  no-dad: [translator.paradigm=cycle]
  no-structure: [translator.structured=false]
  iuv: ["paper.structures=[iuv]"]
  depth: ["paper.structures=[depth]"]
  no-patchgan: [tokenizer.adversarial=0]
  no-fixed-point: [sketcher_finetune.fixed_point=0]
  unet: [translator.network=unet]
  syn-pix2pix: [translator.paradigm=paired]
gammas: [0, 0.25, 0.75, 0.9]  # tried beside sketcher.masked

resamples: 1000  # of the bootstrap
gallery: 4  # typical cases, and worst cases, of each set
