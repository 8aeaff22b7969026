"""Train a detector: on rendered scenes, on your crops, or on a site's unlabelled recording.

It needs a source checkout with the `train` extra.
"""

import argparse
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from transom.algorithms.detection.sliding_window.catalog import list_classifier_names
from transom.common.errors import TransomError
from transom.tools.arguments import (
    add_config_argument,
    make_integer_parser,
    parse_fraction,
    parse_non_negative_integer,
    parse_positive_number,
)

_INSTALL_HINT = "in a source checkout, run: pip install -e '.[train]'"
_SAMPLES_PER_SHARD = 1000
_NETWORK_DESCRIPTION = "Uses a GPU if there is one. Repeat the command until it prints the model file."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    methods = parser.add_subparsers(required=True, metavar="METHOD")
    centre_net = methods.add_parser(
        "centre-net", help="the default detector", description=_NETWORK_DESCRIPTION
    )
    _add_network_arguments(centre_net)
    centre_net.set_defaults(package="centre_net", steps=25_000, batch_size=256, rate=0.015)
    verifier = methods.add_parser("verifier", help="its second stage", description=_NETWORK_DESCRIPTION)
    _add_network_arguments(verifier)
    verifier.set_defaults(package="verifier", steps=2000, batch_size=64, rate=0.0008)
    calibration = methods.add_parser("calibration", help="the detectors' scores and the track score")
    _add_calibration_arguments(calibration)
    for name in list_classifier_names():
        _add_classifier_arguments(methods.add_parser(name, help="a sliding-window classifier"), name)
    _add_co_training_arguments(
        methods.add_parser("co-training", help="adapt hog-svm and haar-boost to a site")
    )
    _add_hidden_markov_arguments(methods.add_parser("hidden-markov", help="its states, from labelled frames"))


def run(arguments: argparse.Namespace) -> int:
    if not find_spec("transom.training"):
        raise TransomError(f"the training code is not part of an installed copy; {_INSTALL_HINT}")
    for path in arguments.train(arguments):
        print(path)
    return 0


def _add_network_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(train=_train_network)
    parser.add_argument("directory", type=Path, help="receives the checkpoints and the model files")
    parser.add_argument("--seed", type=int, default=1, help="of the samples and the initial weights")
    parser.add_argument("--steps", type=make_integer_parser(1, 10**9), help="number of batches")
    parser.add_argument("--batch-size", type=make_integer_parser(1, 4096), help="examples in a batch")
    parser.add_argument("--rate", type=parse_fraction, help="the peak learning rate")
    parser.add_argument(
        "--shards",
        type=make_integer_parser(1, 1000),
        default=30,
        help="thousands of rendered scenes to keep in memory, up to 110 MB each",
    )
    parser.add_argument(
        "--minutes", type=parse_positive_number, default=9, help="stop this run after this time"
    )
    parser.add_argument(
        "--start-from", type=Path, metavar="DIRECTORY", help="checkpoints or ONNX files to start from"
    )


def _add_calibration_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(train=_fit_calibration)
    parser.add_argument("output", type=Path, metavar="OUT.json", help="replaces algorithms/calibration.json")
    parser.add_argument(
        "--clips", type=make_integer_parser(30, 10_000), default=300, help="simulated clips to render"
    )
    parser.add_argument("--seed", type=parse_non_negative_integer, default=1)


def _add_classifier_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    parser.set_defaults(train=_train_classifier, name=name)
    parser.add_argument(
        "output", type=Path, metavar="OUT.npz", help="the file for the method's `model` option"
    )
    parser.add_argument("--people", type=Path, metavar="DIRECTORY", help="crops with a chest at the centre")
    parser.add_argument("--others", type=Path, metavar="DIRECTORY", help="crops without a person")
    parser.add_argument(
        "--scenes",
        type=parse_non_negative_integer,
        default=200,
        help="scenes to render if there are no crops",
    )
    parser.add_argument("--seed", type=parse_non_negative_integer, default=0)
    if name == "hog-svm":
        parser.add_argument("--features", choices=("hog", "haar", "texture"), default="hog")
        parser.add_argument("--kernel", choices=("linear", "polynomial", "gaussian"), default="linear")
        parser.add_argument(
            "--components", type=parse_non_negative_integer, default=0, help="principal components to keep"
        )


