# Writes core.json: simulated tests, and what ordinal, MASS, survey, brglm2 and base R say of them.
# Run from this folder: Rscript core.R
suppressMessages({library(ordinal); library(MASS); library(survey); library(brglm2); library(jsonlite)})
set.seed(11)

n <- 480
k <- 6
school <- rep(1:24, each = 20)
G <- rbinom(n, 1, runif(24, 0.25, 0.85)[school])
weight <- sample(6, 24, replace = TRUE)[school] * sample(3, n, replace = TRUE)
ability <- rnorm(n) + rnorm(24, sd = 0.4)[school] + 0.4 * G
latent <- sapply(1:k, function(j) runif(1, 0.9, 1.6) * ability + rnorm(24, sd = 0.5)[school] + rlogis(n))
latent[, 1] <- latent[, 1] + 0.9 * G
binary <- 1 * (latent > 0.3)
ordered <- matrix(findInterval(latent, c(-1.5, -0.3, 0.8, 2)), n)
unanswered <- runif(n * k) < 0.1 - 0.05 * G
gaps <- ordered
gaps[gaps[, 2] == 2, 2] <- 1
gaps[, 3] <- pmin(gaps[, 3], 3)
gaps[, 4] <- pmax(gaps[, 4], 1)
mixed <- cbind(ordered[, 1:2], binary[, 3:5], ordered[, 6] %/% 2)
separated <- binary
separated[G == 0, 1] <- 0
tests <- list(
  binary = binary, binary_blanks = replace(binary, unanswered, NA), separated = separated,
  separated_blanks = replace(separated, unanswered, NA),
  ordered = ordered, ordered_blanks = replace(ordered, unanswered, NA), gaps = gaps,
  mixed = mixed, mixed_blanks = replace(mixed, unanswered, NA)
)

# Everyone, matched on the anchor with item j put in. Scores are prorated by the points of the items answered.
matched <- function(Y, j, anchor = 1:k) {
  M <- Y[, union(anchor, j)]
  top <- apply(M, 2, max, na.rm = TRUE)
  possible <- drop((!is.na(M)) %*% top)
  score <- rowSums(M, na.rm = TRUE)
  X <- score * sum(top) / possible
  data.frame(y = Y[, j], G, X, XG = X * G, blank = 1 - possible / sum(top), stratum = paste(possible, score))
}
formulas <- function(d, y) {
  base <- c("X", if (var(d$blank) > 0) "blank")
  list(reformulate(base, y), reformulate(c(base, "G"), y), reformulate(c(base, "G", "XG"), y))
}
# From each model's coefficients and covariance, the first of which is the intercept.
wald_columns <- function(b, V) {
  row <- list()
  for (m in 1:3) for (i in 0:m) {
    term <- c(names(b[[m]])[1], "X", "G", "XG")[i + 1]
    row[[sprintf("m%d_beta%d", m, i)]] <- b[[m]][[term]]
    row[[sprintf("m%d_beta%d_se", m, i)]] <- sqrt(V[[m]][term, term])
  }
  wald <- function(m, terms) drop(b[[m]][terms] %*% solve(V[[m]][terms, terms], b[[m]][terms]))
  c(row, wald_uniform_chi2 = wald(2, "G"), wald_uniform_m3_chi2 = wald(3, "G"),
    wald_nonuniform_chi2 = wald(3, "XG"), wald_joint_chi2 = wald(3, c("G", "XG")))
}
lrt_columns <- function(l) {
  list(lrt_joint_chi2 = 2 * (l[3] - l[1]), lrt_uniform_chi2 = 2 * (l[2] - l[1]), lrt_nonuniform_chi2 = 2 * (l[3] - l[2]))
}
# clm and svyolr model P(score <= k), so their first threshold is minus the intercept.
negate_first <- function(b) replace(b, 1, -b[1])

