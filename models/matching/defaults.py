"""The scales of the default priors, and those priors in words."""

# Of a mean, in the sample's SDs. Latent classes lie within the sample's spread.
MEAN_SD, CLASS_MEAN_SD = 10.0, 2.0
# Of the logarithm of an SD about the sample's, and of its spread among groups.
LOG_SD_SD, SD_SPREAD = 1.0, 0.5
# Of δ, in units of √V.
OFFSET_SD = 2.0
# Of the SD of log α among groups.
ALPHA_SPREAD = 0.5
# Of the Dirichlet prior on class shares. It keeps a class from emptying.
CONCENTRATION = 4.0

IN_WORDS = {
    "alpha": "αV/(1 + αV) is uniform on 0 to 1; if mating is disassortative, −2αV is",
    "offset": f"normal about the populations' mean of what is judged, with SD {OFFSET_SD:g}√V",
    "slope": "normal about 0, with SD 1/√V",
    "spread": f"half-normal, with a scale of {ALPHA_SPREAD:g} for log alpha and √V for delta",
    "mean": (
        f"the mean of those measured is normal about the sample's, with {MEAN_SD:g} times its SD "
        f"({CLASS_MEAN_SD:g} times for latent classes)"
    ),
    "sd": (
        f"log-normal about the sample's SD, with {LOG_SD_SD:g} for the SD of the logarithm; groups "
        f"vary about that with a half-normal spread of scale {SD_SPREAD:g}"
    ),
    "correlation": "uniform over correlation matrices",
    "share": f"Dirichlet, with concentration {CONCENTRATION:g}",
    "gamma": "uniform on 0 to 1",
}
