# Times one piece of R code on the data in a folder. Run by harness.py.
job <- jsonlite::fromJSON(file("stdin"))
folder <- commandArgs(TRUE)[1]
layout <- jsonlite::fromJSON(file.path(folder, "layout.json"))
values <- file(file.path(folder, "values"), "rb")
d <- list2DF(sapply(layout$names, function(name) readBin(values, "double", layout$rows), simplify = FALSE))
close(values)
for (name in names(layout$factors)) d[[name]] <- factor(layout$factors[[name]][d[[name]] + 1], layout$factors[[name]])

quietly <- function(code) suppressMessages(suppressWarnings(eval(code, globalenv())))
invisible(quietly(parse(text = job$setup)))
code <- parse(text = job$code)
times <- c()
while (length(times) < job$most && (length(times) <= job$least || sum(times[-1]) < job$seconds)) {
  start <- Sys.time()
  result <- quietly(code)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (tail(times, 1) > job$slow) break
}
seconds <- median(if (length(times) > 1) times[-1] else times)
answer <- as.numeric(quietly(parse(text = job$answer)))
cat("\n", jsonlite::toJSON(list(seconds = jsonlite::unbox(seconds), answer = answer), digits = NA, na = "null"), "\n", sep = "")
