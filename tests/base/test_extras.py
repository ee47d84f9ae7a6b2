import subprocess
import sys

SCRIPT = """
import sys
sys.modules["pyarrow"] = sys.modules["docx"] = None
import pandas as pd, polars, statlearn as sl

cars = sl.dataset("auto")
cars["built"] = pd.date_range("2020-01-01", periods=len(cars), tz="Europe/Paris")
fit = sl.lm("mpg ~ weight + weekdays(built)", cars)
for call in (lambda: sl.model_table([fit]).save("table.docx"), lambda: sl.lm("y ~ 1", polars.DataFrame({"y": [1, 2]}))):
    try:
        call()
    except ModuleNotFoundError as error:
        print(error)
"""


def test_without_the_extras_models_fit_and_the_rest_says_what_to_install():
    printed = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [
        "Writing a Word document needs python-docx. Run: pip install python-docx",
        "Reading polars data needs pyarrow. Run: pip install pyarrow",
    ]
