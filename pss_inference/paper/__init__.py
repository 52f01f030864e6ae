"""The models of Wiedemann and Heyer (2018), kept as the yardstick for the default one."""
