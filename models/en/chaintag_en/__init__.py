"""The English model of chaintag, in the folder `model`. Open it with `chaintag.load("en")`."""