def _add_co_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(train=_adapt_to_site)
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="of people passing, without labels")
    parser.add_argument("directory", type=Path, help="receives hog-svm.npz and haar-boost.npz")
    add_config_argument(parser)
    parser.add_argument("--seed", type=parse_non_negative_integer, default=0)


def _train_network(arguments: argparse.Namespace) -> list[Path]:
    if not (find_spec("torch") and find_spec("onnx")):
        raise TransomError(f"training a network needs PyTorch and ONNX; {_INSTALL_HINT}")
    from transom.training.loop import TrainingPlan, train_model

    task = import_module(f"transom.training.{arguments.package}.task").TASK
    plan = TrainingPlan(
        seed=arguments.seed,
        steps=arguments.steps,
        batch_size=arguments.batch_size,
        pool_size=arguments.shards * _SAMPLES_PER_SHARD,
        learning_rate=arguments.rate,
    )
    model = train_model(task, plan, arguments.directory, 60 * arguments.minutes, arguments.start_from)
    if model is None:
        return []
    from transom.training.export.models import export_model

    path = arguments.directory / f"{task.name}.tflite"
    export_model(task, model, path)
    return [path]


def _fit_calibration(arguments: argparse.Namespace) -> list[Path]:
    if not find_spec("sklearn"):
        raise TransomError(f"calibration needs scikit-learn; {_INSTALL_HINT}")
    from transom.training.calibration.fit import (
        fit_calibration,
        list_uncalibrated_detectors,
        write_calibration,
    )

    calibration = fit_calibration(arguments.seed, arguments.clips, list_uncalibrated_detectors())
    write_calibration(calibration, arguments.output)
    return [arguments.output]


def _train_classifier(arguments: argparse.Namespace) -> list[Path]:
    from transom.training.classifiers.train import CropDirectories, train_classifier

    if bool(arguments.people) != bool(arguments.others):
        raise TransomError("give both --people and --others, or neither")
    given = vars(arguments)
    model_path = train_classifier(
        arguments.name,
        arguments.output,
        seed=arguments.seed,
        scene_count=arguments.scenes,
        crop_directories=CropDirectories(arguments.people, arguments.others) if arguments.people else None,
        fit_options={key: given[key] for key in ("features", "kernel", "components") if key in given},
    )
    return [model_path]


def _adapt_to_site(arguments: argparse.Namespace) -> list[Path]:
    from transom.appliance.service.camera_factory import open_oriented_recording
    from transom.appliance.settings.load import load_settings
    from transom.training.classifiers.train import adapt_to_site

    settings = load_settings(arguments.config)
    captures = open_oriented_recording(arguments.recording, settings.camera).read_captures(
        settings.camera.fps
    )
    return adapt_to_site(captures, settings.scene.create_view, arguments.directory, seed=arguments.seed)


def _add_hidden_markov_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(train=_train_hidden_markov)
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a video or a directory of images")
    parser.add_argument("labels", type=Path, metavar="LABELS", help="0 background, 50 shadow, 255 person")
    parser.add_argument("output", type=Path, metavar="OUT.json", help="the file for the `model` option")
    parser.add_argument("--fps", type=parse_positive_number, default=15, help="of a directory of images")


def _train_hidden_markov(arguments: argparse.Namespace) -> list[Path]:
    from transom.training.hidden_markov import train_hidden_markov

    train_hidden_markov(arguments.recording, arguments.labels, arguments.output, arguments.fps)
    return [arguments.output]
