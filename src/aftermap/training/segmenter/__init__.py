"""Training a segmentation model on a folder of images and masks."""
