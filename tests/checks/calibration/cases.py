import diagnostics as dx

# Eight forecasts whose figures were worked out independently.
P = [0.1, 0.25, 0.25, 0.45, 0.65, 0.75, 0.85, 0.95]
Y = [0, 1, 0, 0, 1, 0, 1, 1]
DIAGRAMS = ("binned", "isotonic", "smooth")


def check(labels, p, weights=None, **options):
    run = dx.Predictions.from_probabilities(labels, p, weights=weights)
    return dx.check_calibration(run, **options)


def check_logits(labels, logits, **options):
    return dx.check_calibration(dx.Predictions.from_logits(labels, logits), **options)


def calibrated_results(random, count):
    """Results for one set of probabilities, with the labels drawn from them anew each time."""
    p = random.random(1000)
    return [check(random.random(1000) < p, p) for _ in range(count)]
