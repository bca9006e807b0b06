"""Train, run and score technique classifiers on files in PTC's layout, without the web application."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ml import ptc
from ml.codebooks.codebook import ranked
from ml.codebooks.files import BUILT_IN, DEFAULT, load_codebook
from ml.codebooks.mapping import mapping
from ml.errors import Refusal
from ml.measures import scoring
from ml.progress import Bars
from ml.recipes import STARTER, Recipe, advice_for, load_recipe, recipe_names
from ml.recipes.encoders import known_languages, stated_languages
from ml.reproduce.study import FOLDS, SCALES
from ml.store.folders import new_file, require_vacant
from ml.text.detection import detect
from ml.text.documents import Document, Span
from ml.text.languages import ENGLISH, Language, required

READ_TOGETHER = 16  # articles


def _with_languages(documents: Sequence[Document], stated: str | None, expected: Language | None) -> list[Document]:
    """The documents with the `stated` language, or each with the one that is detected.

    An unclear one takes the `expected` language, unless the clear ones are all in others: then it takes the commonest
    of those. A language whose script it has goes before both.
    """
    if stated:
        return [replace(document, language=required(stated)) for document in documents]
    detections = [detect(document.text) for document in documents]
    clear = Counter(found.decide([expected or ENGLISH]) for found in detections if found.candidates)
    usual = sorted(clear, key=lambda language: (language != expected, -clear[language]))
    usual.append(expected or ENGLISH)
    return [
        replace(document, language=found.decide(sorted(usual, key=lambda one: not one.has_letters_in(found.sample))))
        for document, found in zip(documents, detections, strict=True)
    ]


def _unreadable(recipe: Recipe, documents: Sequence[Document]) -> str:
    """A line for each of the documents' languages that a recipe cannot read, with the files that are in it."""
    files: dict[Language, list[str]] = {}
    for document in documents:
        if not recipe.can_read(document.language):
            files.setdefault(document.language, []).append(f"article{document.id}.txt")
    return "".join(
        f"{recipe.name} cannot read {language}: {', '.join(names)}. {advice_for(language)}\n"
        for language, names in files.items()
    )


def _on_chosen_encoder(recipe: Recipe, args: argparse.Namespace, documents: Sequence[Document]) -> Recipe:
    """Unless something says what `--encoder` reads, that is English, or in a multilingual recipe the documents' own."""
    languages = stated_languages(args.encoder_languages)
    if args.encoder and not (languages or known_languages(args.encoder)):
        languages = sorted({d.language.code for d in documents}) if recipe.multilingual else [ENGLISH.code]
    return recipe.on_encoder(args.encoder or recipe.encoder, languages) if args.encoder or languages else recipe


def train(args: argparse.Namespace) -> None:
    recipe = load_recipe(args.recipe)
    codebook = load_codebook(args.codebook)
    labelled = ptc.read_documents(args.articles, ptc.read_labels(args.labels, codebook))
    documents = list(map(mapping(codebook, codebook).document, labelled))  # for the labels of retired techniques
    documents = _with_languages(documents, args.language, None if recipe.multilingual else ENGLISH)
    recipe = _on_chosen_encoder(recipe, args, documents)
    if unreadable := _unreadable(recipe, documents):
        raise Refusal(f"{unreadable}Nothing was trained. If the language is detected wrongly, give --language.")
    require_vacant(args.out)
    args.out.mkdir(parents=True, exist_ok=True)  # an unwritable place should fail before the training

    from ml import neural

    with closing(Bars()) as progress:
        model = neural.train(recipe, codebook, documents, progress)
    neural.save(model, args.out)
    print(f"Trained {recipe.name} on {model.manifest.labels} labels, into {args.out}.", model.manifest.no_finder)


def predict(args: argparse.Namespace) -> None:
    documents = ptc.read_documents(args.articles, ptc.read_labels(args.spans, None) if args.spans else {})

    from ml import neural

    rankings: dict[tuple[str, Span], list[str]] = {}
    with new_file(args.out) as file, closing(Bars()) as progress:
        if args.model == STARTER:
            model = neural.train(load_recipe(STARTER), load_codebook(args.codebook or DEFAULT), [], progress)
        else:
            model = neural.load(Path(args.model), progress)
            model = model.serving(load_codebook(args.codebook)) if args.codebook else model
        trained_on = model.manifest.languages
        mostly = Language(max(trained_on, key=trained_on.__getitem__, default=ENGLISH.code))
        documents = [d for d in _with_languages(documents, args.language, mostly) if d.labels or not args.spans]
        readable = [document for document in documents if model.manifest.reads(document.language)]
        for done in range(0, len(readable), READ_TOGETHER):
            progress("Predicting", done, len(readable))
            some = readable[done : done + READ_TOGETHER]
            if args.spans:
                for d, answers in zip(some, model.predict_many(list(map(neural.Marked.of, some))), strict=True):
                    rankings |= {(d.id, span): ranked(one) for span, one in zip(d.spans, answers, strict=True)}
            else:
                for d in some:
                    file.write(ptc.format_labels(d.id, model.find_labels(d.text, d.language)).encode())
        if args.spans:
            rows = [(id, label) for id, label in ptc.read_rows(args.spans, None) if (id, label.span) in rankings]
            file.write(ptc.fill_template(rows, rankings).encode())
    if not args.spans and model.manifest.no_finder:
        print(f"{model.manifest.no_finder} Give it spans to label with --spans.", file=sys.stderr)
    if unreadable := _unreadable(model.manifest.recipe, documents):
        print(f"{unreadable}They have no rows in {args.out}, which holds the other articles’.", file=sys.stderr)
        sys.exit(1)


