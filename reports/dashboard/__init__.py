"""How a study is going: counted by `progress` and `scores`, kept by `summary`, and set out by the rest."""
