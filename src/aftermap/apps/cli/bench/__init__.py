"""The `bench` group."""

import typer


def _group(text: str) -> typer.Typer:
    return typer.Typer(help=text, no_args_is_help=True, rich_markup_mode=None)


bench_app = _group("Run and score agents on a benchmark.")
dora = _group("DORA: 515 tasks over 108 tools.")
bench_app.add_typer(dora, name="dora")
