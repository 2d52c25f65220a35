# Writes mirt_rating.json: simulated rating scales, and mirt's thresholds, standard errors and tests on them.
# Run from this folder: Rscript mirt_rating.R
suppressMessages({library(mirt); library(jsonlite)})
set.seed(16)
TOPS <- c(3, 3, 2, 4, 1, 3)
N <- 500

# Partial credit answers. Item 1 is harder for the focal group, and is outside the anchor.
simulate <- function(slopes) {
  focal <- rep(0:1, each = N)
  ability <- ifelse(focal == 1, rnorm(2 * N, -0.5, 1.2), rnorm(2 * N))
  scores <- sapply(seq_along(TOPS), function(j) {
    steps <- rev(seq(-0.2, 0.8, length.out = TOPS[j]) * (-1)^j)
    logits <- slopes[j] * outer(ability - 0.5 * focal * (j == 1), steps, "-")
    apply(logits, 1, function(row) sample(0:TOPS[j], 1, prob = exp(cumsum(c(0, row)))))
  })
  colnames(scores) <- paste0("Q", seq_along(TOPS))
  list(scores = scores, group = factor(focal))
}

# `free` items have their own parameters in each group, but for the one slope of the partial credit model.
fit <- function(data, model, free, ...) {
  type <- if (model == "graded") "graded" else "gpcm"
  shared <- list(data$scores, 1, data$group, itemtype = type)
  start <- do.call(multipleGroup, c(shared, pars = "values"))
  start$est[start$item == "GROUP" & start$group == "1"] <- TRUE
  table <- start[start$est & start$item != "GROUP", ]
  one_slope <- model == "pcm" & table$name == "a1"
  tied <- table[!table$item %in% paste0("Q", free) & !one_slope, ]
  constrain <- unname(split(tied$parnum, paste(tied$item, tied$name)))
  if (model == "pcm") constrain <- c(constrain, list(table$parnum[one_slope]))
  exact <- list(quadpts = 121, TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 20000, theta_lim = c(-9, 9)))
  fitted <- do.call(multipleGroup, c(shared, exact, list(pars = start, constrain = constrain, ...)))
  stopifnot(extract.mirt(fitted, "converged"))
  fitted
}

loglik <- function(...) extract.mirt(fit(...), "logLik")

# One item's slope and thresholds, and with a covariance matrix their standard errors by the delta method.
thresholds <- function(rows, model, covariance) {
  rows <- rows[grepl("^(a1|d[1-9]?)$", rows$name), ]
  a <- rows$value[1]
  steps <- diag(nrow(rows) - 1)
  # Under partial credit, mirt's intercepts are running sums.
  if (model != "graded") steps[row(steps) == col(steps) + 1] <- -1
  b <- -drop(steps %*% rows$value[-1]) / a
  if (is.null(covariance)) return(list(a = rep(a, length(b)), b = b))
  numbers <- strsplit(rownames(covariance), ".", fixed = TRUE)
  own <- sapply(rows$parnum, function(n) which(sapply(numbers, function(all) n %in% all)))
  slopes <- cbind(-b, -steps) / a
  errors <- sqrt(diag(slopes %*% covariance[own, own] %*% t(slopes)))
  list(a = rep(a, length(b)), b = b, a_se = rep(sqrt(covariance[own[1], own[1]]), length(b)), b_se = errors)
}

case <- function(data, model, weights = NULL) {
  plain <- is.null(weights)
  base <- fit(data, model, 1, SE = plain, SE.type = "central", survey.weights = weights)
  group <- function(own) {
    items <- lapply(paste0("Q", seq_along(TOPS)), function(q) thresholds(own[own$item == q, ], model, if (plain) vcov(base)))
    ability <- own$value[own$item == "GROUP"]
    c(do.call(Map, c(c, items)), list(mean = ability[1], sd = sqrt(ability[2])))
  }
  values <- mod2values(base)
  found <- list(
    model = model, scores = apply(data$scores, 1, paste, collapse = ""), weights = weights,
    groups = lapply(unname(split(values, values$group)), group)
  )
  if (!plain) return(found)
  top <- extract.mirt(base, "logLik")
  ratios <- 2 * c(top - loglik(data, model, integer()), loglik(data, model, 1:2) - top)
  c(found, list(loglik = top, lrt_joint = ratios, wald = {
    own <- grep(if (model == "pcm") "^d[1-9]" else "^(a1|d[1-9])", colnames(coef(base)[[1]][[1]]), value = TRUE)
    DIF(base, own, items2test = 1, Wald = TRUE, verbose = FALSE)$W
  }))
}

unequal <- simulate(c(1.2, 0.8, 1.5, 0.7, 1.3, 1))
weights <- sample(c(1, 2, 5), 2 * N, replace = TRUE)
cases <- list(
  pcm = case(simulate(rep(1, 6)), "pcm"),
  gpcm = case(unequal, "gpcm"),
  graded = case(unequal, "graded"),
  weighted = case(unequal, "gpcm", round(weights / ave(weights, unequal$group), 6))
)
versions <- paste0(R.version.string, ", mirt ", packageVersion("mirt"))
write_json(list(versions = versions, cases = cases), "mirt_rating.json", digits = 7, auto_unbox = TRUE, null = "null")
