# The pipeline's parameters. `dvc repro` reruns only the stages that a change affects.
barehand: checkout  # in a workspace, the version of barehand that it was last upgraded to
profile: demo
seed: 0

runtime:  # these two change speed, and rerun nothing
  device: auto  # auto, cpu or cuda
  workers: 0  # processes for shard work; 0 is one a core

publish_to: storage/datasets  # where the flow publishes: a folder or s3://bucket/prefix

# Your photos. `barehand add-source` adds an entry.
sources:
  demo-bare: {path: data/photos/bare, domain: bare, role: train, format: coco, licence: CC0-1.0}
  demo-markers: {path: data/photos/markers, domain: markers, role: train, format: coco, licence: CC0-1.0}
  demo-objects: {path: data/photos/objects, domain: objects, role: train, format: coco, licence: CC0-1.0}

# How many photos to render into data/photos, to stand in for real sources.
photos: {bare: 300, markers: 200, objects: 200}

crops:
  size: 128  # pixels; every network works at this size
  margin: 1.5  # the crop's side, in hand sizes
  max_rejected: 0.2  # a source fails if more than this share of it is unusable

domains:
  test_share: 0.2  # of each source whose role is train
  max_train: 30000  # crops a domain that training draws on
  max_test: 3000  # and that are scored

priors:  # structure maps of bare hands
  count: 2000
  backend: numba  # or pyrender

renders:  # rendered photos with bare twins, for each domain. They teach; they are never released
  train: 600
  test: 50

compact:  # the default translator
  width: 16  # channels at the finest level
  rendered: 0.75  # share of the pairs that are renders, not photos with synthetic marks
  untouched: 0.15  # share of the pairs in which nothing is to be removed
  matte: 1.0  # weight of the matte's loss
  structure: 0.1  # weight of the structure map's loss
  partner:  # App C: the chance of each degradation
    spot: 0.6
    line: 0.4
    region: 0.2
    whole: 0.0
    widen: 0.03  # how far marks may stick out of the hand, as a share of the crop
  dad:  # Eq 8 and 9
    judged: 2  # pairs a batch that the discriminators see, each beside an unpaired photo
    discriminator_width: 16
    paired: 2.0  # weight of the error against the bare image
    background: 1.0
    adversarial: 0.002
  schedule:
    steps: 1500
    batch: 12
    learning_rate: 0.002
    anneal: true  # warm up, then decay to 0
    ema: 0.99  # decay of the average of weights that is kept
    checkpoint_steps: 250

evaluate:
  extractors: [inception_v3.tv_in1k, vit_small_patch16_224.dino]  # timm names, or fid-inception

report:
  gallery: 12  # examples a domain

release:
  name: demo-hands
  translator: compact
