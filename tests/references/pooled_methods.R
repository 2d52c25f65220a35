# Writes pooled_methods.json: simulated tests, and on them empirical Bayes by metafor, Breslow-Day's pooled form by
# exact moments, and the test of equal steps by the jackknife. Run from this folder: Rscript pooled_methods.R
suppressMessages(library(metafor))
set.seed(19)
in_json <- function(x) paste0("[", paste(if (is.character(x)) dQuote(x, FALSE) else signif(x, 10), collapse = ","), "]")
as_text <- function(columns) apply(columns, 2, paste, collapse = "")

n <- 1600
focal <- rep(0:1, each = n / 2)
ability <- rnorm(n, -0.4 * focal)
binary <- sapply(1:12, function(j) {
  rbinom(n, 1, plogis((1.2 - 0.7 * focal * (j == 2)) * ability - (j - 6) / 4 + focal * rnorm(1, 0, 0.35)))
})
tables <- lapply(1:12, function(j) {
  counts <- table(focal, factor(binary[, j], 1:0), rowSums(binary))
  counts[, , apply(counts, 3, function(m) all(rowSums(m) > 0, colSums(m) > 0))]
})
mh <- lapply(tables, mantelhaen.test)
ratio <- sapply(mh, `[[`, "estimate")

# Hedges' estimator of the variance, round the unweighted mean. blup() adds that mean's error, which is taken out.
se <- 2.35 * sapply(mh, function(test) diff(log(test$conf.int))) / (2 * qnorm(0.975))
prior <- rma(-2.35 * log(ratio), sei = se, method = "HE", weighted = FALSE)
shrunk <- blup(replace(prior, "weighted", TRUE))
posterior_sd <- sqrt(shrunk$se^2 - (se^2 / (se^2 + prior$tau2) * prior$se)^2)

# Each stratum's residual and variance under the noncentral hypergeometric distribution, pooled up to 1.25.
breslow_day <- function(counts, ratio) {
  moments <- apply(counts, 3, function(m) {
    a <- 0:sum(m[, 1])
    log_chance <- dhyper(a, sum(m[1, ]), sum(m[2, ]), sum(m[, 1]), log = TRUE) + a * log(ratio)
    chance <- prop.table(exp(log_chance - max(log_chance)))
    c(m[1, 1] - sum(a * chance), sum(a^2 * chance) - sum(a * chance)^2)
  })
  pools <- NULL
  open <- c(0, 0)
  for (k in seq_len(ncol(moments))) {
    open <- open + moments[, k]
    if (open[2] >= 1.25) { pools <- rbind(pools, open); open <- c(0, 0) }
  }
  pools[nrow(pools), ] <- pools[nrow(pools), ] + open
  c(sum(pools[, 1]^2 / pools[, 2]) - sum(pools[, 1])^2 / sum(pools[, 2]), nrow(pools) - 1)
}
bd <- mapply(breslow_day, tables, ratio)

# Ordered items at four levels of an outside score. From the third on, their steps differ more and more. The sample is
# large, because Wald's test and the score test are equal only in the limit.
cells <- expand.grid(score = 0:3, focal = 0:1, level = 0:3)
ordered <- sapply(1:6, function(j) mapply(function(focal, level) {
  steps <- c(-1.2, 0, 1.2) + focal * (0.3 + max(j - 2, 0) * c(-0.015, 0, 0.015))
  1.0 * rmultinom(1, 8000, diff(plogis(c(-Inf, steps, Inf) - 0.4 * (level - 1.5))))
}, rep(0:1, 4), rep(0:3, each = 2)))
contrasts <- function(counts) {
  diff(sapply(1:3, function(k) log(mantelhaen.test(tapply(counts, list(cells$focal, cells$score >= k, cells$level), sum))$estimate)))
}
steps <- apply(ordered, 2, function(counts) {
  without_one <- t(sapply(seq_along(counts), function(cell) contrasts(replace(counts, cell, counts[cell] - 1))))
  jackknife <- cov.wt(without_one, counts, method = "ML")$cov * (sum(counts) - 1)
  drop(contrasts(counts) %*% solve(jackknife, contrasts(counts)))
})

fields <- list(
  versions = c(R.version.string, paste("metafor", packageVersion("metafor"))),
  binary = as_text(binary), ordered = ordered,
  eb_prior_mean = prior$beta, eb_prior_sd = sqrt(prior$tau2), eb_delta = shrunk$pred, eb_delta_se = posterior_sd,
  bd_chi2 = bd[1, ], bd_df = bd[2, ], steps_chi2 = steps
)
writeLines(paste0("{", paste0('"', names(fields), '":', sapply(fields, in_json), collapse = ","), "}"), "pooled_methods.json")
