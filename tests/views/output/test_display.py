"""Every result finds its own section."""

import diagnostics as dx
from diagnostics.views.output.display import section_of
from tests.helpers import pets


def test_each_result_has_its_section():
    run = dx.read(pets(rows=200))
    results = [
        (dx.check_loss(run), "Loss"),
        (dx.check_init(run), "Loss at init"),
        (dx.expected_init_loss(3), "Expected loss at init"),
        (dx.check_calibration(run), "Calibration"),
        (dx.find_slices(run), "Slices"),
        (dx.find_suspect_labels(run), "Suspect labels"),
        (dx.compare(run, run), "Comparison"),
        (dx.rank_runs([run, run, run]), "Comparison"),
        (dx.check_gates(run), "Overview"),
        (dx.diagnose(run), "Overview"),
    ]
    for result, title in results:
        assert section_of(result).title == title
