"""Train, run and score technique classifiers on files in PTC's layout, without the web application."""

import argparse
import json
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ml import measures, ptc
from ml.errors import Refusal
from ml.folders import new_file, require_vacant
from ml.progress import Bars
from ml.recipes import STARTER, load_recipe, recipe_names


def train(args: argparse.Namespace) -> None:
    recipe = load_recipe(args.recipe)
    recipe = replace(recipe, encoder=args.encoder or recipe.encoder)
    documents = ptc.read_documents(args.articles, ptc.read_labels(args.labels))
    require_vacant(args.out)
    args.out.mkdir(parents=True, exist_ok=True)  # an unwritable place should fail before the training

    from ml import neural

    with closing(Bars()) as progress:
        model = neural.train(recipe, documents, progress)
    neural.save(model, args.out)
    print(f"Trained {recipe.name} on {model.manifest.labels} labels. The model is in {args.out}.")


def predict(args: argparse.Namespace) -> None:
    documents = ptc.read_documents(args.articles, ptc.read_labels(args.spans, template=True))

    from ml import neural

    rankings = {}
    with closing(Bars()) as progress:
        if args.model == STARTER:
            model = neural.train(load_recipe(STARTER), [], progress)
        else:
            model = neural.load(Path(args.model), progress)
        for done, document in enumerate(documents, 1):
            for span, probabilities in zip(document.spans, model.predict(document.text, document.spans), strict=True):
                rankings[document.id, span] = measures.ranked(probabilities)
            progress("Predicting", done, len(documents))

    # The template's order is kept, and a span listed k times gets the best k techniques.
    listed: Counter[object] = Counter()
    lines = []
    for article, label in ptc.read_rows(args.spans, template=True):
        ranking = rankings[article, label.span]
        technique = ranking[listed[article, label.span] % len(ranking)]
        listed[article, label.span] += 1
        lines.append(ptc.format_labels(article, [label._replace(technique=technique)]))
    with new_file(args.out) as file:
        file.write("".join(lines).encode())


def score(args: argparse.Namespace) -> None:
    gold, predicted = (ptc.read_labels(path, template=args.task == "si") for path in (args.gold, args.predicted))
    if args.task == "tc":
        pairs = measures.match_files(gold, predicted)
        f1 = measures.micro_f1(pairs)
        figures = measures.Score(f1, f1, f1)._asdict() | {"tree_f1": measures.tree_f1(pairs)}
    else:
        figures = measures.overlap(gold, predicted, by_technique=args.task == "flc")._asdict()
    print(json.dumps(figures) if args.json else "\n".join(f"{name:10}{value:.4f}" for name, value in figures.items()))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python -m ml", description=__doc__)
    commands = top.add_subparsers(required=True)

    command = commands.add_parser("train", help="train a model")
    command.add_argument("--recipe", required=True, choices=recipe_names())
    command.add_argument("--articles", required=True, type=Path, metavar="DIR", help="a folder of articleID.txt")
    command.add_argument("--labels", required=True, type=Path, metavar="FILE", help="rows of id, technique, start, end")
    command.add_argument("--out", required=True, type=Path, metavar="MODEL", help="a new folder")
    command.add_argument("--encoder", help="a Hugging Face name or a folder, in place of the recipe's")
    command.set_defaults(run=train)

    command = commands.add_parser("predict", help="label given spans")
    command.add_argument("--model", required=True, help=f"a model folder, or {STARTER}")
    command.add_argument("--articles", required=True, type=Path, metavar="DIR")
    command.add_argument("--spans", required=True, type=Path, metavar="FILE", help="rows of id, ?, start, end")
    command.add_argument("--out", required=True, type=Path, metavar="FILE")
    command.set_defaults(run=predict)

    command = commands.add_parser("score", help="compare predictions with the gold")
    command.add_argument("--task", required=True, choices=["tc", "si", "flc"])
    command.add_argument("gold", type=Path)
    command.add_argument("predicted", type=Path)
    command.add_argument("--json", action="store_true")
    command.set_defaults(run=score)
    return top


def main(argv: list[str] | None = None) -> None:
    args = parser().parse_args(argv)
    try:
        args.run(args)
    except (Refusal, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
