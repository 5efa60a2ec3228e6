# GEDDNet as the paper trains it. Set network.vgg16 to start from VGG-16, as the paper does.
# The paper names its augmentations but not their sizes, so those are ours.
network: {family: geddnet, width: 64, dropout: 0.5}
loss: {decomposition: true}
augment: {shift: 0.04, scale: 0.05, roll_deg: 4, flip: true}
optimize: {batch: 64, epochs: 35, rate: 1.0e-3, schedule: tenfold}
