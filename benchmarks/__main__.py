"""Run benchmarks by name, and print each as a Markdown table."""

import argparse
import compileall
import warnings
from importlib import import_module

import diagnostics

NAMES = {
    "answer": "the wait for the whole answer, beside the wait for the loss alone",
    "kernel": "`sample_losses` against torch and JAX (needs the `peers` extra and a C++ compiler)",
    "peers": "the checks against other tools (needs the `peers` extra)",
    "features": "every feature through Python, the command line and the dashboard",
    "report_speed": "a report by the kind of model, and a leaderboard by its length",
    "visitors": "the dashboard's latency, traffic and memory",
    "large": "files larger than memory (writes 7 GB to a temporary folder)",
    "log_reading": "reading a training log of a million steps, in each format",
    "model_rates": "false alarms and causes named by `diagnose`, on really fitted models",
    "init_rates": "false alarms and faults named at init",
    "sklearn_rates": "false alarms and faults named, on fresh scikit-learn MLPs",
    "layer_rates": "false alarms, and faults named with their layer, in PyTorch models",
    "sequence_rates": "false alarms, and shifts and padding named, on fitted sequence models",
    "logged_rates": "variants of a logged loss named, and numbers explained by chance",
    "calibration_rates": "false alarms and power of the calibration verdict",
    "curve_rates": "false alarms and faults named in training curves (needs the `peers` extra)",
    "curve_speed": "a log of a million steps against other tools (needs the `peers` extra)",
    "explain_rates": "error rates of slices, comparisons and suspect labels",
    "losses_rates": "verdicts and slices on runs that have losses and no scores",
    "compare_rates": "causes named across checkpoints, and how often a gap's interval holds",
    "checkpoints": "time, memory and traffic of comparing up to 100 checkpoints",
    "tokens": "time, memory and traffic for up to ten million tokens, and reading each format",
}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    epilog="\n".join(f"{name:<18} {about}" for name, about in NAMES.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
warnings.simplefilter("ignore")
compileall.compile_dir(diagnostics.__path__[0], quiet=1)  # as pip does, and did for the peers
for name in arguments.names or NAMES:
    print(f"\n## {name}: {NAMES[name]}\n", flush=True)
    import_module(f"benchmarks.{name}").main(arguments.seed)
