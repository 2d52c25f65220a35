# Writes mirt.json: simulated two-group data, and mirt's fits and DIF tests on them.
# Run from this folder: Rscript mirt.R
suppressMessages({library(mirt); library(jsonlite)})
set.seed(8)

# Items 1 and 2 have DIF and are outside the anchor. Items 1 to 4 are tested.
FREE <- 1:2
TESTED <- 1:4

simulate <- function(n, tops, slopes, guessing = 0, blanks = 0) {
  focal <- rep(0:1, each = n)
  ability <- ifelse(focal == 1, rnorm(2 * n, -0.5, 1.2), rnorm(2 * n))
  location <- rep(c(0.2, -0.3, 0.6, 0, 0.9, -0.5, 0.4, 0.1), length.out = length(tops))
  scores <- sapply(seq_along(tops), function(j) {
    steps <- if (tops[j] == 1) 0 else seq(-1, 1, length.out = tops[j])
    slope <- slopes[j] * ifelse(j == 2 & focal == 1 & var(slopes) > 0, 0.6, 1)
    logit <- slope * outer(ability - location[j] - 0.5 * focal * (j == 1), steps, "-")
    rowSums(runif(2 * n) < guessing + (1 - guessing) * plogis(logit))
  })
  # Everyone has as many blanks. With unequal numbers, mirt 1.41 stops just short of the maximum.
  for (i in seq_len(2 * n * (blanks > 0))) scores[i, sample(length(tops), blanks)] <- NA
  colnames(scores) <- paste0("Q", seq_along(tops))
  list(scores = scores, group = factor(focal), tops = tops)
}

EXACT <- list(
  quadpts = 121, TOL = 1e-7, verbose = FALSE,
  technical = list(NCYCLES = 20000, theta_lim = c(-9, 9))
)

# `slopes` and `intercepts` are the items in which those differ between the groups. Guessing never does.
fit <- function(data, type, slopes, intercepts, ...) {
  tied <- unlist(lapply(seq_along(data$tops), function(j) {
    steps <- if (data$tops[j] == 1) "d" else paste0("d", seq_len(data$tops[j]))
    names <- c(if (type[j] != "Rasch" && !j %in% slopes) "a1", if (!j %in% intercepts) steps, if (type[j] == "3PL") "g")
    if (length(names)) sprintf("(%d, %s)", j, names)
  }))
  model <- mirt.model(sprintf("F = 1-%d\nCONSTRAINB = %s", length(type), paste(tied, collapse = ", ")))
  arguments <- list(data$scores, model, data$group, itemtype = type, invariance = c("free_means", "free_var"), ...)
  fitted <- do.call(multipleGroup, c(arguments, EXACT))
  stopifnot(extract.mirt(fitted, "converged"))
  fitted
}

loglik <- function(...) extract.mirt(fit(...), "logLik")

case <- function(data, type, model) {
  type <- ifelse(data$tops == 1, type, "graded")
  base <- fit(data, type, FREE, FREE, SE = TRUE)
  estimates <- coef(base, simplify = TRUE)
  ratios <- sapply(TESTED, function(j) {
    others <- setdiff(FREE, j)
    null <- loglik(data, type, others, others)
    # mirt has no constraint that shifts all of an ordered item's intercepts alike.
    shifted <- if (data$tops[j] == 1) loglik(data, type, others, c(others, j)) else NA
    2 * (c(shifted, loglik(data, type, c(others, j), c(others, j))) - null)
  })
  own <- function(j) grep(if (type[j] == "Rasch") "^d$" else "^(a1|d[0-9]*)$", colnames(coef(base)[[1]][[j]]), value = TRUE)
  wald <- sapply(FREE, function(j) DIF(base, own(j), items2test = j, Wald = TRUE, verbose = FALSE)$W)
  patterns <- apply(ifelse(is.na(data$scores), ".", data$scores), 1, paste, collapse = "")
  list(
    model = model,
    patterns = lapply(unname(split(patterns, data$group)), function(p) as.list(table(p))),
    loglik = extract.mirt(base, "logLik"),
    groups = lapply(unname(estimates), function(g) list(
      mean = g$means[[1]], sd = sqrt(g$cov[[1]]), slope = unname(g$items[, "a1"]),
      intercept = unname(rowMeans(g$items[, grep("^d", colnames(g$items)), drop = FALSE], na.rm = TRUE)),
      c = if ("g" %in% colnames(g$items)) unname(g$items[, "g"])
    )),
    lrt_uniform = ratios[1, ], lrt_joint = ratios[2, ], wald = wald
  )
}

slopes <- c(1.6, 1.8, 1.2, 2, 1.5, 1, 1.7, 1.4)
cases <- list(
  rasch = case(simulate(500, rep(1, 7), rep(1.3, 7)), "Rasch", "rasch"),
  two = case(simulate(1000, rep(1, 8), slopes), "2PL", "2pl"),
  three = case(simulate(10000, rep(1, 8), slopes + 0.7, guessing = 0.2), "3PL", "3pl"),
  graded = case(simulate(400, rep(3, 6), slopes), "graded", "graded"),
  mixed_with_blanks = case(simulate(400, c(1, 3, 4, 1, 2, 1, 1), slopes, blanks = 2), "2PL", "2pl")
)
versions <- paste0(R.version.string, ", mirt ", packageVersion("mirt"))
write_json(list(versions = versions, cases = cases), "mirt.json", digits = 7, auto_unbox = TRUE, na = "null", null = "null")
