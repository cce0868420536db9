"""The other tools that read training curves, with their default settings."""

from pathlib import Path

# Our codes that each of their findings stands for. They are credited generously.
_OUR_CODES = {
    "divergence": {"diverged"},
    "non_finite": {"diverged"},
    "spikes": {"spike"},
    "loss_spikes": {"spike"},
    "plateau": {"not-learning", "stuck-at-prior"},
    "no_learning": {"not-learning", "stuck-at-prior"},
    "overfitting": {"overfitting"},
    "loss_floor": {"too-easy"},
}


def trainspotter_warnings(path: Path) -> set[str]:
    """Its warnings and errors for a log, under our codes where we have one."""
    import trainspotter

    findings = trainspotter.run_all(trainspotter.load_run(path))
    return _as_ours([finding.detector for finding in findings if finding.severity != "info"])


def runmedic_warnings(path: Path) -> set[str]:
    """Its warnings and critical findings for a log, under our codes where we have one."""
    from runmedic import checks, loaders, roles

    (run,) = loaders.load(str(path))
    findings = checks.run_checks(run, roles.detect(run))
    return _as_ours([finding.check for finding in findings if finding.severity != "info"])


def _as_ours(names: list[str]) -> set[str]:
    return {code for name in names for code in _OUR_CODES.get(name, {name})}


PEERS = {"trainspotter": trainspotter_warnings, "runmedic": runmedic_warnings}
# Python's arguments for each one's command, up to the log's path.
COMMANDS = {
    "trainspotter": (
        "-c",
        "from trainspotter.cli import main; raise SystemExit(main())",
        "analyze",
    ),
    "runmedic": ("-m", "runmedic", "diagnose"),
}
