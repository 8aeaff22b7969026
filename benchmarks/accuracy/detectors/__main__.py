"""Generate the tables of docs/detectors.md."""

from transom.benchmarks.accuracy.detectors.counting import create_counting_table
from transom.benchmarks.accuracy.detectors.crops import create_inria_table
from transom.benchmarks.accuracy.detectors.masks import create_foreground_table
from transom.benchmarks.accuracy.detectors.opencv_comparison import create_opencv_comparison_table
from transom.benchmarks.tables import run_tables

# The keys are the values of `--only`, and the markers on the page.
TABLES = {
    "counting": create_counting_table,
    "foreground": create_foreground_table,
    "race": create_opencv_comparison_table,
    "inria": create_inria_table,
}

if __name__ == "__main__":
    run_tables(__doc__, TABLES)
