from .checks.calibration import check_calibration as check_calibration
from .checks.compare import compare as compare
from .checks.compare import compare_checkpoints as compare_checkpoints
from .checks.compare import compare_runs as compare_runs
from .checks.compare import rank_runs as rank_runs
from .checks.curve import check_curve as check_curve
from .checks.gate import check_gates as check_gates
from .checks.init import assert_init_loss as assert_init_loss
from .checks.init import check_init as check_init
from .checks.init import expected_init_loss as expected_init_loss
from .checks.labels import find_suspect_labels as find_suspect_labels
from .checks.loss import check_loss as check_loss
from .checks.model import assert_model as assert_model
from .checks.model import check_model as check_model
from .checks.overview import diagnose as diagnose
from .checks.slices import find_slices as find_slices
from .errors import InputError as InputError
from .inputs.read import read as read
from .inputs.read import read_all as read_all
from .maths.information import cross_entropy as cross_entropy
from .maths.information import entropy as entropy
from .maths.information import kl_divergence as kl_divergence
from .maths.information import surprise as surprise
from .runs.predictions import Predictions as Predictions
from .runs.predictions import sample_losses as sample_losses
from .views.output.report import write_report as write_report

__version__: str
