"""The command line. Commands import their libraries when they run, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dcss import __version__, registry
from dcss.errors import InputError

if TYPE_CHECKING:
    from dcss.io.workspace import Origin

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="The file or folder of items.")]
Out = Annotated[Path, typer.Option("-o", "--out", help="The folder for the results.")]
Folder = Annotated[Path, typer.Argument(metavar="OUT", help="The output folder of a fit.")]
Moved = Annotated[
    Path | None, typer.Option("--input", help="Where the input is, if it was moved since the fit.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
RecipeName = Annotated[str | None, typer.Option(help="The kind of data; inferred where it is clear.")]
FeaturesName = Annotated[str | None, typer.Option(help="The features, instead of the recipe's.")]
Nodes = Annotated[
    Path | None,
    typer.Option("--nodes", "--table", help="A second table about the items, such as the nodes' attributes."),
]
Embeddings = Annotated[
    Path | None, typer.Option(help="Your own vectors for the input's rows, which then only describe them.")
]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings.")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same clusters.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dcss {__version__}")
        raise typer.Exit


def _origin(data: Path, nodes: Path | None = None, embeddings: Path | None = None) -> "Origin":
    from dcss.io.workspace import Origin

    if embeddings and nodes:
        raise InputError("Give --embeddings or --nodes, not both.")
    return Origin([path for path in (embeddings, data, nodes) if path])


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Cluster unlabelled data with DCSS."""


@app.command()
def fit(
    data: Input,
    clusters: Annotated[
        str | None,
        typer.Option(
            "-k",
            "--clusters",
            metavar="N|auto|MIN:MAX",
            help="The number of clusters; auto, or as --from has.",
        ),
    ] = None,
    out: Out = Path("out"),
    recipe: RecipeName = None,
    encoder: Annotated[str | None, typer.Option(help="The encoder pair, instead of the recipe's.")] = None,
    features: FeaturesName = None,
    preset: Annotated[str, typer.Option(help="default, or paper for the method as published.")] = "default",
    seed: Seed = 0,
    device: Device = "auto",
    export: Annotated[
        list[str] | None, typer.Option(help="More output, such as links or copies; repeatable.")
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option("--from", help="An earlier model, whose settings, numbers and names to keep."),
    ] = None,
    nodes: Nodes = None,
    embeddings: Embeddings = None,
    id_column: Annotated[str | None, typer.Option(help="The table's column of ids.")] = None,
    time_column: Annotated[str | None, typer.Option(help="The table's column of times.")] = None,
    columns: Annotated[
        list[str] | None, typer.Option("--column", help="A column to use; repeatable.")
    ] = None,
    roles: Annotated[
        list[str] | None,
        typer.Option("--role", metavar="COLUMN=ROLE", help="What a column is, such as category; repeatable."),
    ] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option("--weight", metavar="COLUMN=WEIGHT", help="How much a column counts; repeatable."),
    ] = None,
    config: Config = None,
    assignments: Set = None,
    force: Force = False,
    workspace: Annotated[
        bool, typer.Option(help="Keep what later corrections need, with a copy of the input.")
    ] = True,
) -> None:
    """Cluster a data set, and write the assignments, a report and a model."""
    from dcss.choices import Choices
    from dcss.cli import fitting
    from dcss.io import storage
    from dcss.job import read_job
    from dcss.settings import from_file_and_flags

    flags = {"id_column": id_column, "time_column": time_column, "columns": columns}
    by_column = [f"roles.{word}" for word in roles or ()] + [f"weights.{word}" for word in weights or ()]
    chosen = from_file_and_flags(config, [*(assignments or []), *by_column])
    chosen |= {key: flags[key] for key in flags if flags[key]}
    choices = Choices(clusters, recipe, encoder, features, preset, chosen, seed, device)
    earlier = storage.load(previous, device) if previous else None
    origin = _origin(data, nodes, embeddings)
    fitting.fit(lambda items: read_job(items, choices, earlier), origin, out, force, export or (), workspace)


