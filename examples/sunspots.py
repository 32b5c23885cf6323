"""Fit an autoregression to the yearly sunspot numbers by ADVI, check it with HMC, and forecast the last cycles.

    tenfold run examples/sunspots.py

The square root of each year's number is a mean, plus weighted deviations of the two years before, plus noise. The plot
shows what mean-field ADVI is known for: it finds the centre, and is too sure of parameters that are correlated.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from matplotlib.figure import Figure

tfb, tfd = tfp.bijectors, tfp.distributions

SUNSPOTS = Path(__file__).parent / "data" / "sunspots.csv"
HELD_OUT_YEARS, SHOWN_YEARS, CHAINS = 22, 80, 4
NAMES = ["mean", "weight of last year", "weight of the year before", "noise scale"]
PRIORS = [tfd.Normal(6.0, 3.0), tfd.Normal(0.0, 1.0), tfd.Normal(0.0, 1.0), tfd.LogNormal(0.0, 1.0)]
# From unconstrained numbers to each parameter, and where those numbers start.
BIJECTORS, START = [tfb.Identity(), tfb.Identity(), tfb.Identity(), tfb.Softplus()], [6.0, 0.5, 0.0, 1.0]


def autoregression(years, mean, first, second, scale):
    """A batch of models, one for each draw of the parameters."""
    start = tfd.MultivariateNormalDiag(scale_diag=[3.0, 3.0])
    deviations = tfp.sts.AutoregressiveStateSpaceModel(years, tf.stack([first, second], -1), scale, start)
    return tfp.sts.AdditiveStateSpaceModel([deviations], constant_offset=mean[..., None])


def log_joint_of(series):
    def log_joint(*parameters):
        log_prior = sum(prior.log_prob(value) for prior, value in zip(PRIORS, parameters, strict=True))
        return log_prior + autoregression(len(series), *parameters).log_prob(series[:, None])

    return log_joint


def by_advi(log_joint, steps, count):
    normals = [tfd.Normal(tf.Variable(loc), tfp.util.TransformedVariable(0.1, tfb.Softplus())) for loc in START]
    surrogate = tfd.JointDistributionSequential(list(map(tfd.TransformedDistribution, normals, BIJECTORS)))
    optimizer = tf.optimizers.Adam(tf.optimizers.schedules.CosineDecay(0.05, steps), beta_2=0.9)

    def progress(state):
        if state.step % 250 == 249:
            tf.print("  step", state.step + 1, "loss", state.loss)
        return state.loss

    @tf.function
    def fit():
        tfp.vi.fit_surrogate_posterior(log_joint, surrogate, optimizer, steps, trace_fn=progress, sample_size=8)

    fit()
    return np.stack(surrogate.sample(count), -1)


def by_hmc(log_joint, steps, guesses):
    """Draws of shape [steps, chains, parameters]. The chains start from ADVI's draws, and take their scales from it."""
    step_sizes = [0.3 * scale for scale in guesses.std(0)]
    kernel = tfp.mcmc.HamiltonianMonteCarlo(log_joint, step_sizes, num_leapfrog_steps=3)
    kernel = tfp.mcmc.TransformedTransitionKernel(kernel, BIJECTORS)
    kernel = tfp.mcmc.DualAveragingStepSizeAdaptation(kernel, num_adaptation_steps=200)

    @tf.function
    def sample(start):
        return tfp.mcmc.sample_chain(steps, start, kernel=kernel, num_burnin_steps=250, trace_fn=None)

    return np.stack(sample(list(guesses[:CHAINS].T)), -1)


def forecast(series, draws):
    """The 5th, 50th and 95th percentiles of the sunspot number in each year after `series`."""
    years = len(series) + HELD_OUT_YEARS
    padded, is_future = np.pad(series, (0, HELD_OUT_YEARS))[:, None], np.arange(years) >= len(series)
    filtered = autoregression(years, *draws.T).forward_filter(padded, mask=is_future)
    roots = tfd.Normal(filtered.observation_means[..., 0], tf.sqrt(filtered.observation_covs[..., 0, 0]))
    return np.percentile(np.maximum(roots.sample(20)[..., len(series) :], 0) ** 2, [5, 50, 95], axis=(0, 1))


def draw(path, years, numbers, advi, hmc, band):
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    axes = figure.subplot_mosaic([NAMES, ["series"] * len(NAMES)], height_ratios=[2, 3])
    for column, name in enumerate(NAMES):
        bins = np.histogram_bin_edges(hmc[:, column], 30)
        axes[name].hist(hmc[:, column], bins, density=True, color="0.75", label="HMC")
        axes[name].hist(advi[:, column], bins, density=True, histtype="step", linewidth=2, label="ADVI")
        axes[name].set(title=name, yticks=[])
    axes[NAMES[0]].set_ylabel("posterior density")
    axes[NAMES[0]].legend(frameon=False)
    series, future = axes["series"], years[-HELD_OUT_YEARS:]
    series.plot(years[-SHOWN_YEARS:], numbers[-SHOWN_YEARS:], ".-", color="0.2", linewidth=1, label="observed")
    series.plot(future, band[1], color="C0", linewidth=2, label=f"ADVI forecast from {future[0] - 1:.0f}")
    series.fill_between(future, band[0], band[2], color="C0", alpha=0.2, linewidth=0, label="90% band")
    series.set(xlabel="year", ylabel="sunspot number", ylim=(0, 1.2 * numbers.max()))
    series.legend(frameon=False, ncols=3, loc="upper left")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1000, help="of ADVI and of each chain (default: %(default)s)")
    parser.add_argument("--plot", type=Path, default="sunspots.png", help="where to draw (default: %(default)s)")
    options = parser.parse_args()
    if options.steps < 100:
        parser.error("--steps must be at least 100")
    if options.plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg") or not options.plot.parent.is_dir():
        parser.error(f"--plot takes a .png, .svg, .pdf or .jpg file in a folder that exists, not {options.plot}")

    tf.random.set_seed(0)
    years, numbers = np.loadtxt(SUNSPOTS, np.float32, delimiter=",", skiprows=1).T
    series, held_out = np.sqrt(numbers[:-HELD_OUT_YEARS]), numbers[-HELD_OUT_YEARS:]
    log_joint, started = log_joint_of(series), time.perf_counter()
    advi = by_advi(log_joint, options.steps, CHAINS * options.steps)
    fitted = time.perf_counter()
    chains = by_hmc(log_joint, options.steps, advi)
    print(f"With compiling, ADVI took {fitted - started:.1f} s and HMC {time.perf_counter() - fitted:.1f} s.\n")

    hmc, r_hats = chains.reshape(advi.shape), tfp.mcmc.potential_scale_reduction(chains).numpy()
    sizes = tfp.mcmc.effective_sample_size(chains, filter_beyond_positive_pairs=True, cross_chain_dims=1).numpy()
    print(f"{'':26}{'ADVI':>16}{'HMC':>16}{'R-hat':>8}{'effective draws':>17}")
    for column, name in enumerate(NAMES):
        estimates = "".join(f"{each[:, column].mean():8.3f} ± {each[:, column].std():.3f}" for each in (advi, hmc))
        print(f"{name:26}{estimates}{r_hats[column]:8.3f}{sizes[column]:17.0f}")

    band = forecast(series, advi[:200])
    inside = np.sum((band[0] <= held_out) & (held_out <= band[2]))
    draw(options.plot, years, numbers, advi, hmc, band)
    print(f"\nThe 90% band holds {inside} of the {HELD_OUT_YEARS} held-out years. The plot is in {options.plot}.")


if __name__ == "__main__":
    main()
