# Writes exam.sas7bdat. Run from this folder: Rscript make_sas.R
exam <- data.frame(group = c("f", "m", "", "f", "m", "m"), Q1 = c(1, NA, 0, 1, 0, 1), Q2 = c(1, 0, NA, 1, 0, 0))
attr(exam$Q2, "label") <- "Second question"
haven::write_sas(exam, "exam.sas7bdat")