@app.command()
def refine(
    data: Annotated[Path, typer.Argument(metavar="EMBEDDINGS", help="Another model's latent vectors.")],
    labels: Annotated[Path | None, typer.Option(help="Its clusters: a table with ids, or a .npy.")] = None,
    centres: Annotated[Path | None, typer.Option(help="Or its centres: a .npy, or a table.")] = None,
    out: Out = Path("out"),
    seed: Seed = 0,
    device: Device = "auto",
    config: Config = None,
    assignments: Set = None,
    force: Force = False,
) -> None:
    """Improve another model's clusters with phase 2 alone."""
    from dcss.choices import Choices
    from dcss.cli import fitting
    from dcss.refinement import refinement_job
    from dcss.settings import from_file_and_flags

    chosen = from_file_and_flags(config, assignments or [])
    choices = Choices(recipe="vectors", settings=chosen, seed=seed, device=device)
    given = registry.get("reader", "labels")(labels) if labels else None
    points = registry.get("recipe", "vectors")().read(centres).items.values.copy() if centres else None
    others = [path for path in (labels, centres) if path]
    fitting.fit(
        lambda items: refinement_job(items, choices, given, points),
        _origin(data),
        out,
        force,
        other_inputs=others,
    )


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model folder of an earlier fit.")],
    data: Input,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The CSV file; standard output if none.")
    ] = None,
    nodes: Nodes = None,
    embeddings: Embeddings = None,
    device: Device = "auto",
    assignments: Set = None,
    force: Force = False,
) -> None:
    """Assign new items to the clusters of a saved model."""
    from dcss.cli import fitting
    from dcss.settings import from_file_and_flags

    fitting.predict(
        model,
        _origin(data, nodes, embeddings),
        from_file_and_flags(None, assignments or []),
        device,
        out,
        force,
    )


@app.command()
def questions(
    folder: Folder,
    count: Annotated[int, typer.Option("-n", help="How many.")] = 25,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The CSV file; standard output if none.")
    ] = None,
    moved: Moved = None,
    device: Device = "auto",
    force: Force = False,
) -> None:
    """Write the pairs whose answers would help most. Fill in `same`, and give the file to `teach`."""
    from dcss.cli import correcting

    correcting.questions(folder, count, out, force, device, moved)


@app.command()
def teach(
    folder: Folder,
    answers: Annotated[
        Path, typer.Argument(help="A table of id,cluster or of id,other,same; or an edited export.")
    ],
    encoding: Annotated[str, typer.Option(help="The encoding of that file.")] = "utf-8",
    moved: Moved = None,
    device: Device = "auto",
) -> None:
    """Learn from your answers, and update the assignments, report and model."""
    from dcss.cli import correcting

    correcting.teach(folder, answers, encoding, device, moved)


@app.command()
def edit(
    folder: Folder,
    merges: Annotated[
        list[str] | None, typer.Option("--merge", metavar="A,B", help="Merge B into A.")
    ] = None,
    splits: Annotated[list[str] | None, typer.Option("--split", metavar="A", help="Split A in two.")] = None,
    names: Annotated[list[str] | None, typer.Option("--rename", metavar="A=NAME", help="Name A.")] = None,
    level: Annotated[int | None, typer.Option(help="Take this level's groups for the clusters.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last teach or edit.")] = False,
    moved: Moved = None,
    device: Device = "auto",
) -> None:
    """Merge, split or rename clusters, by number or name. The other clusters stay as they are."""
    from dcss.cli import correcting

    if not (merges or splits or names or undo or level is not None):
        raise InputError("Give --merge, --split, --rename, --level or --undo.")
    correcting.edit(
        folder, correcting.Edits(undo, level, merges or [], splits or [], names or []), device, moved
    )


@app.command()
def review(
    folder: Folder,
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="On this machine only; 0 takes a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    moved: Moved = None,
    device: Device = "auto",
) -> None:
    """Open the report in a browser, with questions and edits."""
    from dcss.cli import correcting

    correcting.review(folder, port, browser, device, moved)


