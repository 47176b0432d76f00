"""The fixed numbers that several parts of the inference share, each with its reason."""

import numpy as np

Z_95 = 1.959963984540054
TAIL = 0.025  # of a distribution lies beyond each end of an interval

# Ridges are precisions on whitened coordinates. A row's information is at most 1/4, so a ridge of
# 4 is worth 16 rows or more. Under sampling weights they are multiplied by the weights' scale.
LOCATION_RIDGE = 4.0  # the weakest that holds a location's model: it keeps a small one's finite
FREE_RIDGE = 1e-7  # on an intercept that is meant to be free: finite even without events
ODDS_RATIO_RIDGE = 0.05  # a prior of +/- 9 on the log: finite without events, and else unseen

# Root-mean-square sizes, in log-odds, of the intercept's and the slopes' part of a gap: from none
# to past any real one, in steps fine enough that a mixture over them is smooth.
SCALES = np.r_[0.0, 0.02, 0.04, 0.08 * 2 ** (np.arange(10) / 2), 2.8, 5.0]
SHARED_VARIANCE = 1.0  # of the log odds ratio that the locations share: from 1/7 to 7
LEAST_INFORMATION = 1.0  # in Cochran's Q, directions with less information than this count for less
# With few events, noise runs up to 7% over its normal approximation. Many locations would turn that
# into a finding, so they must vary by a tenth more than noise. Below that, an order means little.
ALLOWANCE = 1.1