cumulative_logit <- function(d) {
  fits <- lapply(formulas(d, "factor(y)"), function(f) clm(f, data = d, control = list(gradTol = 1e-10)))
  l <- sapply(fits, function(fit) fit$logLik)
  if (length(unique(d$y)) > 2) {
    stopifnot(abs(logLik(polr(formulas(d, "factor(y)")[[3]], d, control = list(reltol = 1e-14))) - l[3]) < 1e-6)
  }
  null <- sum(table(d$y) * log(table(d$y) / nrow(d)))
  r2 <- expm1(2 * (null - l) / nrow(d)) / expm1(2 * null / nrow(d))
  c(wald_columns(lapply(fits, function(fit) negate_first(coef(fit))), lapply(fits, vcov)), lrt_columns(l),
    r2_model1 = r2[1], delta_r2_uniform = r2[2] - r2[1], delta_r2_total = r2[3] - r2[1],
    delta_mcfadden_uniform = (l[1] - l[2]) / null, delta_mcfadden_total = (l[1] - l[3]) / null)
}

# Equations 2 and 3 of Liu and Agresti (1996, Biometrics 52, 1223-1234). Row 1 is the focal group.
liu_agresti <- function(tab) {
  steps <- dim(tab)[2] - 1
  n1 <- colSums(tab[1, , ]); n2 <- colSums(tab[2, , ]); N <- n1 + n2
  x1 <- t(apply(tab[1, , ], 2, cumsum))[, 1:steps]; x2 <- t(apply(tab[2, , ], 2, cumsum))[, 1:steps]
  S <- sum((n1 - x1) * x2 / N)
  psi <- sum(x1 * (n2 - x2) / N) / S
  pairs <- expand.grid(j = 1:steps, s = 1:steps)
  xi <- mapply(function(j, s) sum(n1 * n2 / N^2 * (
    psi * (n1 - x1[, s]) * x2[, j] / n1 * (1 + (psi - 1) * x2[, s] / n2) +
      x1[, j] * (n2 - x2[, s]) / n2 * (psi - (psi - 1) * x1[, s] / n1)
  )), pmin(pairs$j, pairs$s), pmax(pairs$j, pairs$s))
  list(mh_log_or = log(psi), mh_log_or_se = sqrt(sum(xi)) / (psi * S))
}

stratified <- function(d) {
  both <- d[ave(d$G, d$stratum) %% 1 > 0, ]
  tab <- 1 * table(both$G, both$y, both$stratum)
  general <- mantelhaen.test(tab)
  if (dim(tab)[2] == 2) return(list(mh_chi2 = general$statistic[[1]], mh_log_or = log(general$estimate[[1]])))
  # Mantel's test: the reference group's sum of scores against its permutation mean and variance.
  parts <- sapply(split(both, both$stratum), function(s) c(
    sum(s$G * (s$y - mean(s$y))), (nrow(s) - 1) * var(s$G) * var(s$y),
    sum(1 - s$G), mean(s$y[s$G == 1]) - mean(s$y[s$G == 0])
  ))
  smd <- weighted.mean(parts[4, ], parts[3, ])
  c(liu_agresti(tab), mh_chi2 = sum(parts[1, ])^2 / sum(parts[2, ]), gmh_chi2 = general$statistic[[1]],
    gmh_p = general$p.value, smd = smd, smd_effect = smd / sqrt(mean((d$y - mean(d$y))^2)))
}

firth <- function(d) {
  fits <- lapply(formulas(d, "y"), function(f) {
    glm(f, binomial, d, method = "brglmFit", type = "AS_mean", epsilon = 1e-11, maxit = 2000, slowit = 0.5)
  })
  stopifnot(sapply(fits, function(fit) fit$converged))
  limits <- suppressWarnings(sapply(formulas(d, "y"), function(f) logLik(glm(f, binomial, d, epsilon = 1e-14, maxit = 100))))
  c(wald_columns(lapply(fits, coef), lapply(fits, vcov)), lrt_columns(limits))
}

# Each replicate's factor for each school. Schools are paired into 12 zones.
zone <- rep(1:12, each = 2)
half <- rep(c(1, -1), 12)
signs <- (2 * hadamard(15) - 1)[zone + 1, ] * half
paired <- 1 + outer(zone, 1:12, "==") * half
factors <- list(fay = 1 + 0.5 * signs, brr = 1 + signs, jk1 = (1 - diag(24)) * 24 / 23, jk2 = paired,
                `jk2-full` = cbind(paired, 2 - paired))
