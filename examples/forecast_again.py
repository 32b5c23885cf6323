"""Forecast with the model that forecast.py has saved. None of its classes is needed.

tenfold run examples/forecast_again.py forecaster 371.2 372.0 ...    # the latest values, oldest first
"""

import argparse

import tensorflow as tf


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="the folder of the saved model")
    parser.add_argument("values", nargs="+", type=float, help="the series so far")
    options = parser.parse_args()
    if not tf.saved_model.contains_saved_model(options.model):
        parser.error(f"{options.model} holds no saved model. Run forecast.py first.")

    forecast = tf.saved_model.load(options.model).forecast
    window = forecast.input_signature[0].shape[1]
    if len(options.values) < window:
        parser.error(f"the model looks back {window} steps, but got {len(options.values)} values")
    print(" ".join(f"{value:.6g}" for value in forecast([options.values[-window:]])[0].numpy()))


if __name__ == "__main__":
    main()
