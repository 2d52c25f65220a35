# Writes omnibus.json: the tests of four groups at once on core.json's data, by glm, MASS and survey.
# Run from this folder: Rscript omnibus.R
suppressMessages({library(MASS); library(survey); library(jsonlite)})
saved <- fromJSON("core.json")
digits <- function(text) as.integer(strsplit(text, "")[[1]])
school <- saved$school
# Two of the groups stand for far larger populations.
weight <- saved$weight * ifelse(school %% 2 == 0, 20, 1)
G <- factor(paste(digits(saved$reference), school %% 2))
models <- list(y ~ X, y ~ X + G, y ~ X * G)

# Satterthwaite's form, as in survey's pFsum.
satterthwaite <- function(m, chi2, lambda) {
  found <- list(chi2 * sum(lambda) / sum(lambda^2), sum(lambda)^2 / sum(lambda^2))
  setNames(found, paste0(c("", "lrt_uniform", "lrt_joint")[m], c("_chi2", "_df")))
}

rows <- list()
for (test in c("binary", "ordered")) for (item in 1:2) for (name in c("none", "weights", "cluster")) {
  Y <- sapply(saved$tests[[test]], digits)
  d <- data.frame(y = factor(Y[, item]), X = rowSums(Y), G, school, w = if (name == "none") 1 else weight / mean(weight))
  des <- svydesign(if (name == "cluster") ~school else ~1, weights = ~w, data = d)
  deviances <- suppressWarnings(sapply(c(y ~ 1, models), function(f) {
    if (test == "binary") deviance(glm(f, binomial, d, w, control = list(epsilon = 1e-14)))
    else deviance(polr(f, d, w, control = list(reltol = 1e-15, maxit = 1000)))
  }))
  r2 <- expm1((deviances[-1] - deviances[1]) / nrow(d)) / expm1(-deviances[1] / nrow(d))
  row <- list(delta_r2_uniform = r2[2] - r2[1], delta_r2_total = r2[3] - r2[1])
  for (m in 2:3) {
    chi2 <- deviances[2] - deviances[m + 1]
    lambda <- rep(1, 3 * (m - 1))
    if (name != "none" && test == "binary") {
      fit <- eval(bquote(svyglm(.(models[[m]]), des, family = quasibinomial, control = list(epsilon = 1e-14))))
      found <- regTermTest(fit, if (m == 2) ~G else ~G + X:G, method = "LRT")
      chi2 <- found$chisq
      lambda <- found$lambda
    } else if (name != "none") {
      fit <- suppressWarnings(svyolr(models[[m]], des, control = list(reltol = 1e-15, maxit = 1000)))
      own <- grep("G", rownames(vcov(fit)))
      lambda <- Re(eigen(solve(solve(fit$Hessian)[own, own], vcov(fit)[own, own]))$values)
    }
    row <- c(row, satterthwaite(m, chi2, lambda))
  }
  rows[[length(rows) + 1]] <- list(test = test, item = item, design = name, row = row)
}

# Replicate weights. difkit linearizes, which is svytotal of the influences. regTermTest refits under each replicate,
# which comes to the same as Fay's k nears 1.
factors <- c(saved$factors, list(gentle = 1 + (saved$factors$brr - 1) / 10000))
schemes <- list(fay = list(type = "Fay", rho = 0.5), brr = list(type = "BRR"), jk1 = list(type = "JK1", scale = 23 / 24),
                jk2 = list(type = "JK2"), `jk2-full` = list(type = "other", scale = 0.5, rscales = 1),
                gentle = list(type = "Fay", rho = 0.9999))
replicated <- list()
for (item in 1:2) for (name in names(schemes)) {
  Y <- sapply(saved$tests$binary, digits)
  d <- data.frame(y = Y[, item], X = rowSums(Y), G, w = weight / mean(weight))
  arguments <- list(data = d, weights = d$w, repweights = d$w * factors[[name]][school, ], mse = TRUE)
  des <- suppressWarnings(do.call(svrepdesign, c(arguments, schemes[[name]])))
  fits <- lapply(models, function(f) glm(f, quasibinomial, d, w, control = list(epsilon = 1e-14)))
  row <- list()
  for (m in 2:3) {
    if (name == "gentle") {
      fit <- eval(bquote(svyglm(.(models[[m]]), des, family = quasibinomial, control = list(epsilon = 1e-14))))
      lambda <- regTermTest(fit, if (m == 2) ~G else ~G + X:G, method = "WorkingWald")$lambda
    } else {
      usual <- summary(fits[[m]])$cov.unscaled
      own <- grep("G", rownames(usual))
      influence <- (d$y - fitted(fits[[m]])) * model.matrix(fits[[m]]) %*% usual[, own]
      lambda <- Re(eigen(solve(usual[own, own], vcov(svytotal(influence, des))))$values)
    }
    row <- c(row, satterthwaite(m, deviance(fits[[1]]) - deviance(fits[[m]]), lambda))
  }
  replicated[[length(replicated) + 1]] <- list(item = item, design = name, row = row)
}
made_by <- paste(R.version.string, "survey", packageVersion("survey"))
write_json(list(made_by = made_by, cases = rows, replicated = replicated), "omnibus.json", auto_unbox = TRUE, digits = 10)
