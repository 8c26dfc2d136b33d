"""The `train` group."""

import typer

from aftermap.apps.cli import train_grpo, train_segmenter, train_sft

train_app = typer.Typer(help="Train a model on your own data.", no_args_is_help=True, rich_markup_mode=None)
train_app.command()(train_segmenter.segmenter)
train_app.command()(train_sft.sft)
train_app.command()(train_grpo.grpo)
