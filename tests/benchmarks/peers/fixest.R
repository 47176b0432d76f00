# The fastest way that we know for an expert to get a shrunken ratio in every place: a model with an
# intercept for each cell, by fixest, and then normal empirical Bayes.
#
#     Rscript fixest.R table.csv estimates.csv
#
# The table is one of `tests.generators.places`, or of `amounts`. Each site's log ratio is written to
# the second file. It needs the packages fixest and data.table.

suppressMessages({library(fixest); library(data.table)})
setFixest_nthreads(0)
setDTthreads(0)
paths <- commandArgs(trailingOnly = TRUE)

# Each cell's intercept a and its variance v, with half an event added so that both are finite.
log_odds <- function(rows) {
  fit <- feglm(event ~ age + score + smoker | site^g, rows, family = binomial, notes = FALSE)
  slopes <- coef(fit)
  rows[, offset := slopes[1] * age + slopes[2] * score + slopes[3] * (smoker == "yes")]
  rows[, a := qlogis((sum(event) + 0.5) / (.N + 1)) - mean(offset), by = .(site, g)]
  for (round in 1:4) {  # Newton's method
    rows[, p := plogis(a + offset)]
    rows[, a := a + (sum(event) + 0.5 - sum(p) * (1 + 1 / .N)) / (sum(p * (1 - p)) * (1 + 1 / .N)),
         by = .(site, g)]
  }
  rows[, .(a = a[1], v = 1 / sum(p * (1 - p))), by = .(site, g)]
}

# The same for an amount, whose variance is taken to grow with the square of its mean.
log_means <- function(rows) {
  slopes <- coef(fepois(amount ~ age + age^2 + score | site^g, rows, notes = FALSE))
  rows[, m := exp(slopes[1] * age + slopes[2] * age^2 + slopes[3] * score)]
  rows[, a := log(sum(amount) / sum(m)), by = .(site, g)]
  rows <- rows[is.finite(a)]
  cells <- rows[, .(a = a[1], v = sum(m^2) / sum(m)^2), by = .(site, g)]
  dispersion <- rows[, sum((amount / (m * exp(a)) - 1)^2)] / (nrow(rows) - nrow(cells))
  cells[, v := dispersion * v]
}

rows <- fread(paths[1], colClasses = c(site = "character"))
rows[, g := as.numeric(arm == "b")]
cells <- if ("amount" %in% names(rows)) log_means(rows) else log_odds(rows)
places <- merge(cells[g == 1], cells[g == 0], by = "site")[, .(site, own = a.x - a.y, v = v.x + v.y)]

loss <- function(prior) {
  -sum(dnorm(places$own, prior[1], sqrt(places$v + exp(2 * prior[2])), log = TRUE))
}
prior <- optim(c(0, log(0.3)), loss)$par
spread <- exp(2 * prior[2])
places[, level := prior[1] + (own - prior[1]) * spread / (spread + v)]
fwrite(places[, .(location = site, level)], paths[2])
