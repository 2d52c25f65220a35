# Writes further_methods.json: simulated tests, and what base R, mirt, MASS and survey say of them.
# Run from this folder: Rscript further_methods.R
suppressMessages({library(mirt); library(MASS); library(survey); library(jsonlite)})
set.seed(7)

n <- 1200
k <- 10
group <- factor(rep(c("ref", "foc", "third"), c(500, 400, 300)), c("ref", "foc", "third"))
school <- sample(40, n, replace = TRUE)
weight <- sample(4, n, replace = TRUE)
form <- sample(c("a", "b"), n, replace = TRUE)
ability <- rnorm(n) - 0.4 * (group == "foc")
logit <- sapply(1:k, function(j) runif(1, 0.8, 1.6) * (ability - runif(1, -0.8, 0.8)) + rnorm(40, sd = 0.5)[school])
logit[, 1] <- logit[, 1] - 0.9 * (group == "foc")
logit[, 2] <- logit[, 2] * ifelse(group == "ref", 1, 0.2)
luck <- matrix(runif(n * k), n)
binary <- 1 * (luck < plogis(logit))
ordered <- (luck < plogis(logit + 1)) + (luck < plogis(logit - 1))
blanks <- replace(binary, runif(n * k) < 0.08, NA)
colnames(binary) <- colnames(ordered) <- colnames(blanks) <- paste0("Q", 1:k)
two <- group != "third"
pair <- droplevels(group[two])
items <- 1:4

# Group x score x stratum, without the strata of one examinee, which mantelhaen.test refuses.
strata <- function(g, y, stratum) {
  counts <- table(g, factor(-y), stratum)
  counts[, , apply(counts, 3, sum) > 1]
}
each <- function(f, over = items) as.data.frame(do.call(rbind, lapply(over, f)))

exact <- each(function(j) {
  test <- mantelhaen.test(strata(pair, binary[two, j], rowSums(binary[two, ])), exact = TRUE)
  c(p = test$p.value, log_or = log(test$estimate[[1]]), log_or_low = log(test$conf.int[1]), log_or_high = log(test$conf.int[2]))
})

sibtest <- function(x, suspect) {
  found <- SIBTEST(x[two, ], as.character(pair), suspect_set = suspect, focal_name = "foc")
  c(beta = found$beta[1], beta_se = found$SE[1], p = found$p[1], crossing_beta = abs(found$beta[2]), crossing_p = found$p[2])
}

steps <- each(function(i) {
  test <- mantelhaen.test(strata(pair, ordered[two, (i + 1) %/% 2] >= 2 - i %% 2, rowSums(ordered[two, ])))
  c(log_or = log(test$estimate[[1]]), log_or_se = diff(log(test$conf.int)) / 2 / qnorm(0.975), p = test$p.value)
}, 1:8)

# The estimates as functions of the weights, with the survey package's jackknife over schools.
design <- as.svrepdesign(svydesign(~school, weights = ~weight, data = data.frame(school, weight)[two, ]), type = "JK1")
weighted <- each(function(j) {
  found <- withReplicates(design, function(w, data) {
    cells <- xtabs(w ~ pair + binary[two, j] + rowSums(binary[two, ]))
    sizes <- apply(cells, c(1, 3), sum)
    both <- sizes[1, ] > 0 & sizes[2, ] > 0
    right <- (cells[, 2, ] / sizes)[, both]
    step <- xtabs(w ~ pair + (ordered[two, j] >= 1) + rowSums(ordered[two, ]))
    size <- apply(step, 3, sum)
    c(
      weighted.mean(right[2, ] - right[1, ], sizes[2, both]),
      log(sum(step[1, 2, ] * step[2, 1, ] / size, na.rm = TRUE) / sum(step[1, 1, ] * step[2, 2, ] / size, na.rm = TRUE))
    )
  })
  setNames(c(coef(found), SE(found)), c("std_p_dif", "log_or", "std_p_dif_se", "log_or_se"))
})

omnibus <- function(x, by_form = FALSE) each(function(j) {
  answered <- rowSums(!is.na(x))
  data <- data.frame(y = x[, j], x = rowSums(x, na.rm = TRUE) * k / answered, blank = 1 - answered / k, group, form)
  common <- if (by_form) "factor(y) ~ x * form + blank" else "factor(y) ~ x"
  deviances <- sapply(c("", "+ group", "+ group * x"), function(terms) {
    model <- as.formula(paste(common, terms))
    deviance(if (max(data$y, na.rm = TRUE) > 1) polr(model, data, control = list(reltol = 1e-14)) else glm(model, binomial, data))
  })
  stratum <- paste(if (by_form) form, answered, rowSums(x, na.rm = TRUE))
  gmh <- mantelhaen.test(strata(group, data$y, stratum))
  c(
    lrt_uniform_chi2 = deviances[[1]] - deviances[[2]], lrt_joint_chi2 = deviances[[1]] - deviances[[3]],
    gmh_chi2 = gmh$statistic[[1]], gmh_df = gmh$parameter[[1]], gmh_p = gmh$p.value
  )
})

as_text <- function(x) paste(ifelse(is.na(t(x)), ".", t(x)), collapse = "")
packages <- c("mirt", "MASS", "survey")
write_json(list(
  versions = c(R = as.character(getRversion()), sapply(packages, function(p) as.character(packageVersion(p)), simplify = FALSE)),
  scores = lapply(list(binary = binary, ordered = ordered, blanks = blanks), as_text),
  groups = as.list(table(group)), school = school, weight = weight, form = paste(form, collapse = ""),
  exact = exact, steps = steps, weighted = weighted,
  sibtest = each(function(j) sibtest(binary, j), 1:k),
  sibtest_ordered = each(function(j) sibtest(ordered, j)),
  bundles = each(function(suspect) sibtest(binary, suspect), list(c(1, 3, 4), 5:6)),
  omnibus = list(binary = omnibus(binary), ordered = omnibus(ordered), blanks = omnibus(blanks, TRUE))
), "further_methods.json", auto_unbox = TRUE, digits = 12, dataframe = "columns")