design <- function(d, name) {
  if (name == "weights") return(svydesign(~1, weights = weight, data = d))
  if (name == "cluster") return(svydesign(school, weights = weight, data = d))
  how <- switch(name, fay = list(type = "Fay", rho = 0.5), brr = list(type = "BRR"), jk2 = list(type = "JK2"),
                jk1 = list(type = "JK1", scale = 23 / 24), list(type = "other", scale = 0.5, rscales = 1))
  arguments <- list(data = d, weights = weight, repweights = weight * factors[[name]][school, ], mse = TRUE)
  suppressWarnings(do.call(svrepdesign, c(arguments, how)))
}

# regTermTest gives the working likelihood ratio and the design effects, whose mean it is divided by.
survey_logistic <- function(d, name) {
  des <- subset(design(d, name), !is.na(y))
  fits <- lapply(formulas(d[!is.na(d$y), ], "y"), function(f) {
    eval(bquote(svyglm(.(f), .(des), family = quasibinomial, control = list(epsilon = 1e-14, maxit = 100))))
  })
  lrt <- function(m, terms) {
    if (!inherits(des, "svyrep.design")) return(with(regTermTest(fits[[m]], terms, method = "LRT"), chisq / mean(lambda)))
    # It cannot refit a model on replicate weights, so there it gives only the design effects.
    effects <- regTermTest(fits[[m]], terms, method = "WorkingWald")$lambda
    (deviance(fits[[m - length(effects)]]) - deviance(fits[[m]])) / mean(effects)
  }
  c(wald_columns(lapply(fits, coef), lapply(fits, vcov)), lrt_joint_chi2 = lrt(3, ~ G + XG),
    lrt_uniform_chi2 = lrt(2, ~G), lrt_nonuniform_chi2 = lrt(3, ~XG))
}

survey_ordered <- function(d, name) {
  d$y <- factor(d$y)
  des <- design(d, name)
  fits <- lapply(formulas(d, "y"), function(f) {
    suppressWarnings(svyolr(f, des, control = list(reltol = 1e-15, maxit = 1000)))
  })
  b <- lapply(fits, function(fit) c(-fit$zeta[1], fit$coefficients))
  wald_columns(b, lapply(fits, vcov))
}

cases <- list()
add <- function(kind, test, items, method, anchor = 1:k, design = NULL) {
  for (j in items) {
    d <- matched(tests[[test]], j, anchor)
    row <- if (is.null(design)) method(d[!is.na(d$y), ]) else method(d, design)
    cases[[length(cases) + 1]] <<- list(kind = kind, test = test, item = j, design = design,
                                        anchor = if (length(anchor) < k) anchor, row = row)
  }
}
both_methods <- function(d) c(cumulative_logit(d), stratified(d))
add("ordered", "ordered", c(1, 6), both_methods)
add("ordered", "ordered", c(1, 6), both_methods, anchor = 3:6)
add("ordered", "ordered_blanks", c(1, 6), both_methods, anchor = 3:6)
add("ordered", "gaps", 2:4, both_methods)
add("ordered", "mixed", c(1, 3, 6), both_methods)
add("ordered", "mixed_blanks", c(1, 3, 6), both_methods, anchor = c(2, 4, 5, 6))
add("firth", "separated", 1, firth)
add("firth", "separated_blanks", 1, firth)
for (name in c("weights", "cluster", names(factors))) add("survey", "binary", 1, survey_logistic, design = name)
for (name in c("weights", "cluster", "fay")) {
  add("survey", "binary_blanks", c(1, 6), survey_logistic, anchor = 3:6, design = name)
  add("survey_ordered", "ordered", 1, survey_ordered, anchor = 3:6, design = name)
}

digits <- function(x) paste(ifelse(is.na(x), ".", x), collapse = "")
packages <- c("ordinal", "MASS", "survey", "brglm2")
write_json(list(
  versions = c(R = R.version.string, lapply(setNames(nm = packages), function(p) format(packageVersion(p)))),
  reference = digits(G), school = school, weight = weight, factors = factors,
  tests = lapply(tests, function(Y) apply(Y, 2, digits)), cases = cases
), "core.json", auto_unbox = TRUE, digits = I(10), null = "null")