@app.command()
def score(
    assignments: Annotated[Path, typer.Argument(help="assignments.csv, or the folder that holds it.")],
    labels: Annotated[Path, typer.Argument(help="A table of ids and true labels.")],
    stages: Annotated[bool, typer.Option("--stages", help="Also score each stage of the fit.")] = False,
    column: Annotated[str | None, typer.Option(help="The column of labels, where there are several.")] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of the labels' file.")] = "utf-8",
) -> None:
    """Compare clusters with known labels: ACC, NMI and ARI, joined on id."""
    from dcss.cli import scores

    scores.report(assignments, registry.get("reader", "labels")(labels, column, encoding), stages)


@app.command()
def embed(
    data: Input,
    out: Annotated[Path, typer.Option("-o", "--out", help="A .npy, .npz or .parquet file.")] = Path(
        "features.npy"
    ),
    recipe: RecipeName = None,
    features: FeaturesName = None,
    nodes: Nodes = None,
    device: Device = "auto",
    assignments: Set = None,
    force: Force = False,
) -> None:
    """Write the features that a fit would cluster."""
    from dcss.cli import features as commands
    from dcss.settings import from_file_and_flags

    commands.embed(
        _origin(data, nodes),
        recipe,
        features,
        from_file_and_flags(None, assignments or []),
        device,
        out,
        force,
    )


@app.command()
def pretrain(
    data: Input,
    method: Annotated[str, typer.Option(help="A pretrainer from `dcss list`.")] = "simclr",
    out: Annotated[Path, typer.Option("-o", "--out", help="The checkpoint.")] = Path("backbone.safetensors"),
    seed: Seed = 0,
    device: Device = "auto",
    config: Config = None,
    assignments: Set = None,
    force: Annotated[bool, typer.Option("--force", help="Start again instead of resuming.")] = False,
) -> None:
    """Train a backbone on your own data, for `fit --features`. Run it again to resume."""
    from dcss.cli import features as commands
    from dcss.settings import from_file_and_flags

    commands.pretrain(data, method, from_file_and_flags(config, assignments or []), seed, device, out, force)


@app.command("list")
def list_registered() -> None:
    """Show the recipes, encoder pairs, features, pretrainers and samples that are installed."""
    for kind in ("recipe", "encoder", "features", "pretrainer", "sample"):
        print(kind)
        for name in registry.names(kind):
            summary = (registry.get(kind, name).__doc__ or "").strip().partition("\n")[0]
            print(f"  {name:12} {summary}")


@app.command()
def demo(
    sample: Annotated[str, typer.Argument(help="A sample from `dcss list`.")] = "digits",
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="A folder in which to keep the results.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    force: Force = False,
) -> None:
    """Cluster a bundled data set, then score each stage against its labels."""
    from dcss.choices import Choices
    from dcss.cli import fitting, scores
    from dcss.io.workspace import Origin
    from dcss.job import read_job

    recipe, _, truth = registry.get("sample", sample)()
    choices = Choices(len(set(truth)), recipe, seed=seed, device=device)
    result = fitting.fit(lambda items: read_job(items, choices), Origin(sample=sample), out, force)
    scores.report_fit(result, truth)


def _ranks() -> AbstractContextManager[None]:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return nullcontext()
    from dcss.training import distributed

    return distributed.joined()


def main() -> None:
    # Or the collector would walk PyTorch's objects many times during the imports, and again at the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Threads that wait for long by spinning take the cores from any other process, and from one another.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _ranks():
            app(prog_name="dcss")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("This machine ran out of memory. Try fewer items, or a lower max_train_items.")
    except RuntimeError as error:
        from dcss.training.devices import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        _fail("The device ran out of memory. Try fewer items, a lower max_train_items, or --device cpu.")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    from dcss.cli.terminal import plain

    print(f"dcss: {plain(message)}", file=sys.stderr)
    sys.exit(2)
