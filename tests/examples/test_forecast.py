import math
import re

import pytest
from processes import ROOT, output_of, tenfold_run


def forecast(folder, *arguments):
    return tenfold_run(ROOT / "examples/forecast.py", *arguments, cwd=folder, TENFOLD_STRICT="1")


def errors_in(report):
    return [float(re.search(rf"  {method} +(\S+)", report)[1]) for method in ("forecaster", "last value")]


def test_the_demo_beats_the_last_value_and_draws_a_plot(tmp_path):
    report = output_of(forecast(tmp_path, "--steps", 200))
    forecaster, last_value = errors_in(report)
    assert "1993-01 to 2001-12" in report
    assert last_value == 2.647
    assert forecaster < last_value / 3
    assert (tmp_path / "forecast.png").read_bytes().startswith(b"\x89PNG")
    # The last year of the series averages 371, and each adds between 1 and 3.
    ahead = [float(value) for value in report.splitlines()[-1].split()]
    assert len(ahead) == 12
    assert 371 < sum(ahead) / 12 < 375


def test_the_demo_forecasts_a_column_of_any_size_from_a_spreadsheet(tmp_path):
    rows = [f"{day};{1e12 + 100 * math.sin(day * math.pi / 4):.1f}".replace(".", ",") for day in range(120)]
    (tmp_path / "shop.csv").write_text("\r\n".join(["Sales by day", "day;sales", *rows]), encoding="utf-8-sig")
    options = ["--window", 8, "--horizon", 4, "--steps", 100, "--plot", "sales.svg"]
    forecaster, last_value = errors_in(output_of(forecast(tmp_path, "shop.csv", "sales", *options)))
    assert forecaster < last_value / 5
    assert (tmp_path / "sales.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["short.csv", "sales"], "'sales' is too short"),
        (["short.csv", "cost"], "short.csv, line 1: no column is called 'cost'"),
        (["absent.csv", "sales"], "absent.csv"),
    ],
)
def test_the_demo_explains_bad_input_without_a_traceback(tmp_path, arguments, message):
    (tmp_path / "short.csv").write_text("day,sales\n1,2\n2,3\n")
    process = forecast(tmp_path, *arguments)
    assert process.returncode == 1
    assert message in process.stderr
    assert "Traceback" not in process.stderr