def reproduce(args: argparse.Namespace) -> None:
    from ml.reproduce import command

    command.reproduce(args)


def score(args: argparse.Namespace) -> None:
    codebook = load_codebook(args.codebook)
    gold, predicted = (
        ptc.read_labels(path, None if args.task == "si" else codebook) for path in (args.gold, args.predicted)
    )
    if args.task == "tc":
        pairs = scoring.match_files(codebook, gold, predicted)
        f1 = scoring.micro_f1(pairs)
        figures = scoring.Score(f1, f1, f1)._asdict() | {"tree_f1": scoring.tree_f1(codebook, pairs)}
    else:
        figures = scoring.overlap(gold, predicted, by_technique=args.task == "flc")._asdict()
    print(json.dumps(figures) if args.json else "\n".join(f"{name:10}{value:.4f}" for name, value in figures.items()))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python -m ml", description=__doc__)
    commands = top.add_subparsers(required=True)
    codebooks = f"a TOML file, or one of {', '.join(BUILT_IN)}"
    language = "that of all the articles, such as pl; default: detected for each"

    command = commands.add_parser("train", help="train a model")
    command.add_argument(
        "--recipe",
        required=True,
        help=f"one of {', '.join(recipe_names())}; add +minority or +repetition for Solomon's stages",
    )
    command.add_argument("--articles", required=True, type=Path, metavar="DIR", help="a folder of articleID.txt")
    command.add_argument("--labels", required=True, type=Path, metavar="FILE", help="rows of id, technique, start, end")
    command.add_argument("--out", required=True, type=Path, metavar="MODEL", help="a new folder")
    command.add_argument("--encoder", help="a Hugging Face name or a folder, in place of the recipe's")
    command.add_argument(
        "--encoder-languages", default="", metavar="CODES", help="what that encoder reads, such as pl or pl,en"
    )
    command.add_argument("--language", metavar="CODE", help=language)
    command.add_argument("--codebook", default=DEFAULT, metavar="NAME|FILE", help=f"{codebooks}; default: {DEFAULT}")
    command.set_defaults(run=train)

    command = commands.add_parser("predict", help="label given spans, or find spans and label them")
    command.add_argument("--model", required=True, help=f"a model folder, or {STARTER}")
    command.add_argument("--articles", required=True, type=Path, metavar="DIR")
    command.add_argument("--spans", type=Path, metavar="FILE", help="rows of id, ?, start, end")
    command.add_argument("--out", required=True, type=Path, metavar="FILE")
    command.add_argument("--codebook", metavar="NAME|FILE", help=f"{codebooks}; default: the model's own")
    command.add_argument("--language", metavar="CODE", help=language)
    command.set_defaults(run=predict)

    command = commands.add_parser("score", help="compare predictions with the gold")
    command.add_argument("--task", required=True, choices=["tc", "si", "flc"])
    command.add_argument("gold", type=Path)
    command.add_argument("predicted", type=Path)
    command.add_argument("--json", action="store_true")
    command.add_argument("--codebook", default=DEFAULT, metavar="NAME|FILE", help=f"{codebooks}; default: {DEFAULT}")
    command.set_defaults(run=score)

    command = commands.add_parser("reproduce", help="run the papers' experiments")
    command.add_argument("experiment", metavar="EXPERIMENT", help="`all`, or one that docs/papers.md lists")
    command.add_argument("--data", required=True, type=Path, metavar="DIR", help="the PTC corpus")
    command.add_argument("--scale", choices=list(SCALES), help="default: full on a GPU, small on a CPU")
    command.add_argument(
        "--folds", type=Path, metavar="FILE", help="rows of article id and fold; default: from the seed"
    )
    command.add_argument("--fold", type=int, choices=range(1, FOLDS + 1), help="only this fold")
    command.add_argument("--system", metavar="NAME", help="only this system of the experiment")
    command.add_argument("--seed", type=int, default=Recipe.seed)
    command.add_argument("--out", type=Path, metavar="DIR", help="default: reproduce/SCALE in the data folder")
    command.add_argument("--dry-run", action="store_true", help="only estimate the time")
    command.set_defaults(run=reproduce)
    return top


def main(argv: list[str] | None = None) -> None:
    args = parser().parse_args(argv)
    try:
        args.run(args)
    except (Refusal, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes a training from its last checkpoint.")


if __name__ == "__main__":
    main()
