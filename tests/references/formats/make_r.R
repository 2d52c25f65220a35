# Writes the R data files here. Run from this folder: Rscript make_r.R
exam <- data.frame(group = factor(c("f", "m", NA, "f", "m", "é")), Q1 = c(1L, NA, 0L, 1L, 0L, 1L))
exam$Q2 <- structure(c(1, 0, NA, 1, 9, 0), label = "Second question", na_values = 9)
exam$Q3 <- c(TRUE, NA, FALSE, TRUE, TRUE, FALSE)
exam$sex <- structure(c(1, 2, 1, 2, 1, 2), labels = c(boy = 1, girl = 2), class = c("haven_labelled", "double"))
exam$day <- as.Date("2026-01-01") + 0:5
saveRDS(exam, "exam.rds")
study <- list(scores = cbind(group = c(1, 2, 1), Q1 = c(0, 1, NA), Q2 = c(1, 1, 0)), key = 1:2)
helper <- function(x) x + 1
save(exam, study, helper, file = "workspace.rda", compress = "xz")
