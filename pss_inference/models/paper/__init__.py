"""The models of Wiedemann and Heyer (2018), kept as the baseline for the default one."""
