"""``stagewise rank``."""

from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stagewise import metrics
from stagewise._cli import learning, options
from stagewise._cli.output import print_json, print_lines
from stagewise._io.outputs import MODEL
from stagewise._io.text import naming
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.phrases import table
from stagewise._runtime.progress import status_line

if TYPE_CHECKING:
    from stagewise._matching.letor import Documents
    from stagewise._matching.ranker import MatchRanker

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Learn to rank documents, from LETOR files.\n\n"
    "Example: stagewise rank train train.txt --save ranker.json",
)

_ALPHAS = [0.003, 0.01, 0.03, 0.1, 0.3]
_CUTOFFS = (1, 3, 5, 10)

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Lines of 'grade qid:N 1:value 2:value ...', or lines without qid beside FILE.query.",
        readable=False,
    ),
]
Alpha = Annotated[
    list[float] | None,
    typer.Option(
        metavar="X",
        help="The weight of the prior. Repeat it to choose on validation data, which by default "
        "chooses from 0.003 to 0.3.",
    ),
]
Convention = Annotated[
    metrics.Convention,
    typer.Option(help="NDCG's discount; published LETOR tables use letor.", case_sensitive=False),
]
Relevant = Annotated[
    float | None,
    typer.Option(
        metavar="GRADE",
        help="The least grade that precision and MAP count as relevant; by default any above 0.",
    ),
]


@options.listed_whole(app)
def train(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="One or more LETOR files.")
    ],
    save: learning.Save,
    validation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Choose alpha by NDCG@10 on this file.")
    ] = None,
    alpha: Alpha = None,
    kernel: learning.Kernel = "linear",
    inference: learning.Inference = "auto",
    time_limit: options.TimeLimit = 600,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Learn a score that puts each query's best documents first.

    Example: stagewise rank train train.txt --validation vali.txt --save ranker.json
    """
    learning.check_alphas(alpha, validation)
    options.check_outputs([*files, *filter(None, [validation])], force, (save, MODEL))
    settings = {
        "kernel": kernel,
        "inference": inference,
        "time_limit": time_limit,
        "n_jobs": jobs,
        "random_state": seed,
    }
    model, tried = _best_model(files, [validation] if validation else [], alpha, settings)
    with ExitStack() as afterwards:
        afterwards.callback(model.save, save, force=force)
        names = [
            str(column + (model.first_feature_ != 0)) for column in range(model.n_features_in_)
        ]
        learning.print_model(model, names, json, tried, "ndcg@10")
    if len(tried) > 1 and model.alpha in (min(tried), max(tried)):
        notify(
            f"the best alpha, {model.alpha:g}, is at an end of those tried; --alpha tries others"
        )


@options.listed_whole(app)
def predict(saved: learning.Saved, file: File, json: options.Json = False) -> None:
    """Print one score for each document, in the file's order, as LETOR's own tools read them.

    Example: stagewise rank predict ranker.json test.txt > scores.txt
    """
    scores, documents = _scored(options.loaded(saved, ["ranker"], "a ranker"), file, False)
    if json:
        print_json({"qid": documents.qid.tolist(), "scores": scores})
    else:
        print_lines(map(repr, scores))


@options.listed_whole(app)
def evaluate(
    saved: learning.Saved,
    file: File,
    convention: Convention = "standard",
    relevant: Relevant = None,
    json: options.Json = False,
) -> None:
    """Give NDCG, precision and MAP.

    Example: stagewise rank evaluate ranker.json test.txt --convention letor
    """
    learning.print_figures(
        _figures(options.loaded(saved, ["ranker"], "a ranker"), file, convention, relevant), json
    )


@options.listed_whole(app)
def folds(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds Fold1, Fold2, ..., or S1.txt to S5.txt.")
    ],
    alpha: Alpha = None,
    kernel: learning.Kernel = "linear",
    inference: learning.Inference = "auto",
    convention: Convention = "standard",
    relevant: Relevant = None,
    time_limit: options.TimeLimit = 600,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """On each fold, train, choose alpha on the validation file, and report the test figures.

    Example: stagewise rank folds TD2003/QueryLevelNorm --convention letor
    """
    from stagewise._matching.letor import find_folds

    settings = {
        "kernel": kernel,
        "inference": inference,
        "time_limit": time_limit,
        "n_jobs": jobs,
        "random_state": seed,
        "progress": False,
    }
    results: dict[str, dict[str, float]] = {}
    with status_line() as show:
        for name, (training, validation, test) in find_folds(folder).items():
            model, _ = _best_model(
                training,
                validation,
                alpha,
                settings,
                lambda text, name=name: show(f"{name}, {text}"),
            )
            results[name] = {"alpha": model.alpha, **_figures(model, test[0], convention, relevant)}
    keys = list(next(iter(results.values())))[1:]
    mean = {key: fmean(result[key] for result in results.values()) for key in keys}
    if json:
        print_json({"convention": convention, "folds": results, "mean": mean})
        return
    rows = [
        [
            name,
            f"{result['alpha']:g}" if "alpha" in result else "",
            *(f"{result[key]:.4f}" for key in keys),
        ]
        for name, result in [*results.items(), ("Mean", mean)]
    ]
    print_lines(table(["Fold", "alpha", *keys], rows))


def _best_model(
    training: list[Path],
    validation: list[Path],
    alphas: list[float] | None,
    settings: dict[str, Any],
    show: Any = None,
) -> "tuple[MatchRanker, dict[float, float]]":
    """Train the best ranker. Also return each alpha's NDCG@10 on the validation data, if any."""
    from stagewise._matching.letor import read_documents

    documents = read_documents(*training)
    held_out = (
        read_documents(*validation, first_feature=documents.first_feature) if validation else None
    )
    from stagewise._matching.ranker import MatchRanker

    values = alphas or (_ALPHAS if validation else [MatchRanker().alpha])
    models = [MatchRanker(alpha, **settings) for alpha in values]
    for model in models:
        model._budget()
    if held_out:
        documents = documents.widened(held_out.features.shape[1])
    with naming(training[0]):
        for model in models:
            if show:
                show(f"alpha {model.alpha:g}")
            model.fit(*documents[:3]).first_feature_ = documents.first_feature
    if held_out is None:
        return models[0], {}
    widened = held_out.widened(documents.features.shape[1])
    tried = {model.alpha: model.score(*widened[:3]) for model in models}
    return max(models, key=lambda model: tried[model.alpha]), tried


def _scored(
    model: "MatchRanker", file: Path, needs_grades: bool
) -> tuple[list[float], "Documents"]:
    from stagewise._matching.letor import read_documents

    documents = read_documents(file, needs_grades=needs_grades, first_feature=model.first_feature_)
    documents = documents.widened(model.n_features_in_)
    with naming(file):
        first, width = model.first_feature_, documents.features.shape[1]
        if first is not None and width > model.n_features_in_:
            raise InputError(
                f"it has a feature {width - 1 + first}, but the model's are "
                f"numbered {first} to {model.n_features_in_ - 1 + first}"
            )
        return model.predict(documents.features).tolist(), documents


def _figures(
    model: "MatchRanker", file: Path, convention: metrics.Convention, relevant: float | None
) -> dict[str, float]:
    scores, (_, grades, qid, _) = _scored(model, file, True)
    return (
        {f"ndcg@{k}": metrics.ndcg(grades, scores, qid, k, convention) for k in _CUTOFFS}
        | {f"p@{k}": metrics.precision(grades, scores, qid, k, relevant=relevant) for k in _CUTOFFS}
        | {"map": metrics.mean_average_precision(grades, scores, qid, relevant=relevant)}
    )
