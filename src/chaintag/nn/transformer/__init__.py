"""Pretrained transformers: opening, fine-tuning and exporting them."""
