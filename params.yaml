# The pipeline's parameters. `dvc repro` reruns only the stages that a change affects.
barehand: checkout  # in a workspace, the version of barehand that it was last upgraded to
profile: demo
seed: 0

runtime:  # changing these reruns nothing
  device: auto  # auto (a GPU if there is one, Apple's too), cpu or cuda
  workers: 0  # processes for shard work; 0 is one per core
  ranks: 0  # processes that train together, each on a batch of its own; 0 is one per GPU, or one on the CPU
  ray: null  # a Ray cluster's address, to run shard work there
  exchange: null  # s3://bucket/prefix through which shards travel, if the cluster shares no disk with this machine

publish_to: storage/datasets  # where `publish` and the flows publish: a folder or s3://bucket/prefix

# Your photos. `barehand add-source` adds an entry.
sources:
  demo-bare: {path: data/photos/bare, domain: bare, role: train, format: coco, licence: CC0-1.0}
  demo-markers: {path: data/photos/markers, domain: markers, role: train, format: coco, licence: CC0-1.0}
  demo-objects: {path: data/photos/objects, domain: objects, role: train, format: coco, licence: CC0-1.0}
  demo-session: {path: data/photos/session, domain: markers, role: translate, format: take, licence: CC0-1.0}

# Your own hand data, all optional: `mano: {path: FOLDER, uv: OBJ_IN_IT}`, `poses: {path: FOLDER}`,
# `scans: {path: FOLDER}`, `objects: {path: FOLDER}`. Without MANO, an openly licensed hand is used.
hand_files: {}

# How many photos to render into data/photos, to stand in for real sources. A session has that many from each camera.
photos: {bare: 200, markers: 200, objects: 200, session: 12}

crops:
  size: 128  # pixels; every network works at this size
  margin: 1.5  # the crop's side, in hand sizes
  max_rejected: 0.2  # a source fails if more than this share of it is unusable
  frames: false  # also keep and release the whole frames of sessions, which show faces and rooms

domains:
  test_share: 0.2  # of each source whose role is train
  min_occlusion: 0.1  # an object must hide this share of a hand for it to be selected
  max_train: 30000  # crops per domain that training draws on, balanced between sources
  max_test: 60  # and that are scored

priors:  # structure maps of bare hands
  count: 1000
  backend: numba  # or pyrender

renders:  # rendered photos with bare twins, for each domain. They teach; they are never released
  train: 200
  test: 30

fit:
  max_error: 0.05  # a mesh further than this from its keypoints, on average and in hand sizes, is dropped

compact:  # the default translator
  start: shipped  # or null to start from scratch, or a model's folder, after which run `barehand init . --upgrade`
  width: 24  # scales every layer, when starting from scratch
  objects: 0.2  # share of the examples in which objects, not markers, are to be removed
  window: 0.75  # training sees this share of each crop's side; the rest is mostly background
  rendered: 0.75  # share of the pairs that are renders, not photos with synthetic marks
  untouched: 0.3  # share of the pairs in which nothing is to be removed
  matte: 1.0  # weight of the matte's loss
  structure: 0.1  # weight of the structure map's loss
  partner:
    # The chance of each degradation. App C's own are spot, line, region and whole.
    markers: {beads: 0.3, mounts: 0.15, wrist: 0.1, pads: 0.04, balls: 0.1, stickers: 0.06, paint: 0.08, tape: 0.06,
      sensors: 0.06, rings: 0.15, gloves: 0.1, line: 0.02}
    widen: 1.0  # how far marks may stick out of the hand, as a share of the crop
    lifelike: true  # also vary skin, light and camera, and add things that must stay
  dad:  # Eq 8 and 9
    judged: 1  # pairs per batch that the discriminators see, each beside an unpaired photo
    discriminator_width: 16
    paired: 2.0  # weight of the error against the bare image
    background: 1.0
    adversarial: 0.002
  schedule:
    steps: 60
    batch: 12
    optimiser: adam  # from scratch, take muon at ten times this rate: it needs far fewer steps
    learning_rate: 0.0002
    anneal: true  # warm up, then decay to 0
    ema: 0.99  # decay of the average of weights that is kept
    checkpoint_steps: 250
    echoes: 1  # steps that each batch serves. Try 3 if a GPU waits for its batches

paper:  # the paper's chain: the six sections after this one
  structures: [normal]  # a chain is trained for each of normal, depth and iuv; [] switches it off
  backbone: vit_small_patch16_224.dino
  blocks: 6  # of the backbone that are run; null runs them all
  distinct_batches: 15  # the sketcher's batches repeat, and DINO's outputs are cached; 0 augments afresh
  partner: {markers: {spot: 0.6, line: 0.4, region: 0.2}, widen: 0.03, lifelike: false}

saliency:  # App B
  width: 8
  schedule: {steps: 70, batch: 6, optimiser: muon, learning_rate: 0.003, anneal: true, ema: 0.99, checkpoint_steps: 250}

patch_saliency:
  width: 64
  schedule: {steps: 30, batch: 8, optimiser: muon, learning_rate: 0.003, anneal: true, ema: 0.99, checkpoint_steps: 250}

tokenizer:  # Eq 2
  backbone: resnet10t
  width: 16
  codebook: 64
  kl: 6.6e-7  # its final weight
  adversarial: 0.01
  anneal_steps: 60  # over which the KL weight rises and the Gumbel temperature falls
  judged: 2  # maps per batch that the PatchGAN sees
  discriminator_width: 8
  schedule: {steps: 120, batch: 4, optimiser: muon, learning_rate: 0.005, anneal: true, ema: 0.99, checkpoint_steps: 250}

sketcher:  # Eq 3 and 4
  width: 96
  depth: 2
  masked: 0.5  # the share of patches that are hidden, gamma
  token_loss: cross_entropy  # or squared
  schedule: {steps: 80, batch: 8, optimiser: muon, learning_rate: 0.002, anneal: true, ema: 0.99, checkpoint_steps: 250}

sketcher_finetune:  # Eq 6
  unlabelled: 2  # photos per batch
  fixed_point: 50.0
  reconstruction: 50.0
  schedule: {steps: 20, batch: 8, optimiser: muon, learning_rate: 0.0005, anneal: true, ema: 0.99, checkpoint_steps: 250}

translator:  # the paper's
  removes: [markers, objects]
  paradigm: dad  # or, for Table 2, cycle (CycleGAN's) or paired (pix2pix's)
  network: wrapper  # or unet
  structured: true  # false gives it the image in place of S(X)
  backbone_weights: null  # vgg16.tv_in1k, or null to start VGG-16 from scratch
  backbone_width: 8  # VGG-16 has 64
  width: 8  # of the finest wrapper
  matte: 1.0  # weight of the loss of the filter that says which pixels to redraw; 0 redraws all, as the paper does
  window: 0.75  # most steps use this share of each crop's side
  rendered: 0.75
  dad: {judged: 1, discriminator_width: 8, paired: 2.0, background: 0.2, adversarial: 0.002}
  schedule: {steps: 120, batch: 5, optimiser: muon, learning_rate: 0.003, anneal: true, ema: 0.99, checkpoint_steps: 250}

evaluate:
  extractors: [vit_small_patch16_224.dino]  # timm names, or fid-inception

report:
  gallery: 12  # examples in each gallery

release:
  name: demo-hands
  translator: compact  # or shipped, paper-normal, paper-depth, paper-iuv
  # The secret from which published ids and names are made. `barehand init` writes one. Never change or publish it.
  key: null
  # For each source whose licence is unknown, or forbids changing or passing on its images: who allowed it, and when.
  permissions: {}
