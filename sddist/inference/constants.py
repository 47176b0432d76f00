"""The fixed numbers of the inference, each with its reason."""

import numpy as np

Z_95 = 1.959963984540054

# Ridges are precisions on whitened coordinates. A row's information is at most 1/4, so a ridge of
# 4 is worth 16 rows or more. Under sampling weights they are multiplied by the weight scale.
LOCATION_RIDGE = 4.0  # toward the anchor: keeps a small location's model finite
TIGHTEST_RIDGE = 150.0  # that is learned for the odds ratio's slopes: they vary by at least 0.08
# Toward the location's model. A gap's likelihood is expanded there, so best near a plausible gap.
CELL_LEVEL_RIDGE, CELL_SLOPE_RIDGE = 8.0, 32.0
# Chance gives a side this deviance 3 times in 1,000. Beyond, its fit is let this near its events.
SURPRISING_DEVIANCE, CLOSE_EVENTS = 9.0, 1.0
PREDICTION_RIDGE = 1.0  # on the reference's slopes: weak, so that the adjusted gap is little biased
FREE_RIDGE = 1e-7  # on a level that is meant to be free: finite even without events
ODDS_RATIO_RIDGE = 0.05  # a prior of +/- 9 on the log: finite without events, and else unseen

# Fewer directions estimate the slopes' design effect as well, and bound the memory of unit sums.
DESIGN_DIRECTIONS = 24
LEAST_DESIGN_EFFECT = 0.05  # perfectly matched units would otherwise give a variance of zero

# Root-mean-square sizes, in log-odds, of the level's and the slopes' part of a gap: from none to
# past any real one, in steps fine enough that the mixture is smooth.
SCALES = np.r_[0.0, 0.02, 0.04, 0.08 * 2 ** (np.arange(10) / 2), 2.8, 5.0]
# Rounds are fixed, so that the result is continuous in the data.
PRIOR_ROUNDS, MIXTURE_STEPS, SHARED_STEPS = 6, 40, 10
BROAD_LOCATIONS = 4.0  # the broad prior counts as this many, so that a few cannot overrule it
SHARED_LEVEL_VARIANCE = 1.0  # a shared odds ratio from 1/7 to 7
# The prior is learned from 1e7 / terms^2 locations, within these. More would not sharpen it.
PRIOR_LOCATIONS, PRIOR_NUMBERS = (200, 4000), 1e7
# Draws for each location: 1e7 / locations, within these, which bounds their memory.
DRAWS, DRAW_NUMBERS = (250, 1000), 1e7
TAIL = 0.025  # of the draws lie beyond each end of an interval

ROUNDING_SHARE = 1e-7  # of a cell's whole variance: a direction with less holds only rounding
LEAST_INFORMATION = 1.0  # in Cochran's Q, directions with less information than this count for less
# With few events, noise runs up to 7% over its normal approximation. Many locations would turn that
# into a finding, so they must vary by a tenth more than noise. Below that, an order means little.
ALLOWANCE = 1.1
# Fits with many terms for their rows vary more than their Hessians say (Sur and Candes 2019). On
# noise features, Q's excess was up to 0.07 for each slope per unit of the level's information.
CROWDING = 0.1

SURE_ORDER = 0.8  # grades part a pair when its order is this likely (Kline, Rose and Walters 2024)
DISJOINT_DISTANCE = 3.0  # two normal populations this many deviations apart overlap by 13%
